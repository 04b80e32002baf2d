"""`gpu-pz bench`."""

import json
from typing import Annotated

import rich
import typer
from rich.console import Console
from rich.table import Table

from gpu_pz import list_envs, make
from gpu_pz._cli.arguments import (
    AsJson,
    Device,
    GameOptions,
    count_option,
    parse_options,
    resolve_env,
)
from gpu_pz._registry import NEED_ROMS
from gpu_pz.options import real_number
from gpu_pz.testing._timing import measure


def bench(
    envs: Annotated[
        list[str] | None,
        typer.Argument(help="Ids, or paths of your own NAME.py; by default, all but Atari."),
    ] = None,
    num_envs: Annotated[
        list[int] | None, count_option("--num-envs", "-n", help="4096 by default. May be repeated.")
    ] = None,
    device: Device = "auto",
    seconds: Annotated[float, typer.Option(help="How long to time each.")] = 1.0,
    out: Annotated[bool, typer.Option("--out", help="Step into one reused buffer.")] = False,
    settings: GameOptions = None,
    as_json: AsJson = False,
) -> None:
    """Time `step` with random actions."""
    seconds, options = real_number("--seconds", seconds, low=1e-3), parse_options(settings)
    results = []
    for env_id in map(resolve_env, envs or [game for game in list_envs() if game not in NEED_ROMS]):
        for size in num_envs or [4096]:
            with (
                Console(stderr=True).status(f"Timing {env_id}"),
                make(env_id, size, device=device, options=options) as env,
            ):
                results.append(measure(env, seconds, reuse_outputs=out))
    if as_json:
        print(json.dumps(results, indent=2))
        return
    table = Table(title=f"{results[0]['device']}: {results[0]['hardware']}", box=None)
    table.add_column("Environment", no_wrap=True)
    for heading in ("Envs", "µs a step", "Env-steps/s", "Agent-steps/s"):
        table.add_column(heading, justify="right")
    for result in results:
        table.add_row(
            result["env"],
            f"{result['num_envs']:,}",
            f"{result['microseconds_per_step']:,.1f}",
            f"{result['env_steps_per_second']:,.0f}",
            f"{result['agent_steps_per_second']:,.0f}",
        )
    rich.print(table)
