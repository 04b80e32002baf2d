"""Runs __global__ functions in this process, checking every load and store."""

import ctypes
import functools
from dataclasses import dataclass, field

import numpy as np

from . import build

POISON = 0xCD
ALIGNMENT = 256  # As cudaMalloc gives.
_MOST_POISONED = 2**28

ACCESS = np.dtype(
    [(name, np.uint64) for name in ("instruction", "address")]
    + [(name, np.uint32) for name in ("size", "is_store", "block", "thread", "barriers_passed")],
    align=True,
)

# Scalar replacement would split a 16-byte copy into the accesses of its four members.
_FLAGS = ("-O1", "-fno-tree-sra", "-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0")


class KernelError(Exception):
    """A kernel did something that CUDA does not allow."""


def allocate(size):
    """Poisoned bytes, aligned as device memory is, with unowned bytes on both sides."""
    # A huge buffer is left untouched, so that only the pages in use take memory.
    raw = np.empty(size + 3 * ALIGNMENT, np.uint8)
    raw[:_MOST_POISONED] = POISON
    start = ALIGNMENT + -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size]


@dataclass
class Launch:
    """One launch, with `memory` as all that it may touch: byte arrays by their address."""

    source: str = field(repr=False)
    name: str
    grid: int
    block: int
    args: bytes = field(repr=False)
    memory: dict = field(repr=False)

    def run(self, *, reverse=False, seed=0, skipped=0, record=False):
        """Returns the accesses to `memory` if asked to record them, as an array of `ACCESS`."""
        runtime = _runtime()
        ranges = [(start, start + data.size) for start, data in sorted(self.memory.items())]
        watched = np.array(ranges, np.uint64).tobytes()
        runtime.emu_watch(watched, ctypes.c_size_t(len(ranges)), record)
        kernel = ctypes.pointer(_kernel(self.source, self.name))
        launch = _Launch(kernel, self.args, self.grid, self.block, reverse, seed, skipped)
        if failure := runtime.emu_launch(ctypes.byref(launch)):
            raise KernelError(f"{self.name}: {failure.decode()}")
        count = ctypes.c_size_t()
        start = runtime.emu_record(ctypes.byref(count))
        return np.frombuffer(ctypes.string_at(start, count.value * ACCESS.itemsize), ACCESS)

    def pointers(self):
        """Yields (place in the arguments, buffer's address, offset) for each pointer to memory."""
        words = np.frombuffer(self.args, np.uint64, len(self.args) // 8)
        for index, word in enumerate(words.tolist()):
            for start, data in self.memory.items():
                if start <= word <= start + data.size:
                    yield 8 * index, start, word - start


def args_size(source, name):
    """The size of a kernel's one argument."""
    return _kernel(source, name).args_size


class _Kernel(ctypes.Structure):
    _fields_ = (("call", ctypes.c_void_p), ("args_size", ctypes.c_size_t))


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.POINTER(_Kernel)),
        ("args", ctypes.c_char_p),
        *((name, ctypes.c_uint) for name in ("grid", "block", "reverse", "seed", "skipped")),
    )


@functools.cache
def _runtime():
    library = ctypes.CDLL(build.runtime("threads.cpp", "memory.cpp"))
    library.emu_launch.restype = ctypes.c_char_p
    library.emu_record.restype = ctypes.c_void_p
    return library


@functools.cache
def _kernel(source, name):
    library = ctypes.CDLL(build.kernels(source, _runtime()._name, _FLAGS))
    return _Kernel.in_dll(library, f"emu_kernel_{name}")
