"""The learners that a run's settings call for."""

from collections.abc import Callable, Sequence

import torch

from gpu_pz import Env
from gpu_pz.train._algorithms.a2c import A2C
from gpu_pz.train._algorithms.config import VALUE_LEARNERS, Config
from gpu_pz.train._algorithms.ppo import PPO
from gpu_pz.train._algorithms.protocol import Learner
from gpu_pz.train._algorithms.q_learning import QLearner
from gpu_pz.train._collecting.seats import Seat, Teams

_MOST_POLICIES = 64
_LEARNERS: dict[str, Callable[..., Learner]] = {"ppo": PPO, "a2c": A2C, "vtrace": A2C}
_LEARNERS |= dict.fromkeys(VALUE_LEARNERS, QLearner)


def learners_for(
    teams: Teams, env: Env, configs: Sequence[Config], generators: Sequence[torch.Generator]
) -> list[Learner]:
    """`teams` has the agents that learn. Each run has a config, and a generator for its weights."""
    config, groups = configs[0], [{team: agents} for team, agents in teams.items()]
    if config.policies == "shared":
        groups = [dict(teams)]
    elif config.policies == "agent":
        groups = [{team: [agent]} for team, agents in teams.items() for agent in agents]
        if len(groups) > _MOST_POLICIES:
            raise ValueError(
                f"policies='agent' trains at most {_MOST_POLICIES} agents, one after another, and "
                f"this game has {len(groups):,}. Use policies='team'."
            )
    return [_LEARNERS[config.algorithm](group, env, configs, generators) for group in groups]


def seats_by_team(learners: Sequence[Learner], teams: Teams, config: Config) -> dict[str, Seat]:
    seats = {name: seat for learner in learners for name, seat in learner.seats.items()}
    if config.policies != "agent":
        return seats
    joined = {}
    for team, agents in teams.items():
        # A seat that an opponent took has no policy of its own, so it gets the first agent's.
        first = seats[agents[0]]
        joined[team] = first._replace(each=tuple(seats.get(a, first).actor for a in first.agents))
    return joined
