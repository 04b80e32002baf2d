"""How many actions a chef needs to face a cell, with nobody in the way, in many kitchens at once.

Cells are numbered as in overcooked.cuh. Goals are cells, indexed [kitchen, goal].
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._overcooked.layout import DIRECTIONS

UNREACHABLE = 0xFFF  # as in overcooked_features.cuh; more steps than any grid has cells
NO_GOAL = 0  # a corner, which no chef can face


class Floors:
    """`is_floor` is indexed [kitchen, x, y]. No border is floor, so no path leaves its kitchen."""

    def __init__(self, is_floor: NDArray[np.bool_]) -> None:
        self._is_floor = is_floor.reshape(len(is_floor), -1)
        self._strides = np.array([dx * is_floor.shape[2] + dy for dx, dy in DIRECTIONS])

    def steps_to_face(self, goals: NDArray[np.intp]) -> NDArray[np.uint16]:
        """Indexed [kitchen, cell, goal], for a chef who does not face that goal already.

        Where a move leads does not depend on the way a chef faces, so nor does any other distance.
        """
        (kitchens, cells), count = self._is_floor.shape, goals.shape[1]
        steps = np.full(kitchens * cells * count, UNREACHABLE, np.uint16)
        is_floor = np.repeat(self._is_floor, count)
        strides = self._strides * count

        def onto_floor(places: NDArray[np.intp], stride: int) -> NDArray[np.intp]:
            return places[is_floor.take(places + stride, mode="clip")] + stride

        # All the searches spread together, through the flat table.
        starts = ((np.arange(kitchens)[:, None] * cells + goals) * count + np.arange(count)).ravel()
        for stride in strides:
            # A chef can turn to the goal from beside it, or step up to it from one cell further.
            beside = onto_floor(starts, stride)
            steps[beside] = steps[onto_floor(beside, stride)] = 1
        frontier, distance = np.flatnonzero(steps == 1), 1
        while len(frontier):
            distance += 1
            reached = []
            for stride in strides:
                near = onto_floor(frontier, stride)
                reached.append(near[steps[near] == UNREACHABLE])
                steps[reached[-1]] = distance
            frontier = np.concatenate(reached)
        return steps.reshape(kitchens, cells, count)

    def nearest(
        self, goals: NDArray[np.intp], count: int
    ) -> tuple[NDArray[np.intp], NDArray[np.uint16]]:
        """The `count` nearest goals and their steps, indexed [kitchen, cell, direction, rank].

        Ties go to the earlier goal. Where too few can be reached, the steps are `UNREACHABLE`.
        """
        faced = np.arange(self._is_floor.shape[1])[:, None] + self._strides
        faces = self._is_floor[..., None, None] & (faced[..., None] == goals[:, None, None])
        steps = self.steps_to_face(goals)[:, :, None] * ~faces
        rows = steps.reshape(-1, goals.shape[1])
        order = np.empty((len(rows), count), np.intp)
        least = np.empty((len(rows), count), np.uint16)
        for rank in range(count):
            order[:, rank] = rows.argmin(axis=1)
            chosen = np.arange(len(rows)), order[:, rank]
            least[:, rank], rows[chosen] = rows[chosen], UNREACHABLE
        shape = (*steps.shape[:3], count)
        return order.reshape(shape), least.reshape(shape)
