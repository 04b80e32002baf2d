"""`gpu-pz eval`."""

import dataclasses
import json
import re
from collections.abc import Sequence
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
    Greedy,
    OpponentFlags,
    OtherEnv,
    count_option,
    parse_opponents,
    parse_options,
    resolve_env,
)
from gpu_pz._cli.per_env import PerEnvFlags, parse_per_env
from gpu_pz._cli.scores import heading, short_names

if TYPE_CHECKING:
    from gpu_pz.train._runs.evaluation import Estimate, Evaluation

_MOST_AGENTS_SHOWN = 20


def evaluate(
    checkpoint: Annotated[
        Path, typer.Argument(help="A file of `gpu-pz train`, or a folder of them.")
    ],
    env: OtherEnv = None,
    settings: GameOptions = None,
    per_env: PerEnvFlags = None,
    opponents: OpponentFlags = None,
    episodes: Episodes = 1000,
    greedy: Greedy = False,
    seed: Annotated[int, typer.Option(help="Seeds the episodes and the actions.")] = 0,
    max_steps: Annotated[int, count_option(help="Stop here if an episode goes on.")] = 10_000,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each episode here.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a checkpoint, or each one in a folder."""
    from gpu_pz import train
    from gpu_pz._learning.folders import every_checkpoint

    how: dict[str, Any] = {"options": parse_options(settings), "per_env": parse_per_env(per_env)}
    how |= {"opponents": parse_opponents(opponents), "episodes": episodes, "greedy": greedy}
    how |= {"seed": seed, "max_steps": max_steps, "device": device}
    with Console(stderr=True).status("Playing"):
        results = {
            path: train.evaluate(path, env and resolve_env(env), **how)
            for path in every_checkpoint(checkpoint)
        }
    first, *others = results.values()
    if as_json:
        print(json.dumps(_summary(results) if others else dataclasses.asdict(first), indent=2))
    else:
        console = Console(markup=False, highlight=False)
        what = heading(first.score_name) if others else "Means"
        table = _table_of_many(results) if others else _table_of_one(first)
        console.print(f"{what} over {episodes:,} episodes, with 95% confidence intervals", table)
        if unfinished := sum(result.unfinished for result in results.values()):
            console.print(f"{unfinished:,} episodes were stopped at --max-steps.")
    if csv:
        _write_episodes(csv, results)


def _table_of_one(result: "Evaluation") -> Table:
    table, has_score = Table(box=None, show_header=False), result.score_name != "return"
    for team, estimate in result.scores.items() if has_score else ():
        table.add_row(f"{result.score_name} of {team}", str(estimate))
    for team, estimate in result.returns.items():
        table.add_row(f"Return of {team}", str(estimate))
    agents = result.agent_returns or {}
    if len(agents) <= _MOST_AGENTS_SHOWN and not {*agents.values()} <= {*result.returns.values()}:
        for agent, estimate in agents.items():
            table.add_row(f"Return of {agent} alone", str(estimate))
    table.add_row("Length", str(result.length))
    # A score adds up what each step brings, and of such extras the last step says nothing.
    for name, estimate in () if has_score else result.final_info.items():
        table.add_row(f"{name} at the last step", str(estimate))
    return table


def _table_of_many(results: dict[Path, "Evaluation"]) -> Table:
    teams = dict.fromkeys(team for result in results.values() for team in result.scores)
    table, means = Table("Checkpoint", box=None), _means(results)
    table.columns[0].overflow = "fold"
    for team in teams:
        table.add_column(team, justify="right")
    for (path, result), name in zip(results.items(), short_names(list(results)), strict=True):
        table.add_row(name, *(str(result.scores.get(team, "")) for team in teams))
        for paths, scores in means:
            if path == paths[-1]:
                label = f"Mean of {len(paths):,} seeds"
                table.add_row(label, *(str(scores[team]) for team in teams), style="bold")
    return table


def _means(results: dict[Path, "Evaluation"]) -> list[tuple[Sequence[Path], dict[str, "Estimate"]]]:
    """Over the seeds of each combination. Neither a copy of a run nor a kept stage is a seed."""
    from gpu_pz._learning.folders import FILE_NAME
    from gpu_pz.train._runs.results import over_runs

    cells: dict[Path, list[Path]] = {}
    for path in results:
        if path.name == FILE_NAME and re.fullmatch(r"seed_[0-9]+", path.parent.name):
            cells.setdefault(path.parent.parent, []).append(path)
    several = [paths for paths in cells.values() if len(paths) > 1]
    return [(paths, over_runs([results[path].scores for path in paths])) for paths in several]


def _summary(results: dict[Path, "Evaluation"]) -> dict[str, Any]:
    return {
        "runs": [{"checkpoint": str(path), **dataclasses.asdict(x)} for path, x in results.items()],
        "means": [
            {
                "checkpoints": list(map(str, paths)),
                "scores": {team: dataclasses.asdict(mean) for team, mean in scores.items()},
            }
            for paths, scores in _means(results)
        ],
    }


def _write_episodes(file: Path, results: dict[Path, "Evaluation"]) -> None:
    from gpu_pz.train._runs.tables import write_csv

    rows = []
    for path, result in results.items():
        columns = result.episodes
        for episode, values in enumerate(zip(*columns.values(), strict=True)):
            figures = dict(zip(columns, values, strict=True))
            rows.append({"checkpoint": str(path), "episode": episode, **figures})
    write_csv(file, rows)
