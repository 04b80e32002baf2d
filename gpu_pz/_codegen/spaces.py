"""Fits the agents' spaces into one padded observation array and one padded action array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz._spec import Field, Team

# Float actions name a choice exactly only up to here.
_MOST_CHOICES = 2**24


def _padded_shape(what: str, shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    if len(set(shapes)) > 1 and any(len(shape) != 1 for shape in shapes):
        raise ValueError(f"Teams' {what} may differ only in length, but have shapes {shapes}")
    return max(shapes)


def padded_observation(teams: Sequence[Team]) -> Field:
    boxes = [team.observation_space for team in teams]
    if not all(isinstance(box, spaces.Box) and box.shape and box.low.size for box in boxes):
        raise TypeError(f"An observation space must be a Box with at least one axis, not {boxes}")
    if len({box.dtype for box in boxes}) > 1:
        raise ValueError("All teams' observations must have one dtype")
    return Field(_padded_shape("observations", [box.shape for box in boxes]), boxes[0].dtype)


@dataclass(frozen=True)
class Actions:
    """One agent's padded action, and tables with a row for each agent.

    `sizes` counts the choices in each column. It is 1 for a Box's columns and 0 for padding.
    """

    field: Field
    sizes: NDArray[np.int32]
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @property
    def discrete(self) -> bool:
        return self.field.dtype == np.int32

    def tables(self) -> dict[str, NDArray[Any]]:
        # An unbounded side is sampled as if it lay one or two units away.
        low = np.where(np.isfinite(self.low), self.low, np.minimum(self.high, 1) - 2)
        high = np.where(np.isfinite(self.high), self.high, np.maximum(self.low, -1) + 2)
        return {
            "action_sizes": self.sizes,
            "action_starts": (self.sizes.cumsum(axis=1) - self.sizes).astype(np.int32),
            "action_low": self.low,
            "action_high": self.high,
            "sample_low": low,
            "sample_high": high,
        }


def padded_actions(teams: Sequence[Team]) -> Actions:
    each = [team.action_space for team in teams]
    kinds = (spaces.Discrete, spaces.MultiDiscrete, spaces.Box)
    if not any(all(isinstance(space, kind) for space in each) for kind in kinds):
        raise TypeError(
            f"Action spaces must be all Discrete, all MultiDiscrete or all Box, not {each}"
        )
    shape = _padded_shape("actions", [space.shape or () for space in each])
    field = Field(shape, np.float32 if isinstance(each[0], spaces.Box) else np.int32)
    sizes = np.zeros((len(teams), field.size), np.int32)
    low, high = np.zeros((2, *sizes.shape), np.float32)
    for row, space in enumerate(each):
        if isinstance(space, spaces.Box):
            if not np.issubdtype(space.low.dtype, np.floating):
                raise TypeError(f"A Box of actions must hold floats; for {space} use MultiDiscrete")
            used = np.s_[row, : space.low.size]
            sizes[used], low[used], high[used] = 1, space.low.ravel(), space.high.ravel()
        else:
            choices = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
            if np.any(space.start) or choices.max() > _MOST_CHOICES:
                raise ValueError(f"{space} must start at 0 and end by {_MOST_CHOICES:,}")
            sizes[row, : choices.size] = choices
    members = [len(team.agents) for team in teams]
    return Actions(field, sizes.repeat(members, 0), low.repeat(members, 0), high.repeat(members, 0))
