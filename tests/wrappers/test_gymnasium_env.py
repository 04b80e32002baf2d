import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from gpu_pz.wrappers import ParallelEnv
from gpu_pz.wrappers._gymnasium.env import GymnasiumEnv

OURS = "gpu_pz:gpu_pz/CartPole-v1"


def balance(observation):
    return int(observation @ [0.1, 0.5, 5, 1] > 0)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_check_env_passes():
    check_env(gymnasium.make(OURS, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize("options", [None, {"low": -0.1, "high": 0.02}])
def test_a_seed_gives_gymnasiums_episodes(options):
    ours, theirs = gymnasium.make(OURS), gymnasium.make("CartPole-v1")
    assert ours.observation_space == theirs.observation_space
    ours.action_space.seed(0)
    for seed in (*range(20), None, None):
        start, expected = (env.reset(seed=seed, options=options) for env in (ours, theirs))
        np.testing.assert_allclose(start[0], expected[0], atol=1e-7)
        assert ours.np_random_seed == theirs.np_random_seed
        over = False
        while not over:
            action = ours.action_space.sample()
            result, expected = ours.step(action), theirs.step(action)
            np.testing.assert_allclose(result[0], expected[0], atol=1e-3)
            assert result[1:] == expected[1:]
            assert [*map(type, result)] == [*map(type, expected)]
            over = result[2]


def test_only_gymnasiums_time_limit_ends_a_balanced_episode():
    env = gymnasium.make(OURS, max_episode_steps=600)
    observation, _ = env.reset(seed=0)
    for step in range(1, 601):
        observation, _, terminated, truncated, _ = env.step(balance(observation))
        assert (terminated, truncated) == (False, step == 600)


@pytest.mark.parametrize(
    ("name", "arguments", "length"),
    [
        ("Simple-v3", {}, 25),
        ("Simple-v3", {"max_cycles": 5}, 5),
        ("CartPole-v1", {"options": {"max_episode_steps": 3}}, 3),
    ],
)
def test_a_time_limit_that_gymnasium_does_not_apply_stays_inside(name, arguments, length):
    env = gymnasium.make(f"gpu_pz:gpu_pz/{name}", **arguments)
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(length)] == [False] * (length - 1) + [True]


def test_a_step_after_the_fall_warns_and_stays_terminated():
    env = GymnasiumEnv("cartpole_v1")
    env.reset(seed=0)
    while not env.step(1)[2]:
        pass
    for _ in range(2):
        with pytest.warns(UserWarning, match="call reset"):
            assert env.step(1)[1:4] == (0, True, False)


def test_a_pickled_env_goes_on_alike_into_its_next_episode():
    env = pickle.loads(pickle.dumps(GymnasiumEnv("cartpole_v1")))
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    assert env.step(1)[0].tolist() == twin.step(1)[0].tolist()
    assert env.reset()[0].tolist() == twin.reset()[0].tolist()


@pytest.mark.parametrize("bad", [2, 0.5, "1", [0, 1]])
def test_a_bad_action_is_refused(bad):
    env = GymnasiumEnv("cartpole_v1")
    env.reset()
    with pytest.raises((ValueError, TypeError), match="agent_0"):
        env.step(bad)


def test_a_game_of_several_agents_is_pointed_to_the_other_adapters():
    with pytest.raises(ValueError, match=r"4 agents.*ParallelEnv"):
        GymnasiumEnv("simple_tag_v4")


@pytest.mark.parametrize("form", [GymnasiumEnv, ParallelEnv])
def test_a_refused_reset_keeps_the_random_stream(form):
    refused, untouched = form("cartpole_v1"), form("cartpole_v1")
    for env in (refused, untouched):
        env.reset(seed=1)
    with pytest.raises(ValueError, match="low"):
        refused.reset(seed=2, options={"low": 1, "high": 0})
    np.testing.assert_equal(refused.reset(), untouched.reset())
