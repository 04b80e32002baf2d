"""QMIX's mixing network (Rashid et al., 2018)."""

import math
from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from gpu_pz.train._networks.perceptron import Perceptron

_WIDTH, _WIDTH_OF_HYPERNETWORK = 32, 64


class Mixer(Perceptron):
    """From the global state it gives the weights of a second network, which values the team.

    Those are never negative, so each agent's best action is also the team's.
    """

    def __init__(self, runs: int, inputs: int, agents: int) -> None:
        self._pieces = [agents * _WIDTH, _WIDTH, _WIDTH, 1]
        super().__init__(runs, [inputs, _WIDTH_OF_HYPERNETWORK, sum(self._pieces)])

    def mix(self, values: Tensor, states: Tensor, parts: Sequence[Tensor]) -> Tensor:
        """From [runs, n, agents] and [runs, n, inputs] to [runs, n]."""
        first, bias, second, offset = self(states, parts).mT.split(self._pieces, 1)
        first = first.abs().unflatten(1, (-1, _WIDTH))
        hidden = functional.elu((first * values.mT[:, :, None]).sum(1) + bias)
        return (hidden * second.abs()).sum(1) / math.sqrt(_WIDTH) + offset[:, 0]
