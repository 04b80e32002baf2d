"""The statistics and normalisation wrappers give Gymnasium's values without leaving the device."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as stock
from numpy.testing import assert_allclose, assert_array_equal

from gpu_pz import wrappers
from gpu_pz._arrays import to_host
from gpu_pz.wrappers import (
    GpuVectorEnv,
    NormalizeObservation,
    NormalizeReward,
    RecordEpisodeStatistics,
)
from tests.toy_games import nim, survivors
from tests.wrappers.vector_tools import NoHostReads, assert_never_overwritten

MODES = list(AutoresetMode)
SIZE = 7


@pytest.fixture(params=["torch", None], ids=["torch", "native"])
def placement(request, device):
    return {"device": device, "arrays": request.param}


def side_by_side(name, mode, placement, **arguments):
    """Our wrapper, Gymnasium's, and what both return at each step."""

    def make(**settings):
        return GpuVectorEnv(
            "cartpole_v1", SIZE, autoreset_mode=mode, max_episode_steps=14, **settings
        )

    ours = getattr(wrappers, name)(make(**placement), **arguments)
    theirs = getattr(stock, name)(make(device="cpu"), **arguments)
    ours.reset(seed=0)
    theirs.reset(seed=0)
    steps = []
    for actions in np.random.default_rng(0).integers(2, size=(60, SIZE)):
        # Gymnasium's reset clears the mask that its last step handed out.
        expected = copy.deepcopy(theirs.step(actions))
        steps.append((ours.step(actions), expected))
        if mode is AutoresetMode.DISABLED and (done := expected[2] | expected[3]).any():
            ours.reset(options={"reset_mask": done})
            theirs.reset(options={"reset_mask": done})
    return ours, theirs, steps


@pytest.mark.parametrize("buffer_length", [2, 100])
@pytest.mark.parametrize("mode", MODES)
def test_episode_statistics_are_gymnasiums(mode, placement, buffer_length):
    ours, theirs, steps = side_by_side(
        "RecordEpisodeStatistics", mode, placement, buffer_length=buffer_length
    )
    for (*_, info), (*_, expected) in steps:
        assert_array_equal(to_host(info["_episode"]), expected.get("_episode", False))
        assert_array_equal(to_host(info["episode"]["t"]) > 0, expected.get("_episode", False))
        for key in "rl":
            assert_array_equal(
                to_host(info["episode"][key]), expected.get("episode", {}).get(key, 0)
            )
    assert ours.episode_count == theirs.episode_count > 20
    assert (ours.return_queue, ours.length_queue) == (theirs.return_queue, theirs.length_queue)


def test_normalised_observations_are_gymnasiums(placement):
    ours, theirs, steps = side_by_side("NormalizeObservation", AutoresetMode.NEXT_STEP, placement)
    for (obs, *_), (expected, *_) in steps:
        assert to_host(obs).dtype == np.float32
        assert_allclose(to_host(obs), expected, atol=1e-4)
    assert ours.observation_space == theirs.observation_space


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_normalised_rewards_are_gymnasiums(mode, placement):
    for (_, reward, *_), (_, expected, *_) in side_by_side("NormalizeReward", mode, placement)[2]:
        assert to_host(reward).dtype == np.float32
        assert_allclose(to_host(reward), expected, rtol=1e-4)


def test_final_observations_are_scaled_like_the_rest():
    env = NormalizeObservation(GpuVectorEnv(nim(), autoreset_mode="same_step"))
    env.reset(seed=0)
    for move in (2, 2, 0):
        info = env.step([move, move])[4]
    stones = np.array([7, 4, 1, 7])
    assert_allclose(info["final_obs"][:, 0], (0 - stones.mean()) / stones.std(), rtol=1e-3)


def test_agents_that_left_and_envs_that_stand_still_are_not_counted():
    inner = NormalizeObservation(GpuVectorEnv(survivors(time_limit=2), 2, autoreset="disabled"))
    env = NormalizeReward(inner, gamma=0.5)
    env.reset(seed=0)
    env.step([0, 1, 0, 0, 0, 1, 1, 1])
    assert inner.obs_rms.count == pytest.approx(8 + 4, abs=1e-3)
    env.reset(options={"reset_mask": np.arange(8) == 4})
    assert inner.obs_rms.count == pytest.approx(8 + 4 + 4, abs=1e-3)
    env.step([0] * 8)
    env.step([0] * 8)
    sums = [1] * 8 + [1.5] * 3 + [1] * 4 + [1.5] * 4
    assert env.return_rms.count == pytest.approx(len(sums), abs=1e-3)
    assert env.return_rms.var == pytest.approx(np.var(sums), abs=1e-4)


def stacked(**settings):
    env = GpuVectorEnv(survivors(), 3, autoreset_mode="same_step", device="cpu", **settings)
    env = RecordEpisodeStatistics(NormalizeReward(NormalizeObservation(env)))
    env.reset(seed=0)
    return env


def test_frozen_statistics_stay_as_they_are():
    env = stacked().env
    env.update_running_mean = env.env.update_running_mean = False
    counts = env.return_rms.count, env.env.obs_rms.count
    env.step([0] * 12)
    env.reset()
    assert (env.return_rms.count, env.env.obs_rms.count) == counts


def test_results_are_never_overwritten():
    env = stacked()
    assert_never_overwritten(lambda: env.step(env.action_space.sample()))


def test_tensors_are_never_read_on_the_host(monkeypatch):
    env = stacked(arrays="torch")
    monkeypatch.setattr(RecordEpisodeStatistics, "_skips_quiet_steps", False)
    with NoHostReads():
        for _ in range(6):
            env.step(torch.zeros(12))
        env.reset(options={"reset_mask": torch.arange(12) == 0})
    assert list(env.return_queue) == [6] * 12


def test_another_vector_env_is_pointed_to_gymnasiums_wrappers():
    with pytest.raises(TypeError, match=r"gymnasium\.wrappers\.vector"):
        NormalizeReward(gymnasium.make_vec("CartPole-v1"))
