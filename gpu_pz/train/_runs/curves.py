"""A picture of the learning curves."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_pz._files import write_atomically
from gpu_pz.train._runs.figures import Figures, evaluated

_MOST_IN_A_LEGEND = 10
_MOST_RUNS_DRAWN = 32
_MOST_POINTS_OF_TRAINING = 100

# By a run's place in a sweep, and its seed.
Histories = Mapping[tuple[str, int], Sequence[Figures]]


class Curve(NamedTuple):
    steps: NDArray[Any]
    mean: NDArray[Any]
    margin: NDArray[Any]


# Each run's curve, by its place in a sweep.
Panel = dict[str, list[Curve]]


def mean_of(curves: Sequence[Curve]) -> Curve:
    """From where all have begun. A run that has ended counts with its last value.

    The margin is the standard error: the 95% interval of two or three seeds would fill the picture.
    """
    if len(curves) == 1:
        return curves[0]
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    steps = steps[steps >= max(curve.steps[0] for curve in curves)]
    values = np.stack([np.interp(steps, curve.steps, curve.mean) for curve in curves])
    return Curve(steps, values.mean(0), values.std(0, ddof=1) / np.sqrt(len(curves)))


def smoothed(curve: Curve) -> Curve:
    """Means of neighbouring points. A value learner has thousands, each of a few episodes."""
    count = math.ceil(len(curve.steps) / math.ceil(len(curve.steps) / _MOST_POINTS_OF_TRAINING))
    return Curve(*(np.array([part.mean() for part in np.array_split(x, count)]) for x in curve))


def rows_of_panels(
    histories: Histories, score: str, teams: Sequence[str]
) -> dict[str, list[Panel]]:
    """Those of training are left out where evaluations have more points."""
    rows = {
        "training": [_panel(histories, f"{score}/{team}") for team in teams],
        "evaluation": [_panel(histories, *evaluated(score, team)) for team in teams],
    }
    points = {
        when: sum(len(curve.steps) for curves in panels[0].values() for curve in curves)
        for when, panels in rows.items()
    }
    rows["training"] = [
        {cell: list(map(smoothed, curves)) for cell, curves in panel.items()}
        for panel in rows["training"]
    ]
    return {when: rows[when] for when in rows if points[when] >= max(points["evaluation"], 1)}


def draw_curves(
    path: Path, title: str, histories: Histories, score: str, teams: Sequence[str]
) -> None:
    """A panel for each team, with the mean over the seeds of each combination and its band."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    rows = rows_of_panels(histories, score, teams)
    height, width = (len(rows), len(teams)) if rows else (1, 1)
    figure = Figure(figsize=(5 * width, 3.5 * height), layout="constrained")
    figure.suptitle(title if rows else f"{title}: no episode ended", parse_math=False)
    cells = dict.fromkeys(cell for cell, _ in histories)
    colours = {cell: f"C{i}" for i, cell in enumerate(cells)}
    grid = figure.subplots(height, width, squeeze=False, sharex=True)
    for line, (when, panels) in zip(grid, rows.items(), strict=False):
        for axes, team, panel in zip(line, teams, panels, strict=True):
            _draw(axes, panel, colours)
            axes.set_title(team, parse_math=False)
            axes.set_xlabel("Env-steps")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.tick_params(labelbottom=True)
            axes.set_ylabel(f"{score} in {when}", parse_math=False)
    write_atomically(path, lambda file: figure.savefig(file, format="png"))


def _panel(histories: Histories, mean: str, margin: str = "") -> Panel:
    panel: Panel = {}
    for (cell, _), history in histories.items():
        if points := [(r["steps"], r[mean], r.get(margin, 0.0)) for r in history if mean in r]:
            panel.setdefault(cell, []).append(Curve(*np.array(points).T))
    return panel


def _draw(axes: Any, panel: Panel, colours: Mapping[str, str]) -> None:
    few_runs = sum(map(len, panel.values())) <= _MOST_RUNS_DRAWN
    has_seeds, band = any(len(curves) > 1 for curves in panel.values()), None
    for cell, curves in panel.items():
        colour, (steps, mean, margin) = colours[cell], mean_of(curves)
        for curve in curves if few_runs and len(curves) > 1 else ():
            axes.plot(curve.steps, curve.mean, color=colour, linewidth=0.6, alpha=0.5)
        label = cell or (f"{len(curves):,} seeds" if len(curves) > 1 else "One seed")
        axes.plot(steps, mean, ".-", markersize=2, color=colour, label=label)
        if len(steps) == 1:  # A band would have no width.
            axes.errorbar(steps, mean, margin, fmt="o", color=colour, capsize=3)
        if len(curves) > 1 or (margin.any() and not has_seeds):
            axes.fill_between(steps, mean - margin, mean + margin, color=colour, alpha=0.2, lw=0)
            band = "Mean ± standard error" if has_seeds else "Mean and its 95% interval"
    if 0 < len(panel) <= _MOST_IN_A_LEGEND:
        axes.legend(fontsize="small", title=band, title_fontsize="small")
