"""Stock Stable-Baselines3 works on SB3VecEnv as it does on its own DummyVecEnv."""

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize, VecVideoRecorder

from gpu_pz.wrappers.sb3 import SB3VecEnv
from tests.toy_games import echo, nim, survivors
from tests.wrappers.vector_tools import (
    LIMIT,
    OneCartPole,
    assert_never_overwritten,
    bounded_echo,
    equal_survivors,
)

BRIEF = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}


def cartpoles(size=6, **settings):
    return SB3VecEnv("cartpole_v1", size, max_episode_steps=LIMIT, **settings)


def dummy_cartpoles(size=6):
    return DummyVecEnv([lambda i=i: Monitor(OneCartPole(i)) for i in range(size)])


@pytest.mark.parametrize("arrays", [None, "torch"])
def test_steps_are_what_dummy_vec_env_and_monitor_give(device, arrays):
    ours, theirs = cartpoles(device=device, arrays=arrays), dummy_cartpoles()
    assert ours.seed(3) == theirs.seed(3)
    assert_array_equal(ours.reset(), theirs.reset(), strict=True)
    endings = set()
    for actions in np.random.default_rng(0).integers(2, size=(80, 6)):
        (*arrays, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        for array, expected_array in zip(arrays, expected, strict=True):
            assert_array_equal(array, expected_array, strict=True)
        for info, their_info in zip(infos, their_infos, strict=True):
            assert info.keys() == their_info.keys() | {"alive", "acting"}
            assert info["TimeLimit.truncated"] == their_info["TimeLimit.truncated"]
            if "episode" in info:
                assert_array_equal(info["terminal_observation"], their_info["terminal_observation"])
                assert all(info["episode"][key] == their_info["episode"][key] for key in "rl")
                endings.add((info["episode"]["l"] == LIMIT, info["TimeLimit.truncated"]))
    assert endings == {(False, False), (True, False), (True, True)}


def test_a_seed_and_options_apply_to_the_next_reset_only():
    env = cartpoles()
    env.seed(1)
    first = env.reset()
    assert not np.array_equal(env.reset(), first)
    env.seed(1)
    assert_array_equal(env.reset(), first)
    env.set_options({"low": 0.125, "high": 0.125})
    assert (env.reset() == 0.125).all()
    assert (env.reset() < 0.125).all()
    env.set_options([{"low": i / 1000} for i in range(6)])
    with pytest.raises(ValueError, match="share their reset options"):
        env.reset()


def test_stock_ppo_learns_the_very_weights_that_it_does_on_dummy_vec_env():
    ours, theirs = (
        PPO("MlpPolicy", VecNormalize(make()), **BRIEF).learn(200).policy.parameters_to_vector()
        for make in (cartpoles, dummy_cartpoles)
    )
    assert_array_equal(ours, theirs)


def test_stock_dqn_stores_time_limits_with_their_terminal_observations():
    model = DQN("MlpPolicy", SB3VecEnv(equal_survivors(time_limit=1), 4), buffer_size=64, seed=0)
    buffer = model.learn(160).replay_buffer
    assert buffer.dones.all()
    assert 0 < buffer.timeouts.mean() < 1
    assert (buffer.observations[..., 0] == 0).all()
    assert (buffer.next_observations[..., 0] == 1).all()


def test_an_agent_that_left_is_done_with_its_env_and_is_not_bootstrapped():
    env = SB3VecEnv(survivors(time_limit=2))
    env.reset()
    _, _, dones, infos = env.step([0, 1, 0, 0])
    assert not dones.any()
    assert [(info["alive"], info["played"]) for info in infos[:2]] == [(True, 0), (False, 1)]
    _, rewards, dones, infos = env.step([0, 0, 0, 0])
    assert (rewards.tolist(), dones.all()) == ([1, 0, 1, 1], True)
    assert [info["TimeLimit.truncated"] for info in infos] == [True, False, True, True]
    assert [info["episode"]["r"] for info in infos] == [2, 1, 2, 2]


@pytest.mark.parametrize("game", [nim, survivors, echo, equal_survivors])
def test_maskable_ppo_plays_only_actions_that_exist_and_are_legal(game):
    model = MaskablePPO("MlpPolicy", SB3VecEnv(game(), 4), **BRIEF).learn(256)
    assert len(model.ep_info_buffer) > 0


@pytest.mark.parametrize(
    ("game", "advice"), [(nim, "refuses illegal actions"), (survivors, "one team with team=")]
)
def test_a_learner_without_masks_is_told_what_to_do(game, advice):
    with pytest.raises(ValueError, match=f"Bad action .*{advice}.*MaskablePPO"):
        PPO("MlpPolicy", SB3VecEnv(game(), 4), **BRIEF).learn(256)


def test_the_masks_outlive_a_refused_step():
    env = SB3VecEnv(nim())
    env.reset()
    env.step([2, 0])
    env.step([0, 1])
    with pytest.raises(ValueError, match="not legal now"):
        env.step([2, 0])
    assert_array_equal(env.action_masks(), [[1, 1, 0], [1, 0, 0]])


def test_boxes_of_different_lengths_share_one_that_holds_them():
    env = SB3VecEnv(bounded_echo())
    assert env.action_space == spaces.Box(np.float32([-1, -1, -1]), np.float32([5, 5, 2]))
    assert not env.has_attr("action_masks")
    env.reset()
    assert_array_equal(env.step([[5, -1, 1], [5, -1, 1]])[0], [[2, -1, 1], [5, 0, 0]])
    assert SAC("MlpPolicy", env, buffer_size=50, learning_starts=8).learn(12).num_timesteps == 12


def test_a_model_plays_the_opposing_team():
    prey = PPO("MlpPolicy", SB3VecEnv("simple_tag_v4", 2, team="agent"), **BRIEF)
    prey.policy.action_net.bias.data[2] = 100  # Always to the right.
    env = SB3VecEnv("simple_tag_v4", 2, team="adversary", opponents=prey, num_obstacles=2)
    assert (env.num_envs, env.agents) == (6, env.batch.teams["adversary"])
    env.seed(0)
    env.reset()
    env.batch.state["position"] = np.arange(12).reshape(6, 2)
    assert_allclose(env.step([0] * 6)[0][:, -2:], [[0.4, 0]] * 6, atol=1e-6)


def test_vec_monitor_agrees_with_the_episodes_in_the_infos(tmp_path):
    with pytest.warns(UserWarning, match="already wrapped"):
        monitored = VecMonitor(SB3VecEnv(survivors(), 3), str(tmp_path / "log"))
    episodes = []
    for env in (monitored, SB3VecEnv(survivors(), 3)):
        env.seed(0)
        env.reset()
        steps = [env.step(row) for row in np.random.default_rng(0).integers(2, size=(9, 12))]
        ended = [info["episode"] for step in steps for info in step[3] if "episode" in info]
        episodes.append([(episode["r"], episode["l"]) for episode in ended])
    assert episodes[0] == episodes[1] != []


@pytest.mark.filterwarnings("error")
def test_evaluation_reports_the_games_own_returns_under_vec_normalize(tmp_path):
    def make():
        return VecNormalize(SB3VecEnv("cartpole_v1", 2, max_episode_steps=5, device="cpu"))

    callback = EvalCallback(make(), eval_freq=8, best_model_save_path=tmp_path, verbose=0)
    PPO("MlpPolicy", make(), **BRIEF).learn(32, callback)
    assert callback.best_mean_reward == 5
    assert evaluate_policy(PPO.load(tmp_path / "best_model", device="cpu"), make()) == (5, 0)


def test_a_video_shows_one_env(tmp_path):
    env = SB3VecEnv("overcooked_v0", 50, render_mode="rgb_array", render_index=3)
    recorder = VecVideoRecorder(env, str(tmp_path), lambda step: step == 0, video_length=5)
    recorder.reset()
    recorder.step(np.arange(100) % 6)
    assert_array_equal(recorder.recorded_frames[-1], env.batch.render(3))
    recorder.close()
    assert len(list(tmp_path.glob("*.mp4"))) == 1


def test_attributes_are_the_games_parameters():
    env = SB3VecEnv(survivors(), 2, per_env=["wage"])
    env.set_attr("wage", 3)
    env.set_attr("wage", 5, indices=[6])
    env.reset()
    assert env.get_attr("wage") == env.step([0] * 8)[1].tolist() == [3] * 4 + [5] * 4
    assert not env.has_attr("wages")
    with pytest.raises(AttributeError, match="Did you mean 'wage'"):
        env.set_attr("wages", 1)
    with pytest.raises(ValueError, match=r"per_env=\['time_limit'\]"):
        env.set_attr("time_limit", 3, indices=0)


def test_results_are_never_overwritten():
    env = SB3VecEnv(survivors(time_limit=1), 4)
    env.reset()
    assert_never_overwritten(lambda: env.step(np.zeros(16)))


def test_another_autoreset_mode_is_refused():
    with pytest.raises(ValueError, match="SB3 needs autoreset='same_step'"):
        cartpoles(autoreset="next_step")
