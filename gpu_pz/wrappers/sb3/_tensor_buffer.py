"""SB3's rollout buffer, in tensors."""

import functools
import math
from collections.abc import Generator
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import DictRolloutBufferSamples, RolloutBufferSamples

from gpu_pz._learning.advantages import lambda_returns
from gpu_pz.wrappers._shared.observations import map_parts


def _rows(chosen: torch.Tensor, column: torch.Tensor) -> torch.Tensor:
    return column.flatten(0, 1).index_select(0, chosen)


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

        def allocate_part(space: Any, shape: tuple[int, ...]) -> torch.Tensor:
            return allocate(*shape, dtype=getattr(torch, str(space.dtype)))

        self.observations = map_parts(allocate_part, self.observation_space, self.obs_shape)
        self.actions = allocate(self.action_dim)
        self.rewards, self.log_probs, self.advantages = allocate(), allocate(), allocate()
        self.episode_starts, self.alive = allocate(dtype=torch.bool), allocate(dtype=torch.bool)
        self._values = allocate()
        if isinstance(space := self.action_space, spaces.Box):
            self.action_bounds = self.to_torch(space.low), self.to_torch(space.high)

    def add(  # type: ignore[override]
        self,
        obs: Any,
        action: torch.Tensor,
        reward: torch.Tensor,
        episode_start: torch.Tensor,
        value: torch.Tensor,
        log_prob: torch.Tensor,
        alive: torch.Tensor,
    ) -> None:
        step = self.pos

        def store(steps: torch.Tensor, part: torch.Tensor) -> None:
            # SB3 stores a Discrete with an axis of 1.
            steps[step] = part[:, None] if part.ndim == 1 else part

        map_parts(store, self.observations, obs)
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

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        """Minibatches of at most `batch_size`, as equal as can be."""
        samples = self.alive.flatten().nonzero().flatten()
        shuffled = samples[torch.randperm(len(samples), device=self.device)]
        columns = (self.actions, self._values, self.log_probs, self.advantages)
        kind: Any = (
            DictRolloutBufferSamples if type(self.observations) is dict else RolloutBufferSamples
        )
        for chosen in shuffled.tensor_split(math.ceil(len(samples) / (batch_size or len(samples)))):
            pick = functools.partial(_rows, chosen)
            obs = map_parts(pick, self.observations)
            actions, values, log_probs, advantages = map(pick, columns)
            returns = values + advantages
            yield kind(obs, actions, values, log_probs, advantages, returns)
