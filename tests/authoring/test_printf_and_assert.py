"""printf and assert in the rules, on the CPU and on the emulated GPU."""

import contextlib
import ctypes
import io
import signal

import numpy as np
import pytest
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Team
from gpu_pz._backends import nvrtc
from gpu_pz._codegen.messages import Messages
from gpu_pz._codegen.program import Program, Variant
from gpu_pz._registry import BUILT_IN
from tests.authoring.texts import COMPILERS, game, line_of, use_compiler
from tests.cuda.test_hardware import capture, side_stream
from tests.cuda.test_sanitized_kernels import keep_launches
from tests.cuda.tools import sanitizers
from tests.cuda.tools.worker import on_emulator
from tests.gpus import require_gpu
from tests.helpers import quick_only, start_python

needs_nvrtc = pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")

FORMAT = "%d|%5.2f|%-4s|%c|%u|%lld|%#x|%+.1e|%g|%*d|%.*f|%hhu|%%|%d|%.2s|"
TALKER_RULES = rf"""
enum class Side {{ LEFT, RIGHT }};
constexpr int share_of(int total, int parts) {{
  assert(parts != 0 && "someone must get it");
  return total / parts;
}}
static_assert(share_of(6, 3) == 2);
void reset(World& w) {{ w.once([&] {{ w.n = 3; }}); }}
bool step(World& w) {{
  if (w.say == 1) printf("step %d of %d\n", w.steps, w.env_index);
  if (w.say == 2) w.each(2, [&](int i) {{ printf("index %d\n", i); }});
  if (w.say == 4) {{
    printf("{FORMAT}", -3, 1.5f, "ab", 'x', -1, -(1ll << 40), 255, 12345.0, 0.25f, 4, u8(7), 1,
           0.5f, 258, Side::RIGHT, "abc");
  }}
  if (w.say == 5) printf("%d %f %s %d", 0.5f, 2, 7);
  if (w.say == 6) w.each(20000, [&](int i) {{ printf("%d\n", i); }});
  w.each(2, [&](int i) {{ w.pos[i] += share_of(6, w.n); }});
  return w.env_index % 2 && w.steps == 1;
}}
void observe(const World& w, int, Obs obs, Share share) {{
  assert(w.pos[0] >= 0 && (w.n > 0 || w.steps > 0));
  if (w.say == 3) printf("observe\n");
  share.each(OBS_SIZE, [&](int i) {{
    if (w.say == 3 && i % 100 == 99) printf("value %d\n", i);
    obs[i] = float(w.pos[0]);
  }});
}}
"""


FOLLOW_UP = r"""
void follow_up(World& w) {
  if (w.say == 7) printf("following\n");
  w.each(40, [&](int i) {
    if (w.say == 7 && i == 39) printf("last\n");
    assert(w.say != 8 || i != 7);
  });
}
"""
SHAPES = {
    "a thread": {},
    "a crew": {"cooperative": True},
    "a block": {"cooperative": True, "scratch": {"room": Field((3000,))}},
    "a follow-up": {"follow_up": True, "rules": TALKER_RULES + FOLLOW_UP},
    "in place": {"state": {"n": Field((), np.int32), "pos": Field((2,), np.int32, in_place=True)}},
}
EACH_SHAPE = quick_only({name: [name] for name in SHAPES}, "a thread")


def talker(shape):
    team = Team("team", ["a"], spaces.Box(-100, 100, (300,)), spaces.Discrete(3))
    return game(**{"rules": TALKER_RULES, "teams": [team], "params": {"say": 0}, **SHAPES[shape]})


def started(device, num_envs, say=0, shape="a thread", **settings):
    env = gpu_pz.make(talker(shape), num_envs, device=device, arrays="numpy", **settings)
    env.reset(seed=0)
    env.params["say"] = say
    return env


def said(call):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        call()
    return output.getvalue()


def step(env):
    return env.step(np.zeros(env.action_shape, np.int32))


def said_in_a_step(*arguments, **settings):
    return said(lambda: step(started(*arguments, **settings)))


def prints_once_for_each_env_that_plays(device, shape):
    env = started(device, 70, 1, shape, autoreset="disabled", num_threads=2)
    assert said(lambda: (step(env), print("between"), step(env))).splitlines() == [
        *(f"step 1 of {index}" for index in range(70)),
        "between",
        *(f"step 2 of {index}" for index in range(0, 70, 2)),
    ]
    assert sorted(said_in_a_step(device, 1, 2, shape).splitlines()) == ["index 0", "index 1"]
    lines = sorted(said_in_a_step(device, 1, 3, shape).splitlines())
    assert lines == ["observe", "value 199", "value 299", "value 99"]
    # Only env 1 ends its episode, and so has a final observation that is not its next.
    output = said_in_a_step(device, 2, 3, shape, final_obs=True)
    assert sorted(output.splitlines()) == sorted(lines * 3)


