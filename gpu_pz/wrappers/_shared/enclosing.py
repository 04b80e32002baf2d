"""One space that holds several teams', for the adapters that show agents as slots."""

import copy
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Team
from gpu_pz.wrappers._shared.observations import parts_of


def enclosing_observation_space(teams: Sequence[Team]) -> Any:
    """Boxes are padded. Any other space must be the same for all, down to its parts' order."""
    first, each = teams[0].observation_space, [team.observation_space for team in teams]
    if all(isinstance(space, spaces.Box) for space in each):
        return enclosing_box(each)
    for team, space in zip(teams, each, strict=True):
        both_boxes = isinstance(first, spaces.Box) and isinstance(space, spaces.Box)
        if not both_boxes and list(parts_of(space).items()) != list(parts_of(first).items()):
            _refuse("observation", {teams[0].name: first, team.name: space})
    return copy.deepcopy(first)


def enclosing_action_space(teams: Sequence[Team], choices: NDArray[Any]) -> spaces.Space[Any]:
    """Choices of different kinds become a MultiDiscrete, but none shares a space with a Box."""
    each: list[Any] = [team.action_space for team in teams]
    for team, space in zip(teams, each, strict=True):
        if isinstance(space, spaces.Box) != isinstance(each[0], spaces.Box):
            _refuse("action", {teams[0].name: each[0], team.name: space})
    if isinstance(each[0], spaces.Box):
        return enclosing_box(each)
    if all(isinstance(space, spaces.Discrete) for space in each):
        return spaces.Discrete(int(choices.max()))
    longest = max(each, key=lambda space: space.shape)
    if all(isinstance(space, spaces.MultiBinary) for space in each):
        return spaces.MultiBinary(longest.n)
    return spaces.MultiDiscrete(choices.max(axis=0).reshape(longest.shape))


def enclosing_box(boxes: Sequence[Any]) -> spaces.Box:
    """The smallest Box that holds each of these, padded with zeros."""
    shape, dtype = max(box.shape for box in boxes), boxes[0].dtype
    low, high = np.zeros((2, len(boxes), max(box.low.size for box in boxes)), dtype)
    for row, box in enumerate(boxes):
        low[row, : box.low.size], high[row, : box.low.size] = box.low.ravel(), box.high.ravel()
    return spaces.Box(low.min(0).reshape(shape), high.max(0).reshape(shape), dtype=dtype.type)


def _refuse(kind: str, by_team: dict[str, Any]) -> NoReturn:
    found = " and ".join(f"{name!r} has {space}" for name, space in by_team.items())
    raise ValueError(
        f"All slots share one {kind} space, but {found}. Pass team= to give slots to one of them, "
        f"as in team={next(iter(by_team))!r}."
    )
