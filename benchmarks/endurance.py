"""Time and memory at ten times the usual batch, and memory over a billion env-steps, on the CPU."""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import psutil
import rich
from rich.table import Table

import gpu_pz
from gpu_pz.testing._timing import best_seconds, hardware, random_stepper

USUAL_BATCH = 4096
WARM_UP_STEPS = 1000


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def in_a_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Memory that an earlier measurement freed would otherwise be used again, and not counted."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cost_of_a_batch(game: str, num_envs: int) -> tuple[float, float]:
    """The microseconds of a step, and the megabytes of the state, actions and one TimeStep."""
    gpu_pz.make(game, device="cpu").reset(seed=0)
    before = resident_megabytes()
    env = gpu_pz.make(game, num_envs, device="cpu")
    out = env.reset(seed=0, out=env.empty())
    env.step(env.sample_actions(), out)
    megabytes = resident_megabytes() - before
    return 1e6 * best_seconds(random_stepper(env, reuse_outputs=True)), megabytes


def long_run(env_steps: float) -> str:
    """Every step allocates its actions and results anew, as a leak would need."""
    env = gpu_pz.make("cartpole_v1", USUAL_BATCH, device="cpu")
    env.reset(seed=0)

    def play(steps: int) -> float:
        for _ in range(steps):
            env.step(env.sample_actions())
        return resident_megabytes()

    steps = -(-int(env_steps) // USUAL_BATCH)
    before, start = play(WARM_UP_STEPS), time.perf_counter()
    after, seconds = play(steps), time.perf_counter() - start
    return (
        f"{steps * USUAL_BATCH:,} CartPole env-steps in {seconds:.1f} s: "
        f"{before:.2f} MB resident before, {after:.2f} MB after"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "games", nargs="*", default=["cartpole_v1", "simple_tag_v4", "overcooked_v0"]
    )
    parser.add_argument("--env-steps", type=float, default=1e9, help="the long run's length")
    arguments = parser.parse_args()
    sizes = (USUAL_BATCH, 10 * USUAL_BATCH)
    table = Table("", "", *(f"{size:,} envs" for size in sizes), "Ratio", title=hardware("cpu"))
    for game in arguments.games:
        costs = [in_a_fresh_process(cost_of_a_batch, game, size) for size in sizes]
        for unit, usual, large in zip(("µs a step", "MB"), *costs, strict=True):
            ratio = f"{large / usual:.1f}" if usual > 0 else ""
            table.add_row(game, unit, f"{usual:,.2f}", f"{large:,.2f}", ratio)
    rich.print(table)
    print(in_a_fresh_process(long_run, arguments.env_steps))


if __name__ == "__main__":
    main()
