"""SB3 learns from Dict and Discrete observations, with MultiBinary actions."""

import pickle

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from gpu_pz.wrappers import GpuVectorEnv
from gpu_pz.wrappers.sb3 import DevicePPO, SB3VecEnv
from tests.helpers import make
from tests.toy_games import fair, pantry, signpost
from tests.wrappers.spaces.games import GAMES, SEATS, assert_equal, by_slot, heard, medley

pytestmark = pytest.mark.usefixtures("debug_build")


def model(algorithm, env, **settings):
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    defaults = {"n_steps": 6, "batch_size": 6 * env.num_envs, "n_epochs": 1, "device": "cpu"}
    return algorithm(policy, env, seed=0, **(defaults | settings))


@pytest.mark.parametrize("algorithm", [PPO, DevicePPO])
@pytest.mark.parametrize(("game", "best"), [(signpost, 5), (pantry, 15)])
def test_ppo_learns(algorithm, game, best):
    """Chance gets a quarter of the best in one, and half in the other."""
    env = SB3VecEnv(game(), 32, device="cpu")
    learner = model(algorithm, env, n_steps=4, batch_size=128, gamma=0, learning_rate=0.01)
    learner.learn(20 * 4 * env.num_envs)
    assert evaluate_policy(learner, env, env.num_envs)[0] > 0.95 * best


def test_choices_count_from_zero_and_every_box_has_an_axis(device):
    env, native = SB3VecEnv(signpost(), 9, device=device), make(signpost(), 9)
    env.seed(0)
    assert env.observation_space == spaces.Discrete(4)
    assert_equal(env.reset(), native.reset(seed=0).obs.ravel() - 10)

    env, native = SB3VecEnv(medley(), 9, team="pair", device=device), make(medley(), 9)
    env.seed(0)
    assert env.observation_space["dials"] == spaces.MultiDiscrete([2, 3, 4, 5])
    assert env.observation_space["level"] == spaces.Box(0, 9, (1,))
    seen = by_slot(native, "pair", native.reset(seed=0).obs)
    seen |= {"dials": seen["dials"].reshape(9, 4) - 1, "level": seen["level"][:, None]}
    assert_equal(env.reset(), seen)


@pytest.mark.parametrize(("game", "team"), SEATS)
def test_terminal_observations_are_in_the_space(game, team, device):
    env = SB3VecEnv(GAMES[game](), 2, team=team, device=device)
    env.reset()
    for _ in range(5):
        *_, infos = env.step(np.array([env.action_space.sample() for _ in range(env.num_envs)]))
    assert all(env.observation_space.contains(info["terminal_observation"]) for info in infos)


def test_vec_normalize_scales_a_dicts_boxes_and_can_be_pickled_with_the_env():
    env = VecNormalize(SB3VecEnv(pantry(), 2, device="cpu"), norm_obs_keys=["shelf", "steps"])
    env.reset()
    actions = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 1], [0, 0, 0]])
    for _ in range(5):
        *_, infos = env.step(actions)
    for slot, info in enumerate(infos):
        final = env.unnormalize_obs(info["terminal_observation"])
        assert_allclose(final["shelf"], actions[[slot, slot ^ 1]], atol=1e-5)
        assert (final["cook"], final["steps"].round().tolist()) == (slot % 2, [5])
    model(PPO, env).learn(1)
    twin = pickle.loads(pickle.dumps(env.venv))
    assert_equal(twin.step(actions)[0], env.venv.step(actions)[0])


class Keep(BaseCallback):
    def _on_step(self):
        self.new_obs = self.locals["new_obs"]
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        names = ("actions", "rewards", "advantages")
        self.rollout = {name: np.array(np.asarray(getattr(buffer, name))) for name in names}
        for label, obs in [("stored", buffer.observations), ("new", self.new_obs)]:
            for name, part in obs.items() if isinstance(obs, dict) else [("", obs)]:
                self.rollout[label, name] = np.array(np.asarray(part))


@pytest.mark.parametrize("on_host", [True, False])
@pytest.mark.parametrize(("game", "team"), SEATS)
def test_device_ppo_collects_what_stock_ppo_does(game, team, on_host, monkeypatch):
    monkeypatch.setattr(DevicePPO, "_on_host", on_host)
    ours, stock = Keep(), Keep()
    for algorithm, keep in [(DevicePPO, ours), (PPO, stock)]:
        env = SB3VecEnv(GAMES[game](), 2, team=team, device="cpu")
        model(algorithm, env, gamma=0.9).learn(1, keep)
    assert ours.rollout.keys() == stock.rollout.keys()
    for name, expected in stock.rollout.items():
        assert ours.rollout[name].shape == expected.shape
        assert_allclose(ours.rollout[name], expected, rtol=1e-4, atol=1e-5, err_msg=str(name))


@pytest.mark.parametrize(("game", "team"), SEATS[:2])
def test_device_ppo_trains_on_the_envs_device_and_stock_ppo_opens_it(game, team, device, tmp_path):
    env = SB3VecEnv(GAMES[game](), 2, team=team, device=device)
    learner = model(DevicePPO, env, device="auto").learn(1)
    learner.save(tmp_path / "model")
    obs, loaded = env.reset(), PPO.load(tmp_path / "model", device="cpu")
    assert_array_equal(*(each.predict(obs, deterministic=True)[0] for each in (learner, loaded)))


def test_maskable_ppo_keeps_to_a_mask_of_bits_and_a_box_team_needs_none():
    env = SB3VecEnv(fair("strict"), 8, team="ringer", device="cpu")
    with pytest.raises(ValueError, match="MaskablePPO"):
        model(DevicePPO, env)
    model(MaskablePPO, env, n_steps=4, batch_size=32).learn(1)
    assert [set(bells) for bells in heard(env)[:, 3].T] == [{0, 1}, {0, 1}, {1}]
    env = SB3VecEnv(fair("strict"), 2, team="thrower", device="cpu")
    assert model(DevicePPO, env).learn(1).num_timesteps == 12


def test_a_model_in_an_opponents_seat_sees_what_it_was_trained_on():
    trained_on = SB3VecEnv(medley(), 16, team="pair", device="cpu")
    opponent = model(PPO, trained_on)
    trained_on.seed(0)
    first, predict, seen = trained_on.reset(), opponent.predict, []
    opponent.predict = lambda obs: seen.append(obs) or predict(obs, deterministic=True)
    env = GpuVectorEnv(medley(), 16, team="dialler", opponents={"pair": opponent}, arrays="torch")
    env.reset(seed=0)
    env.step(env.action_space.sample())
    assert_equal(seen[0], first)
    assert_array_equal(heard(env)[:, 1, :2], predict(first, deterministic=True)[0])
