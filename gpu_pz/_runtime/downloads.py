"""NumPy results from a GPU: the kernel writes them side by side, and one copy brings them over."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from gpu_pz._runtime.outputs import Outputs
from gpu_pz._timestep import TimeStep, flatten

if TYPE_CHECKING:
    from gpu_pz._backends.cuda import CudaBackend

# A whole line of the GPU's cache, so that no array shares one.
_ALIGNMENT = 128


class Download:
    """A block on the device for one call's results, and its twin on the host.

    Attributes:
        packed: The outputs' part of the argument struct.
    """

    def __init__(self, outputs: Outputs, steps: int | None, backend: "CudaBackend") -> None:
        layouts = outputs.layouts(steps)
        sizes = [math.prod(shape) * dtype.itemsize for shape, dtype in layouts.values()]
        padded = (-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes)
        *starts, total = itertools.accumulate(padded, initial=0)
        self._device = backend.arrays
        self._block = self._device.empty((total,), np.dtype(np.uint8))
        if steps is None:
            # Pinned memory is quicker to copy to but slow to get, so it suits only a step's block,
            # which is used for as long as the env is.
            self._twin = backend.pinned(total)
            backend.keep(self._block)
        else:
            self._twin = np.empty(total, np.uint8)
        self._views = {
            name: np.ndarray(shape, dtype, self._twin, start)
            for (name, (shape, dtype)), start in zip(layouts.items(), starts, strict=True)
        }
        self.packed = outputs.pack(*(self._device.address(self._block) + at for at in starts))

    def fetch(self) -> None:
        """Waits for the results."""
        self._device.read(self._block, self._twin)

    def copy_to(self, result: TimeStep) -> None:
        """Views would be quicker, but keeping a reward would then keep the observations too."""
        for name, array in flatten(result).items():
            array[...] = self._views[name]
