"""Env i is the same whatever surrounds it."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gpu_pz
from tests.helpers import assert_same, make, play
from tests.toy_games import survivors


def trajectory(num_envs, seed, device="cpu", game="simple_tag_v4", steps=30, **arguments):
    env = make(game, num_envs, device, **arguments)
    return [env.reset(seed=seed), *play(env, steps)]


@given(first=st.integers(0, 150), size=st.integers(1, 150), threads=st.integers(1, 4))
def test_a_shard_equals_its_part_of_the_whole(device, first, size, threads):
    whole = trajectory(300, 7, num_threads=1)
    shard = trajectory(size, 7, device, first_env=first, num_threads=threads)
    for left, right in zip(whole, shard, strict=True):
        assert_same(left[first : first + size], right)


def test_a_batch_that_repeats_holds_copies_of_a_smaller_one(device, tmp_path):
    how = {"game": "overcooked_v0", "layout": ["cramped_room", "coordination_ring"], "first_env": 5}
    small, large = trajectory(3, 7, **how), trajectory(6, 7, device, repeat_every=3, **how)
    for copies, one in zip(large, small, strict=True):
        assert_same(copies[:3], one)
        assert_same(copies[3:], one)
    env = make("cartpole_v1", 6, device, repeat_every=3)
    env.reset(seed=0)
    env.save(tmp_path / "copies.npz")
    assert gpu_pz.load(tmp_path / "copies.npz", device).settings.repeat_every == 3


def test_a_list_gives_each_env_its_seed_whatever_its_position(device):
    batch, alone = trajectory(3, [5, 9, 5], device), trajectory(1, 5, device)
    for together, single in zip(batch, alone, strict=True):
        assert_same(together[:1], single)
        assert_same(together[2:], single)
    assert (batch[0].obs[0] != batch[0].obs[1]).any()


def test_neighbouring_seeds_envs_and_episodes_share_no_start(device):
    env = make("cartpole_v1", 1000, device)
    starts = [env.reset(seed=seed).obs for seed in (0, None, None, 1, None, 2)]
    assert len(np.unique(np.concatenate(starts), axis=0)) == 6000


def test_a_seed_restarts_the_counters_and_none_continues_them(device):
    env = make("cartpole_v1", 2, device)
    runs = [[env.reset(seed=4), *play(env, 3), env.reset()] for _ in range(2)]
    for left, right in zip(*runs, strict=True):
        assert_same(left, right)
    partly = env.reset(seed=[None, 4])
    np.testing.assert_array_equal(partly.obs[1], runs[0][0].obs[0])
    assert (partly.obs[0] != runs[0][0].obs[0]).all()


def test_unseeded_envs_differ_and_no_global_generator_moves(device):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second = (make("cartpole_v1", 1, device).reset().obs for _ in range(2))
    assert (first != second).any()
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


def test_sampling_actions_does_not_change_the_episode(device):
    sampling, plain = (make(survivors(), 4, device) for _ in range(2))
    for env in (sampling, plain):
        env.reset(seed=0)
    assert (np.stack([sampling.sample_actions() for _ in range(9)]).std(axis=0) > 0).any()
    assert_same(sampling.step(np.zeros((4, 4))), plain.step(np.zeros((4, 4))))


def test_draws_are_uniform_and_uncorrelated_along_every_counter(device):
    env = make(survivors(time_limit=4), 4000, device)
    env.reset(seed=0)
    luck = np.stack([env.step(np.zeros((4000, 4))).obs[:, 1:, 1] for _ in range(8)])
    assert stats.kstest(luck.ravel(), "uniform").pvalue > 0.01
    by_step_and_agent = luck.transpose(0, 2, 1).reshape(24, 4000)
    assert np.abs(np.corrcoef(by_step_and_agent) - np.eye(24)).max() < 0.07
    assert abs(np.corrcoef(luck[:, 1:].ravel(), luck[:, :-1].ravel())[0, 1]) < 0.015


@pytest.mark.parametrize(
    ("seed", "message"),
    [(-1, "negative"), (0.5, "whole number"), ("1", "whole number"), ([1], "each of 2 envs")],
)
def test_a_bad_seed_is_refused(seed, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make("cartpole_v1", 2).reset(seed=seed)
