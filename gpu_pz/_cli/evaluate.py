"""`gpu-pz eval`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from gpu_pz._cli.arguments import (
    AsJson,
    Device,
    Episodes,
    GameOptions,
    Greedy,
    Opponents,
    OtherEnv,
    parse_opponents,
    parse_options,
    resolve_env,
)


def evaluate(
    checkpoint: Annotated[Path, typer.Argument(help="A file of `gpu-pz train`, or its folder.")],
    env: OtherEnv = None,
    settings: GameOptions = None,
    opponents: Opponents = None,
    episodes: Episodes = 1000,
    greedy: Greedy = False,
    seed: Annotated[int, typer.Option(help="Seeds the episodes and the actions.")] = 0,
    max_steps: Annotated[int, typer.Option(help="Stop here if an episode goes on.")] = 10_000,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a checkpoint."""
    from gpu_pz import train

    with Console(stderr=True).status("Playing"):
        result = train.evaluate(
            checkpoint,
            env and resolve_env(env),
            options=parse_options(settings),
            opponents=parse_opponents(opponents),
            episodes=episodes,
            greedy=greedy,
            seed=seed,
            max_steps=max_steps,
            device=device,
        )
    if as_json:
        print(json.dumps(dataclasses.asdict(result), indent=2))
        return
    table = Table(box=None, show_header=False)
    for team, estimate in result.returns.items():
        table.add_row(f"Return of {team}", str(estimate))
    table.add_row("Length", str(result.length))
    for name, estimate in result.final_info.items():
        table.add_row(f"{name} at the last step", str(estimate))
    console = Console(markup=False, highlight=False)
    console.print(f"Means over {episodes:,} episodes, with 95% confidence intervals", table)
    if result.unfinished:
        console.print(f"{result.unfinished:,} episodes were stopped at --max-steps.")
