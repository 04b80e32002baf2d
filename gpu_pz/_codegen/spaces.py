"""Fits the agents' spaces of actions into one padded array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz._choices import counts_of
from gpu_pz._spec import Field, Team

# Float actions name a choice exactly only up to here.
_MOST_CHOICES = 2**24


def padded_shape(what: str, shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    if len(set(shapes)) > 1 and any(len(shape) != 1 for shape in shapes):
        raise ValueError(f"Teams' {what} may differ only in length, but have shapes {shapes}")
    return max(shapes)


@dataclass(frozen=True)
class Actions:
    """One agent's padded action, and tables with a row for each agent.

    `sizes` counts the choices in each column. It is 1 for a Box's columns and 0 for padding.
    """

    field: Field
    sizes: NDArray[np.int32]
    continuous: NDArray[np.bool_]
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @property
    def discrete(self) -> bool:
        return not self.continuous.any()

    @property
    def mixed(self) -> bool:
        """Whether some agents' floats are choices."""
        return bool(self.continuous.any() and not self.continuous.all())

    @property
    def signed_sizes(self) -> NDArray[np.int32]:
        """`sizes`, with -1 for a Box's columns."""
        return np.where(self.continuous[:, None], -self.sizes, self.sizes)

    def tables(self) -> dict[str, NDArray[Any]]:
        # An unbounded side is sampled as if it lay one or two units away.
        low = np.where(np.isfinite(self.low), self.low, np.minimum(self.high, 1) - 2)
        high = np.where(np.isfinite(self.high), self.high, np.maximum(self.low, -1) + 2)
        return {
            "action_sizes": self.signed_sizes,
            "action_starts": (self.sizes.cumsum(axis=1) - self.sizes).astype(np.int32),
            "action_low": self.low,
            "action_high": self.high,
            "sample_low": low,
            "sample_high": high,
        }


def padded_actions(teams: Sequence[Team]) -> Actions:
    each = [team.action_space for team in teams]
    choices = [_choices(space) for space in each]
    shapes = [space.shape or () for space in each]
    if any(shapes):
        shapes = [shape or (1,) for shape in shapes]
    continuous = np.array([isinstance(space, spaces.Box) for space in each])
    field = Field(padded_shape("actions", shapes), np.float32 if continuous.any() else np.int32)
    sizes = np.zeros((len(teams), field.size), np.int32)
    low, high = np.zeros((2, *sizes.shape), np.float32)
    for row, space in enumerate(each):
        used = np.s_[row, : choices[row].size]
        sizes[used] = choices[row]
        if isinstance(space, spaces.Box):
            low[used], high[used] = space.low.ravel(), space.high.ravel()
    members = [len(team.agents) for team in teams]
    tables: list[NDArray[Any]] = [sizes, continuous, low, high]
    return Actions(field, *(rows.repeat(members, 0) for rows in tables))


def _choices(space: Any) -> NDArray[Any]:
    if isinstance(space, spaces.Box):
        if not np.issubdtype(space.low.dtype, np.floating):
            raise TypeError(f"A Box of actions must hold floats; for {space} use MultiDiscrete")
        return np.ones(space.low.size)
    if isinstance(space, spaces.MultiBinary):
        return counts_of(space).ravel()
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise TypeError(
            f"An action space must be Discrete, MultiDiscrete, MultiBinary or a Box, not {space!r}"
        )
    choices = counts_of(space).ravel()
    if np.any(space.start) or choices.max() > _MOST_CHOICES:
        raise ValueError(f"{space} must start at 0 and end by {_MOST_CHOICES:,}")
    return choices
