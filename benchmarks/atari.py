"""Atari with the standard preprocessing, beside ale-py's AtariVectorEnv and EnvPool.

python benchmarks/atari.py [GAME ...] [--all] [--threads 2] [--device cuda -n 4096] [--json]
"""

import importlib.util
import json
import math
import os
import statistics
import time
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import rich
import typer
from rich.table import Table

import gpu_pz
from gpu_pz._cli.arguments import AsJson, Device
from gpu_pz.envs._atari.games import GAMES
from gpu_pz.envs._atari.scoring import SCORED
from gpu_pz.testing._timing import hardware

HEADLINE = ["pong", "breakout", "space_invaders", "ms_pacman", "seaquest"]
STICKY = {"repeat_action_probability": 0.25}
# Past the opening screens, in which little moves.
STEPS_BEFORE = 100

Step = Callable[[np.ndarray], object]


def ours(game: str, num_envs: int, threads: int, device: str) -> tuple[Step, int]:
    env = gpu_pz.make("atari_v0", num_envs, device=device, num_threads=threads, game=game, **STICKY)
    env.reset(seed=0)
    return lambda actions: env.step(actions[:, None]), env.action_space("player_0").n


def peers(game: str, num_envs: int, threads: int) -> dict[str, Step]:
    from ale_py import ALEInterface, LoggerMode
    from ale_py.vector_env import AtariVectorEnv

    ALEInterface.setLoggerMode(LoggerMode.Error)
    envs = {"AtariVectorEnv": AtariVectorEnv(game, num_envs, num_threads=threads, **STICKY)}
    if importlib.util.find_spec("envpool"):
        import envpool

        name = f"{game.title().replace('_', '')}-v5"
        if name in envpool.list_all_envs():
            settings = {"num_envs": num_envs, "num_threads": threads, **STICKY}
            envs["EnvPool"] = envpool.make_gymnasium(name, **settings)
    for env in envs.values():
        env.reset()
    return {name: env.step for name, env in envs.items()}


def measure(
    game: str, num_envs: int, threads: int, device: str, rounds: int, steps: int
) -> dict[str, Any]:
    """Agent-steps a second over all rounds, resets included. The libraries take rounds in turns."""
    step, choices = ours(game, num_envs, threads, device)
    calls = {"gpu_pz": step, **(peers(game, num_envs, threads) if device == "cpu" else {})}
    rng, seconds = np.random.default_rng(0), dict.fromkeys(calls, 0.0)
    for timed, length in [(False, STEPS_BEFORE), *[(True, steps)] * rounds]:
        actions = rng.integers(choices, size=(length, num_envs), dtype=np.int32)
        for name, call in calls.items():
            start = time.perf_counter()
            for row in actions:
                call(row)
            seconds[name] += timed * (time.perf_counter() - start)
    rates = {name: rounds * steps * num_envs / spent for name, spent in seconds.items()}
    best_peer = max((rate for name, rate in rates.items() if name != "gpu_pz"), default=math.nan)
    return {"game": game, "rates": rates, "ratio": rates["gpu_pz"] / best_peer}


def main(
    games: Annotated[list[str] | None, typer.Argument()] = None,
    every_game: Annotated[bool, typer.Option("--all", help="Every game, briefly.")] = False,
    num_envs: Annotated[int, typer.Option("--num-envs", "-n", help="16 a thread by default.")] = 0,
    threads: Annotated[int, typer.Option(help="The process is held to as many cores.")] = 1,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Time random play of each game."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    names = games or (sorted(GAMES.keys() & SCORED) if every_game else HEADLINE)
    num_envs = num_envs or (4 if every_game else 16) * threads
    rounds = 4 if every_game else 20
    results = [measure(game, num_envs, threads, device, rounds, 25) for game in names]
    ratios = [result["ratio"] for result in results]
    if as_json:
        report = {"hardware": hardware(device), "num_envs": num_envs, "threads": threads}
        print(json.dumps({**report, "games": results}, indent=2))
        return
    libraries = list(dict.fromkeys(name for result in results for name in result["rates"]))
    table = Table(title=f"{hardware(device)}: {num_envs:,} envs", box=None)
    for heading in ("Game", *libraries, "Over the best"):
        table.add_column(heading, justify="right")
    for result in results:
        rates = (f"{result['rates'].get(name, math.nan):,.0f}" for name in libraries)
        table.add_row(result["game"], *rates, f"{result['ratio']:.1f}")
    rich.print(table)
    print(f"The median ratio is {statistics.median(ratios):.1f}, and the least {min(ratios):.1f}")


if __name__ == "__main__":
    typer.run(main)
