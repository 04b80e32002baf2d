"""Draws a particle world."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gpu_pz.drawing import Canvas, Color, Palette, Point, faded, mix
from gpu_pz.envs._mpe.sketch import Disc, Sketch

_PIXELS = 700  # as in the original
_MARGIN = 1.2
_TRAIL_SECONDS = 0.2
_DOT_SPACING = 0.04


def draw(sketch: Sketch, dynamic_rescaling: bool) -> NDArray[np.uint8]:
    """The view widens to hold every body. Unless `dynamic_rescaling`, discs keep their pixels."""
    zoom = max(1.0, *(abs(x) for disc in sketch.agents + sketch.landmarks for x in disc.center))
    painter = _Painter(zoom, 1 / zoom if dynamic_rescaling else 1.0)
    painter.arena()
    for disc, radius in sketch.rings:
        painter.ring(disc, radius)
    for start, end in sketch.guides:
        painter.guide(start, end)
    for agent in sketch.agents:
        painter.trail(agent)
    for agent in sketch.agents:
        painter.agent(agent)
    # Those that can be entered are translucent, and would be lost under a large agent.
    for landmark in sorted(sketch.landmarks, key=lambda disc: not disc.solid):
        painter.landmark(landmark)
    for disc in sketch.landmarks + sketch.agents:
        painter.labels(disc)
    painter.captions(f"step {sketch.step}", sketch.note)
    return painter.canvas.pixels()


def _color(disc: Disc) -> Color:
    return getattr(Palette, disc.color)


class _Painter:
    """Works in the units of an unzoomed view, so that lines and text keep their size."""

    def __init__(self, zoom: float, disc_scale: float) -> None:
        self.canvas = Canvas((_PIXELS, _PIXELS), (-_MARGIN, _MARGIN, _MARGIN, -_MARGIN))
        self._zoom, self._disc_scale = zoom, disc_scale

    def arena(self) -> None:
        edge = 1 / self._zoom
        corners = (-edge, -edge), (edge, edge)
        self.canvas.rectangle(*corners, Palette.WHITE, outline=Palette.MIST, width=0.008)
        for at in (-edge / 2, 0, edge / 2):
            self.canvas.line([(at, -edge), (at, edge)], faded(Palette.MIST, 0.5))
            self.canvas.line([(-edge, at), (edge, at)], faded(Palette.MIST, 0.5))

    def ring(self, disc: Disc, radius: float) -> None:
        (x, y), radius = self._place(disc)[0], radius / self._zoom
        angles = np.linspace(0, math.tau, math.ceil(math.tau * radius / _DOT_SPACING), False)
        self._dots(zip(x + radius * np.cos(angles), y + radius * np.sin(angles), strict=True), disc)

    def guide(self, start: Disc, end: Disc) -> None:
        ends = self._place(start)[0], self._place(end)[0]
        self._dots(np.linspace(*ends, math.ceil(math.dist(*ends) / _DOT_SPACING)), end)

    def landmark(self, disc: Disc) -> None:
        (center, radius), color = self._place(disc), _color(disc)
        fill = color if disc.solid else faded(color, 0.35)
        self.canvas.circle(center, radius, fill, outline=color, width=0.006)
        if disc.is_goal:
            self.canvas.circle(center, radius + 0.022, outline=color, width=0.008)

    def trail(self, disc: Disc) -> None:
        (x, y), radius = self._place(disc)
        speed, heading = math.hypot(*disc.velocity), math.atan2(*disc.velocity[::-1])
        reach = radius + min(speed * _TRAIL_SECONDS / self._zoom, 1)
        # A cone whose sides touch the disc.
        spread = math.acos(radius / reach)
        corners = [
            (x - length * math.cos(heading + turn), y - length * math.sin(heading + turn))
            for length, turn in ((radius, -spread), (reach, 0), (radius, spread))
        ]
        self.canvas.polygon(corners, faded(_color(disc), 0.3))

    def agent(self, disc: Disc) -> None:
        (center, radius), color = self._place(disc), _color(disc)
        self.canvas.circle(
            center, radius, color, outline=mix(color, Palette.INK, 0.45), width=0.007
        )

    def labels(self, disc: Disc) -> None:
        (x, y), radius = self._place(disc)
        if disc.name:
            self.canvas.text((x, y - radius - 0.045), disc.name, 0.06)
        if disc.says:
            x, y = x + radius * 0.7 + 0.055, y + radius * 0.7 + 0.055
            self.canvas.polygon([(x - 0.06, y - 0.06), (x - 0.04, y), (x, y - 0.04)], Palette.INK)
            self.canvas.circle((x, y), 0.052, Palette.WHITE, outline=Palette.INK, width=0.006)
            self.canvas.text((x, y), disc.says, 0.065, bold=True)

    def captions(self, left: str, right: str) -> None:
        self.canvas.text((-1, -1.13), left, 0.06, Palette.SLATE, anchor="lm")
        self.canvas.text((1, -1.13), right, 0.06, Palette.SLATE, anchor="rm")

    def _place(self, disc: Disc) -> tuple[Point, float]:
        x, y = disc.center
        return (x / self._zoom, y / self._zoom), disc.radius * self._disc_scale

    def _dots(self, points: Iterable[Point], like: Disc) -> None:
        for point in points:
            self.canvas.circle(point, 0.006, faded(_color(like), 0.6))
