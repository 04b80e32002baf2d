"""Whole runs: several seeds, a folder of results, stopping and resuming."""

import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_pz import Spec
from gpu_pz._checks import whole_number
from gpu_pz._snapshot import PathLike
from gpu_pz.train import _ranks
from gpu_pz.train._checkpoint import FILE_NAME, checkpoints_in, read_checkpoint, reading
from gpu_pz.train._evaluation import Estimate, Evaluation, evaluate
from gpu_pz.train._monitors import ProgressBar, TensorBoardLog, draw_curves
from gpu_pz.train._policy import Opponents, Policy
from gpu_pz.train._trainer import Trainer

_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class Run:
    seed: int
    policy: Policy
    evaluation: Evaluation
    history: list[dict[str, float]]
    checkpoint: Path | None


@dataclass(frozen=True)
class Results:
    runs: list[Run]

    @property
    def returns(self) -> dict[str, Estimate]:
        """Each team's return, with a confidence interval over the runs."""
        each = [run.evaluation.returns for run in self.runs]
        return {team: Estimate.of([returns[team].mean for returns in each]) for team in each[0]}


def train(
    env: str | Spec,
    *,
    options: Mapping[str, Any] | None = None,
    opponents: Opponents | None = None,
    seed: int = 0,
    seeds: int = 1,
    out: PathLike | None = None,
    resume: bool = False,
    episodes: int = 1000,
    progress: bool = True,
    device: Any = "auto",
    **settings: Any,
) -> Results:
    """Trains `seeds` independent runs, from `seed` upwards, and scores each on `episodes`.

    The folder `out` gets checkpoints, TensorBoard logs and a picture of the learning curves.
    `resume` goes on from those checkpoints. The other arguments are `Trainer`'s.
    """
    first, count = whole_number("seed", seed, high=2**61), whole_number("seeds", seeds, low=1)
    episodes = whole_number("episodes", episodes, low=1)
    folder = None if out is None else Path(out).expanduser()
    earlier = checkpoints_in(folder) if folder else []
    if earlier and not resume:
        raise FileExistsError(f"{folder} already holds a run. Resume it, or choose another folder.")
    if resume and not earlier:
        raise FileNotFoundError(f"There is no run to resume in the folder {folder}")

    runs = []
    for number in range(first, first + count):
        checkpoint = folder / f"seed_{number}" / FILE_NAME if folder else None
        given = {"options": options or {}, "opponents": opponents or {}, **settings}
        if resume:
            given = _completed(given, env, checkpoint if checkpoint in earlier else earlier[0])
        trainer = Trainer(env, seed=number, device=device, **given)
        with trainer.env:
            if checkpoint in earlier:
                trainer.restore(checkpoint)
            _run(trainer, f"seed {number}", checkpoint, progress)
        score = evaluate(trainer.policy, episodes=episodes, device=trainer.env.device)
        runs.append(Run(number, trainer.policy, score, trainer.history, checkpoint))
        if folder and _ranks.rank() == 0:
            histories = {run.seed: run.history for run in runs}
            draw_curves(folder / "curves.png", trainer.policy.env_id, histories)
    return Results(runs)


def _completed(given: Mapping[str, Any], env: str | Spec, checkpoint: Path) -> dict[str, Any]:
    """Fills in what a resumed run is not told again."""
    saved = read_checkpoint(checkpoint)
    with reading(checkpoint):
        run = saved["run"]
        options = run["options"] if env == run["environment"] else {}
        opponents = {
            team: kind if kind == "random" else checkpoint
            for team, kind in run["opponents"].items()
        }
        return {
            **saved["settings"],
            **given,
            "options": {**options, **given["options"]},
            "opponents": {**opponents, **given["opponents"]},
        }


def _run(trainer: Trainer, label: str, checkpoint: Path | None, progress: bool) -> None:
    monitors: list[ProgressBar | TensorBoardLog] = []
    with ExitStack() as stack:
        stops = stack.enter_context(_deferred_stops()) if checkpoint else []
        if checkpoint:
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            trainer.save(checkpoint)
        if _ranks.rank() == 0 and checkpoint:
            monitors.append(
                stack.enter_context(closing(TensorBoardLog(checkpoint.parent, trainer)))
            )
        if _ranks.rank() == 0 and progress:
            monitors.append(stack.enter_context(closing(ProgressBar(label, trainer))))

        saved_at, stop = time.monotonic(), False
        for figures in trainer:
            for monitor in monitors:
                monitor.show(figures)
            if not checkpoint:
                continue
            due = time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS
            due, stop = _ranks.on_any_rank([due, bool(stops)], trainer.env.device)
            if stop:
                break
            if due:
                trainer.save(checkpoint)
                saved_at = time.monotonic()
        if checkpoint:
            trainer.save(checkpoint)
    if stop or stops:
        raise KeyboardInterrupt(f"Stopped after {trainer.steps:,} steps, saved in {checkpoint}")


@contextmanager
def _deferred_stops() -> Iterator[list[int]]:
    """Notes Ctrl-C or SIGTERM, so that the update can end and be saved. A second acts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def note(number: int, frame: object) -> None:
        # torchrun passes on the Ctrl-C that its ranks have already had from the terminal.
        if received and _ranks.size() == 1:
            raise KeyboardInterrupt("Stopped. The last checkpoint stands")
        received.append(number)

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
