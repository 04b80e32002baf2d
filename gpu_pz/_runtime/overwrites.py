"""Tells autograd when a kernel overwrites `out=`.

Torch has one count of writes for a tensor and all its views. Counting each row of a buffer would
spoil the gradients through the rows before it, which are intact. So a pass that fills a buffer in
order counts once, at its start.
"""

from weakref import WeakKeyDictionary

from gpu_pz._runtime.arrays import Arrays
from gpu_pz._runtime.outputs import Destination


class Overwrites:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._last_addresses: list[int] = []
        self._counts_at_last_write: WeakKeyDictionary[object, int] = WeakKeyDictionary()

    def note(self, out: Destination) -> None:
        tensor, storage, row = out.arrays[0], out.storages[0], out.row
        last, self._last_addresses = self._last_addresses, out.addresses
        if row and row.addresses_before == last:
            return
        if tensor.is_inference():  # It has no count, but the others may.
            self._arrays.mark_written(out.arrays)
            return
        # A pass may also start with the caller's own copy into the first row, which torch counted.
        counts = self._counts_at_last_write
        if not (row and row.is_second and tensor._version != counts.get(storage, 0)):
            self._arrays.mark_written(out.arrays)
        counts[storage] = tensor._version
