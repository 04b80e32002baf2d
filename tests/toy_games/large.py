"""Games whose state is too large to copy at every step."""

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from tests.toy_games import HERE


def arcade(side=12, in_place=True):
    """The shape of an emulator. One thread runs a program and logs a stroke for each line. Many
    threads then draw the log onto the newest of four frames, and many copy those out in order.

    Its memory, its clock and its count of visits survive a reset. `arcade_step` is its reference.
    """
    frames = (4, side, side)
    return Spec(
        name="arcade",
        rules=HERE / "arcade.cuh",
        teams=[Team("p", ["player"], spaces.Box(0, 255, frames, np.uint8), spaces.Discrete(4))],
        constants={"SIDE": side},
        state={
            "ram": Field((128,), np.uint8, persistent=True),
            "clock": Field((), np.uint32, persistent=True),
            "visits": Field((37,), np.uint32, in_place=in_place, persistent=True),
            "frames": Field(frames, np.uint8, in_place=in_place),
            "lit": Field((side,), bool, in_place=in_place),
            "newest": Field((), np.int32, 0, 3, in_place=in_place),
            "luck": Field((3,), np.int32),
        },
        scratch={
            "strokes": Field((side,), np.int32, in_place=in_place),
            "canvas": Field((side, side), np.uint8, in_place=in_place),
        },
        time_limit=9,
        serial=True,
        follow_up=True,
    )


def arcade_step(world, actions):
    ram, visits, side = world["ram"].astype(int), world["visits"], len(world["lit"])
    strokes, clock = np.zeros(side, int), world["clock"]
    for line in range(side):
        for _ in range(1 + (ram[line] + actions[0]) % 3):
            clock = (clock * 1664525 + 1013904223) % 2**32
            ram[clock >> 25] ^= clock >> 8 & 255
        strokes[line] = ram[line] % side
    visits[clock % 37] += 1
    canvas = np.where(np.arange(side) <= strokes[:, None], ram[:side, None], 0)
    newest = (world["newest"] + 1) % 4
    frames = world["frames"]
    frames[newest] = np.maximum(canvas, np.roll(canvas, -1, axis=0))
    return {
        "ram": ram,
        "clock": clock,
        "visits": visits,
        "lit": world["lit"] | (strokes == 0),
        "obs": np.roll(frames, -1 - newest, axis=0)[None],
        "reward": [frames[newest, 0, 0] / 255],
        "done": clock % 16 == 0 or world["steps"] == world["time_limit"],
    }


def garden(plots=2000, gardeners=2):
    """Asks for nothing, and has far more state than a tile holds. Each gardener walks a ring of
    plots, waters one a step and is paid what it then holds."""
    names = [f"gardener_{i}" for i in range(gardeners)]
    return Spec(
        name="garden",
        rules=HERE / "garden.cuh",
        teams=[Team("gardeners", names, spaces.Box(0, 1e6, (2,)), spaces.Discrete(3))],
        constants={"PLOTS": plots},
        state={
            "water": Field((plots, 2)),
            "can": Field((2,)),
            "place": Field((gardeners,), np.int32, 0, plots - 1),
        },
        scratch={"dew": Field((plots,))},
        time_limit=20,
    )


def kiln(bricks=50):
    """Fields in place beside every other feature. Parameters make it print or fail an assert."""
    bricks_field = Field((bricks,), np.int32, in_place=True)
    seen = spaces.Box(0, 10**6, (bricks,), np.int32)
    return Spec(
        name="kiln",
        rules=HERE / "kiln.cuh",
        teams=[Team("stokers", ["left", "right"], seen, spaces.Discrete(3))],
        constants={"BRICKS": bricks},
        state={
            "heat": bricks_field,
            "fuel": Field((bricks,), np.uint8, in_place=True, persistent=True),
            "out": Field((2,), bool, in_place=True),
            "odd": Field((), np.int32),
        },
        scratch={"before": bricks_field},
        params={"say": False, "fail_in_step": -1, "fail_in_follow_up": -1},
        action_mask="advisory",
        agents_leave=True,
        follow_up=True,
        time_limit=5,
    )
