"""The CUDA backend: `cupy.RawKernel`s, launched on the caller's current stream."""

import ctypes
import functools
import weakref
from typing import Any

import cupy
import numpy as np

from gpu_pz import _nvrtc
from gpu_pz._arrays import Arrays
from gpu_pz._backend import FAULT_WORDS, Backend
from gpu_pz._program import Program

_runtime = cupy.cuda.runtime
_dropped_during_capture: list[Any] = []


@functools.cache
def _kernel(source: str, name: str) -> Any:
    return cupy.RawKernel(source, name, options=_nvrtc.OPTIONS)


@functools.cache
def total_memory(index: int) -> int:
    """Remembered, because asking takes far longer than a step."""
    return int(cupy.cuda.Device(index).mem_info[1])


def _outlive_kernels(arrays: Arrays, fault_record: Any) -> None:
    """Runs when an env is dropped, before its memory can be handed to anything else.

    A pool knows only the stream that allocated, and steps may be queued on any other.
    """
    with cupy.cuda.Device(arrays.index) as device:
        if arrays.stream().is_capturing():
            # Waiting, or freeing pinned memory, would ruin the caller's graph.
            _dropped_during_capture.append(fault_record)
        else:
            device.synchronize()


class CudaBackend(Backend):
    """It is in no reference cycle, so it goes with its env and not at some later collection."""

    def __init__(self, program: Program, arrays: Arrays, num_envs: int) -> None:
        self.arrays = arrays
        self.grid, self.block = (program.tiling.blocks(num_envs),), (program.tiling.threads,)
        self._struct = program.arguments.dtype
        kernels = [_kernel(program.source, f"gpz_{name}") for name in ("step", "check", "sample")]
        self.function, self._check, self._sample = kernels
        with cupy.cuda.Device(arrays.index):
            # Now, so that `make` raises any error and no step has to wait for the compiler.
            for kernel in kernels:
                kernel.compile()
            # The kernel writes faults straight to the host, so that looking for one costs no wait.
            pinned = cupy.cuda.PinnedMemory(
                8 * FAULT_WORDS, _runtime.hostAllocPortable | _runtime.hostAllocMapped
            )
        weakref.finalize(self, _outlive_kernels, arrays, pinned).atexit = False
        self.fault = np.ctypeslib.as_array((ctypes.c_int64 * FAULT_WORDS).from_address(pinned.ptr))
        self.fault[:] = 0
        self._claim = arrays.upload(np.zeros(1, np.int32))
        workspace_bytes = self.grid[0] * program.tiling.workspace_tile_bytes
        self._workspace = arrays.empty((workspace_bytes,), np.dtype(np.uint8))
        self.addresses = {
            "fault": pinned.ptr,
            "fault_claim": arrays.address(self._claim),
            "workspace": arrays.address(self._workspace),
            "num_threads": 0,
            "pool": 0,
        }

    def arguments(self, packed: bytes) -> tuple[Any, ...]:
        return (np.frombuffer(packed, self._struct)[0],)

    def step(self, packed: bytes) -> int:
        return self._launch(self.function, packed)

    def checked_step(self, packed: bytes) -> int:
        self._launch(self._check, packed)
        with cupy.cuda.Device(self.arrays.index):
            self.arrays.stream().synchronize()
        return int(self.fault[0]) or self.step(packed)

    def sample(self, packed: bytes) -> int:
        return self._launch(self._sample, packed)

    def _launch(self, kernel: Any, packed: bytes) -> int:
        arrays = self.arrays
        if _runtime.getDevice() != arrays.index:
            with cupy.cuda.Device(arrays.index):
                return self._launch(kernel, packed)
        # The stream is read at each launch: a remembered one would be left out of a graph capture.
        kernel(self.grid, self.block, self.arguments(packed), stream=arrays.stream())
        return 0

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
