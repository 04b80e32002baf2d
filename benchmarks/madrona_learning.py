"""How long PPO takes to learn Escape Room and Hide and Seek.

python -m benchmarks.madrona_learning [TASK ...] [--device cuda] [--seeds 0 1] [--out FOLDER]

first_door     Escape Room with its own settings. It is timed until both agents pass the first door
               in 90% of episodes, and to its end.
hide_and_seek  Self-play with the game's own settings. Then each side plays a random one.
three_rooms    Escape Room with settings for a GPU, timed until both agents pass the last door in
               most episodes, and to its end. On a CPU it runs only if it is named.

Times leave out setting up and every evaluation. Evaluations play episodes that training never
meets, with sampled actions, and intervals are of 95%. Each run's result is a line of JSON.
"""

import argparse
import dataclasses
import json
import time
from pathlib import Path

import torch
from scipy.stats import binomtest

import gpu_pz
from gpu_pz.envs._madrona.escape_room import ROOMS
from gpu_pz.envs._madrona.hide_and_seek import FIRST_PAID_STEP
from gpu_pz.testing._timing import hardware
from gpu_pz.train import Trainer, evaluate

LOOKS_IN_A_RUN, EPISODES_FOR_A_LOOK = 20, 200
# The batch, the widths and the discount are those of Madrona's trainer. It takes two gradient steps
# for each rollout and this takes 32, so as to need fewer rollouts. They have not been tuned.
FOR_A_GPU = {
    "total_steps": 800_000_000,
    "num_envs": 8192,
    "rollout_steps": 40,
    "minibatches": 16,
    "hidden": (256, 256, 256),
    "learning_rate": 5e-4,
    "gamma": 0.998,
    "gae_lambda": 0.95,
    "entropy_bonus": 0.01,
}


def updates(trainer):
    """Trains, and yields what it has taken so far. The clocks stop while the caller works."""
    wall = cpu = 0.0
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    for _ in trainer:
        wall += time.perf_counter() - wall_start
        cpu += time.process_time() - cpu_start
        yield {"steps": trainer.steps, "wall_seconds": wall, "cpu_seconds": cpu}
        wall_start, cpu_start = time.perf_counter(), time.process_time()


def share_of(successes):
    """With Clopper and Pearson's interval, which holds near 0 and 1 too."""
    test = binomtest(int(successes.sum()), len(successes))
    return {"share": test.statistic, **test.proportion_ci()._asdict()}


def escapes(trainer, episodes, **how):
    """An agent's return, and for each door the share of episodes in which both agents pass it."""
    result = evaluate(trainer.policy, episodes=episodes, device=trainer.env.device, **how)
    passed = result.episodes["doors_passed/agent"]
    doors = {f"door_{k}": share_of(passed >= k) for k in range(1, ROOMS + 1)}
    return {"return": vars(result.returns["agent"]), **doors}


def learn_to_escape(trainer, episodes, door, target):
    """The target is reached at the first look whose whole interval is above it."""
    name, reached, looks = f"door_{door}", None, 0
    for spent in updates(trainer):
        due = trainer.steps * LOOKS_IN_A_RUN // trainer.config.total_steps
        if reached is None and due > looks:
            looks, look = due, escapes(trainer, EPISODES_FOR_A_LOOK, seed=trainer.steps)[name]
            if look["low"] > target:
                reached = spent | look
    return {
        "target": {name: target},
        "reached": reached,
        "whole_run": spent,
        "trained": escapes(trainer, episodes),
        "random": escapes(trainer, episodes, opponents={"agent": "random"}),
    }


def match(trainer, episodes, *random_teams):
    """Each team's return, and the share of the paid steps in which a hider is seen."""
    game = dataclasses.replace(trainer.env.spec, score=gpu_pz.Score("seen", "hiders_seen"))
    result = evaluate(
        trainer.policy,
        game,
        opponents=dict.fromkeys(random_teams, "random"),
        episodes=episodes,
        device=trainer.env.device,
    )
    paid_steps = game.time_limit - FIRST_PAID_STEP + 1
    seen = {name: steps / paid_steps for name, steps in vars(result.scores["hider"]).items()}
    return {"seen": seen} | {f"return/{team}": vars(x) for team, x in result.returns.items()}


def learn_to_hide_and_seek(trainer, episodes):
    *_, spent = updates(trainer)
    return {
        "whole_run": spent,
        "both_random": match(trainer, episodes, "hider", "seeker"),
        "trained_hiders": match(trainer, episodes, "seeker"),
        "trained_seekers": match(trainer, episodes, "hider"),
        "both_trained": match(trainer, episodes),
    }


# The game, the settings in place of its own, what trains and scores it, and that one's arguments.
TASKS = {
    "first_door": ("escape_room_v0", {}, learn_to_escape, {"door": 1, "target": 0.9}),
    "hide_and_seek": ("hide_and_seek_v0", {}, learn_to_hide_and_seek, {}),
    "three_rooms": (
        "escape_room_v0",
        FOR_A_GPU,
        learn_to_escape,
        {"door": ROOMS, "target": 0.5},
    ),
}


def measure(task, seed, device, episodes, out, **given):
    env_id, settings, learn, arguments = TASKS[task]
    start = time.perf_counter()
    trainer = Trainer(env_id, seed=seed, device=device, **settings | given)
    setup_seconds = time.perf_counter() - start
    figures = learn(trainer, episodes, **arguments)
    if out:
        trainer.save(out / f"{task}_{seed}.pt")
    return {
        "task": task,
        "seed": seed,
        "device": trainer.env.device,
        "hardware": hardware(trainer.env.device),
        "threads": torch.get_num_threads(),
        "episodes": episodes,
        "setup_seconds": setup_seconds,
        **figures,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"of {', '.join(TASKS)}")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--steps", type=float, help="in place of the task's total_steps")
    parser.add_argument("--episodes", type=int, default=1000, help="of each final evaluation")
    parser.add_argument("--out", type=Path, help="a folder for the checkpoints")
    args = parser.parse_args()
    if unknown := set(args.tasks) - TASKS.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(TASKS)}")
    if args.episodes < 2:
        parser.error("An interval needs at least 2 episodes")
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    usual = [task for task in TASKS if task != "three_rooms" or args.device.startswith("cuda")]
    given = {} if args.steps is None else {"total_steps": args.steps}
    for task in args.tasks or usual:
        for seed in args.seeds:
            result = measure(task, seed, args.device, args.episodes, args.out, **given)
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
