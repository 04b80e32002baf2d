"""One layer of a perceptron: [runs, out, in] weights on [runs, in, n] columns."""

from typing import Any

import torch
from torch import Tensor

from gpu_pz._statistics import LANES, Tiling
from gpu_pz.train._kernels import launch

# A lane of a large table takes several cells, to pay for its setting up. A small table needs all
# the lanes that it can get.
_LANES_TO_FILL_A_CARD, _MOST_CELLS_A_LANE = 2**20, 8


def linear(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """On [runs, n, in] rows."""
    return torch.baddbmm(bias.mT, rows, weight.mT).float()  # Under autocast too.


def dense(weight: Tensor, bias: Tensor, columns: Tensor, rectified: bool) -> Tensor:
    sums = torch.baddbmm(bias, weight, columns)
    return sums.relu_() if rectified else sums


def dense_with_kernel(weight: Tensor, bias: Tensor, columns: Tensor, rectified: bool) -> Tensor:
    """Two launches, where `dense` is three: on a GPU, `baddbmm` first copies out the bias."""
    products = torch.bmm(weight, columns).float()  # Autocast would give half as many bytes.
    return _AddBias.apply(products, bias, rectified)


class _AddBias(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, products: Tensor, bias: Tensor, rectified: bool) -> Tensor:
        runs, outputs, n = products.shape
        depth = min(1 + products.numel() // _LANES_TO_FILL_A_CARD, _MOST_CELLS_A_LANE)
        tiling = Tiling(runs * outputs, n, depth, min(n, LANES))
        launch("add_bias", tiling, [products, bias], outputs, *bias.stride()[:2], rectified)
        ctx.mark_dirty(products)
        ctx.save_for_backward(products if rectified else None)
        return products

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor, Tensor, None]:
        (rectified,) = ctx.saved_tensors
        if rectified is not None:
            slopes = torch.ops.aten.threshold_backward(slopes, rectified, 0)
        return slopes, slopes.sum(2, keepdim=True), None
