"""`w.normal` and `w.shuffle`."""

import math
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

import gpu_pz
from gpu_pz import Field, Spec, Team
from tests.helpers import make

DRAWS = Spec(
    name="draws",
    rules=Path(__file__).with_name("draws.cuh"),
    teams=[Team("t", ["a"], spaces.Box(-9, 9, (1,)), spaces.Discrete(2))],
    state={
        "standard": Field(),
        "scaled": Field(),
        "noise": Field((2,)),
        "deck": Field((4,), np.uint8),
        "rows": Field((3, 2), np.int32),
        "part": Field((5,)),
        "local": Field((6,), np.int32),
        "hands": Field((2, 3), np.int16),
    },
)


@pytest.fixture
def drawn(device):
    env = make(DRAWS, 200_000, device)
    env.reset(seed=0)
    return {name: np.asarray(env.state[name]) for name in DRAWS.state}


def test_normal_draws_are_normal_and_independent(drawn):
    draws = np.column_stack([drawn["standard"], (drawn["scaled"] - 3) / 0.5, drawn["noise"]])
    for column in draws.T:
        assert stats.kstest(column, "norm").pvalue > 0.001
    beyond = int((np.abs(draws) > 3.5).sum())
    assert stats.binomtest(beyond, draws.size, 2 * stats.norm.sf(3.5)).pvalue > 0.001
    for moments in (draws, draws**2):
        assert np.abs(np.corrcoef(moments.T) - np.eye(4)).max() < 0.01


def test_every_order_is_as_likely_as_any_other(drawn):
    orders = {"deck": 24, "rows": 6, "part": 6, "local": 6, "hands": math.factorial(3) ** 2}
    for name, count in orders.items():
        seen, times = np.unique(drawn[name].reshape(200_000, -1), axis=0, return_counts=True)
        assert len(seen) == count, name
        assert stats.chisquare(times).pvalue > 0.001, name
    assert (np.sort(drawn["deck"]) == np.arange(4)).all()
    assert (np.diff(drawn["rows"]) == 1).all()
    assert (drawn["part"][:, 3:] == [3, 4]).all()


def test_a_single_env_draws_as_a_numpy_generator_does():
    env = gpu_pz.make_single(DRAWS)
    for seed in range(300):
        env.generator = np.random.default_rng(seed)
        env.reset()
        twin, pairs = np.random.default_rng(seed), np.arange(6).reshape(3, 2)
        expected = {
            "standard": twin.normal(),
            "scaled": twin.normal(3, 0.5),
            "deck": twin.permutation(4),
            "rows": twin.permutation(pairs),
            "part": [*twin.permutation(3), 3, 4],
            "local": twin.permutation(pairs).ravel(),
        }
        each = [(twin.permutation(3), twin.normal()) for _ in range(2)]
        expected["hands"], expected["noise"] = zip(*each, strict=True)
        for name, value in expected.items():
            np.testing.assert_array_equal(env.state[name][0], np.float32(value), name)
        assert env.generator.random() == twin.random()
