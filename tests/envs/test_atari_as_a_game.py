"""Atari is a game like the others, and says what to do about bad input."""

import random
import shutil

import numpy as np
import pytest
from ale_py import roms

import gpu_pz
from gpu_pz.envs._atari.chips import CHIPS
from gpu_pz.envs._atari.games import GAMES
from tests.envs import atari_programs as programs
from tests.helpers import run_python


def under_way(num_envs=2, **options):
    env = gpu_pz.make("atari_v0", num_envs, device="cpu", **options)
    env.reset(seed=0)
    for _ in range(20):
        env.step(env.sample_actions())
    return env


def test_a_copied_env_plays_on_as_its_source_does():
    env = under_way(game="seaquest")
    assert not np.array_equal(env.render(0), env.render(1))
    env.copy_state(0, 1)
    for _ in range(10):
        obs = env.step(np.full((2, 1), 3)).obs
        assert np.array_equal(*obs)
    assert np.array_equal(env.render(0), env.render(1))


def test_a_rom_of_ones_own_is_saved_by_its_whole_path(tmp_path, monkeypatch):
    shutil.copy(roms.get_rom_path("pong"), tmp_path / "pong.a26")
    monkeypatch.chdir(tmp_path)
    under_way(game="pong.a26").save("run.npz")
    monkeypatch.chdir("/")
    assert np.array_equal(gpu_pz.load(tmp_path / "run.npz", "cpu").render(), under_way().render())


def test_nonsense_in_a_snapshot_is_refused_or_harmless():
    env, rng = (
        under_way(1, game="breakout", max_num_frames_per_episode=84),
        np.random.default_rng(0),
    )
    good, refused = env.snapshot(), set()
    first_chip = sum(good[name].size for name in ("ram", "extra_ram", "tia"))
    for place in range(len(CHIPS)):
        for field, column in ("chips", place), ("kept_start", first_chip + place):
            for value in (-(2**31), -1, 2**16, 2**28, 2**31 - 1):
                bad = {key: array.copy() for key, array in good.items()}
                bad[field][0, column] = value
                for key in ("tia", "ram", "pooled_sources"):
                    bad[key][...] = rng.integers(256, size=bad[key].shape)
                try:
                    env.restore(bad)
                except ValueError as error:
                    refused.add(str(error).partition(" must ")[0])
                else:
                    assert env.step(np.ones((1, 1), int)).done.all()
    assert refused <= {f"{name} in {field}" for name in CHIPS for field in ("chips", "kept_start")}
    assert {"SCREEN in chips", "BEAM in kept_start", "BANK in chips"} <= refused
    assert "VSYNC_LONG_ENOUGH_AT in chips" in refused


def test_a_changed_frameskip_keeps_to_the_options_limit():
    """A step has one bit of a word for each frame, to say whether the action sticks."""
    env = under_way(1)
    with pytest.raises(ValueError, match=r"frameskip\[0, 0\] is 65.* from 1 to 64"):
        env.params["frameskip"] = 65
    env.params["frameskip"] = (64, 65)
    before = env.state["counts"][0, 2]
    assert env.step([[0]]).info["frame_number"].item() == before + 64


@pytest.mark.thorough
@pytest.mark.parametrize("exact_resets", [False, True])
def test_adventure_draws_a_layout_at_each_whole_reset(exact_resets):
    options = {"game": "adventure", "mode": 2, "noop_max": 0, "exact_resets": exact_resets}
    env = gpu_pz.make("atari_v0", 3, device="cpu", **options)
    env.reset(seed=0)
    first = env.state["ram"].copy()
    assert len(np.unique(first, axis=0)) == 3
    env.reset()
    assert (env.state["ram"] != first).any(axis=1).tolist() == [exact_resets] * 3


def test_a_snapshot_of_another_mode_is_refused():
    with pytest.raises(ValueError, match="another Atari game, mode or difficulty"):
        under_way(mode=1).restore(under_way().snapshot())


def test_every_action_has_a_key():
    for game in GAMES:
        spec = gpu_pz.spec("atari_v0", game=game)
        assert sorted(spec.keys.values()) == list(range(spec.teams[0].action_space.n))


@pytest.mark.thorough
def test_its_rules_pass_check_env():
    spec = gpu_pz.spec("atari_v0", game="breakout", max_num_frames_per_episode=19, noop_max=3)
    gpu_pz.testing.check_env(spec, steps=8, cuda=False, timeout=120)


