"""Scores a policy on whole episodes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from gpu_pz import Spec
from gpu_pz._checks import whole_number
from gpu_pz._snapshot import PathLike
from gpu_pz.train._game import for_torch
from gpu_pz.train._player import span_of
from gpu_pz.train._policy import Opponents, Policy

# Far past any env that trains, so that no seed scores a policy on episodes that it has seen.
_FIRST_ENV = 2**48


@dataclass(frozen=True)
class Estimate:
    """A mean, and half the width of its 95% confidence interval: None for a single sample."""

    mean: float
    margin: float | None

    @classmethod
    def of(cls, samples: ArrayLike) -> "Estimate":
        values = np.asarray(samples, np.float64)
        if len(values) < 2:
            return cls(float(values.mean()), None)
        error = values.std(ddof=1) / math.sqrt(len(values))
        return cls(float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * error))

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.margin is None else f" ± {self.margin:.2f}")


@dataclass(frozen=True)
class Evaluation:
    """Estimates over episodes.

    Attributes:
        returns: For each team, the mean return of its agents.
        length: The steps in an episode.
        final_info: Each of the game's extras that is one number, at an episode's last step and
            averaged over the agents.
        unfinished: How many episodes were stopped at `max_steps`, and count as they stood.
    """

    returns: dict[str, Estimate]
    length: Estimate
    final_info: dict[str, Estimate]
    unfinished: int


def evaluate(
    policy: Policy | PathLike,
    env: str | Spec | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    opponents: Opponents | None = None,
    episodes: int = 1000,
    greedy: bool = False,
    seed: int = 0,
    max_steps: int = 10_000,
    device: Any = "auto",
) -> Evaluation:
    """Plays one episode in each of `episodes` envs, so that short ones count no more than long.

    The game is the policy's own unless `env` is given. `opponents` hands teams to "random", to
    another Policy or to a checkpoint.
    """
    policy = policy if isinstance(policy, Policy) else Policy.load(policy)
    episodes, max_steps = (
        whole_number("episodes", episodes, 1),
        whole_number("max_steps", max_steps, 1),
    )
    how = {"autoreset": "disabled", "first_env": _FIRST_ENV, **for_torch()}
    with policy.make_env(episodes, env, options=options, device=device, **how) as batch:
        play = policy.player(batch, opponents=opponents, seed=seed, greedy=greedy)
        step = batch.reset(seed=seed)
        running = torch.ones_like(step.done)
        numbers = {name: array for name, array in step.info.items() if array.ndim == 2}
        info = {name: array.clone() for name, array in numbers.items()}
        for _ in range(max_steps):
            batch.step(play(step), out=step)
            info = {name: numbers[name].where(running[:, None], old) for name, old in info.items()}
            running &= ~step.done
            if not running.any():
                break

    def estimate(per_agent: torch.Tensor) -> Estimate:
        return Estimate.of(per_agent.double().mean(1).cpu().numpy())

    return Evaluation(
        {team: estimate(step.episode_return[:, span_of(team, batch)]) for team in batch.teams},
        estimate(step.episode_length[:, None]),
        {name: estimate(array) for name, array in info.items()},
        int(running.sum()),
    )
