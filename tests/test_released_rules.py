"""Rules that were written against release 0.1.0 build, and mean what they did."""

import dataclasses
import warnings
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

import gpu_pz
from gpu_pz import Spec, Team
from gpu_pz._backends import nvrtc
from gpu_pz._backends.rule_warnings import warn_about_rules
from gpu_pz._codegen.program import Program, Variant
from gpu_pz._make import make_variant
from tests.authoring.texts import COMPILERS, use_compiler
from tests.helpers import make

pytestmark = pytest.mark.filterwarnings("ignore:.*(nothing is copied):UserWarning")

OWN_NAMES = """
#define UNIT 0.5f
#define LIMIT 4
#define messages 3
#define seeded true
#define afresh 1
#ifndef __CUDACC__
#define __global__
#endif
#define CHOSEN observe_at_half_scale
#define observe CHOSEN
struct Share { float part; };
void reset(World&) {}
bool step(World&) { return false; }
template <class Scale>
void observe(const World&, int, Obs obs, Scale scale) { obs[0] = LIMIT * scale; }
void observe(const World& w, int agent, Obs obs) { observe(w, agent, obs, Share{UNIT}.part); }
"""
AROUND_A_BUILT_IN_GAME = """
#define observe built_in_observe
#include "%s"
#undef observe
void observe(const World& w, int agent, Obs obs) { %s }
"""
REUSES = {
    "tag_continuous_v0": ("tag_continuous.cuh", "built_in_observe(w, agent, obs);", slice(None)),
    "smax_v0": (
        "smax_discrete.cuh",
        "observe_unit_list(w, agent, obs);",
        slice(-10),
    ),
    "hanabi_v5": (
        "hanabi.cuh",
        "Encoder out{obs}; encode_hands(w, agent, out); out.add_unary<40>(w.deck_size);",
        slice(167),
    ),
}


def test_the_rules_own_names_and_macros_leave_the_engine_alone(tmp_path):
    (rules := tmp_path / "own.cuh").write_text(OWN_NAMES)
    team = Team("team", ["agent"], spaces.Box(0, 9, (1,)), spaces.Discrete(2))
    spec = Spec(name="own", rules=rules, teams=[team], state={"unused": gpu_pz.Field()})
    assert gpu_pz.make(spec, device="cpu").reset().obs.item() == 2
    if nvrtc.version():
        assert "gpz_step" in nvrtc.compile_source(Program(spec).source).kernels


@pytest.mark.thorough
def test_a_table_that_is_assigned_another_views_it_for_the_rest_of_the_call():
    rules = """
    void reset(World& w) { w.easy = w.hard; w.level = w.easy[1]; }
    bool step(World&) { return false; }
    void observe(const World& w, int, Obs obs) { obs[0] = w.level + w.easy[0]; }
    """
    team = Team("team", ["agent"], spaces.Box(0, 99, (1,)), spaces.Discrete(2))
    tables, state = {"easy": [1, 2], "hard": [30, 40]}, {"level": gpu_pz.Field()}
    spec = Spec(name="levels", rules=rules, teams=[team], state=state, tables=tables)
    with pytest.warns(UserWarning, match="nothing is copied"):
        assert gpu_pz.make(spec, device="cpu").reset().obs.item() == 41


@pytest.mark.thorough
@pytest.mark.parametrize("game", REUSES)
def test_a_built_in_games_functions_can_be_called_as_before(game, tmp_path):
    header, body, part = REUSES[game]
    (rules := tmp_path / "own.cuh").write_text(AROUND_A_BUILT_IN_GAME % (header, body))
    own = dataclasses.replace(gpu_pz.spec(game), rules=rules)
    found, expected = (gpu_pz.make(g, 3, device="cpu").reset(seed=0).obs for g in (own, game))
    np.testing.assert_array_equal(found[..., part], expected[..., part])


def test_a_field_may_have_the_name_of_a_later_draw(tmp_path):
    (rules := tmp_path / "own.cuh").write_text(
        """
        void reset(World& w) { w.normal[1] = 2; w.shuffle = 3; }
        bool step(World&) { return false; }
        void observe(const World& w, int, Obs obs) { obs[0] = w.normal[1] * w.shuffle; }
        """
    )
    team = Team("team", ["agent"], spaces.Box(0, 9, (1,)), spaces.Discrete(2))
    state = {"normal": gpu_pz.Field((2,)), "shuffle": gpu_pz.Field()}
    spec = Spec(name="own", rules=rules, teams=[team], state=state)
    assert gpu_pz.make(spec, device="cpu").reset().obs.item() == 6


