"""What each of the two observations needs worked out beforehand."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz._checks import whole_number
from gpu_pz.envs._overcooked.grid import MAX_SIDE
from gpu_pz.envs._overcooked.kitchens import Kitchen, Kitchens, Tables, stacked
from gpu_pz.envs._overcooked.layout import (
    DIRECTIONS,
    MAX_COOK_TIME,
    POT_CAPACITY,
    Position,
    Terrain,
)
from gpu_pz.envs._overcooked.paths import UNREACHABLE, nearest_goals, steps_to_face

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
    for pair, kitchen in zip(backgrounds, kitchens.each, strict=True):
        pair[..., _TERRAIN_CHANNELS] = kitchen.terrain()[..., None] == list(Terrain)[1:]
        pair[1, ..., _URGENCY_CHANNEL] = 1
    space = spaces.Box(np.zeros_like(high), high, dtype=np.uint8)
    return Observation(space, backgrounds.reshape(-1, kitchens.num_chefs, *shape))


def features(kitchens: Kitchens, num_pots: int, counter_goals: Any) -> Observation:
    num_pots = whole_number("num_pots", num_pots, high=_MOST_POTS_DESCRIBED)
    goals = [_goal_counters(kitchen, counter_goals) for kitchen in kitchens.each]
    num_counters = kitchens.num_counters if any(goals) else 0
    tables = [
        _nearest_tables(kitchen, num_pots) | {"counter_steps": _steps(kitchen, own, num_counters)}
        for kitchen, own in zip(kitchens.each, goals, strict=True)
    ]
    size = kitchens.num_chefs * (_CHEF_FEATURES + num_pots * _POT_FEATURES)
    space = spaces.Box(-MAX_SIDE, MAX_COOK_TIME, (size,), np.float32)
    return Observation(space, tables=stacked(tables), sees_counters=any(goals))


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


def _nearest_tables(kitchen: Kitchen, num_pots: int) -> Tables:
    """The nearest station of each kind and the nearest pots, indexed [cell, direction, ...]."""
    grid = kitchen.grid
    num_cells = grid.width * grid.height
    own_cell = np.arange(num_cells).reshape(grid.width, grid.height, 1, 1)
    cells, steps = [], []
    for terrain in _STATIONS:
        goals = grid.in_reach(terrain)
        index, distance = nearest_goals(grid, goals, 1)
        goal_cells = np.array([*map(kitchen.cell, goals), 0])
        cells.append(np.where(distance == UNREACHABLE, own_cell, goal_cells[index]))
        steps.append(distance)
    pots, distance = nearest_goals(grid, kitchen.pots, num_pots)
    tables = {
        "station_cell": np.concatenate(cells, axis=-1).astype(np.uint16),
        "station_steps": np.concatenate(steps, axis=-1),
        "nearest_pots": np.where(distance == UNREACHABLE, _NO_POT, pots).astype(np.int16),
    }
    return {
        name: table.reshape(num_cells, len(DIRECTIONS), table.shape[-1])
        for name, table in tables.items()
    }


def _steps(kitchen: Kitchen, goals: set[Position], num_counters: int) -> NDArray[np.uint16]:
    """Indexed [cell, counter]. A counter that is not among the goals counts as out of reach."""
    grid = kitchen.grid
    slots = [slot for slot, position in enumerate(kitchen.counters) if position in goals]
    table = np.full((grid.width, grid.height, num_counters), UNREACHABLE, np.uint16)
    table[..., slots] = steps_to_face(grid, [kitchen.counters[slot] for slot in slots])
    return table.reshape(grid.width * grid.height, num_counters)
