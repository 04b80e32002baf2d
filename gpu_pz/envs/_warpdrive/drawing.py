"""Pictures of both games: red taggers and blue runners."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.drawing import Canvas, Palette, Point, faded
from gpu_pz.envs._seat import seat_in

_SIZE = (480, 504)
# In units of the arena's side.
_MARGIN, _CAPTION = 0.04, 0.054
_MOST_GRID_LINES = 60


def _arena(left: str, steps: int) -> Canvas:
    """The arena is the unit square, with y upwards and a caption over it."""
    canvas = Canvas(_SIZE, (-_MARGIN, 1 + _MARGIN + _CAPTION, 1 + _MARGIN, -_MARGIN))
    canvas.rectangle((0, 0), (1, 1), Palette.WHITE, outline=Palette.GREY, width=0.003)
    canvas.text((0, 1 + _CAPTION), left, 0.034, Palette.SLATE, anchor="lm")
    canvas.text((1, 1 + _CAPTION), f"step {steps}", 0.034, Palette.SLATE, anchor="rm")
    return canvas


def _ring_the_seat(canvas: Canvas, values: Values, points: list[Point], radius: float) -> None:
    if (seat := seat_in(values)) is not None:
        canvas.circle(points[seat], radius, outline=Palette.ORANGE, width=0.007)


def _arrowhead(at: Point, direction: float, size: float) -> list[Point]:
    corners = ((0, 1.3), (2.45, 1), (math.pi, 0.35), (-2.45, 1))
    return [
        (
            at[0] + size * reach * math.cos(direction + turn),
            at[1] + size * reach * math.sin(direction + turn),
        )
        for turn, reach in corners
    ]


def draw_continuous(values: Values, num_taggers: int) -> NDArray[np.uint8]:
    playing = values["still_in_the_game"]
    points = (np.stack([values["loc_x"], values["loc_y"]], 1) / values["grid_length"]).tolist()
    runners = playing[num_taggers:]
    canvas = _arena(f"{runners.sum():,} of {len(runners):,} runners left", int(values["steps"]))
    size = min(0.02, 0.17 / math.sqrt(len(points)))
    for agent in np.flatnonzero(~playing):
        canvas.circle(points[agent], size * 0.4, Palette.MIST)
    for at in points[:num_taggers]:
        canvas.circle(at, float(values["tagging_distance"]), faded(Palette.RED, 0.18))
    for agent in np.flatnonzero(playing)[::-1]:
        shape = _arrowhead(points[agent], float(values["direction"][agent]), size)
        canvas.polygon(shape, Palette.RED if agent < num_taggers else Palette.BLUE)
    _ring_the_seat(canvas, values, points, size + 0.018)
    return canvas.pixels()


def draw_gridworld(values: Values) -> NDArray[np.uint8]:
    cells = int(values["grid_length"]) + 1
    *taggers, runner = [
        ((x + 0.5) / cells, (y + 0.5) / cells)
        for x, y in zip(values["loc_x"].tolist(), values["loc_y"].tolist(), strict=True)
    ]
    canvas = _arena("tagged" if runner in taggers else "", int(values["steps"]))
    if cells <= _MOST_GRID_LINES:
        for line in np.arange(1, cells) / cells:
            canvas.line([(line, 0), (line, 1)], Palette.MIST)
            canvas.line([(0, line), (1, line)], Palette.MIST)
    radius = max(0.42 / cells, 0.009)
    canvas.circle(runner, radius, Palette.BLUE)
    for at, count in Counter(taggers).items():
        canvas.circle(at, radius * 0.8, Palette.RED)
        if count > 1:
            canvas.text(at, str(count), radius, Palette.WHITE, bold=True)
    _ring_the_seat(canvas, values, [*taggers, runner], radius + 0.01)
    return canvas.pixels()