OWN_FOLLOW_UPS = {
    "function": ("int follow_up(const World&, int n) { return n; }", "follow_up(w, 6)"),
    "constant": ("constexpr int follow_up = 6;", "follow_up"),
    "imported": (
        "namespace own { int follow_up(World&) { return 6; } }\nusing namespace own;",
        "follow_up(w)",
    ),
}


@pytest.mark.parametrize(
    "kind",
    [pytest.param(k, marks=[pytest.mark.thorough] * (k != "function")) for k in OWN_FOLLOW_UPS],
)
def test_the_name_of_a_later_hook_is_the_rules_own(kind):
    declaration, use = OWN_FOLLOW_UPS[kind]
    rules = f"""{declaration}
        void reset(World& w) {{ w.n = {use}; }}
        bool step(World&) {{ return false; }}
        void observe(const World& w, int, Obs obs) {{ obs[0] = w.n; }}
    """
    team = Team("team", ["agent"], spaces.Box(0, 9, (1,)), spaces.Discrete(2))
    spec = Spec(name="own", rules=rules, teams=[team], state={"n": gpu_pz.Field()})
    assert gpu_pz.make(spec, device="cpu").reset().obs.item() == 6
    if nvrtc.version():
        assert "gpz_step" in nvrtc.compile_source(Program(spec).source).kernels


# Each result differs from what the engine's function of that name would give.
OWN_MATHS = """
struct Vec3 { float x, y, z; };
struct Quat { float x, y, z, w; };
template <class Row> Vec3 vec3(Row row) { return {row[0], row[1], 7}; }
template <class Row> Quat quat(Row row) { return {row[0], 0, 0, 8}; }
void start(World& w) { assign(w.pair, {3, 4}); }
template <class Row> void assign(Row row, Vec3 v) { row[0] = v.z; }
template <class Row> float copy(Row row) { return row[1]; }
template <class A, class B> int swap(A&&, B&&) { return 3; }
template <class A> int exchange(A, A) { return 4; }
template <class Row> int fill(Row, int) { return 5; }
template <class T, int P, int N> bool operator==(Array<T, P, N>, Array<T, P, N>) { return false; }
template <class A, class B> bool operator!=(const A&, const B&) { return true; }
float dot(Vec2 a, Vec2 b) { return a.x * b.x + a.y * b.y; }
float cross(Vec2 a, Vec2 b) { return a.x * b.y - a.y * b.x; }
Vec2 operator-(Vec2 a) { return {-a.x, -a.y}; }
Vec2 rotate(Vec2 a, float) { return a; }
Vec2 normalised(Vec2 a) { return a; }
int round(float x) { return to_int(x + 0.5f); }
int pow(int, int) { return 11; }
float tanh(float x) { return x; }
namespace own { float atan2(float, float) { return 12; } }
using namespace own;
float max(float, int) { return 13; }
using gpz::clamp;
float clamp(float, float, short) { return 14; }
template <class Row> float gap(Row a, Row b) { return a[0] - b[0]; }

void reset(World& w) {
  start(w);
  assign(w.rows[1], vec3(w.pair));
}
bool step(World&) { return false; }
void observe(const World& w, int, Obs obs) {
  const Vec2 v = vec2(w.pair);
  auto best = w.rows[0];
  best = w.rows[1];
  const float found[] = {
      best[0], quat(w.pair).w, copy(w.pair), float(swap(w.pair, w.pair)),
      float(exchange(w.pair, w.pair)), float(fill(w.pair, 0)), float(w.pair == w.pair),
      float(w.pair != w.pair), dot(v, -v), cross(rotate(v, 1), normalised({0, 1})),
      float(round(2.5f)), float(pow(2, 2)), tanh(9), atan2(0, 1), max(1.0f, 2), clamp(1.0f, 0, 2),
      length({3, 4}), gap(w.rows[1], w.rows[0])};
  for (int i = 0; i < OBS_SIZE; ++i) obs[i] = found[i];
}
"""
OWN_MACROS = """
#define Vec3 Vec2
#define Quat int
#define round(x) to_int((x) + 0.5f)
#define pow(x, y) 11
#define tanh(x) (x)
#define copy(to, from) to[0] = from[1]
#define swap(a, b) a = b
#define normal 4
#define shuffle 5
void reset(World& w) { assign(w.pair, Vec3{1, 6}); copy(w.pair, w.pair); }
bool step(World&) { return false; }
void observe(const World& w, int, Obs obs) {
  swap(obs[0], w.pair[0]);
  obs[1] = Quat(round(2.5f) + pow(2, 2) + tanh(9)) + normal + shuffle;
}
"""
OWN_MEANINGS = {
    "functions": (OWN_MATHS, [7, 8, 4, 3, 4, 5, 0, 1, -25, 3, 3, 11, 9, 12, 13, 14, 5, 7]),
    "macros": (OWN_MACROS, [6, 32]),
}


