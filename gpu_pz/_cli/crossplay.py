"""`gpu-pz crossplay`."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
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
from gpu_pz._files import user_path, write_atomically

if TYPE_CHECKING:
    from gpu_pz.train._runs.cross_play import CrossPlay

_MOST_WITH_NUMBERS = 12


def crossplay(
    checkpoints: Annotated[
        list[Path], typer.Argument(help="Files of `gpu-pz train`, or folders of them.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The folder for crossplay.csv and crossplay.png.")
    ] = Path(),
    env: OtherEnv = None,
    settings: GameOptions = None,
    per_env: PerEnvFlags = None,
    opponents: OpponentFlags = None,
    episodes: Episodes = 1000,
    greedy: Greedy = False,
    seed: Annotated[int, typer.Option(help="Seeds the episodes and the actions.")] = 0,
    max_steps: Annotated[int, count_option(help="Stop here if an episode goes on.")] = 10_000,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score every pair of checkpoints together."""
    from gpu_pz import train
    from gpu_pz._learning.folders import every_checkpoint

    paths = [path for given in checkpoints for path in every_checkpoint(given)]
    folder = user_path(out)
    folder.mkdir(parents=True, exist_ok=True)
    with Console(stderr=True).status("Playing"):
        result = train.cross_play(
            paths,
            env and resolve_env(env),
            options=parse_options(settings),
            per_env=parse_per_env(per_env),
            opponents=parse_opponents(opponents),
            episodes=episodes,
            greedy=greedy,
            seed=seed,
            max_steps=max_steps,
            device=device,
        )
    names = short_names(paths)
    _write_csv(folder / "crossplay.csv", paths, result)
    _draw(folder / "crossplay.png", names, result)
    if as_json:
        margins = result.margin.tolist() if episodes > 1 else None
        report = {"checkpoints": list(map(str, paths)), "score_name": result.score_name}
        report["mean"] = result.mean.tolist()
        print(json.dumps({**report, "margin": margins, "unfinished": result.unfinished}, indent=2))
    else:
        _print(names, result, episodes)
        print(f"Wrote {folder / 'crossplay.csv'} and {folder / 'crossplay.png'}")


def _write_csv(path: Path, checkpoints: Sequence[Path], result: "CrossPlay") -> None:
    from gpu_pz.train._runs.tables import write_csv

    pairs = itertools.product([own.absolute() for own in checkpoints], repeat=2)
    cells = zip(pairs, result.mean.flat, result.margin.flat, strict=True)
    write_csv(
        path,
        [
            {"first": first, "others": others, "mean": mean, "margin": margin}
            for (first, others), mean, margin in cells
        ],
    )


def _draw(path: Path, names: Sequence[str], result: "CrossPlay") -> None:
    from matplotlib.figure import Figure

    side = min(3.5 + 0.35 * len(names), 20)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    # Differences that are only noise should not span all the colours.
    margin = np.nan_to_num(result.margin).max()
    middle, reach = (
        (result.mean.max() + result.mean.min()) / 2,
        max(np.ptp(result.mean) / 2, 2 * margin),
    )
    cells = axes.imshow(result.mean, cmap="viridis", vmin=middle - reach, vmax=middle + reach)
    within = f", within ± {margin:.2g}" if margin else ""
    label = f"{heading(result.score_name)} of the first seat{within}"
    figure.colorbar(cells).set_label(label, parse_math=False)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="In the other seats", ylabel="In the first seat")
    if len(names) <= _MOST_WITH_NUMBERS:
        bright = result.mean > middle + 0.2 * reach
        digits = 0 if np.abs(result.mean).max() >= 100 else 1 if reach >= 1 else 2
        for (i, j), mean in np.ndenumerate(result.mean):
            colour = "black" if bright[i, j] else "white"
            axes.text(j, i, f"{mean:.{digits}f}", ha="center", va="center", color=colour)
    write_atomically(path, lambda file: figure.savefig(file, format="png"))


def _print(names: Sequence[str], result: "CrossPlay", episodes: int) -> None:
    table = Table("", box=None)
    for name in names:
        table.add_column(name, justify="right", overflow="fold")
    for name, row in zip(names, result.mean, strict=True):
        table.add_row(name, *(f"{mean:.2f}" for mean in row))
    console = Console(markup=False, highlight=False)
    console.print(
        f"{heading(result.score_name)} of the row's policy, in the first seat, over {episodes:,} "
        "episodes",
        table,
    )
    if episodes > 1:
        console.print(f"Every 95% confidence interval is within ± {result.margin.max():.2f}.")
    if len(names) > 1:
        with_others = result.mean[~np.eye(len(names), dtype=bool)].mean()
        console.print(
            f"With itself {result.mean.diagonal().mean():.2f}, with others {with_others:.2f}."
        )
    if result.unfinished:
        console.print(f"{result.unfinished:,} episodes were stopped at --max-steps.")
