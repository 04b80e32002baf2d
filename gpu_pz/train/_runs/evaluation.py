"""Scores a policy on whole episodes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from gpu_pz import Env, Spec
from gpu_pz._files import PathLike
from gpu_pz.options import whole_number
from gpu_pz.train._collecting.game import for_torch
from gpu_pz.train._collecting.player import Player
from gpu_pz.train._policy import Opponent, Policy
from gpu_pz.train._runs.measures import Measures, score_of
from gpu_pz.train._runs.per_env import checked_per_env, deal, with_values

# Far past any env that trains, so that no seed scores a policy on episodes that it has seen.
_FIRST_ENV = 2**48
MAX_STEPS = 10_000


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
        agent_returns: Each agent's return. None in what release 0.1.0 pickled.
        score_name: What the game is judged by, or "return" if it names nothing.
        scores, agent_scores: That, for each team and for each agent by itself.
    """

    returns: dict[str, Estimate]
    length: Estimate
    final_info: dict[str, Estimate]
    unfinished: int
    agent_returns: dict[str, Estimate] | None = None
    score_name: str = "return"
    scores: dict[str, Estimate] = field(default_factory=dict)
    agent_scores: dict[str, Estimate] = field(default_factory=dict)

    @property
    def episodes(self) -> dict[str, NDArray[np.float64]]:
        """Each episode's value of the figures that training reports of episodes."""
        # Not a field, so that `==` and the JSON of `asdict` work.
        return dict(vars(self).get("_episodes", {}))

    def __setstate__(self, state: dict[str, Any]) -> None:
        plain = {"scores": state["returns"], "agent_scores": state.get("agent_returns") or {}}
        vars(self).update({**plain, **state})


def evaluate(
    policy: Policy | PathLike,
    env: str | Spec | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    per_env: Mapping[str, Any] | None = None,
    opponents: Mapping[str, Opponent] | None = None,
    episodes: int = 1000,
    greedy: bool = False,
    seed: int = 0,
    max_steps: int = MAX_STEPS,
    device: Any = "auto",
) -> Evaluation:
    """Plays one episode in each of `episodes` envs, so that short ones count no more than long.

    The game is the policy's own unless `env` is given. `opponents` hands teams or agents to
    "random", to another Policy, to a checkpoint, or to a list of these. `options` and `per_env`
    add to the policy's own.
    """
    policy = policy if isinstance(policy, Policy) else Policy.load(policy)
    episodes = whole_number("episodes", episodes, 1)
    max_steps = whole_number("max_steps", max_steps, 1)
    with batch_for(policy, episodes, env, options, per_env, device) as batch:
        play = policy.player(batch, opponents=opponents, seed=seed, greedy=greedy)
        return play_out(batch, play, seed, max_steps)[0]


def evaluate_runs(
    policy: Policy, env: Spec | None, runs: int, episodes: int, device: str, seed: int
) -> list[Evaluation]:
    """What `evaluate` gives by default for each run of a policy that has several, in one batch."""
    with batch_for(policy, episodes, env, None, None, device, runs) as batch:
        play = policy.player(batch, seed=seed)
        play.runs = runs
        return play_out(batch, play, seed, MAX_STEPS)


def batch_for(
    policy: Policy,
    episodes: int,
    env: str | Spec | None,
    options: Mapping[str, Any] | None,
    per_env: Mapping[str, Any] | None,
    device: Any,
    runs: int = 1,
) -> Env:
    """An env for each episode of each run."""
    given = with_values(checked_per_env(per_env, options or ()))
    is_own_game = (env.name if isinstance(env, Spec) else env) in (None, policy.env_id)
    trained = dict(policy._per_env) if is_own_game else {}
    own = {k: v for k, v in trained.items() if v and k not in given and k not in (options or ())}
    how = {"autoreset": "disabled", "first_env": _FIRST_ENV, "per_env": [*own, *given]}
    how |= {"repeat_every": episodes if runs > 1 else None, **for_torch()}
    batch = policy.make_env(runs * episodes, env, options=options, device=device, **how)
    deal(given, batch, 0, episodes)
    try:
        deal(own, batch, 0, episodes)
    except ValueError as error:
        raise ValueError(
            f"The policy's own per_env does not fit this game, so give it other values. {error}"
        ) from error
    return batch


def play_out(batch: Env, play: Player, seed: int, max_steps: int) -> list[Evaluation]:
    score, measures, step = score_of(batch.spec), Measures(batch), batch.reset(seed=seed)
    running = torch.ones_like(step.done)
    numbers = {name: array for name, array in step.info.items() if array.ndim == 2}
    info = {name: array.double() for name, array in numbers.items()}
    totals = torch.zeros_like(step.episode_return, dtype=torch.float64)
    for _ in range(max_steps):
        batch.step(play(step), out=step)
        info = {
            name: numbers[name].double().where(running[:, None], old) for name, old in info.items()
        }
        if score.info:
            totals += numbers[score.info].double().where(running[:, None], 0.0)
        running &= ~step.done
        if not running.any():
            break

    returns = step.episode_return.double()
    totals = totals if score.info else returns

    def by_run(names: list[str], columns: torch.Tensor) -> list[dict[str, NDArray[np.float64]]]:
        tables = columns.view(play.runs, -1, len(names)).transpose(1, 2).contiguous().cpu().numpy()
        return [dict(zip(names, table, strict=True)) for table in tables]

    def estimates(values: Mapping[str, NDArray[np.float64]]) -> dict[str, Estimate]:
        return {name: Estimate.of(own) for name, own in values.items()}

    episodes = by_run(measures.names, measures.of(step.episode_length, returns, totals))
    of_agents = list(map(estimates, by_run(batch.agents, returns)))
    shares = list(map(estimates, by_run(batch.agents, totals))) if score.info else of_agents
    finals = [by_run([name], array.mean(1)) for name, array in info.items()]
    evaluations = []
    for run, unfinished in enumerate(running.view(play.runs, -1).sum(1).tolist()):
        own = episodes[run]
        evaluation = Evaluation(
            estimates({team: own[f"return/{team}"] for team in batch.teams}),
            Estimate.of(own["episode_length"]),
            estimates({name: values for each in finals for name, values in each[run].items()}),
            unfinished,
            of_agents[run],
            score.name,
            estimates({team: own[f"{score.name}/{team}"] for team in batch.teams}),
            dict(shares[run]),
        )
        vars(evaluation)["_episodes"] = own
        evaluations.append(evaluation)
    return evaluations
