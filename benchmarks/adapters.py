"""What each adapter costs, beside a native step with the same outputs, on simple_tag.

python benchmarks/adapters.py [--device cuda] [--num-envs 4096] [--only Gpu] [--json]
"""

import argparse
import itertools
import json
from functools import partial

import numpy as np
from rich.console import Console
from rich.table import Table

import gpu_pz
from gpu_pz import wrappers
from gpu_pz._runtime.arrays import to_host
from gpu_pz.testing._timing import best_seconds_in_turns, hardware, random_stepper

GAME = "simple_tag_v4"


def drawn_actions(env, arrange):
    """An endless supply of random actions, drawn and put in the adapter's form beforehand."""
    return itertools.cycle([arrange(env.batch.sample_actions()) for _ in range(16)])


def vector(*layers, **own):
    def build(**settings):
        env = wrappers.GpuVectorEnv(GAME, **settings, **own)
        for layer in layers:
            env = layer(env)
        env.reset(seed=0)
        agents = len(env.unwrapped.agents)
        actions = drawn_actions(env, lambda joint: joint[:, :agents].reshape(-1))
        return env.batch, lambda: env.step(next(actions))

    return build


def batched_parallel(**settings):
    env = wrappers.BatchedParallelEnv(GAME, **settings)
    env.reset(seed=0)
    # A policy gives each agent an array of its own, not a view.
    actions = drawn_actions(
        env, lambda joint: {a: joint[:, i] + 0 for i, a in enumerate(env.agents)}
    )
    return env.batch, lambda: env.step(next(actions))


def sb3(**settings):
    from gpu_pz.wrappers.sb3 import SB3VecEnv

    env = SB3VecEnv(GAME, **settings)
    env.reset()
    actions = drawn_actions(env, lambda joint: to_host(joint).ravel())
    return env.batch, lambda: env.step(next(actions))


def torchrl(**settings):
    from gpu_pz.wrappers.torchrl import TorchRLEnv

    env = TorchRLEnv(GAME, **settings)
    env.reset()
    actions = itertools.cycle([env.rand_action() for _ in range(16)])
    return env.batch, lambda: env.step_and_maybe_reset(next(actions).copy())


BATCHED = {
    "GpuVectorEnv, next step": vector(),
    "GpuVectorEnv, same step": vector(autoreset_mode="same_step"),
    "GpuVectorEnv, torch": vector(arrays="torch"),
    "GpuVectorEnv, one team": vector(team="adversary"),
    "+ RecordEpisodeStatistics": vector(wrappers.RecordEpisodeStatistics),
    "+ NormalizeObservation": vector(wrappers.NormalizeObservation),
    "+ NormalizeReward": vector(wrappers.NormalizeReward),
    "BatchedParallelEnv": batched_parallel,
    "BatchedParallelEnv, torch": partial(batched_parallel, arrays="torch"),
    "SB3VecEnv": sb3,
    "TorchRLEnv": torchrl,
}


def native_twin(batch):
    settings = batch.settings
    # With no autoreset, its envs would soon stand still while the adapter's played on.
    mode = "same_step" if settings.autoreset == "disabled" else settings.autoreset
    same = {name: getattr(settings, name) for name in ("device", "arrays", "final_obs")}
    return gpu_pz.make(GAME, batch.num_envs, autoreset=mode, **same)


def parallel_stepper(module):
    env = module.parallel_env()
    env.reset(seed=0)
    rows = np.random.default_rng(0).integers(5, size=(16, len(env.agents))).tolist()
    actions = itertools.cycle([dict(zip(env.agents, row, strict=True)) for row in rows])

    def step():
        env.step(next(actions))
        if not env.agents:
            env.reset()

    return step


def aec_stepper(module):
    env = module.env()
    env.reset(seed=0)
    actions = itertools.cycle(np.random.default_rng(0).integers(5, size=61).tolist())

    def step():
        for _ in env.possible_agents:
            _, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
            env.step(next(actions))

    return step


def compare(name, num_envs, step, baseline_name, baseline, seconds, wait=lambda: None):
    ours, theirs = best_seconds_in_turns([step, baseline], wait, seconds)
    return {
        "adapter": name,
        "num_envs": num_envs,
        "microseconds_per_step": ours * 1e6,
        "baseline": baseline_name,
        "baseline_microseconds_per_step": theirs * 1e6,
        "ratio": theirs / ours,
    }


def measure_batched(name, args):
    batch, step = BATCHED[name](num_envs=args.num_envs, device=args.device)
    twin = native_twin(batch)

    def wait():
        batch.synchronize()
        twin.synchronize()

    return compare(name, args.num_envs, step, "native", random_stepper(twin), args.seconds, wait)


def measure_one_env(name, args):
    from mpe2 import simple_tag_v4 as original

    from gpu_pz.envs import simple_tag_v4

    stepper = ONE_ENV[name]
    return compare(name, 1, stepper(simple_tag_v4), "mpe2", stepper(original), args.seconds)


ONE_ENV = {"parallel_env()": parallel_stepper, "env()": aec_stepper}


def show(results):
    columns = ("Adapter", "Envs", "µs a step", "Beside", "Its µs", "Relative rate")
    table = Table(*columns, title=f"{GAME} on {results['hardware']}")
    for row in results["adapters"]:
        name, size, ours, baseline, theirs, ratio = row.values()
        table.add_row(name, f"{size:,}", f"{ours:,.1f}", baseline, f"{theirs:,.1f}", f"{ratio:.2f}")
    Console(width=100).print(table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--num-envs", type=int, default=4096)
    parser.add_argument("--seconds", type=float, default=2.0, help="for each timing")
    parser.add_argument("--only", default="", help="the adapters whose names hold this")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    rows = [measure_batched(name, args) for name in BATCHED if args.only in name]
    rows += [measure_one_env(name, args) for name in ONE_ENV if args.only in name]
    results = {"hardware": hardware(gpu_pz.make(GAME, device=args.device).device), "adapters": rows}
    print(json.dumps(results, indent=2)) if args.json else show(results)


if __name__ == "__main__":
    main()