@pytest.mark.parametrize(
    ("game", "options", "network"),
    [
        ("atari_v0", {"obs_type": "grayscale"}, "centred_conv"),
        ("atari_v0", {"obs_type": "rgb"}, "centred_conv"),
        ("atari_v0", {"obs_type": "ram"}, "mlp"),
        ("atari_v0", {"grayscale": False}, "mlp"),
        ("pong_v3", {"obs_type": "ram"}, "mlp"),
    ],
)
def test_convolutions_are_recommended_where_they_fit(game, options, network):
    assert gpu_pz.spec(game, **options).training["network"] == network


@pytest.mark.thorough
def test_it_trains_and_is_scored_by_unclipped_points():
    from gpu_pz.train import train

    options = {"game": "space_invaders", "max_num_frames_per_episode": 600}
    brief = {"total_steps": 240, "num_envs": 4, "episodes": 2, "progress": False}
    (run,) = train("atari_v0", options=options, device="cpu", **brief).runs
    assert (run.settings["algorithm"], run.settings["network"]) == ("vtrace", "centred_conv")
    assert run.evaluation.scores["player"].mean >= 5 * run.evaluation.returns["player"].mean > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": "Pong"}, "Pass game='pong'"),
        ({"game": "ALE/SpaceInvaders-v5"}, "Pass game='space_invaders'"),
        ({"game": "Atlantis2NoFrameskip-v4"}, "Pass game='atlantis2'"),
        ({"game": "brakeout"}, "Did you mean 'breakout'"),
        ({"game": None}, "Unknown Atari game None"),
        ({"game": "pitfall2"}, "processor of its own"),
        ({"game": "mine.bin"}, "named after its game"),
        ({"game": "nowhere/pong.bin"}, "There is no ROM at .*nowhere"),
        ({"game": "~nobody_here/pong.bin"}, "There is no ROM at .*~nobody_here"),
        ({"mode": 7}, r"pong has no mode 7. Choose one of \[0, 1\]"),
        ({"difficulty": 9}, "pong has no difficulty 9"),
        ({"img_width": 161}, "img_width must be at most the screen's 160"),
        ({"obs_type": "ram", "stack_num": 2}, 'stack_num needs obs_type="stack"'),
        ({"stack_num": 0}, "stack_num must be from 1"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        gpu_pz.spec("atari_v0", **options)


@pytest.mark.parametrize("name", ["pong", "Pong", "ALE/Pong-v5", "gpu_pz/PongNoFrameskip-v4"])
def test_a_games_name_in_place_of_the_id_is_explained(name):
    with pytest.raises(ValueError, match='"atari_v0" with the option game="pong"'):
        gpu_pz.make(name)


def test_a_file_that_is_no_rom_is_refused(tmp_path):
    (tmp_path / "pong.bin").write_text("<html>")
    with pytest.raises(ValueError, match="is not a ROM of pong"):
        gpu_pz.spec("atari_v0", game=tmp_path / "pong.bin")


@pytest.mark.parametrize(
    "contents",
    [bytes(4096), b"\xff" * 4096, b"<html>\n " * 512, random.Random(0).randbytes(4096)],
    ids=["zeros", "erased", "text", "random"],
)
def test_a_file_of_the_right_size_that_draws_no_picture_is_refused(contents, tmp_path):
    (path := tmp_path / "seaquest.bin").write_bytes(contents)
    with pytest.raises(ValueError, match=r"not a ROM of seaquest, since it jams.*plain dump"):
        gpu_pz.make("atari_v0", device="cpu", game=path)


def test_a_program_that_never_reaches_the_games_mode_is_refused(tmp_path):
    programs.rom([]).tofile(path := tmp_path / "alien.bin")
    with pytest.raises(ValueError, match="not a ROM of alien, since it never reaches"):
        gpu_pz.make("atari_v0", device="cpu", game=path, mode=2)


def test_without_ale_py_the_other_games_are_listed_and_the_extra_is_named():
    code = """
        import sys
        sys.modules["ale_py"], sys.stderr = None, sys.stdout
        from gpu_pz._cli.listing import list_games
        list_games()
    """
    listed = run_python(code)
    assert "atari_v0 is left out" in listed
    assert "the `atari` extra" in listed
    assert "cartpole_v1" in listed
