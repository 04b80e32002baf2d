"""`gpu-pz train`."""

import dataclasses
import json
import re
import sys
from collections import Counter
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
    OpponentFlags,
    count_option,
    parse_opponents,
    parse_options,
    parse_value,
    resolve_env,
)
from gpu_pz._cli.per_env import PerEnvFlags, parse_per_env
from gpu_pz._cli.scores import heading

if TYPE_CHECKING:
    from gpu_pz.train._runs.results import Results, Run

_INTERRUPTED = 130


def train(
    context: typer.Context,
    env: Annotated[str, typer.Argument(help="An id, or a Python file that registers one.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The run's folder; runs/ENV by default.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the folder's run.")] = False,
    steps: Annotated[int | None, count_option(help="Env-steps in all, such as 2M.")] = None,
    num_envs: Annotated[int | None, count_option("--num-envs", "-n", help="On each rank.")] = None,
    algorithm: Annotated[
        str | None, typer.Option(help="ppo, a2c, vtrace, dqn, vdn or qmix.")
    ] = None,
    policies: Annotated[str | None, typer.Option(help="team, shared or agent.")] = None,
    critic: Annotated[
        str | None, typer.Option(help="independent (IPPO) or central (MAPPO).")
    ] = None,
    network: Annotated[
        str | None, typer.Option(help="mlp, gru, conv, conv_gru or centred_conv.")
    ] = None,
    others: Annotated[
        list[str] | None,
        typer.Option(
            "--with", "--ppo", metavar="NAME=VALUE", help="Any other setting. May be repeated."
        ),
    ] = None,
    settings: GameOptions = None,
    per_env: PerEnvFlags = None,
    opponents: OpponentFlags = None,
    init: Annotated[
        Path | None, typer.Option(help="A checkpoint whose weights to start with.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The first run's seed.")] = 0,
    seeds: Annotated[int, count_option(help="How many independent runs to train.")] = 1,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE,VALUE", help="Train every seed with each value. May be repeated."
        ),
    ] = None,
    episodes: Episodes = 1000,
    eval_every: Annotated[int | None, count_option(help="Env-steps between evaluations.")] = None,
    eval_episodes: Annotated[
        int | None, count_option(help="In each of those; 100 by default.")
    ] = None,
    keep_every: Annotated[
        int | None, count_option(help="Env-steps between checkpoints that are kept.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TEAM=]SCORE",
            help="Stop a run once an evaluation's whole interval is above this. May be repeated "
            "for several teams.",
        ),
    ] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train, using the game's own settings where none is given."""
    from gpu_pz import train as training
    from gpu_pz.train import _ranks
    from gpu_pz.train._algorithms import config

    chosen = parse_options(others, "--with")
    config.check_names(chosen)
    flags = {"total_steps": steps, "num_envs": num_envs, "policies": policies, "critic": critic}
    for name, value in {**flags, "network": network, "algorithm": algorithm}.items():
        if value is not None and chosen.setdefault(name, value) != value:
            raise typer.BadParameter(f"{name} is also given by its own flag", param_hint="--with")
    # With --resume, the folder knows the seeds that are not typed.
    for name, number in {"seed": seed, "seeds": seeds}.items():
        if (source := context.get_parameter_source(name)) and source.name != "DEFAULT":
            chosen[name] = number
    env_id = resolve_env(env)
    out = out or Path("runs", env_id)
    try:
        results = training.train(
            env_id,
            options=parse_options(settings),
            per_env=parse_per_env(per_env),
            opponents=parse_opponents(opponents),
            init=init,
            sweep=_parse_sweep(sweep),
            out=out,
            resume=resume,
            episodes=episodes,
            eval_every=eval_every,
            eval_episodes=eval_episodes,
            keep_every=keep_every,
            target=_parse_target(target),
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
        print(f"Checkpoints, logs, tables and curves.png are in {out}")
    if results.failures:
        raise typer.Exit(1)


def _parse_target(flags: list[str] | None) -> Any:
    if flags and len(flags) == 1 and "=" not in flags[0]:
        return parse_value(flags[0])
    return parse_options(flags, "--target") or None


def _parse_sweep(flags: list[str] | None) -> dict[str, list[Any]] | None:
    """Commas part the values, except inside brackets: `hidden=(64,64),(128,)`."""
    sweep: dict[str, list[Any]] = {}
    for flag in flags or ():
        name, equals, text = flag.partition("=")
        if not equals:
            raise typer.BadParameter(f"write {flag!r} as NAME=VALUE,VALUE", param_hint="--sweep")
        values = sweep.setdefault(name, [])
        for word in re.findall(r"(?:\{.*?\}|\(.*?\)|\[.*?\]|[^,])+", text):
            value = parse_value(word.strip())
            is_several = isinstance(value, list | tuple) and name != "hidden"
            values.extend(value if is_several else [value])
    return sweep or None


def _summary(results: "Results") -> dict[str, Any]:
    return {
        "returns": {team: dataclasses.asdict(mean) for team, mean in results.returns.items()},
        "score_name": results.runs[0].evaluation.score_name,
        "scores": {team: dataclasses.asdict(mean) for team, mean in results.scores.items()},
        "runs": [
            {
                "seed": run.seed,
                "settings": run.settings,
                "steps": run.history[-1]["steps"],
                "checkpoint": str(run.checkpoint),
                "kept": list(map(str, run.kept)),
                "reached_target": run.reached_target,
                **dataclasses.asdict(run.evaluation),
            }
            for run in results.runs
        ],
        "failures": [
            {"seed": run.seed, "settings": run.settings, "reason": run.reason}
            for run in results.failures
        ],
    }


def _print(results: "Results", episodes: int) -> None:
    console = Console(markup=False, highlight=False)
    score = heading(results.runs[0].evaluation.score_name)
    console.print(f"{score} over {episodes:,} episodes, with 95% confidence intervals")
    table = Table(*results.swept, "Seed", box=None)
    for team in results.scores:
        table.add_column(team, justify="right")
    if any(run.reached_target for run in results.runs):
        table.add_column("At the target after", justify="right")
    # Two sweeps in one folder may both have a seed with these values, and it is only one sample.
    cells: dict[tuple[tuple[str, ...], int], list[Run]] = {}
    repeats: Counter[tuple[tuple[str, ...], int]] = Counter()
    for run in results.runs:
        values = tuple(str(run.settings[name]) for name in results.swept)
        cells.setdefault((values, repeats[values, run.seed]), []).append(run)
        repeats[values, run.seed] += 1
    for (values, _), runs in cells.items():
        for run in runs:
            steps = [f"{run.history[-1]['steps']:,} steps"] * run.reached_target
            table.add_row(*values, str(run.seed), *map(str, run.evaluation.scores.values()), *steps)
        if len(runs) > 1:
            means = dataclasses.replace(results, runs=runs).scores
            table.add_row(*values, "Mean", *map(str, means.values()), style="bold")
    console.print(table)
    if unfinished := sum(run.evaluation.unfinished for run in results.runs):
        console.print(f"{unfinished:,} episodes did not end, and count as they stood.")
    if results.failures:
        console.print(f"{len(results.failures):,} of the runs failed, and are left out.")
