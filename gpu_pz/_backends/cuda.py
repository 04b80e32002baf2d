"""The CUDA backend: `cupy.RawKernel`s, launched on the caller's current stream."""

import ctypes
import functools
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from gpu_pz._backends import cuda_lifetime, nvrtc
from gpu_pz._backends.backend import FAULT_WORDS, Backend
from gpu_pz._backends.cuda_context import OnDevice
from gpu_pz._codegen.arguments import with_veto
from gpu_pz._codegen.program import Program
from gpu_pz._runtime.arrays import NUMPY, Arrays
from gpu_pz._runtime.printing import print_transcript, transcript_words

_runtime = cupy.cuda.runtime


@functools.cache
def _kernel(source: str, name: str) -> Any:
    return cupy.RawKernel(source, name, options=nvrtc.OPTIONS)


@functools.cache
def total_memory(index: int) -> int:
    """Remembered, because asking takes far longer than a step."""
    with OnDevice(index):
        return int(_runtime.memGetInfo()[1])


class CudaBackend(Backend):
    """It is in no reference cycle, so it goes with its env and not at some later collection."""

    def __init__(self, program: Program, arrays: Arrays, num_envs: int) -> None:
        self.arrays = arrays
        self.grid, self.block = (program.tiling.blocks(num_envs),), (program.tiling.threads,)
        # CuPy 14.0 takes no scalar this large, and every release is slow to read named members.
        self._struct = np.dtype((np.void, program.arguments.dtype.itemsize))
        # Envs that were dropped with no wait give their memory back before this one takes any.
        cuda_lifetime.synchronize(arrays.index)
        self._memory = cuda_lifetime.memory_of(self, arrays.index)
        kernels = [_kernel(program.source, f"gpz_{name}") for name in ("step", "check", "sample")]
        self.function, self._check, self._sample = kernels
        with OnDevice(arrays.index):
            # Now, so that `make` raises any error and no step has to wait for the compiler.
            for kernel in kernels:
                kernel.compile()
        # The kernel writes faults straight to the host, so that looking for one costs no wait.
        record = self.pinned(8 * (FAULT_WORDS + transcript_words(program.messages))).view(np.int64)
        record[:] = 0
        self.fault, self._transcript = record[:FAULT_WORDS], record[FAULT_WORDS:]
        self._prints = program.messages.prints
        # The second word counts what the rules have printed.
        self._claim = arrays.upload(np.zeros(2, np.int32))
        workspace_bytes = self.grid[0] * program.tiling.workspace_bytes(program.tiling.cuda_lanes)
        self._workspace = arrays.empty((workspace_bytes,), np.dtype(np.uint8))
        self._memory += [self._claim, self._workspace]
        self.addresses = {
            "fault": NUMPY.address(self.fault),
            "fault_claim": arrays.address(self._claim),
            "workspace": arrays.address(self._workspace),
            "num_threads": 0,
            "pool": 0,
        }

    def pinned(self, size: int) -> NDArray[np.uint8]:
        """Host memory that the device can reach. It is valid for as long as this backend is."""
        with OnDevice(self.arrays.index):
            memory = cupy.cuda.PinnedMemory(
                size, _runtime.hostAllocPortable | _runtime.hostAllocMapped
            )
        self.keep(memory)
        return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(memory.ptr))

    def keep(self, memory: object) -> None:
        self._memory.append(memory)

    def arguments(self, packed: bytes) -> tuple[Any, ...]:
        return (np.frombuffer(packed, self._struct),)

    def step(self, packed: bytes) -> int:
        return self._launch(self.function, packed)

    def checked_step(self, packed: bytes) -> int:
        self._launch(self._check, packed)
        return self.step(with_veto(packed, self.addresses["fault_claim"]))

    def sample(self, packed: bytes) -> int:
        return self._launch(self._sample, packed)

    def _launch(self, kernel: Any, packed: bytes) -> int:
        _launch_on(self.arrays, kernel, self.grid, self.block, self.arguments(packed))
        if self._prints and not self.is_capturing():
            self.synchronize()
        return 0

    def synchronize(self) -> None:
        cuda_lifetime.synchronize(self.arrays.index)
        if self._prints:
            print_transcript(self._transcript, self._rewind_transcript)

    def _rewind_transcript(self) -> None:
        self.arrays.write(self._claim, np.array([self.fault[0] != 0, 0], np.int32))

    def is_capturing(self) -> bool:
        return cuda_lifetime.is_capturing(self.arrays.index)

    def clear_fault(self) -> None:
        self.arrays.write(self._claim, np.zeros(2, np.int32))
        self.fault[:] = 0
        self.synchronize()


def launch_source(
    source: str, name: str, blocks: int, threads: int, packed: bytes, arrays: Arrays
) -> None:
    """Launches a kernel that belongs to no env, whose one argument is a struct."""
    argument = np.frombuffer(packed, np.dtype((np.void, len(packed))))
    _launch_on(arrays, _kernel(source, name), (blocks,), (threads,), (argument,))


def _launch_on(
    arrays: Arrays, kernel: Any, grid: tuple[int], block: tuple[int], args: tuple[Any, ...]
) -> None:
    if _runtime.getDevice() != arrays.index:
        with OnDevice(arrays.index):
            return _launch_on(arrays, kernel, grid, block, args)
    # The stream is read at each launch: a remembered one would be left out of a graph capture.
    kernel(grid, block, args, stream=arrays.stream())


def order_streams(first: Arrays, then: Arrays) -> None:
    """Makes later work in one library wait, on the device, for what another has queued."""
    earlier, later = first.stream(), then.stream()
    if earlier.ptr != later.ptr:
        # The event has no name, so that it is also destroyed while its device is current.
        with OnDevice(first.index):
            later.wait_event(earlier.record(cupy.cuda.Event(disable_timing=True)))
