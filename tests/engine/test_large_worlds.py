"""Fields in place, fields that survive a reset, serial rules and their follow-up."""

import contextlib
import dataclasses
import io
import pickle

import numpy as np
import pytest

import gpu_pz
from gpu_pz import Field
from gpu_pz._codegen.program import Program
from gpu_pz.testing import check_env
from tests.helpers import assert_same, make, play
from tests.toy_games import large, nim

KEPT = ("ram", "clock", "visits")


def started(num_envs=5, device="cpu", spec=None, **settings):
    env = make(spec or large.arcade(), num_envs, device, **settings)
    env.reset(seed=3)
    return env


def edited(tmp_path, old, new):
    spec = large.arcade()
    text = spec.rules.read_text()
    assert text.count(old) == 1
    (rules := tmp_path / "edited.cuh").write_text(text.replace(old, new))
    return dataclasses.replace(spec, rules=rules)


def test_a_game_that_uses_them_all_matches_its_reference():
    assert check_env(large.arcade(), large.arcade_step, steps=30)["reference"] == "passed"


@pytest.mark.thorough
def test_a_field_holds_the_same_values_wherever_it_lies(device):
    here, there = (started(70, device, large.arcade(in_place=flag)) for flag in (True, False))
    for ours, theirs in zip(play(here, 25), play(there, 25), strict=True):
        assert_same(ours, theirs)
    assert_same(here.snapshot(), there.snapshot())


@pytest.mark.parametrize("autoreset", ["same_step", "next_step", "disabled"])
def test_persistent_fields_survive_every_reset_but_one_with_a_seed(autoreset, device):
    env = started(4, device, autoreset=autoreset)
    first = env.snapshot()
    runs = np.ones(4, int)
    for _ in range(30):
        waited = env.finished
        ts = env.step(env.sample_actions())
        if autoreset == "disabled":
            env.reset(mask=ts.done)
        runs += 1 + (ts.done & (autoreset != "next_step"))
        assert not (waited & ts.done).any()
    assert (env.snapshot()["engine.episode"] >= 3).all()
    env.reset(seed=[None, 5, None, 6], mask=np.array([True, True, False, False]))
    now = env.snapshot()
    assert now["visits"].sum(axis=1).tolist() == [runs[0] + 1, 1, runs[2], runs[3]]
    assert not now["frames"][:2, [0, 2, 3]].any()
    env.reset(seed=3)
    assert_same(env.snapshot(), first)


def test_follow_up_draws_other_numbers_than_the_step_before_it(device):
    env = started(50, device)
    play(env, 2)
    assert len(np.unique(env.snapshot()["luck"])) == 150


def test_an_env_that_sits_out_is_left_as_it_is(device):
    env = started(6, device, autoreset="disabled")
    play(env, 9)
    before = env.snapshot()
    env.reset(mask=np.arange(6) == 2)
    play(env, 1)
    env.observe()
    for name in ("frames", "lit", *KEPT):
        np.testing.assert_array_equal(*(np.delete(s[name], 2, 0) for s in (before, env.snapshot())))


def test_a_rollout_with_a_bad_action_puts_fields_in_place_back(device):
    env = started(3, device)
    before, actions = env.snapshot(), np.ones((4, 3, 1), int)
    actions[3, 1] = 4
    with pytest.raises(ValueError, match="Bad action 4"):
        env.rollout(actions)
    assert_same(env.snapshot(), before)


def test_they_are_saved_pickled_and_copied_like_any_other(tmp_path, device):
    env = started(3, device)
    play(env, 12)
    assert env.snapshot()["clock"].max() > 2**31
    env.save(tmp_path / "arcade.npz")
    loaded = gpu_pz.load(tmp_path / "arcade.npz", device, arrays="numpy", spec=large.arcade())
    twins = [loaded, pickle.loads(pickle.dumps(env))]
    expected = play(env, 12)[-1]
    for twin in twins:
        assert_same(play(twin, 12)[-1], expected)
    env.copy_state(0, 2, rng=True)
    ts = env.step(np.ones((3, 1), int))
    assert_same(ts[:1], ts[2:])


def test_large_state_goes_in_place_unasked_and_a_warp_of_envs_shares_a_block(device):
    spec = large.garden()
    tiling = Program(spec).tiling
    assert tiling.in_place == {"water", "can", "place", "dew"}
    assert tiling.cuda_lanes >= 32
    env = started(3, device, spec)
    for steps in (1, 2, 3):
        ts = env.step(np.ones((3, 2), int))
        assert (ts.obs == [steps * (steps + 1) / 2, steps]).all()
    env.reset()
    assert not env.snapshot()["water"].any()


