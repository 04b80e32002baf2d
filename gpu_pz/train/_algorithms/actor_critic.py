"""What the algorithms that have an actor and a critic share."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from gpu_pz import Env
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.base import Base
from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._collecting.observed import one_hot_of_state
from gpu_pz.train._collecting.seats import Teams
from gpu_pz.train._networks.actor_critic import Critic
from gpu_pz.train._networks.kinds import for_global_state


class ActorAndCritic(Base):
    """A central critic has a row for each env, with an output for every agent of the game."""

    figures: tuple[str, ...] = ("policy_loss", "value_loss", "entropy", "kl")

    def __init__(
        self,
        teams: Teams,
        env: Env,
        configs: Sequence[Config],
        generators: Sequence[torch.Generator],
    ) -> None:
        super().__init__(teams, env, configs, generators)
        runs, config = len(configs), configs[0]
        self._central = config.critic == "central"
        kind, inputs, outputs = config.network, self.actor.one_hot, 1
        if self._central:
            self._state_inputs = inputs = one_hot_of_state(env)
            kind, outputs = for_global_state(kind, inputs.shape), len(env.agents)
        self.critic = Critic(inputs.shape, config.hidden, outputs, runs, kind, inputs.channels_last)
        self.critic.network.randomise(generators, last_gain=0.1)
        self.critic_adam = Adam(self.critic.network.flat)
        self.to(env.device)

        # Of a central critic's outputs, only these count.
        self._own = torch.zeros(len(env.agents), dtype=torch.bool, device=env.device)
        self._own[self._agents] = True
        rows = 1 if self._central else self._count
        memory = self.actor.blank_memory(env.num_envs, rows)  # The critic's is as wide.
        self.memories: Mapping[str, Tensor] = {} if memory is None else {"critic": memory}
