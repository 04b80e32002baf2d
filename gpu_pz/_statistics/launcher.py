"""Checks the arrays that the statistics' kernels are given, and launches them on either device."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_pz._backends import cpu
from gpu_pz._backends.compiler import load_library
from gpu_pz._env import Env
from gpu_pz._runtime.arrays import NUMPY, Array, Arrays, arrays_for, arrays_of, to_host
from gpu_pz._statistics.program import ELEMENTS, LANES, Tiling, packer, source

# Below this, handing work to another thread costs more than it saves.
_CELLS_WORTH_A_THREAD = 8 * 1024

_Task = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int64, ctypes.c_int64, ctypes.c_int)
_Pool = ctypes.CFUNCTYPE(None, _Task, ctypes.c_char_p, ctypes.c_int64, ctypes.c_int)


@functools.cache
def _task(element: str, name: str) -> Any:
    return _Task((f"gpz_{name}", load_library(source(name, element))))


@functools.cache
def _dtypes(arrays: Arrays) -> dict[str, Any]:
    if arrays.kind == "torch":
        return {name: getattr(arrays.xp, name) for name in ELEMENTS}
    return {name: np.dtype(name) for name in ELEMENTS}


@functools.cache
def _element_for(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return name if name in ELEMENTS else "float32" if name.endswith("float16") else "float64"


@functools.cache
def _pool() -> Any:
    return _Pool(cpu.pool_address())


class Launcher:
    """Works on one library's arrays on one device. It serves one caller, a call at a time."""

    def __init__(self, kind: str, device: str, num_threads: int | None = 1) -> None:
        self.arrays: Arrays = arrays_for(kind, device)
        self._num_threads = num_threads
        self._most_threads = min(num_threads or cpu.usable_cores(), cpu.MOST_THREADS)
        self._dtypes = _dtypes(self.arrays)
        self._used_by_graphs: list[Array] = []
        self._makers: dict[str, tuple[tuple[Any, ...], Callable[[], Array]]] = {}

    @classmethod
    def of(cls, env: Env) -> "Launcher":
        """For the env's results, with the threads that it may use."""
        return cls(env._arrays.kind, env._arrays.device, env.settings.num_threads)

    def beside(self, array: Any) -> "Launcher":
        """Itself, or its like for an array of another library or device."""
        arrays = arrays_of(array) or self.arrays
        if arrays is self.arrays:
            return self
        return Launcher(arrays.kind, arrays.device, self._num_threads)

    @property
    def is_capturing(self) -> bool:
        """Whether launches are going into a CUDA graph."""
        if not self.arrays.on_cuda:
            return False
        from gpu_pz._backends.cuda_lifetime import is_capturing

        return is_capturing(self.arrays.index)

    def full(self, shape: tuple[int, ...], value: float, dtype: str) -> Array:
        return self.arrays.upload(np.full(shape, value, dtype))

    def empty(self, purpose: str, shape: tuple[int, ...], dtype: str) -> Array:
        """A fresh array. A large one takes the memory of a dropped one of the same purpose."""
        layout, make = self._makers.get(purpose, (None, None))
        if make is None or layout != (shape, dtype):
            make = self.arrays.maker(shape, np.dtype(dtype))
            self._makers[purpose] = (shape, dtype), make
        return make()

    def element_of(self, values: Any) -> str:
        """The dtype in which a kernel reads these: their own, or one that holds them."""
        return _element_for(getattr(values, "dtype", None))

    def take(self, name: str, values: Any, shape: tuple[int, ...], dtype: str) -> Array:
        """`values` itself if a kernel can use it, and else a converted and broadcast copy."""
        arrays = self.arrays
        if type(values) is np.float64 and arrays is NUMPY and not shape:
            return np.array(values, dtype)
        if (
            arrays.is_plain(values)
            and values.shape == shape
            and values.dtype == self._dtypes[dtype]
        ):
            return values
        if arrays_of(values) is not arrays:
            values = to_host(values)
            if values.dtype.kind not in "biuf":
                raise TypeError(f"{name} must hold real numbers, not {values.dtype}")
            values = arrays.upload(values.astype(dtype))
        found = tuple(values.shape)
        sizes = zip(reversed(found), reversed(shape), strict=False)
        if len(found) > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
            raise ValueError(f"{name} must have shape {tuple(shape)}, not {found}")
        copy = arrays.empty(shape, np.dtype(dtype))
        with arrays.guard():
            copy[...] = values.detach() if arrays.kind == "torch" else values
        return copy

    def launch(
        self, name: str, element: str, tiling: Tiling, arrays: list[Array], *numbers: float
    ) -> None:
        """`arrays` must come from `take` or `empty`. Any left off the end are null pointers."""
        pack, blocks = packer(name, len(arrays)), tiling.blocks
        packed = tiling.packed + pack(*self.arrays.addresses(arrays), *numbers)
        if self.arrays.on_cuda:
            from gpu_pz._backends.cuda import launch_source

            if self.arrays.pool_forgets_a_graph():
                self._used_by_graphs += arrays
            if blocks:  # CuPy would launch one.
                kernel = source(name, element), f"gpz_{name}"
                launch_source(*kernel, blocks, LANES, packed, self.arrays)
        elif (threads := min(self._most_threads, tiling.cells // _CELLS_WORTH_A_THREAD)) > 1:
            _pool()(_task(element, name), packed, blocks, threads)
        else:
            _task(element, name)(packed, 0, blocks, 0)
