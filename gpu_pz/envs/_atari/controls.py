"""A game's actions as a space, and as keys."""

from typing import Any

import numpy as np
from gymnasium import spaces

_DIRECTIONS = {
    **{"UP": "up: up", "DOWN": "down: down", "LEFT": "left: left", "RIGHT": "right: right"},
    **{"UPLEFT": "q: up and left", "UPRIGHT": "w: up and right"},
    **{"DOWNLEFT": "a: down and left", "DOWNRIGHT": "s: down and right"},
}
_KEYS = {
    "NOOP": "",
    "FIRE": "space: fire",
    **_DIRECTIONS,
    **{f"{direction}FIRE": f"shift+{key}, firing" for direction, key in _DIRECTIONS.items()},
}


def action_space(actions: list[str], continuous: bool) -> spaces.Space[Any]:
    if continuous:
        return spaces.Box(*np.array([[0, -np.pi, 0], [1, np.pi, 1]], np.float32))
    return spaces.Discrete(len(actions))


def keys(actions: list[str]) -> dict[str, int]:
    return {_KEYS[action]: number for number, action in enumerate(actions)}
