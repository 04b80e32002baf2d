"""Madrona's Hide and Seek."""

import functools

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Field, Spec, Team, Values
from gpu_pz.envs._madrona import lidar, states
from gpu_pz.envs._rules import RULES
from gpu_pz.options import flag, whole_number
from gpu_pz.rigid_bodies import Bodies

BOXES, RAMPS, WALLS = 9, 2, 30
# The first step on which seekers move and rewards are paid.
FIRST_PAID_STEP = 96
_LARGEST_TEAM = 3
_TARGETS = 2 * _LARGEST_TEAM - 1 + BOXES + RAMPS
_KEYS = {
    ": stand": [5, 5, 5, 0, 0],
    "up: forward": [5, 10, 5, 0, 0],
    "down: back": [5, 0, 5, 0, 0],
    "left: turn left": [5, 5, 8, 0, 0],
    "right: turn right": [5, 5, 2, 0, 0],
    "a: step left": [0, 5, 5, 0, 0],
    "d: step right": [10, 5, 5, 0, 0],
    "tap space: grab or let go": [5, 5, 5, 1, 0],
    "tap l: lock or unlock": [5, 5, 5, 0, 1],
}


def _team(name: str, size: int) -> Team:
    return Team(
        name,
        [f"{name}_{i}" for i in range(size)],
        spaces.Box(-np.inf, np.inf, (142,), np.float32),
        spaces.MultiDiscrete([11, 11, 11, 2, 2]),
    )


def _draw(values: Values, num_hiders: int) -> NDArray[np.uint8]:
    from gpu_pz.envs._madrona.drawing import draw_hide_and_seek

    return draw_hide_and_seek(values, num_hiders, FIRST_PAID_STEP)


def spec(num_hiders: int = 3, num_seekers: int = 2, blank_unseen: bool = True) -> Spec:
    """Hiders build with boxes and lock them, and then seekers look for them."""
    num_hiders = whole_number("num_hiders", num_hiders, 1, _LARGEST_TEAM)
    num_seekers = whole_number("num_seekers", num_seekers, 1, _LARGEST_TEAM)
    agents = num_hiders + num_seekers
    bodies = Bodies(moving=agents + BOXES + RAMPS, static=WALLS + 1, joints=agents)
    return Spec(
        name="hide_and_seek_v0",
        rules=RULES / "madrona" / "hide_and_seek.cuh",
        teams=[_team("hider", num_hiders), _team("seeker", num_seekers)],
        constants={
            **bodies.constants,
            "NUM_HIDERS": num_hiders,
            "BOXES": BOXES,
            "RAMPS": RAMPS,
            "FIRST_PAID_STEP": FIRST_PAID_STEP,
            "LIDAR_RAYS": lidar.RAYS,
        },
        state={
            **bodies.state,
            "locked_by": Field((BOXES + RAMPS,), np.uint8, high=2),
            "sightings": Field((num_seekers, num_hiders), bool),
            "agent_velocity": Field((agents, 3), in_place=True),
        },
        scratch={
            **bodies.scratch,
            "segments": Field((WALLS, 4), in_place=True),
            "taken": Field((WALLS + BOXES + RAMPS, 4), in_place=True),
            **dict.fromkeys(("num_segments", "num_taken"), Field((), np.int32)),
            "in_reach": Field((agents,), np.int8),
            "seen": Field((agents, _TARGETS), bool, in_place=True),
            "lidar": Field((agents, lidar.RAYS), in_place=True),
        },
        params={"blank_unseen": flag("blank_unseen", blank_unseen)},
        info={"hiders_seen": Field((), bool)},
        tables={"lidar_fan": lidar.FAN},
        time_limit=240,
        finite_horizon=True,
        cooperative=True,
        check_state=states.check,
        draw=functools.partial(_draw, num_hiders=num_hiders),
        keys=_KEYS,
        render_fps=30,
        training={
            "total_steps": 8_000_000,
            # A hider does not observe whether it is seen, but the seekers' masks show it.
            "critic": "central",
            "rollout_steps": 60,
            "gae_lambda": 0.9,
            "entropy_bonus": 0.002,
        },
    )
