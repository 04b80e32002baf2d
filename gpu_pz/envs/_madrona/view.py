"""A perspective view of flat polygons, in which the nearer hide the farther in any order."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpu_pz._extras import needs_extra
from gpu_pz.drawing import Color, Palette, Point

with needs_extra("render", "A picture"):
    from PIL import Image, ImageDraw

Vector = tuple[float, float, float]
Points = NDArray[np.float64]
Corners = list[list[float]]
_SomeView = TypeVar("_SomeView", bound="View")

# Samples along each side of a pixel.
_SAMPLES = 2
_NEAREST = 1.0
# Of two polygons in one plane the later shows, although rounding makes their depths differ.
_TIE = 1 - 1e-5
_INSIDE, _EDGE = 1, 2
# A polygon costs its bounding box, so a long diagonal line is cheaper in pieces.
_PIECES_OF_A_LINE = 6


class Camera(NamedTuple):
    """It looks at `target` from `distance`, `pitch` degrees downwards and `yaw` degrees
    anticlockwise from +y. At the target, a unit is `scale` pixels of `size` (width, height).
    """

    size: tuple[int, int]
    target: Vector
    yaw: float
    pitch: float
    distance: float
    scale: float

    def axes(self) -> Points:
        """Rightwards, downwards and ahead."""
        yaw, pitch = math.radians(self.yaw), math.radians(self.pitch)
        level, up = np.array([-math.sin(yaw), math.cos(yaw), 0]), np.array([0, 0, 1])
        ahead = level * math.cos(pitch) - up * math.sin(pitch)
        right = np.cross(level, up)
        return np.array([right, np.cross(ahead, right), ahead])


def clipped(corners: Corners, height: Callable[[list[float]], float]) -> Corners:
    """The part of a convex polygon where the linear function `height` is not negative."""
    heights = [height(corner) for corner in corners]
    if min(heights, default=0) >= 0:
        return corners
    kept = []
    for k, (corner, now) in enumerate(zip(corners, heights, strict=True)):
        if ((before := heights[k - 1]) < 0) != (now < 0):
            share = now / (now - before)
            kept.append([a + (b - a) * share for a, b in zip(corner, corners[k - 1], strict=True)])
        if now >= 0:
            kept.append(corner)
    return kept


def _packed(color: Color) -> int:
    return int.from_bytes(bytes(color[:3]), "little")


class View:
    """What a camera sees. Anything at a place that is not finite is left out."""

    def __init__(self, camera: Camera) -> None:
        self._width, self._height = (side * _SAMPLES for side in camera.size)
        axes, focus = camera.axes(), camera.scale * camera.distance * _SAMPLES
        lens = np.array([[focus, 0, self._width / 2], [0, focus, self._height / 2], [0, 0, 1]])
        self.eye: Points = camera.target - axes[2] * camera.distance
        self._projection = (lens @ axes).T
        self._colors = np.full((self._height, self._width), _packed(Palette.PAPER), "<u4")
        # One over the depth, which unlike the depth is linear across a polygon's picture.
        self._nearness = np.zeros(self._colors.shape, np.float32)

    def copy(self: _SomeView) -> _SomeView:
        twin = copy.copy(self)
        twin._colors, twin._nearness = self._colors.copy(), self._nearness.copy()
        return twin

    def polygon(self, corners: ArrayLike, fill: Color, outline: Color | None = None) -> None:
        """A flat convex polygon."""
        seen = self._in_sight(corners)
        if len(seen) < 3:
            return
        # Newell's normal of the polygon, in the space of the samples and their nearness.
        a = b = c = 0.0
        for (x, y, z), (u, v, w) in zip(seen, [*seen[1:], seen[0]], strict=True):
            a, b, c = a + (y - v) * (z + w), b + (z - w) * (x + u), c + (x - u) * (y + v)
        if abs(c) < 1:
            return
        rows, columns, parts = self._covered([(x, y) for x, y, _ in seen], outline is not None)
        x, y, z = seen[0]
        across = (np.arange(columns.start, columns.stop) - x) * (-a / c) + z
        down = (np.arange(rows.start, rows.stop) - y) * (-b / c)
        nearness = across.astype(np.float32) + down.astype(np.float32)[:, None]
        # The rim of a polygon that is seen edge on would otherwise lie far in front of it.
        np.minimum(nearness, max(z for _, _, z in seen), out=nearness)
        shows = (nearness >= self._nearness[rows, columns] * _TIE) & (parts > 0)
        np.copyto(self._nearness[rows, columns], nearness, where=shows)
        self._paint(rows, columns, parts, shows, fill, outline)

    def line(self, start: ArrayLike, end: ArrayLike, color: Color, width: float) -> None:
        """A ribbon that faces the camera."""
        stops = np.linspace(np.asarray(start), np.asarray(end), _PIECES_OF_A_LINE + 1, dtype=float)
        side = np.cross(stops[-1] - stops[0], stops[0] - self.eye)
        if length := np.linalg.norm(side):
            side *= width / 2 / length
            for near, far in pairwise(stops):
                self.polygon([near - side, near + side, far + side, far - side], color)

    def sticker(
        self, at: ArrayLike, shape: Sequence[Point], fill: Color, outline: Color | None = None
    ) -> None:
        """A shape over all that is drawn so far, in pixels rightwards and downwards of a place."""
        for x, y, _ in self._in_sight(np.atleast_2d(at)):
            corners = [(x + right * _SAMPLES, y + down * _SAMPLES) for right, down in shape]
            rows, columns, parts = self._covered(corners, outline is not None)
            self._paint(rows, columns, parts, parts > 0, fill, outline)

    def pixels(self) -> NDArray[np.uint8]:
        size = self._width, self._height
        image = Image.frombuffer("RGBX", size, self._colors, "raw", "RGBX", 0, 1)
        return np.array(image.reduce(_SAMPLES).convert("RGB"))

    def _in_sight(self, places: ArrayLike) -> list[Vector]:
        """The column, row and nearness of each corner of the part that the picture takes in."""
        corners = ((np.asarray(places) - self.eye) @ self._projection).tolist()
        width, height = self._width, self._height
        if all(
            z >= _NEAREST and 0 <= x <= width * z and 0 <= y <= height * z for x, y, z in corners
        ):
            return [(x / z, y / z, 1 / z) for x, y, z in corners]
        if not np.isfinite(corners).all():
            return []
        corners = clipped(corners, lambda p: p[2] - _NEAREST)
        corners = clipped(clipped(corners, lambda p: p[0]), lambda p: width * p[2] - p[0])
        corners = clipped(clipped(corners, lambda p: p[1]), lambda p: height * p[2] - p[1])
        # Cutting a vast polygon is not exact, so its corners may still be outside.
        corners = [[x, y, max(z, _NEAREST)] for x, y, z in corners]
        return [
            (min(max(x / z, 0), width), min(max(y / z, 0), height), 1 / z) for x, y, z in corners
        ]

    def _covered(
        self, corners: Sequence[Point], outlined: bool
    ) -> tuple[slice, slice, NDArray[np.uint8]]:
        """A box of samples round a shape, and which of them are inside it or on its edge."""
        xs, ys = [round(x) for x, _ in corners], [round(y) for _, y in corners]
        left, top = max(min(xs) - 1, 0), max(min(ys) - 1, 0)
        right = max(min(max(xs) + 2, self._width), left)
        bottom = max(min(max(ys) + 2, self._height), top)
        path = [(x - left, y - top) for x, y in zip(xs, ys, strict=True)]
        mask = Image.new("L", (right - left, bottom - top))
        pen = ImageDraw.Draw(mask)
        pen.polygon(path, _INSIDE)
        if outlined:
            pen.line([*path, path[0]], _EDGE, _SAMPLES)
        parts = np.frombuffer(mask.tobytes(), np.uint8).reshape(bottom - top, right - left)
        return slice(top, bottom), slice(left, right), parts

    def _paint(
        self,
        rows: slice,
        columns: slice,
        parts: NDArray[np.uint8],
        shows: NDArray[np.bool_],
        fill: Color,
        outline: Color | None,
    ) -> None:
        colors = self._colors[rows, columns]
        np.copyto(colors, _packed(fill), where=shows)
        if outline is not None:
            np.copyto(colors, _packed(outline), where=shows & (parts == _EDGE))
