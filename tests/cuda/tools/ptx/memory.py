"""A block's view of memory, in which every access is checked."""

import bisect

import numpy as np

from ..emulator import POISON, KernelError

# The kernel's own variables lie this far apart, below 2**32: PTX may keep an address in a word.
_SPACING = 2**24


class Memory:
    """The launch's buffers, its argument and the kernel's variables, in one space of addresses."""

    def __init__(self, launch, kernel):
        own = {f"{launch.name}_param_0": np.frombuffer(launch.args, np.uint8)}
        self._own_to_a_thread = {}
        for name, (space, first_bytes) in kernel.variables.items():
            copies = launch.block if space == "local" else 1
            poisoned = np.full(copies * first_bytes.size, POISON, np.uint8)
            own[name] = first_bytes if space == "global" else poisoned
            if space == "local":
                self._own_to_a_thread[name] = first_bytes.size * np.arange(copies, dtype=np.uint64)
        self._places = {name: _SPACING * index for index, name in enumerate(own, start=1)}
        self._buffers = launch.memory | {self._places[name]: data for name, data in own.items()}
        self._starts = sorted(self._buffers)

    def address_of(self, variable):
        return self._places[variable] + self._own_to_a_thread.get(variable, 0)

    def load(self, addresses, dtype, count):
        """`count` neighbouring values from each address, as [address][count]."""
        values = np.empty((addresses.size, count * dtype.itemsize), np.uint8)
        for chosen, data, indices in self._locate(addresses, values.shape[1]):
            values[chosen] = data[indices]
        return values.view(dtype)

    def store(self, addresses, values):
        values = values.view(np.uint8)
        for chosen, data, indices in self._locate(addresses, values.shape[1]):
            data[indices] = values[chosen]

    def _locate(self, addresses, size):
        if (addresses % size).any():
            raise KernelError(f"misaligned access of {size} bytes")
        left = np.ones(addresses.size, bool)
        while left.any():
            first = int(addresses[left.argmax()])
            start = self._starts[bisect.bisect(self._starts, first) - 1]
            data = self._buffers[start]
            if not start <= first <= start + data.size - size:
                raise KernelError(f"access of {size} bytes at {first:#x}, outside any buffer")
            chosen = (addresses >= start) & (addresses <= start + data.size - size)
            yield chosen, data, (addresses[chosen] - start).astype(int)[:, None] + np.arange(size)
            left &= ~chosen
