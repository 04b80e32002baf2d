"""Draws a kitchen. The world unit is one cell, and cell (x, y) is centred on (x, y)."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from gpu_pz.drawing import Canvas, Color, Palette, Point, faded, mix
from gpu_pz.envs._overcooked.layout import (
    DIRECTIONS,
    POT_CAPACITY,
    Chef,
    Grid,
    Item,
    Kind,
    Layout,
    Menu,
    Pot,
    Recipe,
    Scene,
    Terrain,
)

_CELL_PIXELS = 80
_MIN_CELL_PIXELS = 32
_FRAME_PIXELS = 960  # larger kitchens get smaller cells
_MARGIN = 0.2
_FOOTER = 0.6

_CHEF_COLORS = (Palette.BLUE, Palette.GREEN, Palette.PURPLE, Palette.ORANGE)
_TILES = ((238, 232, 220), (230, 223, 209))
_WOOD = (205, 164, 116)
_WOOD_EDGE = (172, 130, 88)
_CRATE = (128, 90, 58)
_SKIN = (250, 214, 178)
_ONION = (244, 208, 96)
_ONION_EDGE = (186, 136, 40)
_TOMATO_EDGE = (160, 44, 40)
_ONION_BROTH = (164, 100, 36)
_TOMATO_BROTH = (250, 168, 112)
_STEEL = (176, 182, 192)


def draw(
    layout: Layout, scene: Scene, size: tuple[int, int], caption: str, seat: int | None
) -> NDArray[np.uint8]:
    """The scene, centred in a frame that has room for a kitchen of `size` cells.

    The chef in `seat` stands in a ring.
    """
    grid = layout.grid
    width, height = size[0] + 2 * _MARGIN, size[1] + 2 * _MARGIN + _FOOTER
    scale = max(_MIN_CELL_PIXELS, min(_CELL_PIXELS, _FRAME_PIXELS // max(size)))
    pixels = (2 * round(width * scale / 2), 2 * round(height * scale / 2))  # even, for video
    left = (grid.width - 1 - width) / 2
    top = (grid.height - 1 - height + _FOOTER) / 2
    canvas = Canvas(pixels, (left, top, left + width, top + height))

    _room(canvas, grid)
    for position, item in scene.counters.items():
        _item(canvas, position, item)
    for position in grid.find(Terrain.POT):
        _pot(canvas, position, scene.pots.get(position, Pot()), layout.menu)
    if seat is not None:
        canvas.circle(
            scene.chefs[seat].position, 0.47, Palette.WHITE, outline=Palette.ORANGE, width=0.05
        )
    for index, chef in enumerate(scene.chefs):
        _chef(canvas, chef, _CHEF_COLORS[index])

    baseline = top + height - (_FOOTER + _MARGIN) / 2
    canvas.text((left + width - _MARGIN, baseline), caption, 0.24, Palette.SLATE, anchor="rm")
    _orders(canvas, (left + _MARGIN, baseline), width - 2 * _MARGIN - 1.3, layout.menu)
    return canvas.pixels()


def _room(canvas: Canvas, grid: Grid) -> None:
    for x, y in grid.find(Terrain.FLOOR):
        _square(canvas, (x, y), 0.5, _TILES[(x + y) % 2])
    for (x, y), terrain in grid.terrain.items():
        if terrain == Terrain.FLOOR:
            continue
        _square(canvas, (x, y), 0.5, _WOOD_EDGE)
        _square(canvas, (x, y), 0.48, _WOOD, radius=0.06)
        if grid.is_floor((x, y + 1)):
            canvas.rectangle((x - 0.5, y + 0.5), (x + 0.5, y + 0.58), Palette.SHADOW)
        _station(canvas, (x, y), terrain)


def _station(canvas: Canvas, center: Point, terrain: Terrain) -> None:
    x, y = center
    if terrain in (Terrain.ONIONS, Terrain.TOMATOES):
        _square(canvas, center, 0.42, _CRATE, radius=0.08)
        _square(canvas, center, 0.36, mix(_CRATE, Palette.INK, 0.35), radius=0.05)
        produce = _onion if terrain == Terrain.ONIONS else _tomato
        for dx, dy in ((-0.16, -0.13), (0.16, -0.13), (0, 0.16)):
            produce(canvas, (x + dx, y + dy), 0.15)
    elif terrain == Terrain.DISHES:
        _square(canvas, center, 0.42, mix(Palette.BLUE, Palette.SLATE, 0.6), radius=0.08)
        for dy in (0.08, 0, -0.08):
            _dish(canvas, (x, y + dy), 0.27)
    elif terrain == Terrain.SERVING:
        _square(canvas, center, 0.42, Palette.TEAL, radius=0.08)
        arch = np.linspace(0, math.pi, 24)
        dome = zip(x + 0.25 * np.cos(arch), y + 0.12 - 0.26 * np.sin(arch), strict=True)
        canvas.polygon(dome, Palette.WHITE)
        canvas.circle((x, y - 0.17), 0.045, Palette.WHITE)
        canvas.line([(x - 0.29, y + 0.19), (x + 0.29, y + 0.19)], Palette.WHITE, 0.06)
    elif terrain == Terrain.POT:
        _square(canvas, center, 0.44, Palette.INK, radius=0.08)


def _pot(canvas: Canvas, center: Point, pot: Pot, menu: Menu) -> None:
    """A ring fills as the soup cooks, and a badge counts the steps that are left."""
    x, y = center
    canvas.line([(x - 0.37, y), (x + 0.37, y)], _STEEL, 0.1)
    canvas.circle(center, 0.31, _STEEL)
    canvas.circle(center, 0.26, _broth(pot.recipe) if pot.started else Palette.SLATE)
    _ingredients(canvas, center, pot.recipe, 0.105)
    if not pot.started:
        return
    color = Palette.ORANGE if pot.time_left else Palette.GREEN
    progress = 1 - pot.time_left / max(1, pot.time_left, menu.times.get(pot.recipe, 0))
    canvas.arc(center, 0.36, -math.pi / 2, -math.pi / 2 + math.tau * progress, color, 0.08)
    badge = x + 0.31, y + 0.31
    canvas.circle(badge, 0.17, Palette.WHITE, outline=color, width=0.03)
    if pot.time_left:
        size = 0.2 if pot.time_left < 100 else 0.15
        canvas.text(badge, str(pot.time_left), size, bold=True)
    else:
        tick = ((-0.07, 0), (-0.02, 0.06), (0.07, -0.06))
        canvas.line([(badge[0] + dx, badge[1] + dy) for dx, dy in tick], color, 0.045)


def _chef(canvas: Canvas, chef: Chef, color: Color) -> None:
    """Seen from above: the face and the hands are on the side that the chef faces."""
    (x, y), (dx, dy) = chef.position, DIRECTIONS[chef.direction]

    def at(forward: float, sideways: float = 0) -> Point:
        return x + forward * dx - sideways * dy, y + forward * dy + sideways * dx

    shoulders = (0.24, 0.36) if dx else (0.36, 0.24)
    body_x, body_y = body = at(-0.14)
    canvas.ellipse((body_x, body_y + 0.05), shoulders, Palette.SHADOW)
    holding = chef.held.kind != Kind.NOTHING
    for side in (-1, 1):
        hand = at(0.26, 0.22 * side) if holding else at(0.14, 0.28 * side)
        canvas.line([at(-0.12, 0.28 * side), hand], mix(color, Palette.INK, 0.15), 0.13)
        canvas.circle(hand, 0.07, _SKIN)
    canvas.ellipse(body, shoulders, color)
    canvas.circle(at(-0.07), 0.185, _SKIN)
    for side in (-1, 1):
        canvas.circle(at(0.04, 0.07 * side), 0.026, Palette.INK)
    puffs = [at(-0.14, -0.1), at(-0.14, 0.1), at(-0.28, -0.07), at(-0.28, 0.07), at(-0.13)]
    for radius, fill in ((0.125, Palette.GREY), (0.11, Palette.WHITE)):
        for puff in puffs:
            canvas.circle(puff, radius, fill)
    _item(canvas, at(0.3), chef.held, scale=0.85)


def _item(canvas: Canvas, center: Point, item: Item, scale: float = 1) -> None:
    if item.kind == Kind.ONION:
        _onion(canvas, center, 0.2 * scale)
    elif item.kind == Kind.TOMATO:
        _tomato(canvas, center, 0.2 * scale)
    elif item.kind != Kind.NOTHING:
        _dish(canvas, center, 0.28 * scale)
        if item.kind == Kind.SOUP:
            canvas.circle(center, 0.22 * scale, _broth(item.recipe))
            _ingredients(canvas, center, item.recipe, 0.085 * scale)


def _orders(canvas: Canvas, start: Point, room: float, menu: Menu) -> None:
    """A card for each ordered soup, with what it pays."""
    orders = {recipe: reward for recipe, reward in menu.rewards.items() if reward}
    unit = min(1.0, room / (1.2 * max(1, len(orders))))
    x, y = start
    for recipe, reward in orders.items():
        corners = (x, y - 0.26 * unit), (x + 1.12 * unit, y + 0.26 * unit)
        canvas.rectangle(*corners, Palette.MIST, radius=0.12 * unit)
        _ingredients(canvas, (x + 0.29 * unit, y + 0.015 * unit), recipe, 0.1 * unit)
        canvas.text((x + 0.81 * unit, y), f"{reward:.4g}", 0.24 * unit, bold=True)
        x += 1.2 * unit


def _ingredients(canvas: Canvas, center: Point, recipe: Recipe, radius: float) -> None:
    pieces = ([_onion] * recipe.onions + [_tomato] * recipe.tomatoes)[:POT_CAPACITY]
    spread = 1.2 * radius if len(pieces) > 1 else 0
    first = -math.pi / 2 if len(pieces) == POT_CAPACITY else math.pi
    for index, piece in enumerate(pieces):
        angle = first + math.tau * index / len(pieces)
        place = center[0] + spread * math.cos(angle), center[1] + spread * math.sin(angle)
        piece(canvas, place, radius)


def _onion(canvas: Canvas, center: Point, radius: float) -> None:
    x, y = center
    tip = ((-0.5, -0.75), (0, -1.35), (0.5, -0.75))
    canvas.polygon([(x + dx * radius, y + dy * radius) for dx, dy in tip], _ONION_EDGE)
    canvas.circle(center, radius, _ONION, outline=_ONION_EDGE, width=radius / 7)
    layer = faded(_ONION_EDGE, 0.55)
    canvas.ellipse(center, (0.45 * radius, 0.93 * radius), outline=layer, width=radius / 10)


def _tomato(canvas: Canvas, center: Point, radius: float) -> None:
    x, y = center
    canvas.circle(center, radius, Palette.RED, outline=_TOMATO_EDGE, width=radius / 7)
    angles = np.linspace(0, math.tau, 10, endpoint=False)
    reach = radius * np.resize([0.55, 0.2], 10)
    leaves = x + reach * np.sin(angles), y - 0.55 * radius - 0.8 * reach * np.cos(angles)
    canvas.polygon(zip(*leaves, strict=True), mix(Palette.GREEN, Palette.INK, 0.2))


def _dish(canvas: Canvas, center: Point, radius: float) -> None:
    canvas.circle(center, radius, Palette.WHITE, outline=Palette.GREY, width=radius / 12)
    canvas.circle(center, 0.62 * radius, outline=Palette.MIST, width=radius / 9)


def _broth(recipe: Recipe) -> Color:
    return mix(_ONION_BROTH, _TOMATO_BROTH, recipe.tomatoes / max(1, sum(recipe)))


def _square(canvas: Canvas, center: Point, reach: float, fill: Color, radius: float = 0) -> None:
    x, y = center
    canvas.rectangle((x - reach, y - reach), (x + reach, y + reach), fill, radius=radius)
