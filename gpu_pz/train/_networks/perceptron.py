"""A perceptron for each run."""

import itertools
from collections.abc import Sequence

from torch import Tensor

from gpu_pz.train._networks.dense import dense, dense_with_kernel
from gpu_pz.train._networks.network import Layer, Network


class Perceptron(Network):
    """ReLU layers."""

    def __init__(self, runs: int, sizes: Sequence[int], extras: int = 0) -> None:
        super().__init__(runs, sizes, [Layer(*pair) for pair in itertools.pairwise(sizes)], extras)

    def forward(self, rows: Tensor, parts: Sequence[Tensor] | None = None) -> Tensor:
        standardised = self.moments.standardised(rows)
        return self.layers(standardised, parts or self.parts(), with_kernel=rows.is_cuda).mT

    def layers(self, standardised: Tensor, parts: Sequence[Tensor], with_kernel: bool) -> Tensor:
        """Gives a contiguous [runs, outputs, n]."""
        layer, weights = dense_with_kernel if with_kernel else dense, parts[:-1:2]
        # With the rows as columns, a weight's gradient comes out in the order of `flat`.
        columns = standardised.mT
        for weight, bias in zip(weights, parts[1::2], strict=True):
            columns = layer(weight, bias, columns, rectified=weight is not weights[-1])
        return columns
