"""Scores policies in one another's company."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Spec
from gpu_pz._files import PathLike
from gpu_pz.options import whole_number
from gpu_pz.train._collecting.seats import agents_under, team_of
from gpu_pz.train._policy import Opponent, Policy, frozen_seats, player_of, policies_in
from gpu_pz.train._runs.evaluation import MAX_STEPS, batch_for, play_out
from gpu_pz.train._runs.measures import score_of


@dataclass(frozen=True, eq=False)
class CrossPlay:
    """The first seat's score. At [i, j], i sits first and j in the other seats.

    Where a team's score is the sum over its agents, it is that of the first seat's team.

    Attributes:
        margin: Half the width of each mean's 95% confidence interval. NaN for a single episode.
        unfinished: How many episodes in all were stopped at `max_steps`, and count as they stood.
    """

    mean: NDArray[np.float64]
    margin: NDArray[np.float64]
    unfinished: int
    score_name: str = "return"


def cross_play(
    policies: Sequence[Policy | PathLike] | PathLike,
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
) -> CrossPlay:
    """Plays every ordered pair on the same episodes. A folder stands for all its checkpoints.

    The game is the first policy's unless `env` is given. The seats are those that `opponents`
    leaves. The other arguments are `evaluate`'s.
    """
    listed: Sequence[Any] = policies if isinstance(policies, list | tuple) else [policies]
    named = [pair for each in listed for pair in policies_in(each).items()]
    pool = [policy for _, policy in named]
    if not pool:
        raise ValueError("cross_play needs at least one policy")
    episodes = whole_number("episodes", episodes, 1)
    max_steps = whole_number("max_steps", max_steps, 1)
    with batch_for(pool[0], episodes, env, options, per_env, device) as batch:
        teams, score = batch.teams, score_of(batch.spec)
        frozen = frozen_seats(opponents or {}, teams)
        free = [
            a for team in teams if team not in frozen for a in agents_under(team, teams, frozen)
        ]
        if len(free) < 2:
            raise ValueError(f"Cross-play needs two seats, and this game leaves {len(free)}")
        first = free[0]
        if len(teams.get(first, ())) > 1:
            raise ValueError(f"{first!r} names a whole team too, so it cannot be seated alone")
        others = dict.fromkeys(team_of(agent, teams) for agent in free[1:])
        for (name, policy), team in itertools.product(named, [team_of(first, teams), *others]):
            if team not in policy.teams:
                raise ValueError(
                    f"{name} has no policy for {team!r}. Give that team to `opponents`."
                )
        as_first = [frozen_seats({first: policy}, teams) for policy in pool]
        as_others = [frozen_seats(dict.fromkeys(others, policy), teams) for policy in pool]
        cells, unfinished = [], 0
        for one, rest in itertools.product(as_first, as_others):
            player = player_of({**rest, **one, **frozen}, batch, seed, greedy)
            (pair,) = play_out(batch, player, seed, max_steps)
            own = pair.scores[team_of(first, teams)] if score.summed else pair.agent_scores[first]
            cells.append((own.mean, own.margin))
            unfinished += pair.unfinished
    mean, margin = np.array(cells, np.float64).T.reshape(2, len(pool), len(pool))
    return CrossPlay(mean, margin, unfinished, score.name)
