"""Which copies of an env play alike, and what `close` leaves, against the originals."""

import copy
import importlib
import pickle

import cloudpickle
import gymnasium
import numpy as np
import pytest
import supersuit
from gymnasium.utils.env_checker import data_equivalence
from mpe2 import simple_spread_v4 as their_spread
from stable_baselines3.common.vec_env import DummyVecEnv
from torchrl.collectors import Collector

from gpu_pz.envs import (
    cartpole_v1,
    collect_treasure_v1,
    hanabi_v5,
    simple_spread_v4,
    tag_gridworld_v0,
)
from gpu_pz.wrappers.sb3 import SB3VecEnv
from gpu_pz.wrappers.torchrl import TorchRLEnv
from tests.stored.pickles import numbers, play_aec, play_batched, play_parallel, play_torchrl

CARTPOLES = ("gpu_pz/CartPole-v1", "CartPole-v1")
every_clone = pytest.mark.parametrize(
    "clone",
    [
        copy.deepcopy,
        lambda env: pickle.loads(pickle.dumps(env)),
        lambda env: cloudpickle.loads(cloudpickle.dumps(env)),
    ],
    ids=["deepcopy", "pickle", "cloudpickle"],
)


def distinct(values):
    return len({numbers(value).tobytes() for value in values})


def aged(env, steps, play=play_parallel):
    """Never reset if `steps` is None."""
    if steps is not None:
        env.reset(seed=0)
        play(env, steps)
    return env


@pytest.mark.parametrize("steps", [None, 0, 3, 25])
def test_supersuits_copies_start_apart_as_mpe2s_do(steps):
    for module in (simple_spread_v4, their_spread):
        one = supersuit.pettingzoo_env_to_vec_env_v1(aged(module.parallel_env(), steps))
        many = supersuit.concat_vec_envs_v1(one, 8, base_class="stable_baselines3")
        assert distinct(many.reset().reshape(8, -1)) == 8


def test_supersuits_seeded_copies_are_mpe2s():
    ours, theirs = (
        supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(m.parallel_env()), 3)
        for m in (simple_spread_v4, their_spread)
    )
    for seed in (5, None):
        np.testing.assert_allclose(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0], atol=1e-6)


@every_clone
@pytest.mark.parametrize(
    ("build", "play"),
    [
        (simple_spread_v4.parallel_env, play_parallel),
        (simple_spread_v4.env, play_aec),
        (hanabi_v5.env, play_aec),
        (lambda: cartpole_v1.parallel_env(num_envs=2, device="cpu"), play_batched),
    ],
)
def test_a_copy_goes_on_alike_if_it_is_stepped_and_starts_anew_if_it_is_reset(clone, build, play):
    env = aged(build(), 1, play)
    resumed, restarted = clone(env), [clone(clone(env)), clone(env), clone(env)]
    for twin in restarted:
        twin.reset()
    assert distinct([twin.unwrapped.batch.snapshot() for twin in restarted]) == 3
    assert distinct([play(resumed, 30), play(env, 30)]) == 1
    assert distinct([(twin.reset(), play(twin, 1)) for twin in (resumed, env)]) == 1


def test_a_torchrl_copy_does_the_same():
    env = TorchRLEnv("cartpole_v1", 2, device="cpu")
    env.reset()
    assert distinct([copy.deepcopy(env).reset().to_dict() for _ in range(3)]) == 3
    twins = copy.deepcopy(env), env
    assert distinct([(play_torchrl(twin, 1), twin.reset().to_dict()) for twin in twins]) == 1


def test_a_copy_that_is_given_a_generator_draws_from_it():
    env = aged(simple_spread_v4.parallel_env(), 25)
    twin = copy.deepcopy(env)
    twin.np_random = copy.deepcopy(env.np_random)
    assert data_equivalence(twin.reset(), env.reset(), exact=True)


def test_a_copy_of_collect_treasure_respawns_apart_too():
    def respawned(twin):
        twin.reset()
        twin.batch.state["collected"] = True
        play_parallel(twin, 1)
        return twin.batch.state["position"][0, -6:]

    env = aged(collect_treasure_v1.parallel_env(), 0)
    assert distinct([respawned(copy.deepcopy(env)) for _ in range(2)]) == 2


def test_a_games_own_seed_holds_for_a_copys_first_reset():
    env = tag_gridworld_v0.parallel_env(seed=3)
    assert copy.deepcopy(env).np_random.random() == env.np_random.random()
    twin = copy.deepcopy(env)
    twin.reset()
    env.reset()
    assert twin.np_random.random() == env.np_random.random()


@every_clone
@pytest.mark.parametrize("was_reset", [False, True])
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_gymnasiums_copies_are_alike_only_once_they_have_a_generator(clone, was_reset, make):
    for env in map(make, CARTPOLES):
        if was_reset:
            env.reset()
        assert distinct([clone(env).reset()[0] for _ in range(3)]) == (1 if was_reset else 3)


@pytest.mark.thorough
@pytest.mark.parametrize("env_id", CARTPOLES)
def test_copies_in_other_processes_start_apart(env_id):
    from stable_baselines3.common.vec_env import SubprocVecEnv

    env = gymnasium.make(env_id)
    in_gymnasium = gymnasium.vector.AsyncVectorEnv([lambda: env] * 2, context="spawn")
    in_sb3 = SubprocVecEnv([lambda: env] * 2, "spawn")
    try:
        assert distinct([*in_gymnasium.reset()[0], *in_sb3.reset()]) == 4
    finally:
        in_gymnasium.close()
        in_sb3.close()


@pytest.mark.parametrize("form", ["env", "parallel_env"])
def test_a_closed_pettingzoo_env_plays_on_as_mpe2s_does(form):
    play = play_aec if form == "env" else play_parallel

    def after_closing(package):
        env = getattr(importlib.import_module(f"{package}.simple_spread_v4"), form)()
        env.unwrapped.local_ratio = 0.9
        env.reset(seed=0)
        env.close()
        env.reset()
        return numbers(play(env, 3))

    np.testing.assert_allclose(after_closing("gpu_pz.envs"), after_closing("mpe2"), atol=1e-5)


def test_a_closed_gymnasium_env_plays_on_as_the_original_does():
    def after_closing(env):
        env.close()
        env.reset(seed=0)
        env.close()
        return numbers([env.step(1)[:4], env.reset()[0]])

    ours, theirs = (after_closing(gymnasium.make(env_id)) for env_id in CARTPOLES)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(
    "build",
    [
        lambda: gymnasium.make_vec("gpu_pz/CartPole-v1", 2),
        lambda: gymnasium.make_vec("CartPole-v1", 2),
        lambda: SB3VecEnv("cartpole_v1", 2),
        lambda: DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * 2),
    ],
)
def test_a_closed_vector_env_can_be_reset(build):
    env = build()
    env.reset()
    env.close()
    env.reset()
    assert env.step(np.ones(2, int))[1].tolist() == [1, 1]


def test_a_torchrl_env_plays_on_after_its_collector_shuts_down():
    env = TorchRLEnv("cartpole_v1", 2, device="cpu")
    Collector(env, env.rand_action, frames_per_batch=4).shutdown()
    assert env.is_closed
    assert env.rollout(3)["next", "agent", "reward"].sum() == 6


def test_a_closed_batch_goes_on_as_an_open_one():
    closed, kept = (aged(cartpole_v1.parallel_env(num_envs=2), 1, play_batched) for _ in range(2))
    closed.close()
    assert (
        distinct([(env.state(), env.reset(), play_batched(env, 2)) for env in (closed, kept)]) == 1
    )
