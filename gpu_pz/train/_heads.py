"""Distributions of actions.

Those of torch.distributions wait for the host to validate their arguments. These never wait, and
take their noise as an argument, so a captured rollout has no random state. Zero noise is greedy.
An action here is a row of columns, even if there is only one.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn


class Choices(nn.Module):
    """A categorical distribution for each column."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self._sizes = list(sizes)
        self.columns, self.outputs = len(sizes), sum(sizes)

    def draw_noise(self, noise: Tensor, generator: torch.Generator) -> None:
        """Gumbel noise, kept finite so that it cannot lift a masked action above a legal one."""
        noise.uniform_(generator=generator).clamp_(1e-20, 1 - 2**-24).log_().neg_().log_().neg_()

    def sample(self, logits: Tensor, noise: Tensor) -> Tensor:
        columns = (logits + noise).split(self._sizes, -1)
        return torch.stack([column.argmax(-1) for column in columns], -1)

    def log_prob(self, logits: Tensor, actions: Tensor) -> Tensor:
        return self._chosen(self._log_probs(logits), actions)

    def log_prob_and_entropy(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        columns = self._log_probs(logits)
        entropy = -torch.stack([(column.exp() * column).sum(0) for column in columns]).sum(0)
        return self._chosen(columns, actions), entropy

    def within_bounds(self, actions: Tensor) -> Tensor:
        return actions

    def _log_probs(self, logits: Tensor) -> list[Tensor]:
        # With the choices first, the CPU's vector instructions run along the long axis.
        columns = logits.movedim(-1, 0).contiguous().split(self._sizes)
        return [column.log_softmax(0) for column in columns]

    def _chosen(self, columns: list[Tensor], actions: Tensor) -> Tensor:
        picks = actions.long().movedim(-1, 0).split(1)
        chosen = [column.gather(0, pick) for column, pick in zip(columns, picks, strict=True)]
        return torch.cat(chosen).sum(0)


class Gaussian(nn.Module):
    """Independent normals, in units of half of each bounded column's range. The env clips."""

    low: Tensor
    high: Tensor
    centre: Tensor
    unit: Tensor

    def __init__(self, low: Sequence[float], high: Sequence[float]) -> None:
        super().__init__()
        self.columns = self.outputs = len(low)
        self.log_std = nn.Parameter(torch.full((self.columns,), -0.5))
        self.register_buffer("low", torch.tensor(low))
        self.register_buffer("high", torch.tensor(high))
        half = (self.high - self.low) / 2
        bounded = half.isfinite() & (half > 0)
        nearest_zero = torch.zeros(self.columns).clamp(self.low, self.high)
        self.register_buffer("centre", (self.low + half).where(bounded, nearest_zero))
        self.register_buffer("unit", half.where(bounded, 1.0))

    def draw_noise(self, noise: Tensor, generator: torch.Generator) -> None:
        noise.normal_(generator=generator)

    def sample(self, means: Tensor, noise: Tensor) -> Tensor:
        return self.centre + self.unit * (means + self.log_std.exp() * noise)

    def log_prob(self, means: Tensor, actions: Tensor) -> Tensor:
        noise = ((actions - self.centre) / self.unit - means) / self.log_std.exp()
        return -0.5 * noise.square().sum(-1) - self._log_normaliser()

    def log_prob_and_entropy(self, means: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        entropy = self._log_normaliser() + self.columns / 2
        return self.log_prob(means, actions), entropy.expand(means.shape[:-1])

    def within_bounds(self, actions: Tensor) -> Tensor:
        return actions.clamp(self.low, self.high)

    def _log_normaliser(self) -> Tensor:
        return (self.log_std + self.unit.log() + 0.5 * math.log(2 * math.pi)).sum()


def describe(space: spaces.Space[Any]) -> dict[str, Any]:
    """An action space as plain values, for a checkpoint."""
    shape = list(space.shape or ())
    if isinstance(space, spaces.Box):
        low, high = (bound.ravel().tolist() for bound in (space.low, space.high))
        return {"shape": shape, "low": low, "high": high}
    sizes = space.nvec if isinstance(space, spaces.MultiDiscrete) else space.n  # type: ignore[attr-defined]
    return {"shape": shape, "sizes": np.ravel(sizes).tolist()}


def head_for(actions: Mapping[str, Any]) -> Choices | Gaussian:
    if "sizes" in actions:
        return Choices(actions["sizes"])
    return Gaussian(actions["low"], actions["high"])
