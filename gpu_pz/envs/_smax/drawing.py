"""Draws a battle from above, with north at the top."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.drawing import Canvas, Palette, faded, mix
from gpu_pz.envs._seat import seat_in
from gpu_pz.envs._smax.keys import TARGET_KEYS

_PIXELS = 640
_FIRST_ATTACK = 5


def draw_battle(num_allies: int, shorthands: Sequence[str], state: Values) -> NDArray[np.uint8]:
    width, height = float(state["map_width"]), float(state["map_height"])
    half = 0.52 * max(width, height)
    window = (width / 2 - half, height / 2 + half, width / 2 + half, height / 2 - half)
    canvas = Canvas((_PIXELS, _PIXELS), window, Palette.MIST)
    canvas.rectangle((0, 0), (width, height), Palette.PAPER, outline=Palette.GREY)
    caption = (window[0] + half / 14, window[1] - half / 11)
    canvas.text(caption, f"step {state['steps']}", half / 20, Palette.GREY, anchor="lm")

    types, living = state["unit_type"], state["health"] > 0
    places = [(x, y) for x, y in state["position"].tolist()]
    radii = state["unit_type_radiuses"][types].tolist()
    colors = [Palette.BLUE] * num_allies + [Palette.RED] * (len(types) - num_allies)
    for unit in np.flatnonzero(~living):
        canvas.circle(places[unit], radii[unit], mix(colors[unit], Palette.PAPER, 0.8))
    for unit in np.flatnonzero(living & (state["attack"] >= _FIRST_ATTACK)):
        opponent = int(state["attack"][unit]) - _FIRST_ATTACK
        target = num_allies + opponent if unit < num_allies else num_allies - 1 - opponent
        distance = np.linalg.norm(state["position"][target] - state["position"][unit])
        if living[target] and distance < state["unit_type_attack_ranges"][types[unit]]:
            canvas.line([places[unit], places[target]], faded(colors[unit], 0.45), half / 200)
    for unit in np.flatnonzero(living):
        place, radius = places[unit], radii[unit]
        share = min(float(state["health"][unit] / state["unit_type_health"][types[unit]]), 1)
        canvas.circle(place, radius, colors[unit])
        canvas.text(place, shorthands[types[unit]], 1.3 * radius, Palette.WHITE, bold=True)
        top = np.pi / 2
        canvas.arc(place, 1.25 * radius, top, top - 2 * np.pi * share, Palette.GREEN, radius / 4)
    if (seat := seat_in(state)) is not None:
        canvas.circle(places[seat], 1.9 * radii[seat], outline=Palette.ORANGE, width=half / 130)
        opponents = range(num_allies, len(types)) if seat < num_allies else range(num_allies)[::-1]
        for key, other in zip(TARGET_KEYS, opponents, strict=False):
            if living[other]:
                x, y = places[other]
                canvas.text((x, y + 1.4 * radii[other] + half / 40), key, half / 22, bold=True)
    return canvas.pixels()
