"""Each update's figures, which stay on the device until they are asked for."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from gpu_pz import Env
from gpu_pz.train import _ranks
from gpu_pz.train._algorithms.protocol import Learner
from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._networks.moments import Moments
from gpu_pz.train._runs.measures import Measures, Totals

Figures = dict[str, float]


def evaluated(score: str, name: str) -> tuple[str, str]:
    """The figures of an evaluation's mean and margin, for a team or an agent."""
    return f"eval/{score}/{name}", f"eval_margin/{score}/{name}"


class Ledger:
    """Those of episodes are means over the episodes that ended in the rollout, if any did.

    Attributes:
        histories: Each run's figures of every update that has been fetched.
        failures: A message for each run whose loss is no longer finite. Its history ends there.
        stopped: The runs that have reached their target. Their histories end there too.
        totals: Of the info that the game's score counts, if there is one.
    """

    MOST_PENDING = 256

    def __init__(
        self, env: Env, runs: int, learners: Sequence[Learner], annealed: Sequence[str]
    ) -> None:
        self._env, self._runs = env, runs
        self._measures, score = Measures(env), env.spec.score
        self._of_episodes = self._measures.names
        self.totals = Totals(env, score.info) if score and score.info else None
        self._annealed = [f"anneal/{name}" for name in annealed]
        self._terms = [f"{name}/{'+'.join(own.seats)}" for own in learners for name in own.figures]
        self._measures.check_apart_from(self._annealed + self._terms)
        shape = self.MOST_PENDING, runs, 1 + len(self._of_episodes + self._annealed + self._terms)
        self._pages = torch.zeros(shape, dtype=torch.float64, device=env.device)
        self._page = torch.zeros(1, dtype=torch.int64, device=env.device)
        self.restart([[] for _ in range(runs)])

    def restart(self, histories: Sequence[list[Figures]]) -> None:
        self.histories = list(histories)
        self.failures: dict[int, str] = {}
        self.stopped: set[int] = set()
        self._pending: list[int] = []
        self._page.zero_()

    def record(self, rollout: Rollout, annealed: Sequence[Tensor], terms: Sequence[Tensor]) -> None:
        """The device's half of an entry."""
        after = rollout.after
        totals = self.totals.after(after) if self.totals else after.episode_return
        episodes = self._measures.of(after.episode_length, after.episode_return, totals)
        ended = Moments(self._runs, episodes.shape[2], device=episodes.device)
        ended.add(rollout.rows(episodes), rollout.rows(after.done)[..., 0])
        columns = [ended.count[:, :1], ended.mean, *(x.expand(self._runs, 1) for x in annealed)]
        columns.append(_ranks.mean(torch.cat(list(terms), 1)).double())
        self._pages.index_copy_(0, self._page, torch.cat(columns, 1)[None])
        self._page += 1

    def expect(self, steps: int) -> None:
        """The host's half: an update that ends after this many env-steps has been queued."""
        self._pending.append(steps)
        if len(self._pending) == self.MOST_PENDING:
            self.fetch()

    def fetch(self) -> None:
        """Waits for the device, and brings `histories` and `failures` up to date."""
        if not self._pending:
            return
        pages = self._pages[: len(self._pending)].tolist()
        pending, self._pending = self._pending, []
        self._page.zero_()
        self._env.synchronize()
        for steps, page in zip(pending, pages, strict=True):
            for run, row in enumerate(page):
                if run not in self.failures and run not in self.stopped:
                    self._enter(run, steps, row)

    def _enter(self, run: int, steps: int, row: Sequence[float]) -> None:
        episodes, *values = row
        figures = dict(zip(self._of_episodes + self._annealed + self._terms, values, strict=True))
        if bad := [name for name in self._terms if not math.isfinite(figures[name])]:
            self.failures[run] = (
                f"The loss of {bad[0].partition('/')[2]} is not finite after {steps:,} steps. "
                "Lower learning_rate, and check that the observations and rewards are finite."
            )
            return
        unknown = [name for name in self._measures.of_score if math.isnan(figures[name])]
        for name in unknown if episodes else self._of_episodes:
            del figures[name]
        self.histories[run].append({"steps": steps, **figures})
