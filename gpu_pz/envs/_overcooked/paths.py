"""How many actions a chef needs to face a cell, with nobody in the way."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._overcooked.layout import DIRECTIONS, Grid, Position, Terrain, ahead

UNREACHABLE = 0xFFF  # as in overcooked_features.cuh; more steps than any grid has cells


def steps_to_face(grid: Grid, goals: Sequence[Position]) -> NDArray[np.uint16]:
    """Indexed [x, y, goal], for a chef who does not face that goal already.

    Where a move leads does not depend on the way a chef faces, so nor does any other distance.
    """
    neighbours = {
        cell: [near for way in DIRECTIONS if grid.is_floor(near := ahead(cell, way))]
        for cell in grid.find(Terrain.FLOOR)
    }
    table = np.full((grid.width, grid.height, len(goals)), UNREACHABLE, np.uint16)
    for index, goal in enumerate(goals):
        steps = dict.fromkeys(_one_action_away(grid, goal), 1)
        frontier = deque(steps)
        while frontier:
            cell = frontier.popleft()
            table[cell[0], cell[1], index] = steps[cell]
            for near in neighbours[cell]:
                if near not in steps:
                    steps[near] = steps[cell] + 1
                    frontier.append(near)
    return table


def nearest_goals(
    grid: Grid, goals: Sequence[Position], count: int
) -> tuple[NDArray[np.intp], NDArray[np.uint16]]:
    """The `count` nearest goals and the steps to them, both indexed [x, y, direction, rank].

    Ties go to the earlier goal. Where too few can be reached, the steps are `UNREACHABLE`.
    """
    steps = np.full(
        (grid.width, grid.height, len(DIRECTIONS), len(goals) + count), UNREACHABLE, np.uint16
    )
    steps[..., : len(goals)] = steps_to_face(grid, goals)[:, :, None]
    for index, goal in enumerate(goals):
        for direction, (dx, dy) in enumerate(DIRECTIONS):
            x, y = ahead(goal, (-dx, -dy))
            if grid.is_floor((x, y)):
                steps[x, y, direction, index] = 0
    order = np.argsort(steps, kind="stable")[..., :count]
    return order, np.take_along_axis(steps, order, axis=-1)


def _one_action_away(grid: Grid, goal: Position) -> list[Position]:
    """A chef can turn to the goal from beside it, or step up to it from one cell further."""
    cells = []
    for way in DIRECTIONS:
        if grid.is_floor(beside := ahead(goal, way)):
            cells.append(beside)
            if grid.is_floor(further := ahead(beside, way)):
                cells.append(further)
    return cells
