"""Saving, restoring, pickling and copying envs."""

import contextlib
import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpu_pz
from gpu_pz._files import write_atomically
from gpu_pz._registry.atari_ids import MULTIPLAYER_IDS
from gpu_pz._variables import cache_folder
from tests.helpers import assert_same, make, play, run_python, start_python
from tests.toy_games import nim, survivors


def under_way(game="cartpole_v1", device="cpu", **arguments):
    env = make(game, 5, device, **arguments)
    env.reset(seed=1)
    play(env, 3)
    return env


def assert_same_future(left, right, steps=30):
    for a, b in zip(play(left, steps), play(right, steps), strict=True):
        assert_same(a, b)


@pytest.mark.parametrize("game", sorted(set(gpu_pz.list_envs()) - set(MULTIPLAYER_IDS)))
def test_every_game_resumes_bit_for_bit_from_a_file_and_from_a_pickle(device, game, tmp_path):
    env = under_way(game, autoreset="next_step", first_env=7, final_obs=True)
    env.save(tmp_path / "run.npz")
    assert_same_future(pickle.loads(pickle.dumps(env)), env)
    loaded = gpu_pz.load(tmp_path / "run.npz", device, arrays="numpy")
    play(loaded, 30)
    assert_same_future(loaded, env)


def test_a_run_resumes_in_another_process_with_its_options_and_parameters(tmp_path):
    env = under_way(per_env=["gravity"], max_episode_steps=9)
    env.params["gravity"] = [1, 2, 3, 4, 5]
    env.reset(options={"low": 0.0, "high": 0.1})
    env.save(tmp_path / "run")
    code = f"""
        import gpu_pz
        env = gpu_pz.load({str(tmp_path / "run")!r}, "cpu")
        print([env.step(env.sample_actions()).obs.tolist() for _ in range(20)])
    """
    assert json.loads(run_python(code)) == [ts.obs.tolist() for ts in play(env, 20)]


def test_restoring_returns_the_observations_and_replays_the_same_future(device):
    env = under_way(survivors(), device)
    last = env.step(env.sample_actions())
    snapshot, future = env.snapshot(), play(env, 10)
    np.testing.assert_array_equal(env.restore(snapshot).obs, last.obs)
    for left, right in zip(play(env, 10), future, strict=True):
        assert_same(left, right)


MODES = ["same_step", "next_step", "disabled"]


def with_ended_episodes(autoreset, device="cpu", **settings):
    """Envs 1 and 3 have just reached their time limit."""
    env = make("cartpole_v1", 5, device, autoreset=autoreset, per_env=["time_limit"], **settings)
    env.params["time_limit"] = [9, 3, 9, 3, 9]
    env.reset(seed=1, options={"low": 0.0, "high": 0.1})
    assert play(env, 3)[-1].done.tolist() == [False, True, False, True, False]
    return env


@pytest.mark.parametrize("target", MODES)
@pytest.mark.parametrize("source", MODES)
def test_a_snapshot_goes_on_in_any_autoreset_mode_as_that_mode_would(device, source, target):
    snapshot = with_ended_episodes(source, final_obs=True, global_state=True).snapshot()
    env = make("cartpole_v1", 5, device, autoreset=target, per_env=["time_limit"], first_env=40)
    expected = with_ended_episodes(target)
    if source == "same_step":
        expected.reset(mask=expected.finished)
    assert_same(env.restore(snapshot), expected.observe())
    assert_same(env.snapshot(), expected.snapshot())
    assert_same_future(env, expected)


def test_envs_that_were_stored_standing_still_under_same_step_go_on(tmp_path):
    stuck = with_ended_episodes("same_step")
    for key, values in with_ended_episodes("next_step").snapshot().items():
        stuck._runner().storage.write(key, values)
    stuck.save(tmp_path / "run.npz")
    for env in (gpu_pz.load(tmp_path / "run.npz", "cpu"), pickle.loads(pickle.dumps(stuck))):
        assert_same_future(env, with_ended_episodes("same_step"))


