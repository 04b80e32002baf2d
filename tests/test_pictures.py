"""Windows and recordings."""

import pickle

import numpy as np
import pygame
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

import gpu_pz
from gpu_pz._cli import app
from gpu_pz._recording import record_episode
from gpu_pz.drawing import Palette
from gpu_pz.envs import cartpole_v1
from gpu_pz.wrappers import ParallelEnv
from tests.toy_games import nim


def cartpole(num_envs=1, autoreset="disabled", **options):
    return gpu_pz.make("cartpole_v1", num_envs, device="cpu", autoreset=autoreset, **options)


def frames_of(path):
    with Image.open(path) as image:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]


def window_pixels():
    return pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)


def column_of(frame, color):
    return np.nonzero((frame == color).all(axis=2))[1].mean()


def test_cartpoles_picture_shows_where_the_cart_is_and_how_the_pole_leans():
    env = cartpole(2)
    env.reset(seed=0)
    env.state["x"], env.state["theta"] = [-1, 2], [0.2, -0.2]
    for index, (cart, lean) in enumerate([(200, 10), (500, -10)]):
        frame = env.render(index)
        assert column_of(frame, Palette.BLUE) == pytest.approx(cart, abs=1)
        assert column_of(frame, Palette.ORANGE) == pytest.approx(cart + lean, abs=2)


@pytest.mark.parametrize(("num_envs", "action"), [(None, 1), (2, [1, 0])])
def test_the_window_follows_the_game_and_closes_with_it(num_envs, action):
    env = cartpole_v1.parallel_env(num_envs=num_envs, render_mode="human")
    env.reset(seed=0)
    env.step({"agent_0": action})
    np.testing.assert_array_equal(window_pixels(), env.batch.render())
    env.close()
    assert not pygame.display.get_init()


def test_a_window_reopens_after_a_copy_has_closed_it():
    env = cartpole_v1.env(render_mode="human")
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    twin.render()
    twin.close()
    env.step(0)
    np.testing.assert_array_equal(window_pixels(), env.batch.render())
    env.close()


def test_a_batch_renders_the_env_that_is_asked_for():
    env = cartpole_v1.parallel_env(num_envs=2, render_mode="rgb_array")
    env.reset(seed=0)
    np.testing.assert_array_equal(env.render(1), env.batch.render(1))
    assert (env.render() != env.render(1)).any()


def test_a_missing_or_impossible_render_mode_is_explained():
    with pytest.warns(UserWarning, match="render_mode"):
        assert cartpole_v1.env().render() is None
    with pytest.raises(ValueError, match="Did you mean 'rgb_array'"):
        cartpole_v1.env(render_mode="rgb")
    with pytest.raises(ValueError, match="no `draw`"):
        ParallelEnv(nim(), render_mode="human")


@pytest.mark.parametrize("name", ["run.gif", "run.WEBP"])
def test_a_recording_runs_from_the_start_to_the_last_position(tmp_path, name):
    env = cartpole(2)
    last = record_episode(env, tmp_path / name, lambda _: [[0], [1]], seed=0, index=1)
    frames = frames_of(tmp_path / name)
    assert last.terminated[1, 0]
    assert env.state["x"][1] > 0
    assert len(frames) == last.episode_length[1] + 1
    assert np.abs(frames[-1].astype(int) - env.render(1)).mean() < 0.2


def test_a_recording_never_shows_the_next_episode(tmp_path):
    record_episode(cartpole(autoreset="same_step", max_episode_steps=3), tmp_path / "run.gif")
    assert len(frames_of(tmp_path / "run.gif")) == 3


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("old.mp4", {}, "must end in .gif"),
        ("missing/old.gif", {}, "no folder"),
        ("old.gif", {"fps": 0}, "fps"),
        ("old.gif", {"max_steps": 0}, "max_steps"),
        ("old.gif", {"policy": lambda _: [[7]]}, "Bad action"),
    ],
)
def test_a_recording_that_fails_leaves_the_old_file(tmp_path, name, options, complaint):
    (tmp_path / "old.gif").write_text("old")
    with pytest.raises((ValueError, OSError), match=complaint):
        record_episode(cartpole(), tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_render_command_records_an_episode_with_the_games_options(tmp_path):
    path = tmp_path / "run.gif"
    arguments = ["render", "cartpole_v1", "-o", str(path), "--set", "max_episode_steps=4"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert f"Wrote 4 steps to {path}" in result.stdout
    assert len(frames_of(path)) == 5
