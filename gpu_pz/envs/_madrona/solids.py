"""Draws the boxes and wedges of `rigid_bodies.cuh`, lit and with shadows, on a floor at z = 0."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpu_pz import Values
from gpu_pz.drawing import Color, Palette, Point, mix
from gpu_pz.envs._madrona.view import Camera, Points, Vector, View, clipped
from gpu_pz.rigid_bodies import Shape

BOX, WEDGE = int(Shape.BOX), int(Shape.WEDGE)
FLOOR_COLOR = (236, 233, 225)
# What lies flat on the floor is stacked at these heights.
_SHADOWS, _GRID, MARKS = 0.02, 0.03, 0.05
_SHADOW_COLOR, _GRID_COLOR = mix(FLOOR_COLOR, Palette.SLATE, 0.22), (218, 215, 208)
_TILE, _GRID_WIDTH = 4, 0.04
# The way to the sun, in a camera's level axes: it is high, on the left and a little beyond.
_SUN = (-0.5, 0.22, 1.0)

# Faces of a body of size 1 about its centre of mass, anticlockwise as seen from outside.
_CUBE = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_CORNERS = {BOX: _CUBE, WEDGE: _CUBE + np.array([0, -1 / 6, 1 / 6])}
_FACES = {
    BOX: [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]],
    WEDGE: [[0, 3, 2], [4, 6, 7], [2, 3, 7, 6], [0, 2, 6, 4], [0, 4, 7, 3]],
}


class Solid(NamedTuple):
    shape: int
    size: Vector
    position: Vector
    orientation: tuple[float, float, float, float]

    def placed(self, points: ArrayLike) -> Points:
        """Where points are that are given in its own axes, and in units of its size."""
        w, x, y, z = self.orientation
        # The physics too takes a quaternion of zeros for no turn.
        s = 2 / (w * w + x * x + y * y + z * z or 1)
        axes = [
            (1 - s * (y * y + z * z), s * (x * y + w * z), s * (x * z - w * y)),
            (s * (x * y - w * z), 1 - s * (x * x + z * z), s * (y * z + w * x)),
            (s * (x * z + w * y), s * (y * z - w * x), 1 - s * (x * x + y * y)),
        ]
        placed: Points = np.multiply(points, self.size) @ np.array(axes) + self.position
        return placed

    def corners(self) -> Points:
        return self.placed(_CORNERS[self.shape])

    def top(self) -> Vector:
        """Over its centre: level with a box's highest corner, or just above a wedge's slope."""
        x, y, z = self.position
        return x, y, z + self.size[2] / 3 if self.shape == WEDGE else self.corners()[:, 2].max()


def solids_in(values: Values) -> dict[int, Solid]:
    """The boxes and wedges by their bodies' numbers, without any that is not finite."""
    fields = [values[f"body_{name}"] for name in ("size", "position", "orientation")]
    shapes = values["body_shape"]
    present = np.isin(shapes, (BOX, WEDGE)) & np.isfinite(np.hstack(fields)).all(axis=1)
    sizes, positions, turns = (field.tolist() for field in fields)
    return {
        k: Solid(int(shapes[k]), tuple(sizes[k]), tuple(positions[k]), tuple(turns[k]))
        for k in np.flatnonzero(present).tolist()
    }


def _lit(color: Color, towards_sun: float) -> Color:
    return mix(color, Palette.INK, min(max(0.27 * (0.85 - towards_sun), 0), 1))


class Stage(View):
    """A view with a sun, for solids."""

    def __init__(self, camera: Camera) -> None:
        super().__init__(camera)
        right, up = camera.axes()[0], np.array([0, 0, 1])
        sun = _SUN @ np.array([right, np.cross(up, right), up])
        self._sun: list[float] = (sun / np.linalg.norm(sun)).tolist()

    def solid(self, solid: Solid, color: Color, *, top: Color | None = None) -> None:
        """Its part above the floor, and its shadow. Faces that look straight up may be `top`."""
        corners, (sun_x, sun_y, sun_z) = solid.corners().tolist(), self._sun
        eye, edge = self.eye.tolist(), mix(top or color, Palette.INK, 0.55)
        for face in _FACES[solid.shape]:
            whole = [corners[k] for k in face]
            normal, part = _normal(whole), clipped(whole, lambda corner: corner[2] + 1e-3)
            if not part:
                continue
            towards_sun = _dot(normal, self._sun)
            if towards_sun > 0:
                shadow = [(x - z * sun_x / sun_z, y - z * sun_y / sun_z) for x, y, z in part]
                self.flat(shadow, _SHADOWS, _SHADOW_COLOR)
            if _dot(normal, eye) > _dot(normal, whole[0]):
                fill = top if top and normal[2] > 0.99 else _lit(color, towards_sun)
                self.polygon(part, fill, edge)

    def flat(
        self, shape: Sequence[Point], height: float, fill: Color, outline: Color | None = None
    ) -> None:
        self.polygon([(x, y, height) for x, y in shape], fill, outline)

    def strip(self, start: Point, end: Point, width: float, height: float, color: Color) -> None:
        """A level line along x or y."""
        (left, right), (near, far) = (sorted(ends) for ends in zip(start, end, strict=True))
        half = width / 2
        self.flat(rectangle(left - half, near - half, right + half, far + half), height, color)


def rectangle(left: float, near: float, right: float, far: float) -> list[Point]:
    return [(left, near), (right, near), (right, far), (left, far)]


def _dot(a: Sequence[float], b: Sequence[float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _normal(face: Sequence[Sequence[float]]) -> list[float]:
    u, v = ([b - a for a, b in zip(face[0], face[k], strict=True)] for k in (1, 2))
    normal = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
    length = math.hypot(*normal) or 1
    return [part / length for part in normal]


def stage_with(camera: Camera, floor: tuple[int, int, int, int], walls: Sequence[Solid]) -> Stage:
    """A fresh stage with a tiled `floor` (least x and y, then greatest) and walls."""
    return _scenery(camera, floor, tuple(walls)).copy()


# Walls last an episode and cost more than all the rest. Each entry takes about 11 MB.
@lru_cache(maxsize=4)
def _scenery(camera: Camera, floor: tuple[int, int, int, int], walls: tuple[Solid, ...]) -> Stage:
    stage = Stage(camera)
    left, near, right, far = floor
    stage.flat(rectangle(*floor), 0, FLOOR_COLOR, _GRID_COLOR)
    for x in range(left + _TILE, right, _TILE):
        stage.strip((x, near), (x, far), _GRID_WIDTH, _GRID, _GRID_COLOR)
    for y in range(near + _TILE, far, _TILE):
        stage.strip((left, y), (right, y), _GRID_WIDTH, _GRID, _GRID_COLOR)
    for wall in walls:
        stage.solid(wall, (204, 208, 216), top=mix(Palette.SLATE, Palette.GREY, 0.35))
    return stage
