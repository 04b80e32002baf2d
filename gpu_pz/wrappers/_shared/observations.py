"""Observations that are more than a row of `ts.obs`, such as Dicts and Discretes."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Env


def is_its_row(batch: Env, agent: str) -> bool:
    """Whether the agent's unpadded row is already a value of its space."""
    space = batch.observation_space(agent)
    return (
        isinstance(space, spaces.Box) and space.dtype == batch.flat_observation_space(agent).dtype
    )


def parts_of(space: Any) -> dict[str, Any]:
    """Any other space than a Dict is one part, with no name."""
    return space.spaces if isinstance(space, spaces.Dict) else {"": space}


def map_parts(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Applies it to each part of a Dict or its value, or else to the whole."""
    if not isinstance(first, dict | spaces.Dict):
        return function(first, *others)
    return {
        name: function(part, *(other[name] for other in others)) for name, part in first.items()
    }


def map_spaces(function: Callable[[Any], Any], space: Any) -> Any:
    mapped = map_parts(function, space)
    # Given as pairs, the parts keep their order.
    return spaces.Dict(list(mapped.items())) if isinstance(space, spaces.Dict) else mapped


def one_observation(batch: Env, agent: str, row: NDArray[Any]) -> Any:
    """Views of one row, in which a Discrete's value is a scalar, as its `sample` gives it."""

    def scalar_if_discrete(value: NDArray[Any], space: Any) -> Any:
        return value[()] if isinstance(space, spaces.Discrete) else value

    values = batch.as_observation(agent, row)
    return map_parts(scalar_if_discrete, values, batch.observation_space(agent))


def space_for_sb3(part: Any) -> Any:
    """SB3's networks count choices from 0, and take no Box without an axis or table of choices."""
    if isinstance(part, spaces.Discrete) and part.start:
        counted = copy.deepcopy(part)
        counted.start = 0 * part.start
        return counted
    if isinstance(part, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(part.nvec.ravel(), dtype=part.nvec.dtype.type)
    if isinstance(part, spaces.Box) and not part.shape:
        return spaces.Box(part.low[None], part.high[None], dtype=part.low.dtype.type)
    return part


def starts_of(space: Any) -> NDArray[Any]:
    """For each value of a flat row, the first choice if it is one, and else 0."""
    parts = parts_of(space).values()
    return np.concatenate([np.full(p.shape, getattr(p, "start", 0)).ravel() for p in parts])
