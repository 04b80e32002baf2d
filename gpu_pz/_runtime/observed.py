"""Rows of `ts.obs`, as values of the space that their team declared."""

from typing import Any

from gymnasium import spaces

from gpu_pz._codegen.observations import Row
from gpu_pz._runtime.arrays import Array, arrays_of


def as_observation(row: Row, values: Array) -> Any:
    arrays, shape = arrays_of(values), row.box.shape
    if arrays is None:
        raise TypeError(f"Observations must be a NumPy, CuPy or torch array, not {values!r}")
    leading, found = tuple(values.shape[: -len(shape)]), tuple(values.shape[-len(shape) :])
    if found != shape and not (len(found) == len(shape) == 1 and found > shape):
        raise ValueError(f"These observations end in shape {shape}, not {tuple(values.shape)}")

    def typed(part: Array, space: Any) -> Array:
        part = part.reshape((*leading, *space.shape))
        if arrays.dtype_name(part) == space.dtype.name:
            return part
        if arrays.kind == "torch":
            return part.to(getattr(arrays.xp, space.dtype.name))
        with arrays.guard():
            return part.astype(space.dtype)

    if isinstance(row.space, spaces.Dict):
        return {
            name: typed(values[..., part.place], row.space[name])
            for name, part in row.parts.items()
        }
    return typed(values[..., : shape[-1]], row.space)
