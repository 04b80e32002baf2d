"""Shows a run: a progress bar, TensorBoard logs and a picture of the learning curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich import progress
from rich.console import Console

from gpu_pz._snapshot import write_atomically
from gpu_pz.train._trainer import Trainer

Figures = Mapping[str, float]


def _returns(figures: Figures) -> dict[str, float]:
    prefix = "return/"
    return {name.removeprefix(prefix): x for name, x in figures.items() if name.startswith(prefix)}


class ProgressBar:
    """Where stderr is not a terminal, as in a cluster's log, a line for each tenth of the run."""

    def __init__(self, label: str, trainer: Trainer) -> None:
        self._label, self._total = label, trainer.config.total_steps
        self._console = Console(stderr=True, markup=False, highlight=False)
        self._bar = progress.Progress(
            progress.TextColumn(label),
            progress.BarColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=self._total, completed=trainer.steps)
        self._tenths = 10 * trainer.steps // self._total
        self._returns = ""
        self._bar.start()

    def show(self, figures: Figures) -> None:
        steps = int(figures["steps"])
        if returns := _returns(figures):
            self._returns = ", return" + ",".join(f" {team} {x:.2f}" for team, x in returns.items())
        text = f"{steps:,} steps{self._returns}"
        self._bar.update(self._task, completed=steps, description=text)
        if self._bar.disable and (tenths := 10 * steps // self._total) > self._tenths:
            self._tenths = tenths
            self._console.print(f"{self._label}: {text}", soft_wrap=True)

    def close(self) -> None:
        self._bar.stop()


class TensorBoardLog:
    def __init__(self, folder: Path, trainer: Trainer) -> None:
        from torch.utils.tensorboard import SummaryWriter

        # A run that was killed may have logged steps past its checkpoint.
        self._writer = SummaryWriter(str(folder), purge_step=trainer.steps + 1, flush_secs=10)

    def show(self, figures: Figures) -> None:
        for name, value in figures.items():
            if name != "steps":
                self._writer.add_scalar(name, value, figures["steps"])

    def close(self) -> None:
        self._writer.close()


def draw_curves(path: Path, title: str, histories: Mapping[int, Sequence[Figures]]) -> None:
    """A panel for each team, with a line for each seed."""
    from matplotlib.figure import Figure

    curves: dict[str, dict[int, list[tuple[float, float]]]] = {}
    for seed, history in histories.items():
        for figures in history:
            for team, value in _returns(figures).items():
                curves.setdefault(team, {}).setdefault(seed, []).append((figures["steps"], value))
    panels = max(len(curves), 1)
    figure = Figure(figsize=(5 * panels, 3.5), layout="constrained")
    figure.suptitle(title if curves else f"{title}: no episode ended", parse_math=False)
    for axes, (team, lines) in zip(
        figure.subplots(1, panels, squeeze=False)[0], curves.items(), strict=False
    ):
        for seed, points in lines.items():
            axes.plot(*zip(*points, strict=True), ".-", markersize=2, label=f"seed {seed}")
        axes.set_title(team, parse_math=False)
        axes.set(xlabel="Env-steps", ylabel="Return in training")
        axes.legend()
    write_atomically(path, lambda file: figure.savefig(file, format="png"))
