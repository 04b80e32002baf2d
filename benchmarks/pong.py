"""How long V-trace takes to learn Pong from pixels.

python -m benchmarks.pong [--device cuda] [--seed 0] [--seconds S] [--steps N] [--out FOLDER]

It trains until its latest episodes average 18, or its steps or its seconds run out. The clock is
the process's CPU time on a CPU, and the wall's on a GPU. It leaves out setting up, saving, and the
evaluation on new episodes that follows. The result is a line of JSON.
"""

import argparse
import json
import statistics
import sys
import time
from collections import deque
from pathlib import Path

import torch

from gpu_pz._backends.devices import choose_device
from gpu_pz.testing._timing import hardware
from gpu_pz.train import Trainer, evaluate

TARGET = 18
# The score is the mean over this many of the latest updates in which an episode ended.
WINDOW = 20
POINTS_OF_THE_CURVE = 100
SETTINGS = {
    "algorithm": "vtrace",
    "network": "centred_conv",
    "hidden": (512,),
    "gae_lambda": 0.9,
}
ON_A_CPU = {
    "total_steps": 2_400_000,
    "num_envs": 32,
    "rollout_steps": 4,
    "minibatches": 4,
    "learning_rate": 5e-4,
}
# A step of few envs takes a GPU as long as one of thousands, so each step is followed by an update.
ON_A_GPU = {
    "total_steps": 30_000_000,
    "num_envs": 4096,
    "rollout_steps": 1,
    "minibatches": 16,
    "learning_rate": 1e-3,
}


def learn(trainer, clock, seconds, out):
    """Gives the curve, whose last point is the end of training."""
    curve, latest, spent, since = [], deque(maxlen=WINDOW), 0.0, clock()
    every = max(1, trainer.config.total_steps // POINTS_OF_THE_CURVE)
    for figures in trainer:
        if "score/player" in figures:
            latest.append(figures["score/player"])
        score, now = statistics.fmean(latest) if latest else None, spent + clock() - since
        has_won = len(latest) == WINDOW and score >= TARGET
        is_last = has_won or now >= seconds or trainer.steps >= trainer.config.total_steps
        if is_last or trainer.steps >= every * (len(curve) + 1):
            curve.append({"steps": trainer.steps, "seconds": round(now, 2), "score": score})
            print(curve[-1], file=sys.stderr, flush=True)
            if out:
                trainer.save(out / "checkpoint.pt")
            spent, since = now, clock()
        if is_last:
            break
    return curve


def measure(device, seed, seconds, episodes, out, **given):
    device, _ = choose_device(device, "torch")
    on_a_cpu = device == "cpu"
    settings = SETTINGS | (ON_A_CPU if on_a_cpu else ON_A_GPU) | given
    start = time.perf_counter()
    trainer = Trainer("atari_v0", options={"game": "pong"}, seed=seed, device=device, **settings)
    setup_seconds = time.perf_counter() - start
    curve = learn(trainer, time.process_time if on_a_cpu else time.perf_counter, seconds, out)
    (score,) = evaluate(trainer.policy, episodes=episodes, device=device).scores.values()
    return {
        "task": "pong",
        "seed": seed,
        "device": trainer.env.device,
        "hardware": hardware(trainer.env.device),
        "threads": torch.get_num_threads(),
        "settings": settings,
        "setup_seconds": setup_seconds,
        "steps": trainer.steps,
        "cpu_seconds" if on_a_cpu else "wall_seconds": curve[-1]["seconds"],
        "trained": vars(score),
        "target": TARGET,
        "reached": score.mean - (score.margin or 0) >= TARGET,
        "curve": curve,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=45 * 60)
    parser.add_argument("--steps", type=float, help="in place of the device's total_steps")
    parser.add_argument("--precision", default="bfloat16", help="float32, if that is faster here")
    parser.add_argument("--episodes", type=int, default=32, help="of the evaluation")
    parser.add_argument("--out", type=Path, help="a folder for the checkpoint")
    args = parser.parse_args()
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    given = {"precision": args.precision}
    if args.steps is not None:
        given["total_steps"] = args.steps
    print(
        json.dumps(measure(args.device, args.seed, args.seconds, args.episodes, args.out, **given))
    )


if __name__ == "__main__":
    main()
