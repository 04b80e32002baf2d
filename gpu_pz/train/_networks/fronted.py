"""A perceptron behind convolutions, or behind a user's module."""

import itertools
from collections.abc import Sequence

from torch import Tensor

from gpu_pz.train._networks.dense import dense, linear
from gpu_pz.train._networks.fronts import Front
from gpu_pz.train._networks.network import Layer, Network
from gpu_pz.train._networks.precision import rounded


class Fronted(Network):
    def __init__(self, runs: int, sizes: Sequence[int], extras: int, front: Front) -> None:
        layers = [Layer(*pair) for pair in itertools.pairwise([front.outputs, *sizes[1:]])]
        super().__init__(runs, sizes, layers, extras, front)

    def forward(self, rows: Tensor, parts: Sequence[Tensor] | None = None) -> Tensor:
        parts = parts or self.parts()
        *hidden, last = self.layers_in(parts)
        # With the rows as columns, a weight's gradient comes out in the order of `flat`.
        columns = self.encoded(rows, parts).mT
        for weight, bias in hidden:
            columns = dense(rounded(weight), rounded(bias), rounded(columns), rectified=True)
        return linear(columns.mT.float(), *last)
