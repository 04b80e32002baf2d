"""Pictures of both games, in 3D."""

import math

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.drawing import Color, Palette, mix
from gpu_pz.envs._madrona import marks
from gpu_pz.envs._madrona.solids import (
    BOX,
    FLOOR_COLOR,
    MARKS,
    WEDGE,
    Solid,
    Stage,
    rectangle,
    solids_in,
    stage_with,
)
from gpu_pz.envs._madrona.view import Camera

_BOX_COLOR = (240, 202, 104)

_ROOMS_CAMERA = Camera(
    (marks.WIDTH, 400), (0.9, 19.8, 1), yaw=76, pitch=56, distance=90, scale=12.8
)
_ROOMS_FLOOR = (-10, 0, 10, 43)
_ESCAPERS = {0: Palette.BLUE, 1: Palette.TEAL}
_BUTTON_SIZE = (1.3, 1.3, 0.25)
_KERB = 0.5
_ROOMS_LEGEND = (
    ("agent 0", _ESCAPERS[0]),
    ("agent 1", _ESCAPERS[1]),
    ("cube", _BOX_COLOR),
    ("button", Palette.RED),
    ("pressed, or open", Palette.GREEN),
    ("door", Palette.PURPLE),
)

_ARENA_CAMERA = Camera(
    (marks.WIDTH, 520), (-0.7, -1.5, 0), yaw=8, pitch=56, distance=85, scale=13.6
)
_ARENA_FLOOR = (-18, -18, 18, 18)
_HIDERS, _SEEKERS = Palette.BLUE, Palette.RED
# By the value of `locked_by`.
_OWNERS = {1: _SEEKERS, 2: _HIDERS}
_TINT = 0.45
_ARENA_LEGEND = (
    ("hider", _HIDERS),
    ("seeker", _SEEKERS),
    ("box", _BOX_COLOR),
    ("ramp", Palette.GREEN),
    ("locked by hiders", mix(_HIDERS, Palette.WHITE, _TINT)),
    ("locked by seekers", mix(_SEEKERS, Palette.WHITE, _TINT)),
)


def _cut_away(wall: Solid) -> Solid:
    """The outer walls on the camera's side would hide the rooms, so only their feet are drawn."""
    (x, y, _), (width, depth, _) = wall.position, wall.size
    if x > _ROOMS_FLOOR[2] or y < _ROOMS_FLOOR[1]:
        return wall._replace(size=(width, depth, _KERB), position=(x, y, _KERB / 2))
    return wall


def _draw_door(stage: Stage, door: Solid, is_open: bool) -> None:
    (x, y, _), (width, depth, _) = door.position, door.size
    sill = rectangle(x - width / 2, y - depth / 2, x + width / 2, y + depth / 2)
    stage.flat(sill, MARKS, Palette.GREEN if is_open else Palette.SLATE)
    stage.solid(door, Palette.PURPLE)


def _draw_button(stage: Stage, x: float, y: float, pressed: bool, door: Solid) -> None:
    """Its wire to the door shows whether it is pressed, when a body covers the button itself."""
    color = Palette.GREEN if pressed else Palette.RED
    door_x, door_y, _ = door.position
    bend = door_x + math.copysign(0.5, x), y
    wire, width = (color, 0.3) if pressed else (mix(color, FLOOR_COLOR, 0.55), 0.12)
    stage.strip((x, y), bend, width, MARKS, wire)
    stage.strip(bend, (bend[0], door_y), width, MARKS, wire)
    if pressed:
        stage.flat(marks.disc(2, x, y), MARKS * 0.8, mix(color, FLOOR_COLOR, 0.45))
    stage.solid(Solid(BOX, _BUTTON_SIZE, (x, y, _BUTTON_SIZE[2] / 2), (1, 0, 0, 0)), color)


def draw_escape_room(values: Values) -> NDArray[np.uint8]:
    solids, is_open = solids_in(values), values["door_open"].tolist()
    first_door = len(values["body_mass"])
    walls = [_cut_away(solid) for k, solid in solids.items() if k >= first_door + len(is_open)]
    stage = stage_with(_ROOMS_CAMERA, _ROOMS_FLOOR, walls)
    for room, places in enumerate(values["button_position"].tolist()):
        if door := solids.get(first_door + room):
            for (x, y), pressed in zip(places, values["button_pressed"][room], strict=True):
                _draw_button(stage, x, y, pressed, door)
            _draw_door(stage, door, is_open[room])
    for body, solid in solids.items():
        if body in _ESCAPERS:
            marks.draw_agent(stage, solid, _ESCAPERS[body])
        elif body < first_door:
            stage.solid(solid, _BOX_COLOR)
    marks.draw_grips(stage, values, solids, _ESCAPERS)
    marks.draw_seat(stage, values, solids)
    heading = f"{sum(is_open)} of {len(is_open)} doors open", Palette.SLATE
    return marks.captioned(stage, values, heading, _ROOMS_LEGEND)


def _draw_prop(stage: Stage, prop: Solid, owner: Color | None) -> None:
    color = Palette.GREEN if prop.shape == WEDGE else _BOX_COLOR
    tint = mix(owner, Palette.WHITE, _TINT) if owner else None
    stage.solid(prop, color, top=tint)
    if prop.shape == WEDGE:
        # Treads, which grow lighter towards the top of the slope.
        for k in range(4):
            tread = rectangle(-0.42, k / 4 - 0.63, 0.42, k / 4 - 0.46)
            corners = prop.placed([(x, y, y + 1 / 3 + 0.02) for x, y in tread])
            stage.polygon(corners, mix(tint or color, Palette.WHITE, 0.1 + k * 0.2))


def _phase(steps_to_prepare: int, seen: NDArray[np.bool_]) -> tuple[str, Color]:
    if steps_to_prepare > 0:
        return f"Hiders prepare: seekers move in {steps_to_prepare}", Palette.SLATE
    if seen.any():
        return f"Seekers are winning: they see {seen.sum()} of {len(seen)}", _SEEKERS
    return "Hiders are winning: none is seen", _HIDERS


def draw_hide_and_seek(values: Values, num_hiders: int, first_paid_step: int) -> NDArray[np.uint8]:
    solids, sightings = solids_in(values), values["sightings"]
    agents, first_wall = num_hiders + len(sightings), len(values["body_mass"])
    colors = {agent: _HIDERS if agent < num_hiders else _SEEKERS for agent in range(agents)}
    owners = dict(enumerate(map(_OWNERS.get, values["locked_by"].tolist()), agents))
    walls = [solid for body, solid in solids.items() if body >= first_wall]
    stage = stage_with(_ARENA_CAMERA, _ARENA_FLOOR, walls)
    for body, solid in solids.items():
        if body in owners:
            _draw_prop(stage, solid, owners[body])
        elif body in colors:
            marks.draw_agent(stage, solid, colors[body])
    for seeker, hider in np.argwhere(sightings).tolist():
        if (start := solids.get(num_hiders + seeker)) and (end := solids.get(hider)):
            stage.line(start.position, end.position, _SEEKERS, 0.25)
    marks.draw_grips(stage, values, solids, colors)
    seen = np.logical_or.reduce(sightings)
    for body, solid in solids.items():
        if owner := owners.get(body):
            marks.draw_padlock(stage, solid.top(), owner)
        elif body < num_hiders and seen[body]:
            marks.draw_alarm(stage, solid.top())
    marks.draw_seat(stage, values, solids)
    phase = _phase(first_paid_step - int(values["steps"]), seen)
    return marks.captioned(stage, values, phase, _ARENA_LEGEND)
