"""SB3's rollout buffer, in tensors."""

import math
from collections.abc import Generator
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from gpu_pz._learning.advantages import lambda_returns


class TensorBuffer(RolloutBuffer):
    """Holds [steps, slots, ...] tensors, and leaves agents that have left out of its minibatches.

    `values` and `returns` are NumPy copies, because PPO's logging calls NumPy on them.
    """

    observations: Any
    actions: Any
    rewards: Any
    advantages: Any
    episode_starts: Any
    log_probs: Any

    def reset(self) -> None:
        self.pos, self.full = 0, False
        if hasattr(self, "observations"):
            return

        def allocate(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
            size = (self.buffer_size, self.n_envs, *shape)
            return torch.zeros(size, dtype=dtype, device=self.device)

        obs_dtype = getattr(torch, str(self.observation_space.dtype))
        self.observations = allocate(*self.obs_shape, dtype=obs_dtype)
        self.actions = allocate(self.action_dim)
        self.rewards, self.log_probs, self.advantages = allocate(), allocate(), allocate()
        self.episode_starts, self.alive = allocate(dtype=torch.bool), allocate(dtype=torch.bool)
        self._values = allocate()
        if isinstance(space := self.action_space, spaces.Box):
            self.action_bounds = self.to_torch(space.low), self.to_torch(space.high)

    def add(  # type: ignore[override]
        self,
        obs: torch.Tensor,
        action: torch.Tensor,
        reward: torch.Tensor,
        episode_start: torch.Tensor,
        value: torch.Tensor,
        log_prob: torch.Tensor,
        alive: torch.Tensor,
    ) -> None:
        step = self.pos
        self.observations[step] = obs
        self.actions[step] = action.reshape(self.n_envs, -1)
        self.rewards[step] = reward
        self.episode_starts[step] = episode_start
        # Nothing more comes to an agent that has left, so its last step is not bootstrapped.
        self._values[step] = value.flatten() * alive
        self.log_probs[step] = log_prob
        self.alive[step] = alive
        self.pos += 1
        self.full = self.pos == self.buffer_size

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: Any) -> None:
        ended = torch.cat([self.episode_starts[1:], dones[None]])
        # As in SB3, the value that a time limit cut off is already part of the reward.
        returns = lambda_returns(
            reward=self.rewards,
            next_value=torch.cat([self._values[1:], last_values.reshape(1, -1)]),
            acts_next=torch.ones_like(ended),
            terminated=ended,
            truncated=ended,
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
        )
        torch.sub(returns, self._values, out=self.advantages)
        self.values = self._values.cpu().numpy().copy()
        self.returns = returns.cpu().numpy()

    def get(self, batch_size: int | None = None) -> Generator[RolloutBufferSamples, None, None]:
        """Minibatches of at most `batch_size`, as equal as can be."""
        samples = self.alive.flatten().nonzero().flatten()
        shuffled = samples[torch.randperm(len(samples), device=self.device)]
        columns = (self.observations, self.actions, self._values, self.log_probs, self.advantages)
        for chosen in shuffled.tensor_split(math.ceil(len(samples) / (batch_size or len(samples)))):
            obs, actions, values, log_probs, advantages = (
                column.flatten(0, 1).index_select(0, chosen) for column in columns
            )
            returns = values + advantages
            yield RolloutBufferSamples(obs, actions, values, log_probs, advantages, returns)
