"""`train`: the seeds of every combination of settings, and a folder of their results."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpu_pz import Spec
from gpu_pz._files import PathLike, user_path
from gpu_pz._learning.folders import kept_in
from gpu_pz.options import whole_number
from gpu_pz.train import _ranks
from gpu_pz.train._policy import Opponent
from gpu_pz.train._runs.cohort import Cohort
from gpu_pz.train._runs.curves import draw_curves
from gpu_pz.train._runs.loop import run_to_the_end
from gpu_pz.train._runs.plan import Default, Job, Request, plan
from gpu_pz.train._runs.report import entries_in, note_result, write_report
from gpu_pz.train._runs.results import Failure, Results, Run
from gpu_pz.train._runs.turns import turns
from gpu_pz.train._runs.watcher import Callback

_FIRST_SEED, _ONE_SEED = Default(0), Default(1)


def train(
    env: str | Spec,
    *,
    options: Mapping[str, Any] | None = None,
    per_env: Mapping[str, Any] | None = None,
    opponents: Mapping[str, Opponent] | None = None,
    init: PathLike | None = None,
    seed: int = _FIRST_SEED,
    seeds: int = _ONE_SEED,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    episodes: int = 1000,
    eval_every: int | None = None,
    eval_episodes: int | None = None,
    keep_every: int | None = None,
    target: float | Mapping[str, float] | None = None,
    callback: Callback | None = None,
    progress: bool = True,
    device: Any = "auto",
    **settings: Any,
) -> Results:
    """Trains independent runs together, and scores each on `episodes`.

    There are `seeds` of them, from `seed` upwards, for every combination of the lists of settings
    in `sweep`. The folder `out` gets checkpoints, logs, tables and a picture of the learning
    curves. `resume` goes on from those checkpoints. The arguments not below are `Trainer`'s.

    Args:
        eval_every: Env-steps between evaluations, each of `eval_episodes`.
        keep_every: Env-steps between checkpoints that are kept.
        target: Stops a run once its evaluation's whole interval is above this, for every team that
            learns. A dict has a number for each team or agent that counts.
        callback: Called with each run and its figures after every update.
    """
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of a run and its figures, not {callback!r}")
    episodes, device = whole_number("episodes", episodes, low=1), _ranks.join(device)
    folder = None if out is None else user_path(out)
    paces = {"eval_every": eval_every, "eval_episodes": eval_episodes, "keep_every": keep_every}
    watch = {name: x for name, x in {**paces, "target": target}.items() if x is not None}
    request = Request(
        env, options or {}, opponents or {}, seed, seeds, sweep, settings, per_env, init, watch
    )
    jobs = plan(request, folder, resume, device)
    _ranks.gather(None)  # No rank writes to the folder before all have read it.

    def share(rank: int, ranks: int) -> dict[str, Run | Failure]:
        outcomes = _outcomes(jobs[rank::ranks], device, episodes, progress, callback)
        return outcomes if ranks == 1 else _on_the_cpu(outcomes)

    shares = _ranks.share_out(share) if _one_rank_to_a_run(jobs) else [share(0, 1)]
    by_name = {name: outcome for own in shares for name, outcome in own.items()}
    outcomes = {job.name: by_name[job.name] for job in jobs}
    runs = [outcome for outcome in outcomes.values() if isinstance(outcome, Run)]
    failures = {name: own for name, own in outcomes.items() if isinstance(own, Failure)}
    if not runs:
        raise RuntimeError(next(iter(failures.values())).reason)
    if _ranks.rank() == 0:
        for name, failure in failures.items():
            warnings.warn(f"A run failed ({name}). {failure.reason}", RuntimeWarning, stacklevel=2)
        if folder:
            _report(folder, jobs, outcomes, runs[0].evaluation.score_name)
    swept = dict.fromkeys(name for job in jobs for name in job.call["sweep"])
    return Results(runs, list(failures.values()), tuple(swept))


def _one_rank_to_a_run(jobs: Sequence[Job]) -> bool:
    """If not, all ranks train each run together. A resumed run stays as it was."""
    before = [job.stored.description["ranks"] for job in jobs if job.stored]
    return max(before) == 1 if before else len(jobs) >= _ranks.size()


def _outcomes(
    jobs: Sequence[Job], device: str, episodes: int, progress: bool, callback: Callback | None
) -> dict[str, Run | Failure]:
    for job in jobs:
        if job.stored:
            job.recipe.check_resumes(job.stored.description, job.stored.path)
    outcomes = {}
    for turn in turns(jobs, device):
        outcomes.update(_take_turn(turn, device, episodes, progress, callback))
    return outcomes


def _take_turn(
    jobs: Sequence[Job], device: str, episodes: int, progress: bool, callback: Callback | None
) -> dict[str, Run | Failure]:
    cohort = Cohort.start([job.recipe for job in jobs], device)
    with cohort.env:
        run_to_the_end(cohort, jobs, progress, callback)
    _ranks.gather(None)  # The first rank has written all that the others list.
    scores = cohort.evaluate(sorted([*cohort.going, *cohort.ledger.stopped]), episodes)
    outcomes: dict[str, Run | Failure] = {}
    for run, job in enumerate(jobs):
        seed, settings = job.recipe.seed, dataclasses.asdict(job.recipe.config)
        history = cohort.ledger.histories[run]
        if reason := cohort.ledger.failures.get(run):
            outcomes[job.name] = Failure(seed, settings, reason, history)
        else:
            policy, reached = cohort.policy(run), run in cohort.ledger.stopped
            # A run that crashed and resumed may have kept some past where it now ends.
            on_disk = kept_in(job.kept) if job.kept else {}
            kept = [path for path, steps in on_disk.items() if steps <= history[-1]["steps"]]
            outcomes[job.name] = Run(
                seed, policy, scores[run], history, job.checkpoint, settings, kept, reached
            )
        if _ranks.rank() == 0:
            note_result(job, outcomes[job.name])
    return outcomes


def _on_the_cpu(outcomes: dict[str, Run | Failure]) -> dict[str, Run | Failure]:
    """Another rank may not have this one's GPU."""
    for outcome in outcomes.values():
        for actor in outcome.policy._actors if isinstance(outcome, Run) else ():
            actor.cpu()
    return outcomes


def _report(
    folder: Path, jobs: Sequence[Job], outcomes: Mapping[str, Run | Failure], score: str
) -> None:
    game, entries = jobs[0].recipe.game, entries_in(folder, jobs, outcomes)
    write_report(folder, jobs[0], entries, score)
    histories = {(entry.cell, entry.seed): entry.history for entry in entries}
    draw_curves(folder / "curves.png", game.id, histories, score, list(game.teams))
