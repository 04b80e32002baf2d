"""What the algorithms that learn from a `Replay` share."""

import torch
from torch import Tensor

from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._networks.network import Network


def memories_through(
    rollout: Rollout, network: Network, inputs: Tensor, start: Tensor, seen: Tensor | None = None
) -> Tensor:
    """[T + 1, envs, rows of an env, width]: its memory before each row of the buffer."""
    history = rollout.history(start, seen)
    played = inputs[:, : -history.start.shape[1]]
    later = network.features(played, history).unflatten(1, (len(rollout.actions), -1))
    later = later.transpose(0, 1).reshape(-1, *start.shape)
    return torch.cat([start[None], later])


def weights_of(counted: Tensor) -> Tensor:
    """They add up to 1 in each run, or to 0."""
    return counted / counted.sum(1, keepdim=True).clamp(min=1)
