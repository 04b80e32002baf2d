"""What the tests of Madrona's two games share."""

import numpy as np

from tests.helpers import assert_same, make, play
from tests.originals.madrona_bodies import SLACK, Scene, held_bodies, moved

# Samples of this size tell distributions apart whose cumulative shares differ by 0.035.
LEVELS = 4000


def worlds(env):
    """Each env's state, and its bodies."""
    snapshot = env.snapshot()
    names = [*env.spec.state, "engine.steps"]
    states = [{name: snapshot[name][i] for name in names} for i in range(env.num_envs)]
    return [(state, Scene(state)) for state in states]


def put(env, index, body, x, y, yaw=0.0):
    env.state["body_position"][index, body, :2] = x, y
    env.state["body_orientation"][index, body] = np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)


def skip_to(env, steps):
    env.restore({**env.snapshot(), "engine.steps": np.full(env.num_envs, steps, np.int32)})


def is_free(agent, *moments):
    """Whether nothing could have touched it between these moments."""
    return all(
        held_bodies(state)[agent] is None and scene.is_clear(agent, margin=1.5)
        for state, scene in moments
    )


def assert_stride(before, after, agent, expected):
    """The floor's friction takes a little."""
    np.testing.assert_allclose(
        np.hstack(moved(before, after, agent)), np.hstack(expected), atol=0.01
    )


def count_loose(ranges):
    """How many ranges are too wide to have tested much."""
    return sum(high - low > 100 * SLACK for low, high in ranges)


def assert_episodes_follow_from_the_seed(game):
    """Over several episodes, whatever else is in the batch."""
    alone, among = make(game, 1), make(game, 3)
    for env, seeds in ((alone, [7]), (among, [5, 6, 7])):
        env.params["time_limit"] = 3
        env.reset(seed=seeds)
    for first, second in zip(play(alone, 10), play(among, 10), strict=True):
        assert_same({"obs": first.obs[0]}, {"obs": second.obs[2]})


def assert_uniform(samples, low, high):
    """Within the bounds, and by Kolmogorov's test at about one chance in 10,000."""
    shares = np.sort((np.ravel(samples) - low) / (high - low))
    assert shares[0] >= -1e-5
    assert shares[-1] <= 1 + 1e-5
    assert abs(shares - np.linspace(0, 1, len(shares))).max() < 2.2 / np.sqrt(len(shares))


def assert_alike(first, second):
    """Two samples are of one distribution, by the same test."""
    first, second = np.sort(first), np.sort(second)
    points = np.concatenate([first, second])
    shares = [np.searchsorted(each, points, "right") / len(each) for each in (first, second)]
    assert abs(shares[0] - shares[1]).max() < 2.2 * np.sqrt(1 / len(first) + 1 / len(second))
