"""Large NumPy outputs in memory that is used again once nothing refers to it.

The C library returns large freed blocks to the system, and faulting their pages back in can take
several times as long as the step that fills them.
"""

import contextlib
import functools
import math
import mmap
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SMALLEST_BYTES = 256 * 1024
# A loop holds the last result while it makes the next, and often keeps the first.
_MOST_BLOCKS = 3


class _Block:
    def __init__(self, size: int) -> None:
        # Not an array: NumPy would point views straight at that, past the array that is watched.
        try:
            self.memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        except OSError as error:
            raise MemoryError(
                f"There is no room for another result of {size / 1e9:,.2f} GB. Keep fewer results, "
                "pass out=, or make a smaller batch."
            ) from error
        with contextlib.suppress(AttributeError, OSError):  # Only a hint, and only on Linux.
            self.memory.madvise(mmap.MADV_HUGEPAGE)
        self.tenant: Callable[[], object] = lambda: None


class _Recycler:
    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> None:
        self._shape, self._dtype, self._size = shape, dtype, size
        self._blocks: list[_Block] = []

    def __call__(self) -> NDArray[Any]:
        for block in self._blocks:
            if block.tenant() is None:
                break
        else:
            if len(self._blocks) == _MOST_BLOCKS:
                return np.empty(self._shape, self._dtype)
            block = _Block(self._size)
            self._blocks.append(block)
        array: NDArray[Any] = np.ndarray(self._shape, self._dtype, block.memory)
        # Every view, buffer and tensor made from the array keeps it alive.
        block.tenant = weakref.ref(array)
        return array


def array_maker(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Callable[[], NDArray[Any]]:
    """Gives `np.empty(shape, dtype)` at each call. Calls must not overlap."""
    size = math.prod(shape) * dtype.itemsize
    if size < _SMALLEST_BYTES:
        return functools.partial(np.empty, shape, dtype)
    return _Recycler(shape, dtype, size)
