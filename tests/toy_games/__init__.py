"""Small games that exercise the engine's less usual parts, with outcomes that are easy to tell."""

from pathlib import Path

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Spec, Team

HERE = Path(__file__).parent


def _box(size):
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def survivors(time_limit=6, last_step="both", cooperative=False):
    """A keeper and three runners. A runner who plays 1 leaves; the game ends when all have.

    Everyone is offered a reward of 1 a step. The keeper observes [steps, runners left, luck] and a
    runner [steps, its luck]. Luck is drawn at each step.
    """
    return Spec(
        name="survivors",
        rules=HERE / "survivors.cuh",
        teams=[
            Team("keeper", ["keeper"], _box(3), spaces.Discrete(3)),
            Team("runners", [f"runner_{i}" for i in range(3)], _box(2), spaces.Discrete(2)),
        ],
        state={"gone": Field((4,), bool), "luck": Field((4,))},
        params={"wage": 1.0},
        info={"played": Field((), np.int32)},
        time_limit=time_limit,
        last_step=last_step,
        agents_leave=True,
        cooperative=cooperative,
    )


def nim(action_mask="strict"):
    """Two players take turns to remove 1 to 3 of 7 stones. Taking the last wins 1 and costs 1.

    Action k takes k + 1 stones. A player observes [stones, whether it is their turn], and the
    global state is [stones, turn].
    """
    return Spec(
        name="nim",
        rules=HERE / "nim.cuh",
        teams=[
            Team(
                "players",
                ["player_0", "player_1"],
                spaces.Box(0, 7, (2,), np.uint8),
                spaces.Discrete(3),
            )
        ],
        state={"stones": Field((), np.int32, 0, 7), "turn": Field((), np.int32, 0, 1)},
        agents_wait=True,
        action_mask=action_mask,
        global_state=spaces.Box(0, 7, (2,), np.float32),
    )


def echo(continuous=False):
    """Two agents with actions of different lengths, who observe the actions that the rules got."""
    long, short = (
        (spaces.Box(-1, 2, (3,)), spaces.Box(-np.inf, np.inf, (2,)))
        if continuous
        else (spaces.MultiDiscrete([2, 3, 100]), spaces.MultiDiscrete([4, 5]))
    )
    return Spec(
        name="echo",
        rules=HERE / "echo.cuh",
        teams=[Team("long", ["long"], _box(3), long), Team("short", ["short"], _box(3), short)],
        state={"heard": Field((2, 3))},
        time_limit=10,
    )


def recall(delay=4):
    """An agent sees a cue of -1 or 1 at first, and `delay` steps later earns 1 for naming it."""
    return Spec(
        name="recall",
        rules=HERE / "recall.cuh",
        teams=[Team("agent", ["agent"], _box(2), spaces.Discrete(2))],
        state={"cue": Field((), np.int32, 0, 1)},
        constants={"DELAY": delay},
    )


def two_step():
    """The game of Rashid et al. (2018). The first agent picks a sure 7, or a game of 0, 1, 1, 8.

    An agent observes the stage and itself, one-hot.
    """
    return Spec(
        name="two_step",
        rules=HERE / "two_step.cuh",
        teams=[Team("pair", ["first", "second"], _box(5), spaces.Discrete(2))],
        state={"stage": Field((), np.int32, 0, 2)},
    )


def spot(time_limit=3, side=36):
    """An agent earns 1 for naming the lit quarter of a frame. A second frame has `steps`."""
    return Spec(
        name="spot",
        rules=HERE / "spot.cuh",
        teams=[
            Team(
                "agent",
                ["agent"],
                spaces.Box(0, 255, (2, side, side), np.uint8),
                spaces.Discrete(4),
            )
        ],
        state={"corner": Field((), np.int32, 0, 3)},
        constants={"SIDE": side},
        time_limit=time_limit,
    )


def pantry():
    """Two cooks flip three switches each, and earn 1 for each that matches a random recipe.

    A cook observes a Dict of mixed dtypes: the recipe, its own index, the steps, and a 2 x 3 shelf
    whose first row is the switches that it last set and whose second is the other cook's.
    """
    seen = spaces.Dict(
        shelf=spaces.Box(0, 1, (2, 3), np.float32),
        recipe=spaces.MultiBinary(3),
        cook=spaces.Discrete(2),
        steps=spaces.Box(0, 99, (), np.float32),
    )
    return Spec(
        name="pantry",
        rules=HERE / "pantry.cuh",
        teams=[Team("cooks", ["cook_0", "cook_1"], seen, spaces.MultiBinary(3))],
        state={"recipe": Field((3,), np.int8, 0, 1), "switches": Field((2, 3), np.int8, 0, 1)},
        time_limit=5,
    )


def signpost():
    """An agent observes a number from 10 to 13, and earns 1 for playing that less 10."""
    return Spec(
        name="signpost",
        rules=HERE / "signpost.cuh",
        teams=[Team("agent", ["agent"], spaces.Discrete(4, start=10), spaces.Discrete(4))],
        state={"sign": Field((), np.int32, 0, 3)},
        time_limit=5,
    )


def fair(action_mask=None):
    """Teams with spaces of every kind, who are each paid for playing a random `prize` of 0 or 1.

    Two guessers (Dict, Discrete(3)) name it, a thrower (another Dict, Box(2)) aims both values at
    it, and a ringer (Box, MultiBinary(3)) sets each bell to it. `heard` has the actions that the
    rules got. Under a mask, a guess of 2 is illegal and so is leaving the last bell silent.
    """
    guesser = spaces.Dict(prize=spaces.Discrete(2), last=_box(1))
    thrower = spaces.Dict(last=_box(2), prize=spaces.Box(0, 1, (1,)))
    return Spec(
        name="fair",
        rules=HERE / ("fair_masked.cuh" if action_mask else "fair.cuh"),
        teams=[
            Team("guessers", ["guesser_0", "guesser_1"], guesser, spaces.Discrete(3)),
            Team("thrower", ["thrower"], thrower, spaces.Box(-1, 2, (2,))),
            Team("ringer", ["ringer"], _box(4), spaces.MultiBinary(3)),
        ],
        state={"prize": Field((), np.int32, 0, 1), "heard": Field((4, 3))},
        time_limit=5,
        action_mask=action_mask,
    )
