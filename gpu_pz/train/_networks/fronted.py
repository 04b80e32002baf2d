"""A perceptron behind convolutions, or behind a user's module."""

import itertools
from collections.abc import Sequence

from torch import Tensor

from gpu_pz.train._networks.dense import linear
from gpu_pz.train._networks.fronts import Front
from gpu_pz.train._networks.network import Layer, Network


class Fronted(Network):
    def __init__(self, runs: int, sizes: Sequence[int], extras: int, front: Front) -> None:
        layers = [Layer(*pair) for pair in itertools.pairwise([front.outputs, *sizes[1:]])]
        super().__init__(runs, sizes, layers, extras, front)

    def forward(self, rows: Tensor, parts: Sequence[Tensor] | None = None) -> Tensor:
        parts = parts or self.parts()
        *hidden, last = self.layers_in(parts)
        rows = self.encoded(rows, parts)
        for layer in hidden:
            rows = linear(rows, *layer).relu_()
        return linear(rows, *last)
