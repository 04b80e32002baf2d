"""What a step costs beside the rules: start-up, Python, threads, memory and bandwidth."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import rich
from rich.table import Table

import gpu_pz
from gpu_pz.testing._timing import (
    best_seconds,
    best_seconds_in_turns,
    bytes_a_step,
    hardware,
    random_stepper,
)

# Far past any cache, so that the step is bound by memory if it ever is.
LARGE_BYTES = 2**29

IN_A_FRESH_PROCESS = """
import json, sys, time, psutil, gpu_pz
game, size = sys.argv[1], int(sys.argv[2])
start = time.perf_counter()
gpu_pz.make(game, 4096, device="cpu")
seconds, before = time.perf_counter() - start, psutil.Process().memory_info().rss
env = gpu_pz.make(game, size, device="cpu")
out = env.reset(seed=0, out=env.empty())
env.step(env.sample_actions(), out)
print(json.dumps([seconds, (psutil.Process().memory_info().rss - before) / size]))
"""


def start_up(game: str, size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", IN_A_FRESH_PROCESS, game, str(size)]
        environment = {**os.environ, "GPU_PZ_CACHE_DIR": cache}
        (cold, _), (cached, memory) = (
            json.loads(subprocess.check_output(command, env=environment)) for _ in range(2)
        )
    return {"first make, s": cold, "cached make, s": cached, "bytes an env": memory}


def python_microseconds(game: str) -> float:
    """A step with `out=`, less the native call inside it."""
    env = gpu_pz.make(game, 1, device="cpu")
    out, actions = env.reset(seed=0), env.sample_actions()
    if env.spec.action_mask:
        return float("nan")
    [packed], native = env.kernel.pack(actions, out), env._runner().backend.checked_step
    whole, inner = best_seconds_in_turns([lambda: env.step(actions, out), lambda: native(packed)])
    return (whole - inner) * 1e6


def stepper(game: str, size: int, threads: int | None = None) -> Callable[[], object]:
    env = gpu_pz.make(game, size, device="cpu", num_threads=threads)
    return random_stepper(env, reuse_outputs=True)


def gain_from_a_second_thread(game: str, size: int) -> float:
    one, two = best_seconds_in_turns([stepper(game, size, 1), stepper(game, size, 2)])
    return one / two


def copy_bandwidth() -> float:
    """Bytes read and written in a second, with every core copying."""
    cores = len(os.sched_getaffinity(0))
    sources, targets = np.ones((2, cores, LARGE_BYTES // cores), np.uint8)
    with ThreadPoolExecutor(cores) as pool:
        return (
            2 * sources.nbytes / best_seconds(lambda: list(pool.map(np.copyto, targets, sources)))
        )


def costs(game: str, bandwidth: float) -> dict[str, Any]:
    moved = bytes_a_step(gpu_pz.make(game, device="cpu"))
    large = LARGE_BYTES // moved
    return {
        **start_up(game, large),
        "Python, µs": python_microseconds(game),
        "2 threads over 1, 4,096 envs": gain_from_a_second_thread(game, 4096),
        "2 threads over 1, 16,384 envs": gain_from_a_second_thread(game, 16_384),
        "bytes a step": moved,
        "% of copy bandwidth": 100 * moved * large / best_seconds(stepper(game, large)) / bandwidth,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "games", nargs="*", default=["cartpole_v1", "simple_tag_v4", "overcooked_v0"]
    )
    games = parser.parse_args().games
    bandwidth = copy_bandwidth()
    results = [costs(game, bandwidth) for game in games]
    table = Table("", *games, title=f"{hardware('cpu')}, copying at {bandwidth / 1e9:.1f} GB/s")
    for name in results[0]:
        table.add_row(name, *(f"{result[name]:,.4g}" for result in results))
    rich.print(table)


if __name__ == "__main__":
    main()
