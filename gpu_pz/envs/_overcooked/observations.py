"""What each of the two observations needs worked out beforehand."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz.envs._overcooked.grid import MAX_SIDE
from gpu_pz.envs._overcooked.kitchens import Kitchen, Kitchens, Tables
from gpu_pz.envs._overcooked.layout import (
    MAX_COOK_TIME,
    POT_CAPACITY,
    Position,
    Terrain,
)
from gpu_pz.envs._overcooked.paths import NO_GOAL, UNREACHABLE, Floors
from gpu_pz.options import whole_number

_NUM_CHANNELS = 26
_TERRAIN_CHANNELS = slice(10, 16)  # in the order of Terrain, without the floor
_INGREDIENT_CHANNELS = slice(16, 20)
_TIME_LEFT_CHANNEL = 20
_URGENCY_CHANNEL = 25

_CHEF_FEATURES = 28  # with its position, or its offset from the observer
_POT_FEATURES = 10
_MOST_POTS_DESCRIBED = 16
_STATIONS = (Terrain.ONIONS, Terrain.TOMATOES, Terrain.DISHES, Terrain.SERVING)
_NO_POT = -1
_CELLS_AT_ONCE = 2**13  # bounds the memory that the searches for paths take


@dataclass(frozen=True)
class Observation:
    space: spaces.Box
    backgrounds: NDArray[np.uint8] | None = None
    tables: Tables = field(default_factory=dict)
    sees_counters: bool = False


def lossless(kitchens: Kitchens) -> Observation:
    """Each layout has two backgrounds: its empty kitchen when calm, and then when urgent."""
    shape = (kitchens.width, kitchens.height, _NUM_CHANNELS)
    high = np.ones(shape, np.uint8)
    high[..., _INGREDIENT_CHANNELS] = POT_CAPACITY
    high[..., _TIME_LEFT_CHANNEL] = MAX_COOK_TIME

    backgrounds = np.zeros((len(kitchens.each), 2, kitchens.num_chefs, *shape), np.uint8)
    kinds = kitchens.terrain()[..., None] == list(Terrain)[1:]
    backgrounds[..., _TERRAIN_CHANNELS] = kinds[:, None, None]
    backgrounds[:, 1, ..., _URGENCY_CHANNEL] = 1
    space = spaces.Box(np.zeros_like(high), high, dtype=np.uint8)
    return Observation(space, backgrounds.reshape(-1, kitchens.num_chefs, *shape))


def features(kitchens: Kitchens, num_pots: int, counter_goals: Any) -> Observation:
    num_pots = whole_number("num_pots", num_pots, high=_MOST_POTS_DESCRIBED)
    goals = [_goal_counters(kitchen, counter_goals) for kitchen in kitchens.each]
    counters = _goal_cells(
        (
            [kitchen.cell(place) if place in own else NO_GOAL for place in kitchen.counters]
            for kitchen, own in zip(kitchens.each, goals, strict=True)
        ),
        kitchens.num_counters,
    )[:, : kitchens.num_counters if any(goals) else 0]
    pots = _goal_cells((map(each.cell, each.pots) for each in kitchens.each), kitchens.num_pots)
    terrain, group = kitchens.terrain(), _CELLS_AT_ONCE // (kitchens.width * kitchens.height)
    parts = [
        _path_tables(terrain[span], pots[span], counters[span], num_pots)
        for span in (slice(first, first + group) for first in range(0, len(terrain), group))
    ]
    tables = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    size = kitchens.num_chefs * (_CHEF_FEATURES + num_pots * _POT_FEATURES)
    space = spaces.Box(-MAX_SIDE, MAX_COOK_TIME, (size,), np.float32)
    return Observation(space, tables=tables, sees_counters=any(goals))


def _goal_counters(kitchen: Kitchen, counter_goals: Any) -> set[Position]:
    counters = set(kitchen.layout.grid.find(Terrain.COUNTER))
    if isinstance(counter_goals, str) and counter_goals == "all":
        return counters
    try:
        goals = {(x, y) for x, y in counter_goals}
    except (TypeError, ValueError):
        raise TypeError(
            f"counter_goals must be 'all' or a list of (x, y), not {counter_goals!r}"
        ) from None
    if strays := goals - counters:
        raise ValueError(f"counter_goals has {strays.pop()}, which is not a counter of the layout")
    return goals


def _goal_cells(each: Iterable[Iterable[int]], count: int) -> NDArray[np.intp]:
    return np.array([[*cells, *[NO_GOAL] * count][:count] for cells in each], np.intp)


def _path_tables(
    terrain: NDArray[np.uint8], pots: NDArray[np.intp], counters: NDArray[np.intp], num_pots: int
) -> Tables:
    """Each is indexed [kitchen, cell, direction, ...], but counters have no direction."""
    floors = Floors(terrain == Terrain.FLOOR)
    own_cell = np.arange(terrain[0].size)[:, None, None]
    kitchen = np.arange(len(terrain))[:, None, None, None]
    cells, steps = [], []
    for station in _STATIONS:
        goals = _cells_where(terrain == station)
        index, distance = floors.nearest(goals, 1)
        cells.append(np.where(distance == UNREACHABLE, own_cell, goals[kitchen, index]))
        steps.append(distance)
    index, distance = floors.nearest(pots, num_pots)
    return {
        "station_cell": np.concatenate(cells, axis=-1).astype(np.uint16),
        "station_steps": np.concatenate(steps, axis=-1),
        "nearest_pots": np.where(distance == UNREACHABLE, _NO_POT, index).astype(np.int16),
        "counter_steps": floors.steps_to_face(counters),
    }


def _cells_where(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
    """From [kitchen, x, y] to goals, row by row: the order in which the original settles ties."""
    kitchen, y, x = np.nonzero(chosen.swapaxes(1, 2))
    rank = np.arange(len(kitchen)) - np.searchsorted(kitchen, kitchen)
    goals = np.full((len(chosen), rank.max(initial=0) + 1), NO_GOAL)
    goals[kitchen, rank] = x * chosen.shape[2] + y
    return goals
