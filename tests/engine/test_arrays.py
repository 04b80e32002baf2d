"""Arrays are assigned, compared, walked through and copied by value."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from gpu_pz._backends import nvrtc
from gpu_pz._backends.compiler import CompileError
from gpu_pz._codegen.program import Program
from tests.helpers import make

ARRAYS = Spec(
    name="arrays",
    rules=Path(__file__).with_name("arrays.cuh"),
    teams=[Team("t", ["a"], spaces.Box(0, 99, (3, 2)), spaces.Discrete(2))],
    state={
        "pos": Field((2,)),
        "prev": Field((2,)),
        "grid": Field((3, 2), np.uint8),
        "out": Field((18, 2), np.int32),
        "cube": Field((2, 9, 3), np.int16),
        "facts": Field((9,), bool),
    },
    params={"setting": np.int32([40, 41])},
    tables={"table": np.arange(6, dtype=np.int16).reshape(3, 2)},
)


def assert_arrays_behave(device):
    with make(ARRAYS, 70, device) as env:
        env.reset(seed=0)
        obs = env.step(np.zeros((70, 1), np.int32)).obs
        state = env.snapshot()
    for i in range(70):
        assigned = [[20, 21], [2, 3], [40, 41], [7, 8], [1, i], [i, 1]]
        chosen = [[10, 11], [10, 11], [0, 0]] if i % 2 else [[30, 31], [0, 0], [10, 11]]
        kept = [[10, 11], [10, 11], [5, 11], [0, 1], [2, 3], [3, 4], [6, 6]]
        expected = {
            "pos": [1, i],
            "prev": [1, 9],
            "out": [*assigned, *chosen, [4, 4], [30, 31], *kept],
            "grid": [[30, 31], [21, 20], [10, 11]],
            "cube": [[[1, 1, 2]] * 9, [[3, 4, 5]] * 9],
            "facts": [True, i != 9, True, True, True, False, False, True, True],
        }
        assert {name: state[name][i].tolist() for name in expected} == expected
    assert (obs == [[0, 1], [1, 9], [1, 0.5]]).all()


@pytest.mark.filterwarnings("error::UserWarning")
def test_arrays_behave_as_values_and_draw_no_warning(device):
    assert_arrays_behave(device)


def test_a_debug_build_agrees_and_checks_the_indices_of_a_copy(debug_build):
    assert_arrays_behave("cpu")
    env = make(ARRAYS)
    env.reset(seed=0)
    with pytest.raises(IndexError, match="grid"):
        env.step(np.ones((1, 1), np.int32))


SHAPE, READ_ONLY = "arrays of the same shape", "is read-only"
MISTAKES = {
    "w.pos = w.grid;": SHAPE,
    "w.table[0] = w.pos;": READ_ONLY,
    "w.pos = 0;": SHAPE,
    "w.pos = {1, 2, 3};": SHAPE,
    "w.grid = {{1, 2}, {3}, {4, 5}};": SHAPE,
    "w.facts[0] = w.pos == w.cube[0][0];": SHAPE,
    "vec3(w.pos);": SHAPE,
    "w.table[0] = w.table[1];": READ_ONLY,
    "w.setting = {1, 2};": READ_ONLY,
    "w.shuffle(w.table);": READ_ONLY,
    "const World& seen = w; seen.prev = seen.pos;": READ_ONLY,
    "const World& seen = w; seen.prev.fill(0);": READ_ONLY,
    "const World& seen = w; for (auto& row : seen.grid) row = {1, 2};": READ_ONLY,
    "max(w.pos[0], 0.5);": "with an f",
    "max(1ull, -1);": "both a u64 and an int",
}


@pytest.mark.parametrize(
    "mistake",
    [pytest.param(m, marks=[pytest.mark.thorough] * (i >= 2)) for i, m in enumerate(MISTAKES)],
)
def test_a_mistake_is_a_compile_error_that_names_its_line(mistake, tmp_path):
    (rules := tmp_path / "wrong.cuh").write_text(
        "bool step(World&) { return false; }\n"
        f"void reset(World& w) {{ {mistake} }}\n"
        "void observe(const World&, int, Obs) {}\n"
    )
    spec = dataclasses.replace(ARRAYS, rules=rules)
    with pytest.raises(CompileError, match=MISTAKES[mistake]) as error:
        make(spec)
    assert "wrong.cuh:2" in str(error.value)
    if nvrtc.version():
        with pytest.raises(nvrtc.NvrtcError, match=MISTAKES[mistake]):
            nvrtc.compile_source(Program(spec).source)