@pytest.mark.parametrize("kind", OWN_MEANINGS)
def test_the_rules_own_maths_means_what_it_did(kind, tmp_path):
    text, expected = OWN_MEANINGS[kind]
    (rules := tmp_path / "own.cuh").write_text(text)
    team = Team("team", ["agent"], spaces.Box(-99, 99, (len(expected),)), spaces.Discrete(2))
    state = {"pair": gpu_pz.Field((2,)), "rows": gpu_pz.Field((2, 2))}
    spec = Spec(name="own", rules=rules, teams=[team], state=state)
    assert gpu_pz.make(spec, device="cpu").reset().obs.ravel().tolist() == expected
    if nvrtc.version():
        assert "gpz_step" in nvrtc.compile_source(Program(spec).source).kernels


VIEWS = Path(__file__).with_name("released_views.cuh")
# In the release, arrays of one shape had one type in all but the first.
LAYOUTS = {
    "lanes": {},
    "cooperative": {"cooperative": True},
    "past 3 KB": {"scratch": {"spare": gpu_pz.Field((1000,))}},
}


def moving_views(layout="lanes"):
    team = Team("team", ["a", "b"], spaces.Box(0, 99, (2, 2)), spaces.Discrete(2))
    shapes = {"a": (2,), "b": (2,), "rows": (3, 2), "found": (4,)}
    state = {name: gpu_pz.Field(shape) for name, shape in shapes.items()}
    spec = Spec(name="views", rules=VIEWS, teams=[team], state=state, **LAYOUTS[layout])
    if not spec.cooperative:
        return spec
    serial = VIEWS.read_text().replace("reset(", "start(").replace("step(", "play(")
    rules = """
        void reset(World& w) { w.once([&] { start(w); }); }
        bool step(World& w) { w.once([&] { play(w); }); return false; }
    """
    return dataclasses.replace(spec, rules=serial + rules)


def assert_views_move(env):
    env.reset(seed=0)
    ts, state = env.step(np.zeros((env.num_envs, 2), np.int32)), env.snapshot()
    for i in range(env.num_envs):
        assert (state["a"][i].tolist(), state["b"][i].tolist()) == ([1, 2], [3, 4])
        assert state["rows"][i].ravel().tolist() == [10, 11, 12, 13, 14, 15]
        assert state["found"][i].tolist() == [15, 3 if i % 2 else 1, 13, 6]
    assert (ts.reward == [0, 7]).all()
    assert (ts.obs == [[12, 0], [0, 13]]).all()


@pytest.mark.parametrize(
    "layout", [pytest.param(k, marks=[pytest.mark.thorough] * (k != "lanes")) for k in LAYOUTS]
)
def test_a_variable_that_is_assigned_a_view_moves_and_writes_nothing(layout, device):
    assert_views_move(make(moving_views(layout), 70, device))


@pytest.mark.thorough
def test_it_moves_in_the_other_builds_too():
    assert_views_move(make_variant(Variant(debug=True), moving_views(), 3, device="cpu"))
    assert_views_move(make_variant(Variant(host_random=True), moving_views(), 1, device="cpu"))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_move_draws_a_warning_at_its_line(monkeypatch, compiler):
    use_compiler(monkeypatch, compiler)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warn_about_rules(Program(moving_views()))
    lines = enumerate(VIEWS.read_text().split("\n"), start=1)
    expected = {(str(VIEWS), number) for number, line in lines if line.endswith("// Moves.")}
    assert {(warning.filename, warning.lineno) for warning in caught} == expected
    said = [str(warning.message) for warning in caught]
    assert sum("write `row = copy(other)`" in text for text in said) == len(said) - 1
    assert "this array is read-only, so nothing is copied: it now views the other one" in said