def formats_as_c_does(device):
    expected, double = ctypes.create_string_buffer(200), ctypes.c_double
    values = [-3, double(1.5), b"ab", ord("x"), -1, ctypes.c_int64(-(2**40)), 255, double(12345)]
    values += [double(0.25), 4, 7, 1, double(0.5), 258, 1, b"abc"]
    snprintf = ctypes.CDLL(None).snprintf
    snprintf.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    snprintf(expected, 200, FORMAT.encode(), *values)
    assert said_in_a_step(device, 1, 4) == expected.value.decode()
    assert said_in_a_step(device, 1, 5) == "0.5 2.000000 7 %d"


def a_failed_assert_raises_and_the_env_can_go_on(device, shape):
    env = started(device, 200, 0, shape, final_obs=True, num_threads=2)
    for field, value, claim in [("n", 0, "parts != 0"), ("pos", -9, "w.pos[0] >= 0")]:
        snapshot = env.snapshot()
        snapshot[field][134], snapshot["engine.steps"][134] = value, 2
        for key, values in snapshot.items():
            env._runner().storage.write(key, values)
        with pytest.raises(AssertionError) as caught:
            step(env)
        line = line_of(TALKER_RULES, claim)
        assert f"counter fail assert({claim}" in str(caught.value)
        assert f" in env 134, at <rules>:{line}\n    assert({claim}" in str(caught.value)
        after = env.snapshot()
        assert all(after[key][134] == snapshot[key][134] for key in ("n", "engine.steps"))
        written = 2 if shape == "in place" and field == "pos" else 0
        assert (after["pos"][134] == snapshot["pos"][134] + written).all()
        env.restore(started(device, 200, 0, shape).snapshot())
        assert (step(env).obs[::2] == 2).all()


def a_reset_observes_no_state_that_is_unfit(device, shape):
    """`observe` fails its assert on the zeros before the first reset, and on the state written."""
    settings = {"device": device, "arrays": "numpy", "final_obs": True}
    env = gpu_pz.make(talker(shape), 70, **settings)
    env.reset(seed=0)
    env.state["pos"] = -9
    with pytest.raises(AssertionError, match="pos"):
        step(env)
    assert (env.reset().final_obs == 0).all()
    step(env)
    assert (env.reset().final_obs[::2] == 2).all()


def everything(device, shape):
    a_reset_observes_no_state_that_is_unfit(device, shape)
    prints_once_for_each_env_that_plays(device, shape)
    a_failed_assert_raises_and_the_env_can_go_on(device, shape)
    if shape == "a thread":
        formats_as_c_does(device)
    if shape == "a follow-up":
        assert said_in_a_step(device, 1, 7, shape).split() == ["following", "last"]
        with pytest.raises(AssertionError, match="i != 7"):
            step(started(device, 2, 8, shape))


@pytest.mark.parametrize("shape", EACH_SHAPE)
def test_printf_and_assert_work_on_every_device(device, shape):
    everything(device, shape)


@pytest.mark.parametrize("shape", EACH_SHAPE)
@on_emulator
def test_printf_and_assert_work_on_the_emulator(driver, shape):
    everything("cuda", shape)


