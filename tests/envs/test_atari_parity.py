"""A few Atari games beside ale-py. `make parity` plays them all.

These share one compile: they have plain cartridges and 210 rows."""

import ale_py
import gymnasium
import numpy as np
import pytest

import gpu_pz
from tests.originals.atari import BARE, assert_same_play, original

gymnasium.register_envs(ale_py)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("pong", {}),
        ("breakout", {"mode": 8, "difficulty": 1}),
        ("seaquest", {}),
        ("skiing", {"full": True}),
        ("video_cube", {"mode": 1201}),
    ],
)
def test_every_frame_is_the_same(game, options):
    assert_same_play(game, 1500, episode_frames=600, obs_type="rgb", **options)


@pytest.mark.parametrize(
    ("game", "options"),
    [("assault", {}), ("freeway", {"mode": 3, "difficulty": 1}), ("tennis", {"mode": 2})],
)
def test_resets_are_those_of_gymnasium_in_games_that_keep_ram(game, options):
    theirs = gymnasium.make(f"ALE/{game.title()}-v5", **options)
    ours = gpu_pz.make("atari_v0", device="cpu", game=game, obs_type="rgb", **BARE, **options)
    for seed in (0, None, None, 1):
        picture, _ = theirs.reset(seed=seed)
        np.testing.assert_array_equal(ours.reset(seed=seed).obs[0, 0], picture)
        np.testing.assert_array_equal(ours.state["ram"][0], theirs.unwrapped.ale.getRAM())


@pytest.mark.parametrize(("game", "mode"), [("freeway", 3), ("skiing", 0), ("video_cube", 1201)])
def test_without_exact_resets_every_episode_has_the_seeded_start(game, mode):
    options = {**BARE, "exact_resets": False, "obs_type": "rgb", "game": game, "mode": mode}
    env, ale = gpu_pz.make("atari_v0", device="cpu", **options), original(game, mode)
    env.reset(seed=0)
    for _ in range(50):
        env.step(np.ones((1, 1), np.int32))
    np.testing.assert_array_equal(env.reset().obs[0, 0], ale.getScreenRGB())
    np.testing.assert_array_equal(env.state["ram"][0], ale.getRAM())
