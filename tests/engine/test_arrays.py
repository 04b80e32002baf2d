"""Arrays are assigned, compared, walked through and copied by value."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from gpu_pz._backends import nvrtc
from gpu_pz._backends.compiler import CompileError
from gpu_pz._codegen.program import Program, Variant
from gpu_pz._make import make_variant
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


ALIKE = """
void reset(World& w) {
  w.pos = {1, 2};
  auto& same = w.prev;
  same = w.pos;
  for (auto& row : w.grid) row = w.pos;
  auto second = w.grid[1];
  second = w.table;
  auto third = w.grid[2];
  third = {7, 8};
  auto first = w.grid[0];
  first[0] = 9;
  auto spare = copy(w.grid);
  auto prev = w.prev;
  prev = spare[0];
  auto held = spare[2];
  held = w.pos;
  w.pos = spare[2];
  %s
}
bool step(World& w) {
  w.reward = w.prev;
  return false;
}
void put(Obs obs) { obs.twin = obs.pos; }
void observe(const World& w, int, Obs obs) {
  auto pos = obs.pos;
  pos = w.pos;
  put(obs);
  auto mine = obs.t(), again = mine;
  again.third = obs.twin;
  auto whole = copy(obs);
  if (obs != whole || whole != obs) obs.fill(0);
  swap(obs, whole);
}
void observe_global(const World& w, GlobalState all) { all = w.grid; }
"""
SET_BITS = "write_bits<12>(w.bits, 1, 0xf0f);"
LIST_BITS = "w.bits = {0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0};"


def alike(in_place):
    """Where the CPU takes one env at a time, all these arrays of one shape have one type."""
    seen = spaces.Dict({name: spaces.Box(0, 9, (2,)) for name in ("pos", "third", "twin")})
    return Spec(
        name="alike",
        rules=ALIKE % (SET_BITS if in_place else LIST_BITS),
        teams=[Team("t", ["a", "b"], seen, spaces.Discrete(2))],
        state={
            **{name: Field((2,)) for name in ("pos", "prev")},
            "grid": Field((3, 2), in_place=in_place),
            "bits": Field((14,), np.uint8),
        },
        tables={"table": np.float32([3, 4])},
        global_state=spaces.Box(0, 9, (3, 2)),
    )


def assert_like_arrays_are_copied(env):
    env.reset(seed=0)
    ts, state = env.step(np.zeros((env.num_envs, 2), np.int32)), env.snapshot()
    assert (state["grid"] == [[9, 2], [3, 4], [7, 8]]).all()
    assert (state["pos"] == [1, 2]).all()
    assert (state["bits"] == [0, *[1] * 4, *[0] * 4, *[1] * 4, 0]).all()
    assert (ts.reward == [9, 2]).all()
    assert (ts.obs == [1, 2] * 3).all()
    assert (ts.global_state == state["grid"]).all()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("single", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_arrays_whose_types_coincide_are_still_copied(single):
    variant = Variant(host_random=single)
    env = make_variant(variant, alike(not single), 1, device="cpu", global_state=True)
    assert_like_arrays_are_copied(env)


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