@pytest.mark.thorough
@pytest.mark.parametrize("debug", ["0", "1"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_printf_and_assert_work_in_every_build(monkeypatch, compiler, debug):
    use_compiler(monkeypatch, compiler)
    monkeypatch.setenv("GPU_PZ_DEBUG", debug)
    everything("cpu", "a thread")


def a_graph_prints_and_fails_at_the_next_wait(gpu, arrays):
    with side_stream(arrays, gpu) as stream:
        env = gpu_pz.make(talker("a thread"), 1, device=gpu, arrays=arrays)
        out, actions = env.reset(seed=0), env.sample_actions()
        env.params["say"] = 1
        replay = capture(arrays, gpu, stream, lambda: env.step(actions, out))
        assert said(lambda: (replay(), replay())) == ""
        assert said(env.synchronize) == "step 1 of 0\nstep 2 of 0\n"
        env.params["say"], env.state["n"] = 0, 0
        replay()
        with pytest.raises(AssertionError, match="parts != 0"):
            env.synchronize()
        env.reset(seed=0)
        replay()
        env.synchronize()
        assert out.episode_length.tolist() == [1]


@pytest.mark.parametrize("arrays", ["cupy", "torch"])
def test_a_graph_prints_and_fails_on_a_gpu(gpu, arrays):
    require_gpu(arrays)
    a_graph_prints_and_fails_at_the_next_wait(gpu, arrays)


@on_emulator
def test_a_graph_prints_and_fails_on_the_emulator(driver):
    a_graph_prints_and_fails_at_the_next_wait("cuda:0", "cupy")


@on_emulator
def test_a_gpus_full_log_is_reported_and_then_serves_again(driver):
    env = started("cuda", 4, 6)
    with pytest.warns(UserWarning, match="more than a GPU's log holds"):
        assert 50_000 < said(lambda: step(env)).count("\n") < 80_000
    env.params["say"] = 2
    assert said(lambda: step(env)).count("index") == 8


@pytest.mark.thorough
@pytest.mark.parametrize("sanitizer", sanitizers.SANITIZERS)
@on_emulator
def test_printing_on_a_gpu_has_no_race_or_overrun(driver, sanitizer):
    env = started("cuda", 3, 3, "a crew")
    launches = keep_launches(driver)
    assert said(lambda: step(env)).count("observe") == 3
    sanitizers.replay(launches, sanitizer)


@pytest.mark.thorough
@needs_nvrtc
@pytest.mark.parametrize("shape", SHAPES)
def test_on_a_gpu_an_assert_never_traps(shape):
    ptx = nvrtc.compile_source(Program(talker(shape)).source).ptx
    assert "exit;" in ptx
    assert [word for word in ("trap;", "__assertfail", "vprintf") if word in ptx] == []


def test_an_error_while_printing_is_raised_by_the_call():
    class Interrupted(io.StringIO):
        def write(self, text):
            signal.raise_signal(signal.SIGINT)

    env = started("cpu", 3, 1)
    with contextlib.redirect_stdout(Interrupted()), pytest.raises(KeyboardInterrupt):
        step(env)
    assert said(lambda: step(env)).count("step") == 3


@pytest.mark.thorough
def test_what_is_printed_before_a_crash_is_seen():
    code = r"""
        import gpu_pz
        from tests.authoring.texts import game
        env = gpu_pz.make(game(r'printf("last words\n"); __builtin_trap();'), device="cpu")
        env.reset()
        print("first words")
        env.step(env.sample_actions())
    """
    assert start_python(code).communicate(timeout=120)[0] == "first words\nlast words\n"


OWN = [
    'extern "C" int printf(const char*, ...); void f() { printf("x"); }',
    "#define assert(x) (void)(x)\n#define printf(...)\nvoid f() { assert(0); printf(); }",
    "#ifndef assert\n#define assert(x)\n#endif\nvoid f() { assert(0); }",
    "inline void assert(bool) {} void f() { assert(false); }",
    "void\nassert(bool) {}\nvoid f() {\nassert(false); }",
    "template <class T> T& printf(T& x) { return x; }",
    "struct Log { void assert(int) {} }; void f(Log log) { log.assert(0); }",
    "void f() { const auto assert = [](int) {}; assert(0); }",
    "#include <assert.h>\nvoid f() { assert(1); }",
    'static_assert(true, "assert(x) printf(y)"); // assert(z)\n/* printf( */ int printf, assert;',
]
OURS = [
    "void f() { if (1) assert(1); else assert(0); do assert(1); while (0); }",
    "#define CHECK(x) assert(x)\nvoid f() { CHECK(1); }",
    "#define CHECK assert(1)\n",
    "#define CHECK assert\nvoid f() { CHECK(1); }",
    "void f(bool loud) { loud && (assert(1), 1); }",
    "void f() {\n#ifdef A\n  assert(1);\n#endif\n}",
    "int f(int x) { switch (x) { case '\"': assert(x); } return assert(x), 1; }",
    "void f(World& w) { assert(w.assert > w.printf); }",
]


def test_the_engine_supplies_only_the_names_that_rules_call_and_do_not_declare():
    assert [rules for rules in OWN if Messages.of(rules).asserts or Messages.of(rules).prints] == []
    assert [rules for rules in OURS if not Messages.of(rules).asserts] == []
    assert Messages.of('void f(bool loud) { loud && printf("x"); }').prints
    found = {env_id: Program(gpu_pz.spec(env_id)).messages for env_id in BUILT_IN}
    with_rigid_bodies = dict.fromkeys(
        ("escape_room_v0", "hide_and_seek_v0"), Messages(asserts=True)
    )
    assert found == dict.fromkeys(BUILT_IN, Messages()) | with_rigid_bodies


@pytest.mark.thorough
@pytest.mark.parametrize("helpers", [*OWN, OURS[-1]])
def test_rules_with_their_own_printf_or_assert_keep_working(debug_build, helpers):
    spec = game(helpers=helpers, state=dict.fromkeys(("n", "assert", "printf"), Field((), "i4")))
    env = gpu_pz.make(spec, device="cpu")
    env.reset()
    assert step(env).obs[0, 0, 0] == 4
    if nvrtc.version() and not helpers.startswith(("#include", "#ifndef", "extern")):
        assert nvrtc.compile_source(Program(spec, (), Variant(debug=False)).source).kernels
