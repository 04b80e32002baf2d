"""Continuous tag against WarpDrive's Python, and how its cost grows with the number of agents.

python benchmarks/large_worlds.py [--device cuda] [--json]
"""

import importlib.util
import json
import math
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Annotated, Any

import gymnasium
import numpy as np
import rich
import typer
from rich.table import Table

import gpu_pz
from gpu_pz._cli.arguments import AsJson, Device
from gpu_pz.testing._timing import hardware

ROUNDS = 5
# With random play most runners are soon gone, and a step gets cheaper. So every figure is for the
# first steps of an episode.
STEPS = 20
SIZES = (110, 400, 1000, 4000)
AGENTS_A_BATCH = {"cpu": 32_000, "cuda": 2_000_000}


def benchmark_options(num_agents: int) -> dict[str, Any]:
    """WarpDrive's 110-agent benchmark, grown at the same density and reach of a tagger."""
    side = 20 * math.sqrt(num_agents / 110)
    return {
        "num_taggers": num_agents // 11,
        "num_runners": num_agents - num_agents // 11,
        "grid_length": side,
        "tagging_distance": 0.4 / side,
        "episode_length": 500,
        "use_full_observation": False,
        "num_other_agents_observed": 10,
        "num_acceleration_levels": 20,
        "num_turn_levels": 20,
        "max_acceleration": 0.1,
        "min_acceleration": -0.1,
        "max_turn": 2.356,
        "min_turn": -2.356,
    }


def seconds_a_step(
    reset: Callable[[], object],
    step: Callable[[Any], object],
    actions: list[Any],
    wait: Callable[[], object] = lambda: None,
) -> float:
    best = math.inf
    for _ in range(ROUNDS):
        reset()
        wait()
        start = time.perf_counter()
        for action in actions:
            step(action)
        wait()
        best = min(best, time.perf_counter() - start)
    return best / len(actions)


def time_original() -> float | None:
    """Env-steps a second, or None if rl-warp-drive is not installed."""
    if not importlib.util.find_spec("warp_drive"):
        return None
    sys.modules.setdefault("gym", gymnasium)
    from example_envs.tag_continuous.tag_continuous import TagContinuous

    game = TagContinuous(**benchmark_options(110), seed=0)
    drawn = np.random.default_rng(0).integers(21, size=(STEPS, 110, 2))
    return 1 / seconds_a_step(game.reset, game.step, [dict(enumerate(row)) for row in drawn])


def peak_bytes(options: dict[str, Any]) -> int:
    """An env's share of all that a small batch on the CPU allocates, working memory included."""
    tracemalloc.start()
    with gpu_pz.make("tag_continuous_v0", 16, device="cpu", num_threads=1, **options) as env:
        tracemalloc.reset_peak()
        env.reset(seed=0)
        env.step(env.sample_actions())
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak // 16


def measure(num_agents: int, num_envs: int, device: str, threads: int = 1) -> dict[str, Any]:
    options = benchmark_options(num_agents)
    with gpu_pz.make(
        "tag_continuous_v0", num_envs, device=device, num_threads=threads, **options
    ) as env:
        out = env.reset(seed=0)
        actions = [env.sample_actions() for _ in range(STEPS)]
        seconds = seconds_a_step(
            lambda: env.reset(seed=0, out=out), lambda a: env.step(a, out), actions, env.synchronize
        )
    return {
        "agents": num_agents,
        "num_envs": num_envs,
        "env_steps_per_second": num_envs / seconds,
        "agent_steps_per_second": num_envs * num_agents / seconds,
        "bytes_per_env": peak_bytes(options),
    }


def show(report: dict[str, Any]) -> None:
    table = Table(title=f"{report['device']}: {report['hardware']}", box=None)
    for heading in ("Agents", "Envs", "Env-steps/s", "Agent-steps/s", "Bytes an env"):
        table.add_column(heading, justify="right")
    for world in report["worlds"]:
        table.add_row(*(f"{figure:,.0f}" for figure in world.values()))
    rich.print(table)
    if rate := report["warpdrive_env_steps_per_second"]:
        print(f"With 110 agents: {report['speedup']:,.0f} times WarpDrive's Python ({rate:.1f}/s)")
    else:
        print("Install rl-warp-drive, as requirements-originals.txt says, to compare with it")
    print(
        f"4,000 agents cost {report['time_4000_over_400']:.1f} times the time "
        f"and {report['memory_4000_over_400']:.1f} times the memory of 400"
    )


def main(
    device: Device = "cpu",
    threads: Annotated[int, typer.Option(help="CPU threads. WarpDrive's Python has one.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Time continuous tag with 110 to 4,000 agents."""
    device = gpu_pz.make("cartpole_v1", device=device).device
    agents = AGENTS_A_BATCH[device.partition(":")[0]]
    worlds = {size: measure(size, agents // size, device, threads) for size in SIZES}
    rates = {size: world["env_steps_per_second"] for size, world in worlds.items()}
    original = time_original()
    report = {
        "device": device,
        "hardware": hardware(device),
        "threads": threads,
        "worlds": list(worlds.values()),
        "warpdrive_env_steps_per_second": original,
        "speedup": original and rates[110] / original,
        "time_4000_over_400": rates[400] / rates[4000],
        "memory_4000_over_400": worlds[4000]["bytes_per_env"] / worlds[400]["bytes_per_env"],
    }
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show(report)


if __name__ == "__main__":
    typer.run(main)
