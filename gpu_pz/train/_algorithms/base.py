"""What every algorithm has: an actor in its seats, and each run's own rates."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from gpu_pz import Env
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.config import PER_RUN, VALUE_LEARNERS, Config
from gpu_pz.train._collecting.observed import shared_categories, warn_of_large_parts
from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._collecting.seats import Seat, Teams, places_of, shared_layout, shared_shape
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.kinds import is_own_module
from gpu_pz.train._networks.network import Network

# Enough rows from each rollout to follow the inputs' mean and spread.
_ROWS_FOR_MOMENTS = 2048


class Base(nn.Module):
    """Each run has one of the `configs`, and a generator for its first weights.

    `teams` has the agents that it learns from.
    """

    def __init__(
        self,
        teams: Teams,
        env: Env,
        configs: Sequence[Config],
        generators: Sequence[torch.Generator],
    ) -> None:
        super().__init__()
        config = self._config = configs[0]
        self._spec = env.spec
        inputs, actions = shared_layout(list(teams), env)
        if config.algorithm in VALUE_LEARNERS:
            if "sizes" not in actions:
                raise ValueError(
                    f"{config.algorithm} values each action, and those of {', '.join(teams)} are "
                    "continuous. Choose the game's discrete actions, or ppo, a2c or vtrace, "
                    "or give their seats to opponents."
                )
            actions = {**actions, "valued": True}
        shape, categories = shared_shape(list(teams), env), shared_categories(list(teams), env)
        self.actor = Actor(
            inputs, config.hidden, actions, len(configs), config.network, shape, (), categories
        )
        if not is_own_module(config.network):
            warn_of_large_parts(list(teams), env)
        self.actor.network.randomise(generators, last_gain=0.01)
        self.actor_adam = Adam(self.actor.network.flat)
        self.seats: Mapping[str, Seat] = {
            own[0] if config.policies == "agent" else team: Seat.of(team, self.actor, env)
            for team, own in teams.items()
        }
        self._each = {
            name: torch.tensor(
                [getattr(own, name) for own in configs], dtype=torch.float32, device=env.device
            )
            for name in PER_RUN
        }
        agents = [agent for own in teams.values() for agent in own]
        self._agents, self._count = places_of(agents, env), len(agents)

    def _observations(self, rollout: Rollout, obs: Tensor) -> Tensor:
        """As the actor's network takes them."""
        one_hot = self.actor.one_hot
        return one_hot(rollout.rows(obs, self._agents, one_hot.width))


def follow_inputs(network: Network, inputs: Tensor, counted: Tensor, draws: Draws) -> None:
    sample = draws.order(counted.shape[1], first=_ROWS_FOR_MOMENTS)
    network.moments.add(inputs, counted, among=sample)
