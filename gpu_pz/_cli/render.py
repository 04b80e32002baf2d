"""`gpu-pz render`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from gpu_pz import list_envs, make
from gpu_pz._cli.arguments import (
    GameOptions,
    Greedy,
    OpponentFlags,
    OtherEnv,
    count_option,
    parse_opponents,
    parse_options,
    resolve_env,
)
from gpu_pz._files import user_path
from gpu_pz._recording import record_episode


def _is_checkpoint(name: str) -> bool:
    path = user_path(name)
    return name not in list_envs() and (path.exists() or path.suffix == ".pt" or "/" in name)


def render(
    subject: Annotated[
        str,
        typer.Argument(
            metavar="ENV|CHECKPOINT",
            help="An id or a Python file, for random play; or a file or folder of `gpu-pz train`.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .gif or .webp file; ENV.gif by default."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the episode and the actions.")] = 0,
    max_steps: Annotated[int, count_option(help="Stop here if the episode goes on.")] = 1000,
    fps: Annotated[float | None, typer.Option(help="The game's own by default.")] = None,
    settings: GameOptions = None,
    other_env: OtherEnv = None,
    opponents: OpponentFlags = None,
    greedy: Greedy = False,
) -> None:
    """Record an episode of random play, or of a trained policy's."""
    how: dict[str, Any] = {"device": "cpu", "autoreset": "disabled"}
    options, subject, player = parse_options(settings), resolve_env(subject), None
    if _is_checkpoint(subject):
        from gpu_pz.train import Policy

        policy = Policy.load(subject)
        env = policy.make_env(1, other_env and resolve_env(other_env), options=options, **how)
        player = policy.player(env, opponents=parse_opponents(opponents), seed=seed, greedy=greedy)
    elif other_env or opponents or greedy:
        raise typer.BadParameter("--env, --opponent and --greedy need a checkpoint in place of ENV")
    else:
        env = make(subject, options=options, **how)
    output = output or Path(f"{env._origin.env_id}.gif")
    with Console(stderr=True).status("Recording"), env:
        last = record_episode(env, output, player, seed=seed, max_steps=max_steps, fps=fps)
    whole = "" if last.done[0] else "the first "
    print(f"Wrote {whole}{last.episode_length[0]:,} steps to {output}")
