"""Rounding, powers and angles against NumPy's in double precision, at the manual's errors."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from tests.helpers import make

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Each function's exact value and largest relative error, in the order of functions.cuh.
EXACT = {
    "round": (lambda x, _: np.round(x), 0),
    "ceil": (lambda x, _: np.ceil(x), 0),
    "tanh": (lambda x, _: np.tanh(x), 2e-7),
    "tan": (lambda x, _: np.tan(x), 2e-6),
    "atan": (lambda x, _: np.arctan(x), 3e-7),
    "asin": (lambda x, _: np.arcsin(x.clip(-1, 1)), 3e-7),
    "acos": (lambda x, _: np.arccos(x.clip(-1, 1)), 3e-7),
    "atan2": (np.arctan2, 3e-7),
    "pow": (np.power, 3e-7),
    "fmod": (np.fmod, 0),
    "max": (lambda x, _: np.where(x > 0, x, 0), 0),
    "clamp": (lambda x, _: np.where(x > 0, x, 0).clip(0, 1), 0),
}
FUNCTIONS = Spec(
    name="functions",
    rules=Path(__file__).with_name("functions.cuh"),
    teams=[Team("t", ["a"], spaces.Box(0, 1, (1,)), spaces.Discrete(2))],
    state={"given": Field((2,), np.int32), "found": Field((len(EXACT),), np.int32)},
)
TINY, HUGE = np.finfo(np.float32).smallest_normal, np.finfo(np.float32).max
_SIZES = [0, TINY, 1e-20, 0.25, 0.49999997, 0.5, 0.75, 0.99999994, 1, 1.0000001, 1.5, 2, 2.5, 3]
_SIZES += [
    10,
    127,
    128,
    2**23 - 0.5,
    2**23 + 1,
    2**24 - 1,
    2**24,
    2**31,
    1e20,
    HUGE,
    np.inf,
    np.nan,
]
EDGES = np.float32(list(itertools.product([*_SIZES, *np.negative(_SIZES)], repeat=2)))


def calculate(pairs, device):
    with make(FUNCTIONS, len(pairs), device) as env:
        env.reset(seed=0)
        env.state["given"] = np.ascontiguousarray(pairs, np.float32).view(np.int32)
        env.step(np.zeros((len(pairs), 1), np.int32))
        return dict(zip(EXACT, env.snapshot()["found"].view(np.float32).T, strict=True))


def samples(count, seed=0):
    """Pairs: any floats, everyday ones, halves, those near 1, right angles and finite powers."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], (count, 2))
    anything = rng.integers(0x00800000, 0x7F800000, (count, 2), np.int32).view(np.float32)
    near_one = 1 + signs * 10 ** rng.uniform(-8, 0, (count, 2))
    bases = np.float32([*anything[:, 0], *near_one[:, 0], *rng.uniform(0.5, 2, count)])
    exponents = rng.uniform(-89, 89, len(bases)) / np.log(bases)
    parts = [
        signs * anything,
        rng.uniform(-4, 4, (count, 2)),
        rng.uniform(-100, 100, (count, 2)),
        rng.integers(-40, 40, (count, 2)) / 2,
        near_one * signs[:, ::-1],
        rng.integers(-63, 64, (count, 2)) * np.pi / 2,
        np.column_stack([bases, exponents]),
    ]
    return np.concatenate(parts, dtype=np.float32)


def assert_accurate(name, pairs, found):
    function, error = EXACT[name]
    exact = function(*pairs.astype(np.float64).T)
    # So near the ends of the range, the stated error decides whether a result is in it.
    borderline = np.isclose(abs(exact), [[TINY], [HUGE]], rtol=error, atol=0).any(axis=0)
    stated = ~borderline | (error == 0)
    exact = np.where(abs(exact) < TINY, np.copysign(0, exact), exact)
    exact = np.where(abs(exact) > HUGE, np.copysign(np.inf, exact), exact)
    if name == "tan":
        stated &= abs(pairs[:, 0]) <= 100
    np.testing.assert_allclose(found[stated], exact[stated], rtol=error, atol=0)
    np.testing.assert_array_equal(
        *(np.signbit(x[~np.isnan(exact) & stated]) for x in (found, exact))
    )


@pytest.mark.parametrize("name", EXACT)
def test_each_function_is_as_accurate_as_stated(device, name):
    pairs = np.concatenate([EDGES, samples(20_000)])
    assert_accurate(name, pairs, calculate(pairs, device)[name])


@pytest.mark.thorough
def test_each_function_is_as_accurate_as_stated_at_many_more_points():
    pairs = samples(400_000, seed=1)
    for name, found in calculate(pairs, "cpu").items():
        assert_accurate(name, pairs, found)


def test_whole_powers_that_a_float_holds_are_exact(device):
    pairs = [(x, y) for y in range(25) for x in range(-4096, 4097) if abs(x) ** y <= 2**24]
    pairs = np.float64([*pairs, *((2, y) for y in range(-126, 128))])
    np.testing.assert_array_equal(calculate(pairs, device)["pow"], np.power(*pairs.T))
