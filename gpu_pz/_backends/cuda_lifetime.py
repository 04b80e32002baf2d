"""Keeps a dropped env's memory until no kernel can be using it.

A pool knows only the stream that allocated, and steps may be queued on any other, so it takes a
wait for the whole device. During a graph capture that wait, or freeing pinned memory, would spoil
the graph. The memory then stays until the next wait.
"""

import collections
import contextlib
import sys
import threading
import weakref
from typing import Any

import cupy

from gpu_pz._backends.cuda_context import OnDevice
from gpu_pz._runtime.arrays import arrays_for

_runtime = cupy.cuda.runtime
# For each device, a list of memory for each dropped env.
_dropped: dict[int, list[list[Any]]] = collections.defaultdict(list)


def memory_of(owner: object, index: int) -> list[Any]:
    """A list whose items outlive `owner` for as long as its kernels may."""
    memory: list[Any] = []
    weakref.finalize(owner, _drop, memory, index, threading.get_ident()).atexit = False
    return memory


def _drop(memory: list[Any], index: int, owners_thread: int) -> None:
    _dropped[index].append(memory)
    # The collector runs on any thread, and one thread cannot see another's current streams.
    if threading.get_ident() == owners_thread and not is_capturing(index):
        synchronize(index)


def synchronize(index: int) -> None:
    """Waits for a device, and frees what had been dropped on it."""
    due, dropped = [], _dropped[index]
    with contextlib.suppress(IndexError):
        while True:
            due.append(dropped.pop())
    with OnDevice(index):
        try:
            _runtime.deviceSynchronize()
        except BaseException:
            dropped.extend(due)
            raise
        for memory in due:
            memory.clear()


def is_capturing(index: int) -> bool:
    """Whether CuPy or torch is capturing a graph on this thread, on that device or the current."""
    torch = sys.modules.get("torch")
    kinds = ["cupy", "torch"] if torch and torch.cuda.is_initialized() else ["cupy"]
    # A thread with no context captures nothing on its current device, and asking would make one.
    current = [_runtime.getDevice()] if cupy.cuda.driver.ctxGetCurrent() else []
    return any(_captures(kind, device) for device in {index, *current} for kind in kinds)


def _captures(kind: str, index: int) -> bool:
    stream = arrays_for(kind, f"cuda:{index}").stream()
    with OnDevice(index):
        try:
            return bool(stream.is_capturing())
        except RuntimeError as error:
            # The default stream's answer while a stream that takes turns with it is captured.
            if str(error).startswith("cudaErrorStreamCaptureImplicit"):
                return True
            raise
