"""A running mean and variance that never leave the device."""

import math

import numpy as np

from gpu_pz._arrays import Array, Arrays

# Gymnasium's prior: a variance of one, with the weight of this many samples.
_FIRST_COUNT = 1e-4


def _column_sums(rows: Array) -> Array:
    """In two stages, since a sum over many short rows is several times slower."""
    return rows.reshape(-1, math.gcd(len(rows), 64), *rows.shape[1:]).sum(0).sum(0)


class RunningMoments:
    """`mean`, `var` and `count`, as float64 arrays."""

    def __init__(self, arrays: Arrays, shape: tuple[int, ...]) -> None:
        self.mean = arrays.upload(np.zeros(shape))
        self.var = arrays.upload(np.ones(shape))
        self.count = arrays.upload(np.array(_FIRST_COUNT))

    def update(self, rows: Array, counted: Array = None) -> None:
        """Adds all rows, or those where `counted` is true."""
        # Adding to a double that has an axis promotes in every library.
        offsets = rows - self.mean[None]
        if counted is None:
            count = self.count + len(rows)
        else:
            count = self.count + counted.sum()
            offsets *= counted.reshape(-1, *[1] * (rows.ndim - 1))
        shift = _column_sums(offsets) / count
        offsets *= offsets
        self.var = abs((self.var * self.count + _column_sums(offsets)) / count - shift * shift)
        self.mean, self.count = self.mean + shift, count
