"""An antialiased drawing surface in world coordinates, for the environments' pictures.

This module imports Pillow, so import it inside the function that draws.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpu_pz._extras import needs_extra

with needs_extra("render", "A picture"):
    from PIL import Image, ImageDraw, ImageFont

__all__ = ["Canvas", "Color", "Palette", "Point", "faded", "mix"]

Point = tuple[float, float]
Color = tuple[int, ...]
"""Red, green, blue and optionally opacity, each from 0 to 255."""

# Pillow's shapes have hard edges, so they are drawn this much larger and averaged down.
_SUPERSAMPLING = 3
_ARC_SEGMENTS_PER_TURN = 48


class Palette:
    """The colours that the pictures share, so that the games look like one family."""

    PAPER = (248, 246, 241)
    WHITE = (255, 255, 255)
    MIST = (226, 224, 218)
    GREY = (150, 153, 160)
    SLATE = (84, 91, 104)
    INK = (40, 44, 54)
    RED = (222, 78, 66)
    ORANGE = (240, 146, 56)
    YELLOW = (245, 200, 70)
    GREEN = (72, 172, 108)
    TEAL = (48, 168, 172)
    BLUE = (62, 126, 214)
    PURPLE = (146, 102, 204)
    BROWN = (150, 106, 70)
    SHADOW = (0, 0, 0, 40)


def mix(first: Color, second: Color, share: float) -> Color:
    """The colour `share` of the way from `first` to `second`."""
    return tuple(round(a + (b - a) * share) for a, b in zip(first, second, strict=True))


def faded(color: Color, opacity: float) -> Color:
    """`color`, letting what lies under it show through."""
    return (*color[:3], round(255 * opacity))


@lru_cache(maxsize=32)
def _font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(pixels)


class Canvas:
    """A picture of `size` (width, height) pixels, showing `window` (left, top, right, bottom).

    Every position and length, line widths and text sizes too, is in world units. The window
    sets the direction of the axes: (-1, 1, 1, -1) has y upwards. It defaults to the pixels.
    """

    def __init__(
        self,
        size: tuple[int, int],
        window: tuple[float, float, float, float] | None = None,
        background: Color = Palette.PAPER,
    ) -> None:
        width, height = size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING
        self._left, self._top, right, bottom = window or (0.0, 0.0, size[0], size[1])
        self._scale_x = width / (right - self._left)
        self._scale_y = height / (bottom - self._top)
        self._image = Image.new("RGB", (width, height), background)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def circle(
        self,
        center: Point,
        radius: float,
        fill: Color | None = None,
        *,
        outline: Color | None = None,
        width: float = 0,
    ) -> None:
        self.ellipse(center, (radius, radius), fill, outline=outline, width=width)

    def ellipse(
        self,
        center: Point,
        radii: Point,
        fill: Color | None = None,
        *,
        outline: Color | None = None,
        width: float = 0,
    ) -> None:
        (x, y), (across, down) = center, radii
        box = self._box((x - across, y - down), (x + across, y + down))
        self._draw.ellipse(box, fill, outline, self._stroke(width))

    def rectangle(
        self,
        corner: Point,
        opposite: Point,
        fill: Color | None = None,
        *,
        radius: float = 0,
        outline: Color | None = None,
        width: float = 0,
    ) -> None:
        """A rectangle between any two opposite corners, which `radius` rounds."""
        left, top, right, bottom = box = self._box(corner, opposite)
        # Pillow raises when the rounded corners nearly meet.
        rounding = max(0, min(self._length(radius), min(right - left, bottom - top) // 2 - 1))
        self._draw.rounded_rectangle(box, rounding, fill, outline, self._stroke(width))

    def polygon(
        self,
        points: Iterable[Point],
        fill: Color | None = None,
        *,
        outline: Color | None = None,
        width: float = 0,
    ) -> None:
        corners = list(points)
        if fill is not None:
            self._draw.polygon([self._pixel(corner) for corner in corners], fill)
        if outline is not None:
            self.line([*corners, corners[0]], outline, width)

    def line(self, points: Iterable[Point], color: Color, width: float = 0) -> None:
        """A line through `points`, one pixel wide by default. Opaque lines have round ends."""
        path = [self._pixel(point) for point in points]
        stroke = self._stroke(width)
        self._draw.line(path, color, stroke)
        if len(color) == 3:  # the discs overlap the line, which a translucent colour would show
            reach = (stroke - 1) / 2
            for x, y in path:
                self._draw.ellipse((x - reach, y - reach, x + reach, y + reach), color)

    def arc(
        self, center: Point, radius: float, start: float, end: float, color: Color, width: float = 0
    ) -> None:
        """Part of a circle between two angles, in radians from the x axis towards the y axis."""
        segments = math.ceil(abs(end - start) / math.tau * _ARC_SEGMENTS_PER_TURN)
        angles = np.linspace(start, end, segments + 2)
        x, y = center
        points = zip(x + radius * np.cos(angles), y + radius * np.sin(angles), strict=True)
        self.line(points, color, width)

    def text(
        self,
        position: Point,
        text: str,
        size: float,
        color: Color = Palette.INK,
        *,
        anchor: str = "mm",
        bold: bool = False,
    ) -> None:
        """One line of text. `anchor` is Pillow's: "mm" centres it, "lm" and "rm" align an end."""
        pixels = max(1, self._length(size))
        self._draw.text(
            self._pixel(position),
            text,
            color,
            _font(pixels),
            anchor,
            stroke_width=pixels // 28 if bold else 0,
        )

    def pixels(self) -> NDArray[np.uint8]:
        """The picture as a fresh (height, width, 3) array."""
        return np.array(self._image.reduce(_SUPERSAMPLING))

    def _pixel(self, point: Point) -> tuple[int, int]:
        x, y = point
        return round((x - self._left) * self._scale_x), round((y - self._top) * self._scale_y)

    def _box(self, corner: Point, opposite: Point) -> tuple[int, int, int, int]:
        (x0, y0), (x1, y1) = self._pixel(corner), self._pixel(opposite)
        left, top = min(x0, x1), min(y0, y1)
        # Pillow's boxes include their far edges.
        return left, top, max(left, x0 - 1, x1 - 1), max(top, y0 - 1, y1 - 1)

    def _length(self, length: float) -> int:
        return round(abs(length * self._scale_x))

    def _stroke(self, width: float) -> int:
        return max(1, self._length(width)) if width else _SUPERSAMPLING
