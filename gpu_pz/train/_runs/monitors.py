"""Shows runs: a progress bar and TensorBoard logs."""

import os
import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import progress
from rich.console import Console

from gpu_pz.train._runs.cohort import Cohort
from gpu_pz.train._runs.figures import Figures, evaluated
from gpu_pz.train._runs.measures import score_of

_SECONDS_BETWEEN_WRITES = 10


class _Reader:
    """Gives each run's figures that it has not given before."""

    def __init__(self, cohort: Cohort) -> None:
        self._histories = cohort.ledger.histories
        self._read = list(map(len, self._histories))

    def news(self) -> list[list[Figures]]:
        before, self._read = self._read, list(map(len, self._histories))
        return [history[read:] for history, read in zip(self._histories, before, strict=True)]


class ProgressBar:
    """Where stderr is not a terminal, as in a cluster's log, a line for each tenth of the run."""

    def __init__(self, label: str, cohort: Cohort) -> None:
        self._label, self._cohort, self._total = label, cohort, cohort.config.total_steps
        self._console = Console(stderr=True, markup=False, highlight=False)
        self._bar = progress.Progress(
            progress.TextColumn(label, markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=self._total, completed=cohort.steps)
        self._tenths = 10 * cohort.steps // self._total
        self._reader = _Reader(cohort)
        self._score, teams = score_of(cohort.env.spec).name, cohort.env.teams
        self._sources = [
            {team: evaluated(self._score, team)[0] for team in teams},
            {team: f"{self._score}/{team}" for team in teams},
        ]
        self._latest: dict[int, dict[str, float]] = {}
        self._bar.start()

    def show(self) -> None:
        """The mean over the runs of each one's latest score, in training or in an evaluation."""
        steps, failures = self._cohort.steps, self._cohort.ledger.failures
        for run, news in enumerate(self._reader.news()):
            if scores := next(filter(None, map(self._scores, reversed(news))), None):
                self._latest[run] = scores
        text = f"{steps:,} steps"
        if each := [scores for run, scores in self._latest.items() if run not in failures]:
            means = {team: statistics.fmean(own[team] for own in each) for team in each[0]}
            text += f", {self._score}" + ",".join(f" {team} {x:.2f}" for team, x in means.items())
        if stopped := self._cohort.ledger.stopped:
            text += f", {len(stopped):,} at the target"
        if failures:
            text += f", {len(failures):,} failed"
        self._bar.update(self._task, completed=steps, description=text)
        tenths = 10 if self._cohort.finished else 10 * steps // self._total
        if self._bar.disable and tenths > self._tenths:
            self._tenths = tenths
            self._console.print(f"{self._label}: {text}", soft_wrap=True)

    def close(self) -> None:
        self._bar.stop()

    def _scores(self, figures: Figures) -> dict[str, float] | None:
        for names in self._sources:
            if all(name in figures for name in names.values()):
                return {team: figures[name] for team, name in names.items()}
        return None


class TensorBoardLogs:
    """A file for each run, open only while it is written.

    A `SummaryWriter` would hold a thread and a file for each of a thousand runs.
    """

    def __init__(self, folders: Sequence[Path], cohort: Cohort) -> None:
        from tensorboard.compat.proto.event_pb2 import SessionLog

        name = f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._paths, self._reader = [folder / name for folder in folders], _Reader(cohort)
        self._unwritten: list[list[dict[str, Any]]] = [[] for _ in folders]
        self._written_at = time.monotonic()
        # A run that was killed may have logged steps past its checkpoint, which this drops.
        purge = {"step": cohort.steps + 1, "session_log": {"status": SessionLog.START}}
        for path in self._paths:
            _append(path, [{"file_version": "brain.Event:2"}, purge])

    def show(self) -> None:
        for events, news in zip(self._unwritten, self._reader.news(), strict=True):
            events.extend(map(_event, news))
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
            self._write()

    def close(self) -> None:
        self._write()

    def _write(self) -> None:
        for path, events in zip(self._paths, self._unwritten, strict=True):
            _append(path, events)
            events.clear()
        self._written_at = time.monotonic()


def _event(figures: Figures) -> dict[str, Any]:
    values = [{"tag": name, "simple_value": x} for name, x in figures.items() if name != "steps"]
    return {"wall_time": time.time(), "step": figures["steps"], "summary": {"value": values}}


def _append(path: Path, events: Iterable[Mapping[str, Any]]) -> None:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    with path.open("ab") as file:
        for event in events:
            RecordWriter(file).write(
                Event(**{"wall_time": time.time(), **event}).SerializeToString()
            )