def test_a_snapshot_is_a_copy(device):
    env = under_way(survivors(cooperative=True), device)
    snapshot = env.snapshot()
    kept = pickle.loads(pickle.dumps(snapshot))
    play(env, 2)
    assert_same(snapshot, kept)


def test_an_unregistered_game_loads_with_its_spec(tmp_path):
    env = under_way(nim())
    env.save(tmp_path / "nim.npz")
    with pytest.raises(ValueError, match="Unknown environment 'nim'"):
        gpu_pz.load(tmp_path / "nim.npz", "cpu")
    assert_same_future(gpu_pz.load(tmp_path / "nim.npz", "cpu", spec=nim()), env)


def test_an_env_pickles_before_its_first_reset():
    env = make(survivors(), 2)
    env.params["wage"] = 4
    twin = pickle.loads(pickle.dumps(env))
    twin.reset()
    assert twin.step(np.zeros((2, 4))).reward[0, 0] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"turn": np.int32([0, 0, 2, 0, 0])}, r"turn\[2\] is 2, but must be .* from 0 to 1"),
        ({"engine.steps": np.int32([-1] * 5)}, "engine.steps"),
        ({"engine.steps": np.int32([2**31 - 1] * 5)}, "engine.steps"),
        ({"engine.returns": np.full((5, 2), np.nan, "f4")}, "is nan"),
        ({"engine.finished": np.full(5, 2, "u1").view(bool)}, "engine.finished"),
        ({"stones": np.int32([1])}, "same num_envs"),
        ({"stones": np.ones(5)}, "float64"),
        ({"extra": np.ones(5)}, "differ in \\['extra'\\]"),
    ],
)
def test_an_impossible_snapshot_is_refused_and_changes_nothing(device, change, message):
    env = under_way(nim(), device)
    old = env.snapshot()
    play(env, 1)
    before = env.snapshot()
    with pytest.raises(ValueError, match=message):
        env.restore({**old, **change})
    assert_same(env.snapshot(), before)


@pytest.fixture
def saved(tmp_path):
    under_way().save(tmp_path / "run.npz")
    return tmp_path / "run.npz"


def test_a_cut_off_or_foreign_file_says_so(saved):
    whole = saved.read_bytes()
    np.savez(saved, weights=np.ones(3))
    for contents in (saved.read_bytes(), b"", b"hello", whole[:100], whole[:-10]):
        saved.write_bytes(contents)
        with pytest.raises(ValueError, match="not a gpu_pz snapshot, or is cut off"):
            gpu_pz.load(saved, "cpu")


def test_a_newer_file_asks_for_an_upgrade(saved):
    entries = {**np.load(saved), "gpu_pz.header": np.frombuffer(b'{"version": 2}', np.uint8)}
    np.savez(saved, **entries)
    with pytest.raises(ValueError, match="format 2, from a newer gpu_pz"):
        gpu_pz.load(saved, "cpu")


def test_a_small_file_cannot_unpack_to_a_huge_array(saved):
    np.savez_compressed(saved, **{**np.load(saved), "x": np.zeros(10**7, "f4")})
    with pytest.raises(ValueError, match="its x takes 40,000,128 bytes"):
        gpu_pz.load(saved, "cpu")


@settings(max_examples=300)
@given(where=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255))
def test_a_damaged_file_is_refused_or_loads_unchanged(saved, where, flip):
    damaged, contents = saved.with_name("damaged.npz"), bytearray(saved.read_bytes())
    contents[int(where * len(contents))] ^= flip
    damaged.write_bytes(contents)
    with contextlib.suppress(ValueError):
        assert_same(gpu_pz.load(damaged, "cpu").snapshot(), under_way().snapshot())


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved):
    before = saved.read_bytes()

    def interrupted(file):
        file.write(b"half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_atomically(saved, interrupted)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_state_that_would_not_load_does_not_replace_a_saved_file(saved):
    before, env = saved.read_bytes(), under_way()
    env.state["x"][3] = np.nan
    with pytest.raises(ValueError, match=r"Nothing was saved.*x\[3\] is nan"):
        env.save(saved)
    assert saved.read_bytes() == before


def test_saving_again_keeps_a_private_file_private(saved):
    saved.chmod(0o600)
    under_way().save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "message"), [("no/run.npz", "no folder"), (".", "is a folder")])
