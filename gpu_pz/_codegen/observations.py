"""Lays the teams' observation spaces out in one padded array."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from gpu_pz._choices import counts_of
from gpu_pz._codegen.names import check_name
from gpu_pz._codegen.spaces import padded_shape
from gpu_pz._spec import Field, Team, supported_dtype

_WHOLE_FLOATS = 2**24


@dataclass(frozen=True)
class Part:
    """Where one entry of a Dict lies in its row."""

    start: int
    shape: tuple[int, ...]

    @property
    def place(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))


@dataclass(frozen=True)
class Row:
    """One team's observation as it lies in `ts.obs`, without the padding."""

    space: spaces.Space[Any]
    box: spaces.Box
    # Empty unless the space is a Dict.
    parts: dict[str, Part]


def rows_of(teams: Sequence[Team]) -> list[Row]:
    declared = [team.observation_space for team in teams]
    if len({space.dtype for space in declared if isinstance(space, spaces.Box)}) > 1:
        raise ValueError("All teams' Box observations must have one dtype")
    boxes = [_boxes(space) for space in declared]
    dtype = _common_dtype([box for own in boxes for box in own.values()])
    return [_row(space, own, dtype) for space, own in zip(declared, boxes, strict=True)]


def padded_observation(rows: Sequence[Row]) -> Field:
    return Field(padded_shape("observations", [row.box.shape for row in rows]), rows[0].box.dtype)


def _boxes(space: Any) -> dict[str, spaces.Box]:
    """A Box for each part. Any other space than a Dict has one part, with no name."""
    if isinstance(space, spaces.Box) and not space.shape:
        raise TypeError(f"A Box of observations needs at least one axis, unlike {space}")
    if not isinstance(space, spaces.Dict):
        boxes = {"": _as_box(space, "An observation space must be a Dict,")}
    else:
        boxes = {
            check_name(name, "part of an observation"): _as_box(part, f"The part {name!r} must be")
            for name, part in space.items()
        }
    if not any(box.low.size for box in boxes.values()):
        raise TypeError(f"An observation must hold at least one value, unlike {space}")
    return boxes


def _as_box(space: Any, what: str) -> spaces.Box:
    if isinstance(space, spaces.Box):
        return space
    dtype: Any = getattr(space, "dtype", None)
    if isinstance(space, spaces.MultiBinary):
        return spaces.Box(0, 1, space.shape, dtype)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        last = space.start + (counts_of(space) - 1)
        return spaces.Box(np.array(space.start), np.array(last), dtype=dtype)
    raise TypeError(f"{what} a Box, Discrete, MultiDiscrete or MultiBinary, not {space!r}")


def _common_dtype(boxes: Sequence[spaces.Box]) -> np.dtype[Any]:
    dtypes = [supported_dtype("An observation", box.dtype) for box in boxes]
    if np.float32 not in dtypes:
        return np.result_type(*dtypes)
    for box in boxes:
        bounds = np.abs([box.low, box.high], dtype=np.float64)
        if box.dtype != np.float32 and (bounds > _WHOLE_FLOATS).any():
            raise ValueError(
                f"Beside floats, whole numbers are observed as float32, which is exact only up to "
                f"{_WHOLE_FLOATS:,}. Narrow the bounds of {box}"
            )
    return np.dtype(np.float32)


def _row(space: spaces.Space[Any], boxes: dict[str, spaces.Box], dtype: Any) -> Row:
    if isinstance(space, spaces.Box) and space.dtype == dtype:
        return Row(space, space, {})
    low = np.concatenate([box.low.ravel().astype(dtype) for box in boxes.values()])
    high = np.concatenate([box.high.ravel().astype(dtype) for box in boxes.values()])
    shape = space.shape or low.shape
    parts, start = {}, 0
    for name, box in boxes.items() if isinstance(space, spaces.Dict) else ():
        parts[name] = Part(start, box.shape)
        start += box.low.size
    return Row(space, spaces.Box(low.reshape(shape), high.reshape(shape), dtype=dtype), parts)
