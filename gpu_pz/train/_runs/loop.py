"""Takes one cohort to its end, with logs and checkpoints on the way."""

import dataclasses
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from gpu_pz.train import _ranks
from gpu_pz.train._checkpoint import read_checkpoint, resuming, write_checkpoint
from gpu_pz.train._runs.cohort import Cohort
from gpu_pz.train._runs.monitors import ProgressBar, TensorBoardLogs
from gpu_pz.train._runs.plan import Job
from gpu_pz.train._runs.watcher import Callback, Watcher

# For each hundred runs or part of one, since every run has a file to write.
_SECONDS_BETWEEN_CHECKPOINTS = 60
# How long a GPU should work between the host's looks at its figures.
_SECONDS_BETWEEN_LOOKS = 0.25


def run_to_the_end(
    cohort: Cohort, jobs: Sequence[Job], progress: bool, callback: Callback | None
) -> None:
    paths = [job.checkpoint for job in jobs if job.checkpoint]
    if jobs[0].stored:
        saved = [read_checkpoint(path) for path in paths]
        with resuming(paths[0] if len(paths) == 1 else f"{paths[0]} or a run beside it"):
            cohort.restore(saved)
        del saved  # It may hold replay buffers.
    else:
        cohort.take_first_weights()
    watcher = Watcher(cohort, jobs, callback)
    monitors: list[ProgressBar | TensorBoardLogs] = []
    with ExitStack() as stack:
        stack.callback(cohort.replayer.drop_graph)
        stops = stack.enter_context(_deferred_stops()) if paths else []
        _save(cohort, jobs, cohort.going)
        watcher.begin()
        if _ranks.rank() == 0 and paths:
            logs = TensorBoardLogs([path.parent for path in paths], cohort)
            monitors.append(stack.enter_context(closing(logs)))
        if _ranks.rank() == 0 and progress:
            label = jobs[0].name if len(jobs) == 1 else f"{len(jobs):,} runs"
            monitors.append(stack.enter_context(closing(ProgressBar(label, cohort))))

        interval = _SECONDS_BETWEEN_CHECKPOINTS * math.ceil(len(jobs) / 100)
        saved_at, updates, stop = time.monotonic(), 1, False
        while not (cohort.finished or stop):
            seconds, cut_short = _train(cohort, updates, watcher)
            _save(cohort, jobs, watcher.look())
            for monitor in monitors:
                monitor.show()
            due = time.monotonic() - saved_at > interval
            flags = [due, bool(stops), 2 * seconds > _SECONDS_BETWEEN_LOOKS]
            due, stop, long_enough = _ranks.on_any_rank(flags, cohort.env.device)
            if cohort.env.device != "cpu" and not (long_enough or cut_short):
                updates *= 2
            if due:
                _save(cohort, jobs, cohort.going)
                saved_at = time.monotonic()
        _save(cohort, jobs, cohort.going)
    cohort.rewind_stopped()
    if stop or stops:
        where = os.path.commonpath(paths)
        raise KeyboardInterrupt(f"Stopped after {cohort.steps:,} steps, saved in {where}")


def _train(cohort: Cohort, updates: int, watcher: Watcher) -> tuple[float, bool]:
    """Gives the seconds that it took, and whether it made fewer updates than that."""
    start, made = time.monotonic(), 0
    while made < updates and not cohort.finished and not (made and watcher.is_due):
        cohort.advance()
        made += 1
    cohort.ledger.fetch()
    return time.monotonic() - start, made < updates


def _save(cohort: Cohort, jobs: Sequence[Job], runs: Sequence[int]) -> None:
    """A run that has failed or stopped is not among them again, and keeps its last checkpoint."""
    if not jobs[0].checkpoint or not runs:
        return
    for run, contents in zip(runs, cohort.checkpoints(runs), strict=True):
        job = jobs[run]
        if job.checkpoint and _ranks.rank() == 0:
            job.checkpoint.parent.mkdir(parents=True, exist_ok=True)
            asked = {"call": job.call, "watch": dataclasses.asdict(job.watch)}
            write_checkpoint(job.checkpoint, {**contents, **asked})


@contextmanager
def _deferred_stops() -> Iterator[list[int]]:
    """Notes Ctrl-C or SIGTERM, so that the update can end and be saved. A second acts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def note(number: int, frame: object) -> None:
        # torchrun passes on the Ctrl-C that its ranks have already had from the terminal.
        if received and not _ranks.joined():
            raise KeyboardInterrupt("Stopped. The last checkpoint stands")
        received.append(number)

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