def test_a_path_that_cannot_be_a_file_is_named(tmp_path, name, message):
    with pytest.raises(OSError, match=message):
        under_way().save(tmp_path / name)


def test_a_kill_during_a_save_leaves_the_old_file(saved):
    code = f"""
        import os, signal, gpu_pz
        env = gpu_pz.make("cartpole_v1", 9, device="cpu")
        env.reset()
        os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
        env.save({str(saved)!r})
    """
    process = start_python(code)
    process.communicate(timeout=120)
    assert process.returncode == -9
    assert gpu_pz.load(saved, "cpu").num_envs == 5
    assert len(list(saved.parent.iterdir())) == 2
    under_way().save(saved.with_name("next.npz"))
    assert sorted(path.name for path in saved.parent.iterdir()) == ["next.npz", "run.npz"]


def test_a_save_clears_only_the_partial_files_that_nobody_can_be_writing(saved):
    elsewhere, of_release = ".gpu_pz.00000000.999999999.{}.partial", ".run.npz.{}.partial"
    recent = [name.format("a" * 8) for name in (elsewhere, of_release)]
    abandoned = [name.format("b" * 8) for name in (elsewhere, of_release)]
    unrelated = ["film.partial", ".notes.bbbbbbbb.partial"]
    for name in [*recent, *abandoned, *unrelated]:
        saved.with_name(name).touch()
    for name in [*abandoned, *unrelated]:
        os.utime(saved.with_name(name), (0, 0))
    # The inner save sees the outer one's file half written.
    write_atomically(saved, lambda file: write_atomically(saved, lambda file: None))
    assert {path.name for path in saved.parent.iterdir()} == {"run.npz", *recent, *unrelated}


@pytest.mark.parametrize("name", ["~/run.npz", "~old.npz", "r" * 255])
def test_a_tilde_is_the_home_folder_and_any_other_name_is_itself(tmp_path, monkeypatch, name):
    env = under_way()
    monkeypatch.setenv("GPU_PZ_CACHE_DIR", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    env.save(name)
    assert [path.name for path in tmp_path.iterdir()] == [name.removeprefix("~/")]
    assert_same(gpu_pz.load(name, "cpu").snapshot(), env.snapshot())


@pytest.mark.parametrize("cooperative", [False, True])
@pytest.mark.parametrize("rng", [False, True])
def test_copies_share_their_luck_only_if_asked(device, cooperative, rng):
    env = make(survivors(cooperative=cooperative), 4, device)
    env.reset(seed=0)
    env.step([[0, 1, 0, 0], *[[0] * 4] * 3])
    env.copy_state(0, [1, 3], rng=rng)
    ts = env.step(np.zeros((4, 4)))
    assert ts.alive[:, 1].tolist() == [False, False, True, False]
    assert (ts.obs[0] == ts.obs[3]).all() == rng


@pytest.mark.parametrize(
    ("src", "dst", "message"),
    [
        ([0, 1], [1, 2], "Env 1 is in both"),
        ([0, 1], [2, 2], "twice"),
        ([0, 1], [2, 3, 4], "src has 2"),
        (0, 5, "the last is 4"),
        (-1, 0, "names env -1"),
        (0.0, 1, "index"),
    ],
)
def test_a_bad_copy_is_refused(src, dst, message):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        under_way().copy_state(src, dst)


def test_envs_with_unsigned_16_bit_state_are_copied_in_torch_too():
    env = gpu_pz.make("overcooked_v0", 4, device="cpu", arrays="torch")
    env.reset(seed=0)
    play(env, 20)
    before = env.snapshot()["cell"]
    assert before.dtype == np.uint16
    env.copy_state([0, 1], [3, 2])
    assert env.snapshot()["cell"].tolist() == before[[0, 1, 1, 0]].tolist() != before.tolist()
