"""Where NumPy, CuPy and torch differ in what the adapters do with an env's arrays."""

import functools
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

import gpu_pz
from gpu_pz import Env

Array = Any

_NO_GUARD = nullcontext()
# Within these, a copy is quicker by columns.
_MOST_COLUMNS, _FEWEST_ROWS = 6, 512


def library_of(value: Any) -> Any:
    """An array's module, or None for anything else."""
    if issubclass(type(value), np.ndarray):
        return np
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return torch
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return cupy
    return None


def on_device(batch: Env) -> AbstractContextManager[Any]:
    """CuPy computes on the current device, so this makes it the batch's."""
    if batch.settings.arrays != "cupy":
        return _NO_GUARD
    return gpu_pz.on_device(batch.device)


def on_device_of(array: Array) -> AbstractContextManager[Any]:
    """The same for a caller's array, which need not be of the batch's kind."""
    if library_of(array).__name__ != "cupy":
        return _NO_GUARD
    return gpu_pz.on_device(f"cuda:{array.device.id}")


@functools.cache
def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def empty(batch: Env, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Call it inside `on_device`."""
    xp = batch.xp
    if batch.settings.arrays == "torch":
        return xp.empty(shape, dtype=getattr(xp, dtype_name(dtype)), device=batch.device)
    return xp.ndarray(shape, dtype)


def _is_narrow(array: Array) -> bool:
    """NumPy starts a loop for each row, which costs more than a short row's values do."""
    return (
        type(array) is np.ndarray
        and array.ndim == 2
        and array.shape[1] <= _MOST_COLUMNS
        and len(array) >= _FEWEST_ROWS
    )


def uniform_flag(array: Array) -> bool | None:
    """What all of NumPy's [N, A] flags are, if they agree. Counting beats a strided copy."""
    if type(array) is not np.ndarray or array.dtype != bool or array.ndim != 2:
        return None
    return {0: False, array.size: True}.get(int(np.count_nonzero(array)))


def assign(target: Array, values: Array) -> None:
    """`target[...] = values`, for one shape. Call it inside `on_device`."""
    if _is_narrow(target):
        for column in range(target.shape[1]):
            target[:, column] = values[:, column]
    else:
        target[...] = values


def joined(batch: Env, parts: Sequence[Array]) -> Array:
    """Along the agent axis, as a new contiguous array."""
    first, xp = parts[0], batch.xp
    with on_device_of(first):
        if len(parts) > 1:
            return xp.concatenate(parts, 1)
        if _is_narrow(first):
            assign(copy := np.empty(first.shape, first.dtype), first)
            return copy
        if xp.__name__ == "torch":
            return first.clone(memory_format=xp.contiguous_format)
        return first.copy()
