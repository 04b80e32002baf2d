"""Makes a GPU current for a moment, and touches no other.

`cupy.cuda.Device` goes back with cudaSetDevice, which creates a context. On a thread that has used
no GPU, that would take hundreds of megabytes of GPU 0. The driver can go back to no context at all.
"""

import functools
from concurrent.futures import ThreadPoolExecutor

import cupy

_driver, _runtime = cupy.cuda.driver, cupy.cuda.runtime


@functools.cache
def _primary_context(index: int) -> int:
    """Found on another thread, since the runtime remembers which device each thread selects."""

    def find() -> int:
        # CuPy asks for this when it compiles, and selects the device unless it has asked before.
        _ = cupy.cuda.Device(index).use().compute_capability
        return int(_driver.ctxGetCurrent())

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(find).result()


class OnDevice:
    """A context manager, for one use."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __enter__(self) -> None:
        self._device_before = _runtime.getDevice()
        if self._device_before != self._index:
            self._context_before = _driver.ctxGetCurrent()
            _driver.ctxSetCurrent(_primary_context(self._index))

    def __exit__(self, *exception: object) -> None:
        if self._device_before != self._index:
            _driver.ctxSetCurrent(self._context_before)
            # Some of CuPy's own operations select their array's device, which would outlast this.
            if _runtime.getDevice() != self._device_before:
                _runtime.setDevice(self._device_before)