def test_a_serial_game_keeps_its_small_fields_in_the_tile():
    tiling = Program(large.arcade(84, in_place=False)).tiling
    assert tiling.in_place == {"frames", "canvas", "strokes"}
    assert (tiling.cuda_lanes, tiling.cpu_lanes) == (32, 1)


def test_a_cooperative_world_that_outgrows_a_tile_keeps_its_whole_block():
    tiling = Program(dataclasses.replace(large.garden(10**4), cooperative=True)).tiling
    assert (tiling.in_place, tiling.cuda_lanes) == ({"water", "dew"}, 1)


def test_a_cooperative_world_of_many_lesser_arrays_leaves_shared_memory_free():
    tiling = Program(dataclasses.replace(large.garden(2500), cooperative=True)).tiling
    assert not tiling.in_place
    assert tiling.workspace_tile_bytes > 0


def test_a_gpus_workspace_is_bounded():
    for plots in (10**3, 10**5, 10**7):
        tiling = Program(large.garden(plots)).tiling
        assert tiling.blocks(1) * tiling.workspace_bytes(tiling.cuda_lanes) <= max(2**22, 4 * plots)
        assert tiling.blocks(10**6) * tiling.workspace_bytes(tiling.cuda_lanes) <= 2**31


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("w.once([&] { w.newest = (w.newest + 1) % FRAMES; });", "w.newest = 1;", "outside w.each"),
        ("  for (int age = 0;", "  w.newest = 0;\n  for (int age = 0;", "may only read"),
        ("w.clock % 37]", "w.clock % 38]", "index 37 of 'visits'"),
        ("    w.strokes[line] =", "    if (line) w.strokes[line] =", "read before it is set"),
        ("w.lit[line] |= w.strokes[line] == 0", "w.strokes[0] = w.luck[0] = line", "backwards"),
    ],
    ids=["outside each", "in observe", "index", "unset scratch", "race"],
)
def test_check_env_finds_mistakes_in_fields_in_place(tmp_path, old, new, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_env(edited(tmp_path, old, new), steps=30, cuda=False)


def test_a_follow_up_that_is_missing_is_named():
    with pytest.raises(RuntimeError, match=r"needs follow_up\(\) in the rules"):
        make(dataclasses.replace(nim(), follow_up=True))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"cooperative": True}, "cooperative game has no follow_up"),
        ({"scratch": {"x": Field(persistent=True)}}, "Only state can be persistent"),
        ({"info": {"x": Field(persistent=True)}}, "Only state can be persistent"),
        ({"info": {"x": Field(in_place=True)}}, "Only state and scratch can be in_place"),
        ({"serial": "yes"}, "serial must be"),
    ],
)
def test_what_would_be_ignored_is_refused(change, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        dataclasses.replace(large.arcade(), **change)


def assert_messages_work_in_place(env):
    """For a `large.kiln` of at least 6 envs."""
    env.reset(seed=0)
    stay, start = np.zeros((env.num_envs, 2), np.int32), env.snapshot()
    env.params["say"] = True
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        done = env.step(stay).done
    follow_ups = [*range(env.num_envs), *np.flatnonzero(done)]
    expected = [f"step {i}" for i in range(env.num_envs)]
    expected += [f"{what} {i}" for what in ("follow up", "last brick") for i in follow_ups]
    assert sorted(printed.getvalue().splitlines()) == sorted(expected)
    env.restore(start)
    after = env.step(stay + 2)
    for name in ("fail_in_step", "fail_in_follow_up"):
        env.restore(start)
        env.params[name] = 5
        with pytest.raises(AssertionError, match=rf"{name}.* in env 5, at .*kiln\.cuh"):
            env.step(stay + 2)
        now = env.snapshot()
        assert (now["engine.steps"][5], now["odd"][5]) == (0, start["odd"][5])
        assert now["heat"][5].sum() >= start["heat"][5].sum() + 2
    env.restore(start)
    assert_same(env.step(stay + 2), after)


@pytest.mark.thorough
def test_printf_and_assert_work_beside_fields_in_place(device):
    assert_messages_work_in_place(make(large.kiln(), 40, device))
    check_env(large.kiln(), steps=20, cuda=False)
