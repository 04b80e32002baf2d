"""The games that the adapters' tests of spaces share, and how those compare values."""

from pathlib import Path

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Spec, Team, to_numpy
from tests.toy_games import fair, pantry, signpost


def medley():
    """Three teams with one Dict and three kinds of choices, and two whose rows are not floats."""
    seen = spaces.Dict(
        picture=spaces.Box(0, 255, (36, 36, 1), np.uint8),
        dials=spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 1], [1, 1]]),
        level=spaces.Box(0, 9, ()),
    )
    teams = {
        "chooser": (seen, spaces.Discrete(3)),
        "pair": (seen, spaces.MultiDiscrete([2, 4])),
        "bits": (seen, spaces.MultiBinary(3)),
        "counter": (spaces.Box(0, 9, (2,), np.uint8), spaces.MultiBinary(2)),
        "dialler": (spaces.MultiDiscrete([2, 9]), spaces.Discrete(2)),
    }
    return Spec(
        name="medley",
        rules=Path(__file__).with_name("medley.cuh"),
        teams=[Team(name, [f"{name}_0"], *pair) for name, pair in teams.items()],
        state={"luck": Field((), np.int32, 0, 1), "heard": Field((5, 3), np.int32)},
        time_limit=5,
    )


GAMES = {
    "pantry": pantry,
    "signpost": signpost,
    "fair": fair,
    "strict": lambda: fair("strict"),
    "medley": medley,
}
# A game and a team that can have its slots.
SEATS = [
    ("pantry", "cooks"),
    ("signpost", "agent"),
    *(("fair", team) for team in ("guessers", "thrower", "ringer")),
    *(("medley", team) for team in ("chooser", "counter", "dialler")),
]


def on_host(value):
    if hasattr(value, "items"):
        return {name: on_host(part) for name, part in value.items()}
    return to_numpy(value)


def assert_equal(found, expected):
    """The same parts in the same order, with the same shapes, dtypes and values."""
    found, expected = on_host(found), on_host(expected)
    assert isinstance(found, dict) == isinstance(expected, dict)
    if not isinstance(expected, dict):
        np.testing.assert_array_equal(found, expected, strict=True)
        return
    assert list(found) == list(expected)
    for name, part in expected.items():
        assert_equal(found[name], part)


def by_slot(batch, team, obs):
    """What the team's slots should see of a native `obs`."""
    rows = obs[:, batch.team_slice(team)]
    return batch.as_observation(batch.teams[team][0], rows.reshape(-1, *rows.shape[2:]))


def heard(env):
    """[N, A, 3]: the actions that the rules of `fair` or `medley` got."""
    return env.batch.snapshot()["heard"]
