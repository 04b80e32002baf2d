"""Madrona's Escape Room."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Field, Score, Spec, Team, Values
from gpu_pz.envs._madrona import lidar, states
from gpu_pz.envs._rules import RULES
from gpu_pz.rigid_bodies import Bodies

AGENTS, CUBES, ROOMS = 2, 5, 3
# A door and two walls end each room. Then come three outer walls and the floor.
_STATIC = 3 * ROOMS + 4
_KEYS = {
    ": stand": [0, 0, 2, 0],
    "up: forward": [2, 0, 2, 0],
    "down: back": [2, 4, 2, 0],
    "left: turn left": [0, 0, 3, 0],
    "right: turn right": [0, 0, 1, 0],
    "a: step left": [2, 6, 2, 0],
    "d: step right": [2, 2, 2, 0],
    "tap space: grab or let go": [0, 0, 2, 1],
}


def _draw(values: Values) -> NDArray[np.uint8]:
    from gpu_pz.envs._madrona.drawing import draw_escape_room

    return draw_escape_room(values)


def spec() -> Spec:
    """Two agents press buttons and move cubes to get through three rooms."""
    bodies = Bodies(moving=AGENTS + CUBES, static=_STATIC, joints=AGENTS)
    agents = Team(
        "agent",
        [f"agent_{i}" for i in range(AGENTS)],
        spaces.Box(-np.inf, np.inf, (94,), np.float32),
        spaces.MultiDiscrete([4, 8, 5, 2]),
    )
    return Spec(
        name="escape_room_v0",
        rules=RULES / "madrona" / "escape_room.cuh",
        teams=[agents],
        constants={**bodies.constants, "ROOMS": ROOMS, "LIDAR_RAYS": lidar.RAYS},
        state={
            **bodies.state,
            "button_position": Field((ROOMS, 2, 2), in_place=True),
            "button_pressed": Field((ROOMS, 2), bool),
            "door_open": Field((ROOMS,), bool),
            "best_y": Field((AGENTS,)),
        },
        scratch={
            **bodies.scratch,
            "pressed_by": Field((AGENTS + CUBES,), np.uint8),
            "lidar_distance": Field((AGENTS, lidar.RAYS), in_place=True),
            "lidar_kind": Field((AGENTS, lidar.RAYS), np.uint8, in_place=True),
        },
        info={"doors_passed": Field((), np.int32)},
        tables={"lidar_fan": lidar.FAN},
        time_limit=200,
        finite_horizon=True,
        cooperative=True,
        check_state=states.check,
        draw=_draw,
        score=Score("doors_passed", "doors_passed"),
        keys=_KEYS,
        render_fps=25,
        training={
            "total_steps": 1_000_000,
            "gamma": 0.98,
            "gae_lambda": 0.9,
            "entropy_bonus": 0.02,
        },
    )
