"""The CUDA backend: `cupy.RawKernel`s, launched on the caller's current stream."""

import ctypes
import functools
from typing import Any

import cupy
import numpy as np

from gpu_pz._arrays import Arrays
from gpu_pz._backend import FAULT_WORDS, Backend
from gpu_pz._program import Program

# A fused multiply-add would round differently from the CPU build.
NVRTC_OPTIONS = ("--fmad=false",)


@functools.cache
def _kernel(source: str, name: str) -> Any:
    return cupy.RawKernel(source, name, options=NVRTC_OPTIONS)


class CudaBackend(Backend):
    def __init__(self, program: Program, arrays: Arrays, num_envs: int) -> None:
        self.arrays = arrays
        self.grid, self.block = (program.tiling.blocks(num_envs),), (program.tiling.threads,)
        self._struct = program.arguments.dtype
        kernels = [_kernel(program.source, f"gpz_{name}") for name in ("step", "check", "sample")]
        self.function, self._check, sample = kernels
        self.step = functools.partial(self._launch, self.function)
        self.sample = functools.partial(self._launch, sample)
        self.checked_step = self._checked_step
        runtime = cupy.cuda.runtime
        with cupy.cuda.Device(arrays.index):
            for kernel in kernels:
                kernel.compile()
            # The kernel writes faults straight to the host, so that looking for one costs no wait.
            self._pinned = cupy.cuda.PinnedMemory(
                8 * FAULT_WORDS, runtime.hostAllocPortable | runtime.hostAllocMapped
            )
        self.fault = np.ctypeslib.as_array(
            (ctypes.c_int64 * FAULT_WORDS).from_address(self._pinned.ptr)
        )
        self.fault[:] = 0
        self._claim = arrays.upload(np.zeros(1, np.int32))
        workspace_bytes = self.grid[0] * program.tiling.workspace_tile_bytes
        self._workspace = arrays.empty((workspace_bytes,), np.dtype(np.uint8))
        self.addresses = {
            "fault": self._pinned.ptr,
            "fault_claim": arrays.address(self._claim),
            "workspace": arrays.address(self._workspace),
            "num_threads": 0,
            "pool": 0,
        }

    def arguments(self, packed: bytes) -> tuple[Any, ...]:
        return (np.frombuffer(packed, self._struct)[0],)

    def _launch(self, kernel: Any, packed: bytes) -> int:
        # The stream is read at each launch: a remembered one would be left out of a graph capture.
        with cupy.cuda.Device(self.arrays.index), self.arrays.stream():
            kernel(self.grid, self.block, self.arguments(packed))
        return 0

    def _checked_step(self, packed: bytes) -> int:
        self._launch(self._check, packed)
        with cupy.cuda.Device(self.arrays.index):
            self.arrays.stream().synchronize()
        return int(self.fault[0]) or self.step(packed)

    def synchronize(self) -> None:
        cupy.cuda.Device(self.arrays.index).synchronize()

    def clear_fault(self) -> None:
        self.arrays.write(self._claim, np.zeros(1, np.int32))
        self.fault[:] = 0
        self.synchronize()


def order_streams(first: Arrays, then: Arrays) -> None:
    """Makes later work in one library wait, on the device, for what another has queued."""
    earlier, later = first.stream(), then.stream()
    if earlier.ptr != later.ptr:
        with cupy.cuda.Device(first.index):
            event = cupy.cuda.Event(disable_timing=True)
            event.record(earlier)
            later.wait_event(event)
