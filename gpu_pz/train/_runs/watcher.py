"""Carries out each run's `Watch` between a cohort's updates, and calls the user back."""

import dataclasses
import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from gpu_pz._learning.folders import kept_name
from gpu_pz.train import _ranks
from gpu_pz.train._checkpoint import write_checkpoint
from gpu_pz.train._policy import Policy
from gpu_pz.train._runs.cohort import Cohort
from gpu_pz.train._runs.evaluation import Evaluation
from gpu_pz.train._runs.figures import Figures, evaluated
from gpu_pz.train._runs.measures import score_of
from gpu_pz.train._runs.plan import Job

_EPISODES = 100
_LOOKS_FOR_A_TARGET = 100
_POINTS_OF_A_CURVE = 20


class RunSoFar:
    """What a `callback` is given."""

    def __init__(self, cohort: Cohort, run: int) -> None:
        self._cohort, self._run = cohort, run
        self.seed = cohort.recipes[run].seed
        self.settings = dataclasses.asdict(cohort.recipes[run].config)

    @property
    def history(self) -> list[Figures]:
        return self._cohort.ledger.histories[self._run]

    @property
    def policy(self) -> Policy:
        """A copy of it as it stands."""
        return self._cohort.policy(self._run, copy=True)


Callback = Callable[[RunSoFar, Figures], Any]


class _Pace(NamedTuple):
    """Of evaluations. Those `for_the_curve` are only for runs whose episodes seldom end."""

    every: int
    episodes: int
    for_the_curve: bool = False


class Watcher:
    """All ranks that share the cohort must call it alike."""

    def __init__(self, cohort: Cohort, jobs: Sequence[Job], callback: Callback | None) -> None:
        self._cohort, self._jobs = cohort, jobs
        self._score = score_of(cohort.env.spec).name
        self._paces = list(map(self._pace_of, jobs))
        self._periods = {pace.every for pace in self._paces if pace}
        self._periods |= {job.watch.keep_every for job in jobs if job.watch.keep_every}
        self._callback = callback
        self._runs = [RunSoFar(cohort, run) for run in range(len(jobs))] if callback else []

    def begin(self) -> None:
        """A resumed run that is already past its target stays as it is."""
        for run in self._cohort.going:
            if self._cohort.steps == 0 and self._jobs[run].watch.keep_every:
                self._keep(run)
            if self._has_reached(run):
                self._cohort.stop(run)

    @property
    def is_due(self) -> bool:
        """Whether `look` must come before the next update."""
        return self._callback is not None or any(map(self._ends_a_period, self._periods))

    def look(self) -> list[int]:
        """Gives the runs that it has stopped. The ledger must be up to date."""
        cohort, going = self._cohort, self._cohort.going
        if not self.is_due:
            return []
        self._evaluate(going)
        reached = [run for run in going if self._has_reached(run)]
        for run in going:
            every = self._jobs[run].watch.keep_every
            if every and (run in reached or self._ends_a_period(every)):
                self._keep(run)
            if self._callback and _ranks.rank() == 0:
                self._callback(self._runs[run], dict(cohort.ledger.histories[run][-1]))
        for run in reached:
            cohort.stop(run)
        return reached

    def _pace_of(self, job: Job) -> _Pace | None:
        """Unless they are asked for, evaluations play no more steps than training does."""
        total, limit = self._cohort.config.total_steps, self._cohort.env.spec.time_limit
        if job.watch.evaluates:
            episodes = job.watch.eval_episodes or _EPISODES
            usual = max(math.ceil(total / _LOOKS_FOR_A_TARGET), episodes * (limit or 1))
            return _Pace(job.watch.eval_every or usual, episodes)
        every = total // _POINTS_OF_A_CURVE
        if job.checkpoint and limit and every // limit >= 2:
            return _Pace(every, min(every // limit, _EPISODES), for_the_curve=True)
        return None

    def _ends_a_period(self, every: int) -> bool:
        """The last update ends them all."""
        cohort = self._cohort
        is_last = cohort.steps >= cohort.config.total_steps
        return is_last or cohort.steps % every < cohort.steps_each

    def _episodes_seldom_end(self, run: int, every: int) -> bool:
        ends = (row for row in self._cohort.ledger.histories[run] if "episode_length" in row)
        first = next(ends, None)
        return first is None or first["steps"] - self._cohort.steps_each >= every

    def _evaluate(self, going: Sequence[int]) -> None:
        cohort = self._cohort
        by_pace: dict[_Pace, list[int]] = {}
        for run in going:
            pace = self._paces[run]
            if not pace or not self._ends_a_period(pace.every):
                continue
            if not pace.for_the_curve or self._episodes_seldom_end(run, pace.every):
                by_pace.setdefault(pace, []).append(run)
        for pace, runs in by_pace.items():
            scores = self._scores(runs, pace) if _ranks.rank() == 0 else {}
            # One rank decides, since GPUs may round differently and all must stop together.
            figures = _ranks.gather({run: self._figures(run, scores[run]) for run in scores})[0]
            for run in runs:
                cohort.ledger.histories[run][-1].update(figures[run])

    def _scores(self, runs: Sequence[int], pace: _Pace) -> dict[int, Evaluation]:
        """On new episodes each time, and never the final score's: a target picks lucky ones."""
        with ExitStack() as stack:
            if pace.for_the_curve:  # The game's cautions would be about a batch that nobody chose.
                stack.enter_context(warnings.catch_warnings())
                warnings.simplefilter("ignore", UserWarning)
            return self._cohort.evaluate(runs, pace.episodes, self._cohort.steps)

    def _figures(self, run: int, evaluation: Evaluation) -> Figures:
        estimates = {**evaluation.agent_scores, **evaluation.scores}
        figures: Figures = {}
        for name in [*evaluation.scores, *self._targets(run)]:
            mean, margin = evaluated(self._score, name)
            figures |= {mean: estimates[name].mean, margin: estimates[name].margin or 0.0}
        return figures

    def _targets(self, run: int) -> dict[str, float]:
        """One number holds for every team that learns."""
        target = self._jobs[run].watch.target
        if isinstance(target, dict):
            return target
        return {} if target is None else dict.fromkeys(self._cohort.learning_teams, target)

    def _has_reached(self, run: int) -> bool:
        history, targets = self._cohort.ledger.histories[run], self._targets(run)
        if not history or not targets:
            return False
        last = history[-1]
        each = ((*evaluated(self._score, name), target) for name, target in targets.items())
        return all(mean in last and last[mean] - last[margin] > x for mean, margin, x in each)

    def _keep(self, run: int) -> None:
        folder = self._jobs[run].kept
        if folder and _ranks.rank() == 0:
            folder.mkdir(parents=True, exist_ok=True)
            write_checkpoint(folder / kept_name(self._cohort.steps), self._cohort.to_keep(run))
