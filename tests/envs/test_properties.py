"""Whatever a game accepts as options, parameters, states and actions, it stays inside its arrays.

Debug builds check every index that the rules use.
"""

import contextlib
import functools
import itertools
import traceback

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from gpu_pz._codegen.program import Program
from gpu_pz._registry import BUILT_IN, default_options, spec_of
from gpu_pz._runtime.storage import check_values
from tests.helpers import ROOT, SELDOM_REBUILT, assert_same, make, thorough_for

pytestmark = pytest.mark.usefixtures("debug_build")

NUM_ENVS = 3
WITH_OPTIONS = [game for game in BUILT_IN if default_options(game)]
# The counters' bound, 2^62, is out of a game's reach, so they start short of it.
MOST_COUNT = 2**61
EDGES = [0, -1, 1e-30, 1e30, 2**31 - 1, 2**31, 2**64, 10**400, float("nan"), float("inf")]
MISTAKES = [*EDGES, None, "3", [], [[1.5, 2]], {"a": 1}]


def values_like(default):
    if isinstance(default, bool):
        return st.booleans()
    if isinstance(default, float):
        return st.floats(-2, 20) | st.floats(width=32)
    if isinstance(default, tuple) and default:
        return st.tuples(*map(values_like, default))
    if isinstance(default, str):
        return st.just(default)
    return st.integers(0, 12)


def options_of(game):
    one = [
        st.tuples(st.just(name), values_like(default))
        for name, default in default_options(game).items()
    ]
    return st.lists(st.one_of(one), min_size=1, max_size=3).map(dict)


@functools.cache
def usual_source(game):
    return Program(spec_of(game, {})).source


def play_safely(env, steps):
    """Whole numbers are what the rules index with, so the next steps are as safe as these."""
    # Floats may overflow. Debug mode would stop there, but an ordinary env plays on.
    env._runner()._debug = False
    storage = env._runner().storage
    for _ in range(steps):
        timestep = env.step(env.sample_actions())
        assert timestep.action_mask is None or timestep.action_mask.any(axis=-1).all()
        assert not (timestep.acting & ~timestep.alive).any()
    for key, item in storage.items.items():
        if item.field.dtype.kind != "f":
            check_values(item, storage.read(key))


def assert_is_a_refusal(error, options):
    """It was raised on purpose, and names the option. One from NumPy's or Python's own is not."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    assert last.filename.startswith(str(ROOT / "gpu_pz")), (options, error)
    assert last.line.startswith("raise "), (options, error)
    assert any(name in str(error) for name in options), (options, error)


def make_unless_refused(game, options, may_compile):
    """Also None for a game that would need a compile."""
    try:
        spec = spec_of(game, options)
        source = Program(spec).source
    except (ValueError, TypeError) as error:
        assert_is_a_refusal(error, options)
        return None
    if may_compile or source == usual_source(game):
        return make(spec, NUM_ENVS, global_state=True)
    return None


def play_drawn_options(game, examples, play, may_compile):
    """Hypothesis draws until it has played that many games, or has run out of options."""
    played = []

    @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(options_of(game))
    def draw_and_play(options):
        env = make_unless_refused(game, options, may_compile)
        assume(env)
        play(env)
        played.append(options)

    draw_and_play()
    usual = default_options(game)
    assert any(options != {name: usual[name] for name in options} for options in played)


def play_from_the_start(env):
    env.reset(seed=0)
    play_safely(env, 10)


@pytest.mark.parametrize("game", thorough_for(WITH_OPTIONS, *SELDOM_REBUILT))
def test_a_mistake_in_any_option_is_refused_with_a_reason_or_does_no_harm(game):
    mistakes = list(itertools.product(default_options(game), MISTAKES))
    played = 0
    for name, value in mistakes:
        if env := make_unless_refused(game, {name: value}, may_compile=False):
            env.reset(seed=0)
            play_safely(env, 2)
            played += 1
    assert 0 < played < len(mistakes) / 2


@pytest.mark.parametrize("game", thorough_for(WITH_OPTIONS, *SELDOM_REBUILT))
def test_any_options_are_refused_or_give_a_game_that_plays(game):
    play_drawn_options(game, 5, play_from_the_start, may_compile=False)


@pytest.mark.thorough
@pytest.mark.parametrize("game", WITH_OPTIONS)
def test_options_that_change_the_kernel_give_a_game_that_plays_from_any_state(game):
    play = functools.partial(play_from_odd_snapshots, seed=0, tries=20)
    play_drawn_options(game, 4, play, may_compile=True)


def anywhere_within(field, shape, rng):
    """Values that a Field allows, with its bounds and the type's extremes well represented."""
    if field.dtype.kind == "f":
        most = np.finfo(np.float32).max
        size = rng.choice([0, 1e-38, 1e-6, 1, 1, 30, 1e6, 1e19, most], rng.choice([1, shape[-1]]))
        low, high = (-most if field.low is None else field.low), field.high
        return (size * rng.uniform(-1, 1, shape)).clip(low, high).astype(field.dtype)
    info = None if field.dtype.kind == "b" else np.iinfo(field.dtype)
    low = (info.min if info else 0) if field.low is None else field.low
    high = (info.max if info else 1) if field.high is None else field.high
    low, high = (np.broadcast_to(bound, shape).astype(np.int64) for bound in (low, high))
    high = high.clip(max=MOST_COUNT)
    inside = rng.integers(low, high, endpoint=True)
    return np.choose(rng.integers(4, size=shape), [low, high, inside, inside]).astype(field.dtype)


