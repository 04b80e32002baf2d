"""`gpu-pz train`."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from gpu_pz._cli.arguments import (
    AsJson,
    Device,
    Episodes,
    GameOptions,
    Opponents,
    parse_opponents,
    parse_options,
    resolve_env,
)

if TYPE_CHECKING:
    from gpu_pz.train._runs import Results

_INTERRUPTED = 130


def train(
    env: Annotated[str, typer.Argument(help="An id, or a Python file that registers one.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The run's folder; runs/ENV by default.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the folder's run.")] = False,
    steps: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="Env-steps in all, such as 2e6.")
    ] = None,
    num_envs: Annotated[int | None, typer.Option("--num-envs", "-n", help="On each rank.")] = None,
    policies: Annotated[str | None, typer.Option(help="team or shared.")] = None,
    critic: Annotated[
        str | None, typer.Option(help="independent (IPPO) or central (MAPPO).")
    ] = None,
    ppo: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Any other setting of PPO. May be repeated."),
    ] = None,
    settings: GameOptions = None,
    opponents: Opponents = None,
    seed: Annotated[int, typer.Option(help="The first run's seed.")] = 0,
    seeds: Annotated[int, typer.Option(help="How many independent runs to train.")] = 1,
    episodes: Episodes = 1000,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train with PPO, using the game's own settings where none is given."""
    from gpu_pz import train as training
    from gpu_pz.train import _config, _ranks

    chosen = parse_options(ppo, "--ppo")
    _config.check_names(chosen)
    flags = {"total_steps": steps, "num_envs": num_envs, "policies": policies, "critic": critic}
    for name, value in flags.items():
        if value is not None and chosen.setdefault(name, value) != value:
            raise typer.BadParameter(f"{name} is also given by its own flag", param_hint="--ppo")
    env_id = resolve_env(env)
    out = out or Path("runs", env_id)
    try:
        results = training.train(
            env_id,
            options=parse_options(settings),
            opponents=parse_opponents(opponents),
            seed=seed,
            seeds=seeds,
            out=out,
            resume=resume,
            episodes=episodes,
            device=device,
            **chosen,
        )
    except KeyboardInterrupt as stop:
        if stop.args and _ranks.rank() == 0:
            print(f"{stop}. Add --resume to the same command to go on.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    if _ranks.rank() > 0:
        return
    if as_json:
        print(json.dumps(_summary(results), indent=2))
    else:
        _print(results, episodes)
        print(f"Checkpoints, TensorBoard logs and curves.png are in {out}")


def _summary(results: "Results") -> dict[str, Any]:
    return {
        "returns": {team: dataclasses.asdict(mean) for team, mean in results.returns.items()},
        "runs": [
            {
                "seed": run.seed,
                "steps": run.history[-1]["steps"],
                "checkpoint": str(run.checkpoint),
                **dataclasses.asdict(run.evaluation),
            }
            for run in results.runs
        ],
    }


def _print(results: "Results", episodes: int) -> None:
    console = Console(markup=False, highlight=False)
    console.print(f"Return over {episodes:,} episodes, with 95% confidence intervals")
    table = Table("Seed", box=None)
    for team in results.returns:
        table.add_column(team, justify="right")
    for run in results.runs:
        table.add_row(str(run.seed), *map(str, run.evaluation.returns.values()))
    if len(results.runs) > 1:
        table.add_row("Mean", *map(str, results.returns.values()), style="bold")
    console.print(table)
    if unfinished := sum(run.evaluation.unfinished for run in results.runs):
        console.print(f"{unfinished:,} episodes did not end, and count as they stood.")
