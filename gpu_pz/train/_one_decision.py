"""Reads what an adapter hands one agent, for `Policy.act`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import to_numpy
from gpu_pz._choices import flat_mask
from gpu_pz.train._collecting.observed import Parts, discrete_parts

_WITH_MASK = {"observation", "action_mask"}


def without_mask(observation: Any, parts: Parts | None) -> tuple[Any, Any]:
    """And the mask, if the two came together as PettingZoo's board games give them."""
    if not isinstance(observation, Mapping) or observation.keys() != _WITH_MASK:
        return observation, None
    if set(parts or ()) == _WITH_MASK and not isinstance(observation["observation"], Mapping):
        return observation, None
    return observation["observation"], observation["action_mask"]


def row_of(
    agent: str, observation: Any, shape: tuple[int, ...], parts: Parts | None
) -> NDArray[np.float32]:
    """From a value of the observation space, or from the row itself."""
    if isinstance(observation, Mapping):
        row = _joined_parts(agent, observation, parts)
    else:
        is_discrete = parts is not None and "" in parts
        row = np.array(to_numpy(observation), np.float32, ndmin=int(is_discrete))
    if row.shape != shape:
        raise ValueError(f"{agent} observes shape {shape}, not {row.shape}.")
    _check_discrete_values(agent, row, parts)
    return row


def _joined_parts(
    agent: str, observation: Mapping[str, Any], parts: Parts | None
) -> NDArray[np.float32]:
    if parts is None or "" in parts:
        raise ValueError(f"{agent} observes no Dict, but was given the parts {list(observation)}.")
    if observation.keys() != parts.keys():
        raise ValueError(f"{agent} observes the parts {list(parts)}, not {list(observation)}.")
    values = {name: np.array(to_numpy(observation[name]), np.float32) for name in parts}
    for name, own in values.items():
        if own.shape != (shape := tuple(parts[name]["shape"])):
            raise ValueError(f"{agent} observes {name!r} in shape {shape}, not {own.shape}.")
    return np.concatenate([own.ravel() for own in values.values()])


def _check_discrete_values(agent: str, row: NDArray[np.float32], parts: Parts | None) -> None:
    """One that its space lacks would raise no flag, and be played without a word."""
    for name, categories in discrete_parts(parts):
        for column, least, count in categories:
            value, most = row.flat[column], least + count - 1
            if not (np.float32(least) <= value <= np.float32(most) and value.is_integer()):
                raise ValueError(
                    f"{agent} observes {f'{name!r} as ' if name else ''}whole numbers from "
                    f"{least} to {most}, not {value:g}."
                )


def flags_of(agent: str, mask: Any, actions: Mapping[str, Any]) -> NDArray[np.bool_]:
    """From a row of `ts.action_mask`, or from a mask that the action space's `sample` takes."""
    count = sum(actions["sizes"])
    values = flat_mask(mask, tuple(actions["shape"]) if actions.get("binary") else None)
    if values.ndim != 1 or len(values) < count:
        raise ValueError(f"{agent}'s action_mask has shape ({count},), not {values.shape}")
    return values