def plays_without_a_pile_up(env):
    """Bodies in one heap can overflow the list of contacts, which a step must report."""
    try:
        play_safely(env, 3)
    except AssertionError as error:
        if "Too many bodies are near each other" not in str(error):
            raise
        return False
    return True


def play_from_odd_snapshots(env, seed, tries):
    """Changes a few entries at a time, as a game's own check refuses most wholly random states."""
    rng, items = np.random.default_rng(seed), env._runner().storage.items
    env.reset(seed=seed)
    play_safely(env, rng.integers(1, 8))
    snapshot, played = (usual := env.snapshot()), 0
    for _ in range(tries):
        odd = dict(snapshot)
        for key in rng.choice(list(items), rng.integers(1, 4)):
            odd[key] = anywhere_within(items[key].field, odd[key].shape, rng)
        with contextlib.suppress(ValueError):
            env.restore(odd)
            snapshot = odd
        if plays_without_a_pile_up(env):
            played += snapshot is odd
        else:
            env.restore(snapshot := usual)
    assert played


@pytest.mark.parametrize("game", thorough_for(BUILT_IN, *SELDOM_REBUILT))
def test_any_parameters_and_state_that_restore_accepts_can_be_played_on(game):
    for seed in range(5):
        play_from_odd_snapshots(make(game, NUM_ENVS, global_state=True), seed, tries=20)


@pytest.mark.parametrize("game", thorough_for(BUILT_IN, *SELDOM_REBUILT))
def test_any_actions_are_played_or_refused_with_nothing_changed(game):
    rng, env = np.random.default_rng(0), make(game, NUM_ENVS)
    odd = np.array([*range(-2, 30), 0.5, 255, 2**31, 2**32, -(2**63), 1e30, np.nan, np.inf])
    env.reset(seed=0)
    refusals = []
    for _ in range(100):
        actions, before = env.sample_actions().astype(np.float64), env.snapshot()
        actions.flat[rng.integers(actions.size)] = rng.choice(odd)
        with np.errstate(all="ignore"):
            actions = actions.astype(rng.choice(["i1", "u1", "i4", "i8", "u8", "f2", "f4", "f8"]))
        try:
            env.step(actions)
        except ValueError as error:
            refusals.append(str(error))
            assert_same(env.snapshot(), before)
    assert 0 < len(refusals) < 100
    assert all(reason.startswith("Bad action") for reason in refusals)
    play_safely(env, 1)
