"""A Dict's Box parts side by side, so that one launch can normalise them all."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from gpu_pz.wrappers._shared.arrays import Array, library_of, on_device_of
from gpu_pz.wrappers._shared.observations import map_spaces

Shapes = dict[str, tuple[int, ...]]


def box_shapes(space: spaces.Dict) -> Shapes:
    shapes = {name: part.shape for name, part in space.items() if isinstance(part, spaces.Box)}
    if not shapes:
        raise ValueError(f"Only a Dict's Boxes are normalised, and there is none in {space}")
    return shapes


def with_unbounded_boxes(space: spaces.Dict) -> Any:
    def unbounded(part: Any) -> Any:
        if isinstance(part, spaces.Box):
            return spaces.Box(-np.inf, np.inf, part.shape, np.float32)
        return part

    return map_spaces(unbounded, space)


def side_by_side(shapes: Shapes, obs: dict[str, Array]) -> Array:
    """A new array. The parts may have any leading axes."""
    columns = []
    for name, shape in shapes.items():
        part = obs[name]
        with on_device_of(part):
            columns.append(part.reshape(*part.shape[: part.ndim - len(shape)], math.prod(shape)))
    with on_device_of(columns[0]):
        return library_of(columns[0]).concatenate(columns, -1)


def with_boxes_from(shapes: Shapes, obs: dict[str, Array], table: Array) -> dict[str, Array]:
    """`obs`, in which those parts are views of an array like `side_by_side`'s."""
    parts, first = dict(obs), 0
    for name, shape in shapes.items():
        last = first + math.prod(shape)
        parts[name] = table[..., first:last].reshape((*table.shape[:-1], *shape))
        first = last
    return parts
