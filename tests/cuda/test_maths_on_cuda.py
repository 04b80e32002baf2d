"""Arrays, functions, rotations and draws give the CPU's bits, as emulated and as NVRTC's PTX."""

import numpy as np
import pytest

from gpu_pz._backends import nvrtc
from gpu_pz._codegen.program import Program
from tests import test_released_rules
from tests.cuda.tools import step_work
from tests.cuda.tools.worker import on_emulator
from tests.engine import test_arrays, test_draws, test_functions, test_rotations
from tests.helpers import assert_same, make

pytestmark = [
    pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed"),
    pytest.mark.thorough,
]


def functions(device):
    subnormal = [[1e-40, 1], [1, 1e-40], [-1e-40, 3], [1e-40, 2e-40], [2e-40, 0], [0, -1e-40]]
    pairs = np.concatenate([test_functions.EDGES, test_functions.samples(100), subnormal])
    found = test_functions.calculate(pairs, device)
    # The tangent is stated only for moderate arguments.
    return found | {"tan": found["tan"][abs(pairs[:, 0]) <= 100]}


def draws(device):
    with make(test_draws.DRAWS, 100, device) as env:
        env.reset(seed=0)
        return env.snapshot()


@pytest.mark.parametrize("as_ptx", [False, True])
@on_emulator
def test_both_devices_give_the_same_bits(driver, as_ptx):
    if as_ptx:
        driver.run = step_work.run_as_ptx
    test_arrays.assert_arrays_behave("cuda")
    assert_same(functions("cuda"), functions("cpu"))
    assert_same(draws("cuda"), draws("cpu"))
    assert_same(test_rotations.operate(100, "cuda"), test_rotations.operate(100, "cpu"))


@pytest.mark.parametrize("layout", test_released_rules.LAYOUTS)
@on_emulator
def test_views_move_as_on_the_cpu(driver, layout):
    test_released_rules.assert_views_move(
        make(test_released_rules.moving_views(layout), 70, "cuda")
    )


@on_emulator
def test_arrays_on_chip_and_in_place_are_alike(driver):
    env = make(test_arrays.alike(in_place=True), 70, "cuda", global_state=True)
    test_arrays.assert_like_arrays_are_copied(env)


@pytest.mark.parametrize(
    "spec",
    [test_functions.FUNCTIONS, test_rotations.ROTATIONS, test_draws.DRAWS],
    ids=lambda s: s.name,
)
def test_none_of_it_needs_doubles(spec):
    assert not step_work.binary(Program(spec).source).double_instructions
