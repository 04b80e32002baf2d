"""`gpu-pz render`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from gpu_pz import make
from gpu_pz._cli.arguments import GameOptions, parse_options
from gpu_pz._recording import record_episode


def render(
    env_id: Annotated[str, typer.Argument(metavar="ENV", help="The game's id.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .gif or .webp file; ENV.gif by default."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the episode and the actions.")] = 0,
    max_steps: Annotated[int, typer.Option(help="Stop here if the episode goes on.")] = 1000,
    fps: Annotated[float | None, typer.Option(help="The game's own by default.")] = None,
    settings: GameOptions = None,
) -> None:
    """Record an episode of random play."""
    output = output or Path(f"{env_id}.gif")
    with (
        Console(stderr=True).status("Recording"),
        make(env_id, device="cpu", autoreset="disabled", options=parse_options(settings)) as env,
    ):
        last = record_episode(env, output, seed=seed, max_steps=max_steps, fps=fps)
    whole = "" if last.done[0] else "the first "
    print(f"Wrote {whole}{last.episode_length[0]:,} steps to {output}")
