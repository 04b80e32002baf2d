"""CartPole against Gymnasium's, from the same state at each step."""

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from tests.helpers import make, play

PHYSICS = ["gravity", "masscart", "masspole", "length", "force_mag", "tau"]


def assert_steps_match(env, originals, steps):
    ts, falls = env.reset(seed=0), 0
    for _ in range(steps):
        before, actions = ts.obs[:, 0], env.sample_actions()
        ts = env.step(actions)
        for i, original in enumerate(originals):
            original.reset()
            original.state = before[i].astype(np.float64)
            obs, reward, terminated, _, _ = original.step(int(actions[i, 0]))
            np.testing.assert_allclose(ts.final_obs[i, 0], obs, rtol=3e-7, atol=3e-7)
            assert (ts.reward[i, 0], ts.terminated[i, 0]) == (reward, terminated)
        falls += ts.done.sum()
    assert falls > len(originals)


@pytest.mark.parametrize("sutton_barto", [False, True])
def test_each_step_matches_gymnasium(device, sutton_barto):
    env = make("cartpole_v1", 20, device, final_obs=True, sutton_barto_reward=sutton_barto)
    original = CartPoleEnv(sutton_barto_reward=sutton_barto)
    assert env.observation_space("agent_0") == original.observation_space
    assert env.action_space("agent_0") == original.action_space
    assert_steps_match(env, [original] * 20, 100)


def test_each_env_can_have_physics_of_its_own(device):
    env = make("cartpole_v1", 20, device, final_obs=True, per_env=PHYSICS)
    originals = [CartPoleEnv() for _ in range(20)]
    scales = np.random.default_rng(0).uniform(0.7, 1.4, (len(PHYSICS), 20))
    for name, scale in zip(PHYSICS, scales, strict=True):
        values = np.float32(scale * getattr(originals[0], name))
        env.params[name] = values
        for original, value in zip(originals, values.tolist(), strict=True):
            setattr(original, name, value)
            original.total_mass = original.masspole + original.masscart
            original.polemass_length = original.masspole * original.length
    assert_steps_match(env, originals, 100)


def test_running_off_the_track_ends_the_episode(device):
    env = make("cartpole_v1", 3, device)
    env.reset(seed=0)
    env.state["x"] = [-2.41, 2.39, 2.41]
    assert env.step([[0]] * 3).terminated[:, 0].tolist() == [True, False, True]


def test_a_balanced_pole_is_truncated_at_500(device):
    env = make("cartpole_v1", 8, device)
    ts = env.reset(seed=0)
    while not ts.done.any():
        ts = env.step(ts.obs @ [0.1, 0.5, 10, 2] > 0)
    assert ts.truncated.all()
    assert ts.episode_return.tolist() == [[500]] * 8


def test_reset_options_set_the_starts_until_the_next_reset(device):
    env = make("cartpole_v1", 2000, device, max_episode_steps=1)
    first = env.reset(seed=0, options={"low": 0.1, "high": 0.2})
    for ts in (first, *play(env, 1)):
        np.testing.assert_allclose([ts.obs.min(), ts.obs.max()], [0.1, 0.2], atol=1e-3)
    obs = env.reset().obs
    np.testing.assert_allclose([obs.min(), obs.max()], [-0.05, 0.05], atol=1e-3)
