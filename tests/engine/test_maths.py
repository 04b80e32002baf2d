"""The engine's own maths against NumPy's in double precision."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from tests.helpers import make

SIN, COS, EXP, LOG, SOFTPLUS, FLOOR, TINY = range(7)
EXTREMES = slice(7, 12)
ZEROS_AND_OTHERS = np.float32([0.0, -0.0, 1.0, -1.0])
CALCULATOR = Spec(
    name="calculator",
    rules=Path(__file__).with_name("maths.cuh"),
    teams=[Team("t", ["a"], spaces.Box(-np.inf, np.inf, (12,)), spaces.Box(-np.inf, np.inf, (1,)))],
    state={"x": Field()},
)


def calculate(x, device):
    env = make(CALCULATOR, len(x), device)
    env.reset(seed=0)
    return env.step(np.float32(x).reshape(-1, 1, 1)).obs[:, 0]


@pytest.mark.parametrize(
    ("column", "exact", "points", "rtol", "atol"),
    [
        (SIN, np.sin, np.linspace(-1e4, 1e4, 200_001), 0, 2e-7),
        (COS, np.cos, np.linspace(-1e4, 1e4, 200_001), 0, 2e-7),
        (SIN, np.sin, np.linspace(-0.5, 0.5, 20_001), 2e-7, 0),
        (EXP, np.exp, np.linspace(-87, 88, 200_001), 2e-7, 0),
        (LOG, np.log, np.geomspace(1e-37, 1e38, 200_001), 3e-7, 0),
        (SOFTPLUS, lambda x: np.logaddexp(0, x), np.linspace(-500, 500, 200_001), 5e-7, 1e-37),
        (FLOOR, np.floor, np.append(np.linspace(-3, 3, 25), [-1e30, 1e30, 2**31]), 0, 0),
    ],
)
def test_each_function_is_accurate_to_float32(device, column, exact, points, rtol, atol):
    points = points.astype(np.float32)
    result = calculate(points, device)[:, column]
    np.testing.assert_allclose(result, exact(points.astype(np.float64)), rtol=rtol, atol=atol)


def test_subnormals_are_flushed_in_the_rules_and_not_in_the_caller(device):
    assert not calculate(np.full(10_000, 1e-20), device)[:, TINY].any()
    assert np.float32(1e-20) * np.float32(1e-20) > 0


def test_of_two_zeros_min_and_max_give_the_second(device):
    found = calculate(ZEROS_AND_OTHERS[:2], device)[:, EXTREMES]
    assert not found.any()
    assert np.signbit(found).tolist() == [[0, 1, 0, 1, 0], [0, 1, 0, 1, 0]]
