"""What is reported of an episode, in training and in evaluation alike."""

import math

import torch
from torch import Tensor

from gpu_pz import Env, Score, Spec, TimeStep

# In a larger game a team's least and greatest returns stand for all its agents'.
_MOST_AGENTS_NAMED = 32


def score_of(spec: Spec) -> Score:
    return spec.score or Score("return")


class Measures:
    """`names` has the length, each team's return and score, and the returns within teams."""

    def __init__(self, env: Env) -> None:
        self._score, self._teams = env.spec.score, {t: env.team_slice(t) for t in env.teams}
        self._names_agents = len(env.agents) <= _MOST_AGENTS_NAMED
        crowds = [team for team, agents in env.teams.items() if len(agents) > 1]
        self._crowds = [self._teams[team] for team in crowds]
        self.of_score = [f"{self._score.name}/{t}" for t in env.teams] if self._score else []
        self.names = ["episode_length", *(f"return/{team}" for team in env.teams), *self.of_score]
        if self._names_agents:
            self.names += [f"agent_return/{agent}" for team in crowds for agent in env.teams[team]]
        else:
            self.names += [f"{end}_return/{team}" for team in crowds for end in ("min", "max")]
        self.check_apart_from([])

    def check_apart_from(self, others: list[str]) -> None:
        for name in self.of_score:
            if [*self.names, *others].count(name) > 1:
                raise ValueError(f"{name} is already a figure. Give the game's Score another name.")

    def of(self, length: Tensor, returns: Tensor, totals: Tensor) -> Tensor:
        """[..., names], from each agent's return and its total of what the score counts."""
        columns = [length.to(returns.dtype)[..., None]]
        columns += [returns[..., team].mean(-1, keepdim=True) for team in self._teams.values()]
        if self._score:
            pooled = torch.sum if self._score.summed else torch.mean
            columns += [pooled(totals[..., t], -1, keepdim=True) for t in self._teams.values()]
        for team in self._crowds:
            own = returns[..., team]
            columns += [own] if self._names_agents else own.aminmax(dim=-1, keepdim=True)
        return torch.cat(columns, -1)


class Totals:
    """Adds up an info over episodes that outlast a rollout.

    Attributes:
        so_far: [envs, agents], for the episodes under way. NaN where it is not known.
    """

    def __init__(self, env: Env, info: str) -> None:
        self._env, self._info = env, info
        shape = env.num_envs, len(env.agents)
        self.so_far = torch.zeros(shape, dtype=torch.float64, device=env.device)

    def forget(self) -> None:
        """For envs that were restored without their totals."""
        under_way = self._env.observe().episode_length > 0
        self.so_far.zero_().masked_fill_(under_way[:, None], math.nan)

    def after(self, steps: TimeStep) -> Tensor:
        """[T, envs, agents]. As in `episode_return`, the whole episode's where it is `done`."""
        done = steps.done[..., None]
        counts = torch.arange(1, len(done) + 1, device=done.device)[:, None, None]
        # Row t of each is about the first t steps.
        sums = _after_zeros(steps.info[self._info].cumsum(0, dtype=torch.float64))
        began = _after_zeros((counts * done).cummax(0).values)[:-1].expand_as(sums[1:])
        totals = sums[1:] - sums.gather(0, began) + self.so_far.where(began == 0, 0.0)
        self.so_far.copy_(totals[-1].where(~done[-1], 0.0))
        return totals.float()


def _after_zeros(rows: Tensor) -> Tensor:
    return torch.cat([torch.zeros_like(rows[:1]), rows])
