"""The actor and the critic."""

import hashlib
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gpu_pz.train import _ranks
from gpu_pz.train._heads import head_for


class Moments(nn.Module):
    """The running mean and spread of each column, over all ranks."""

    count: Tensor
    sums: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, columns: int, least_std: float) -> None:
        super().__init__()
        self._least_std = least_std
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("sums", torch.zeros(2, columns, dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("std", torch.ones(columns))

    def add(self, rows: Tensor) -> None:
        rows = rows.double()
        self.count += _ranks.total(rows.new_full((), len(rows)))
        self.sums += _ranks.total(torch.stack([rows.sum(0), rows.square().sum(0)]))
        mean, mean_square = self.sums / self.count.clamp(min=1)
        # In place, because a captured rollout reads these addresses.
        self.mean.copy_(mean)
        self.std.copy_(((mean_square - mean.square()).clamp(min=0) + self._least_std**2).sqrt())


class Network(nn.Module):
    """A perceptron on standardised inputs."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.inputs = sizes[0]
        # The floor keeps an input that has hardly varied so far from becoming huge when it does.
        self.moments = Moments(self.inputs, least_std=0.1)
        pairs = itertools.pairwise(sizes)
        self.weights = nn.ParameterList(torch.zeros(after, before) for before, after in pairs)
        self.biases = nn.ParameterList(torch.zeros(size) for size in sizes[1:])

    def randomise(self, generator: torch.Generator, last_gain: float) -> None:
        for weight in self.weights:
            gain = last_gain if weight is self.weights[-1] else math.sqrt(2)
            nn.init.orthogonal_(weight, gain, generator)

    def forward(self, rows: Tensor) -> Tensor:
        (weight, bias), *later = zip(self.weights, self.biases, strict=True)
        # Standardising the first layer instead of its input costs nothing for each row.
        weight = weight / self.moments.std
        rows = functional.linear(rows.float(), weight, bias - weight @ self.moments.mean)
        for weight, bias in later:
            rows = functional.linear(rows.relu_(), weight, bias)
        return rows


class Actor(nn.Module):
    """Turns observations into a distribution of actions. `layout` builds its like again."""

    def __init__(self, inputs: int, hidden: Sequence[int], actions: Mapping[str, Any]) -> None:
        super().__init__()
        self.layout: dict[str, Any] = {"inputs": inputs, "hidden": hidden, "actions": actions}
        self.head = head_for(actions)
        self.network = Network([inputs, *hidden, self.head.outputs])

    def forward(self, observations: Tensor, mask: Tensor | None) -> Tensor:
        """Takes flat observations, and returns what the head's methods take."""
        if missing := self.network.inputs - observations.shape[-1]:
            observations = functional.pad(observations, (0, missing))
        outputs = self.network(observations)
        if mask is None:
            return outputs
        # Finite, so that a probability of zero times its logarithm is zero.
        return outputs.masked_fill(~mask[..., : self.head.outputs], -1e30)

    def fingerprint(self) -> str:
        parts = (part.numpy(force=True).tobytes() for part in self.state_dict().values())
        return f"weights {hashlib.sha256(b''.join(parts)).hexdigest()[:12]}"


class Critic(nn.Module):
    """Predicts returns. Its network learns them standardised, so rewards can have any scale."""

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.network = Network([inputs, *hidden, outputs])
        self.returns = Moments(1, least_std=1e-3)

    def forward(self, rows: Tensor) -> Tensor:
        return self.network(rows) * self.returns.std + self.returns.mean
