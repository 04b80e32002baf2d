"""What both games' pictures have: agents, what they hold, badges, and the lines of text."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.drawing import Canvas, Color, Palette, Point, mix
from gpu_pz.envs._madrona.solids import MARKS, Solid, Stage, rectangle
from gpu_pz.envs._madrona.view import Vector
from gpu_pz.envs._seat import seat_in
from gpu_pz.options import INT32_MAX

WIDTH = 640
_LINE, _MARGIN = 30, 14
# In units of an agent's size: just off its top, and just off its front.
_OFF = 0.51
_ARROW = [[(0, 0.42, _OFF), (side * 0.33, -0.33, _OFF), (0, -0.13, _OFF)] for side in (-1, 1)]
_CIRCLE = [(math.cos(k * math.tau / 20), math.sin(k * math.tau / 20)) for k in range(20)]
_POINTER = [(0, -16), (-9, -32), (9, -32)]


def disc(radius: float, x: float = 0, y: float = 0) -> list[Point]:
    return [(x + radius * cos, y + radius * sin) for cos, sin in _CIRCLE]


def draw_agent(stage: Stage, agent: Solid, color: Color) -> None:
    """The arrow on its top and its eyes show which way it faces."""
    stage.solid(agent, color, top=color)
    for half in _ARROW:
        stage.polygon(agent.placed(half), Palette.WHITE)
    centre, front = agent.placed([(0, 0, 0), (0, 0.5, 0)])
    if (front - centre) @ (stage.eye - front) < 0:
        return
    for x in (-0.22, 0.22):
        for radius, y, fill in ((0.17, _OFF, Palette.WHITE), (0.08, _OFF + 0.01, Palette.INK)):
            eye = [(across, y, up) for across, up in disc(radius, x, 0.15)[::2]]
            stage.polygon(agent.placed(eye), fill)


def draw_grips(
    stage: Stage, values: Values, solids: Mapping[int, Solid], colors: Mapping[int, Color]
) -> None:
    """An arm from each agent to the top of what it holds."""
    for agent, held in values["joint_bodies"].tolist():
        if agent != held and agent in colors and agent in solids and held in solids:
            hand = np.add(solids[held].top(), (0, 0, 0.3))
            stage.line(solids[agent].placed((0, 0.45, 0.6)), hand, Palette.INK, 0.3)
            stage.sticker(hand, disc(6), Palette.INK)
            stage.sticker(hand, disc(3.5), colors[agent])


def draw_seat(stage: Stage, values: Values, solids: Mapping[int, Solid]) -> None:
    if (seat := seat_in(values)) is not None and seat in solids:
        x, y, _ = solids[seat].position
        stage.flat(disc(2.1, x, y), MARKS / 2, mix(Palette.ORANGE, Palette.WHITE, 0.2))
        stage.sticker(solids[seat].top(), _POINTER, Palette.ORANGE, Palette.INK)


def draw_padlock(stage: Stage, at: Vector, color: Color) -> None:
    stage.sticker(at, disc(10.5), color, Palette.WHITE)
    stage.sticker(at, disc(3.8, y=-3), Palette.WHITE)
    stage.sticker(at, disc(1.8, y=-3), color)
    stage.sticker(at, rectangle(-5, -1.5, 5, 5.5), Palette.WHITE)


def draw_alarm(stage: Stage, at: Vector) -> None:
    """An exclamation mark, beside the place of the player's pointer."""
    stage.sticker(at, disc(9, 17, -19), Palette.RED, Palette.WHITE)
    stage.sticker(at, rectangle(16, -25, 18, -18), Palette.WHITE)
    stage.sticker(at, rectangle(16, -15, 18, -13), Palette.WHITE)


@lru_cache(maxsize=8)
def _heading(text: str, color: Color) -> NDArray[np.uint8]:
    canvas = Canvas((WIDTH * 3 // 4, _LINE))
    canvas.text((_MARGIN, _LINE * 0.6), text, 17, color, anchor="lm", bold=True)
    return canvas.pixels()


@lru_cache(maxsize=2)
def _legend(entries: tuple[tuple[str, Color], ...]) -> NDArray[np.uint8]:
    canvas, x, y = Canvas((WIDTH, _LINE)), float(_MARGIN), _LINE * 0.45
    letters = sum(len(name) + 5 for name, _ in entries)
    for name, color in entries:
        canvas.rectangle((x, y - 6), (x + 12, y + 6), color, radius=2)
        canvas.text((x + 17, y), name, 13, Palette.SLATE, anchor="lm")
        x += (len(name) + 5) * (WIDTH - _MARGIN) / letters
    return canvas.pixels()


def captioned(
    stage: Stage, values: Values, heading: tuple[str, Color], legend: tuple[tuple[str, Color], ...]
) -> NDArray[np.uint8]:
    steps, limit = int(values["steps"]), int(values["time_limit"])
    clock = f"step {steps}" + ("" if limit == INT32_MAX else f" of {limit}")
    corner = Canvas((WIDTH // 4, _LINE))
    corner.text((WIDTH // 4 - _MARGIN, _LINE * 0.6), clock, 15, Palette.SLATE, anchor="rm")
    top = np.hstack([_heading(*heading), corner.pixels()])
    return np.vstack([top, stage.pixels(), _legend(legend)])
