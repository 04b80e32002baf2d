"""DevicePPO collects what stock PPO collects, in tensors."""

import csv
import zipfile

import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal
from stable_baselines3 import PPO
from stable_baselines3.common import callbacks, logger
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from gpu_pz import Spec, Team
from gpu_pz.wrappers.sb3 import DevicePPO, SB3VecEnv
from gpu_pz.wrappers.sb3._tensor_buffer import TensorBuffer
from tests.toy_games import echo, nim, survivors
from tests.wrappers.vector_tools import NoHostReads, bounded_echo, equal_survivors

STEPS = 24
SQUASHED = {"use_sde": True, "sde_sample_freq": 5, "policy_kwargs": {"squash_output": True}}
CASES = {
    "both endings": (("cartpole_v1", 6), {"max_episode_steps": 14}, {}),
    "one team": (("simple_tag_v4", 2), {"max_cycles": 5, "team": "agent"}, {}),
    "tensors": (("simple_tag_v4", 2), {"max_cycles": 5, "arrays": "torch"}, {}),
    "boxes": ((bounded_echo(), 2), {}, {}),
    "squashed boxes": ((bounded_echo(), 2), {}, SQUASHED),
    "multi-discrete": ((echo(), 2), {"team": "short"}, {}),
}


class Recorder(callbacks.BaseCallback):
    """Reads what callbacks written for stock PPO read."""

    def _on_training_start(self):
        self.seen = []

    def _on_step(self):
        rewards, dones, infos = (self.locals[key] for key in ("rewards", "dones", "infos"))
        lengths = [info["episode"]["l"] for info in infos if "episode" in info]
        self.seen.append(((2 * rewards).tolist(), np.sum(dones), bool(dones[0]), lengths))
        return True

    def _on_rollout_end(self):
        names = ("observations", "actions", "rewards", "values", "log_probs", "advantages")
        buffer = self.model.rollout_buffer
        self.rollout = {name: np.asarray(getattr(buffer, name)).copy() for name in names}
        self.rollout["returns"] = buffer.returns.copy()
        self.episodes = [(episode["r"], episode["l"]) for episode in self.model.ep_info_buffer]


@pytest.fixture(params=["as on the CPU", "as on a GPU"])
def either_path(request, monkeypatch):
    monkeypatch.setattr(DevicePPO, "_on_host", request.param == "as on the CPU")


def first_rollout(algorithm, env, **settings):
    recorder = Recorder()
    settings |= {"n_steps": STEPS, "batch_size": STEPS, "n_epochs": 1, "stats_window_size": 7}
    algorithm("MlpPolicy", env, gamma=0.9, seed=0, device="cpu", **settings).learn(1, recorder)
    return recorder


def assert_same_rollout(make_env, **settings):
    ours, stock = (first_rollout(kind, make_env(), **settings) for kind in (DevicePPO, PPO))
    for name, expected in stock.rollout.items():
        assert_allclose(ours.rollout[name], expected, rtol=1e-4, atol=1e-5, err_msg=name)
    assert ours.seen == stock.seen
    assert ours.episodes == stock.episodes != []


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("case", CASES)
def test_a_rollout_and_what_callbacks_see_are_stock_ppos(case):
    game, options, settings = CASES[case]
    assert_same_rollout(lambda: SB3VecEnv(*game, device="cpu", **options), **settings)


def test_pictures_are_transposed_as_sb3_transposes_them(tmp_path):
    rules = tmp_path / "dot.cuh"
    rules.write_text("""
        void reset(World&) {}
        bool step(World&) { return false; }
        void observe(const World& w, int, Obs obs) { obs[w.steps % 3][1][0] = 200; }
    """)
    team = Team("eye", ["eye"], spaces.Box(0, 255, (3, 2, 1), np.uint8), spaces.Discrete(2))
    spec = Spec(name="dot", rules=rules, teams=[team], time_limit=5)
    assert_same_rollout(lambda: SB3VecEnv(spec, 2, device="cpu"))


def test_an_agent_that_left_is_worth_nothing_and_is_not_trained_on():
    space = spaces.Box(-9, 9, (1,))
    buffer = TensorBuffer(3, space, spaces.Discrete(2), "cpu", gae_lambda=0.5, gamma=0.5)
    no = torch.tensor([False])
    for step, (reward, value, alive) in enumerate([(1, 2, True), (4, 3, True), (0, 50, False)]):
        numbers = [torch.tensor([float(number)]) for number in (step, reward, value)]
        obs, reward, value = numbers
        buffer.add(obs, obs, reward, no, value, value, torch.tensor([alive]))
    buffer.compute_returns_and_advantage(torch.zeros(1), no)
    assert buffer.advantages.ravel().tolist() == [(1 + 1.5 - 2) + 0.25 * (4 - 3), 4 - 3, 0]
    (batch,) = buffer.get(8)
    assert sorted(zip(batch.observations.ravel(), batch.returns, strict=True)) == [
        (0, 2.75),
        (1, 4),
    ]


def test_a_rollout_of_tensors_is_not_read_on_the_host_until_it_ends(monkeypatch):
    monkeypatch.setattr(DevicePPO, "_on_host", False)
    env = SB3VecEnv(survivors(time_limit=2), 4, team="runners", device="cpu", arrays="torch")
    mode = NoHostReads()
    mode.watching = False

    class Watch(callbacks.BaseCallback):
        def _on_step(self):
            mode.watching = self.n_calls < 8
            return True

    with mode:
        assert DevicePPO("MlpPolicy", env, n_steps=8).learn(1, Watch()).num_timesteps == 8 * 12


def test_it_learns_that_staying_pays(device):
    env = SB3VecEnv(equal_survivors(), 32, device=device)
    model = DevicePPO("MlpPolicy", env, learning_rate=0.01, n_steps=8, seed=0).learn(6000)
    assert model.device == torch.device(device)
    assert evaluate_policy(model, env, 128) == (6, 0)


def test_stock_callbacks_and_logs_work(tmp_path):
    def make():
        return SB3VecEnv("cartpole_v1", 4, max_episode_steps=5)

    model = DevicePPO("MlpPolicy", make(), n_steps=10, seed=0)
    model.set_logger(logger.configure(str(tmp_path), ["csv"]))
    evaluation = callbacks.EvalCallback(make(), eval_freq=10, verbose=0)
    checkpoints = callbacks.CheckpointCallback(10, str(tmp_path))
    model.learn(10_000, [evaluation, checkpoints, callbacks.StopTrainingOnMaxEpisodes(5)])
    assert (model.num_timesteps, evaluation.best_mean_reward) == (100, 5)
    assert len(list(tmp_path.glob("*.zip"))) == 2
    log = list(csv.DictReader((tmp_path / "progress.csv").read_text().splitlines()))
    assert [row["rollout/ep_rew_mean"] for row in log if row["time/iterations"]] == ["5.0"] * 2
    assert any(row["train/explained_variance"] for row in log)


@pytest.mark.parametrize(("writer", "reader"), [(DevicePPO, PPO), (PPO, DevicePPO)])
def test_each_opens_the_others_files_and_trains_on(tmp_path, writer, reader):
    env, path = SB3VecEnv("cartpole_v1", 4), tmp_path / "model.zip"
    model = writer("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1).learn(32)
    model.save(path)
    assert b"gpu_pz" not in zipfile.ZipFile(path).read("data")
    for loaded in (reader.load(path), reader.load(path, env)):
        assert_array_equal(
            loaded.policy.parameters_to_vector(), model.policy.parameters_to_vector()
        )
    assert loaded.learn(32, reset_num_timesteps=False).num_timesteps == 64


def test_what_it_cannot_train_is_refused_at_once():
    with pytest.raises(TypeError, match="bare SB3VecEnv, not a VecNormalize"):
        DevicePPO("MlpPolicy", VecNormalize(SB3VecEnv("cartpole_v1")))
    with pytest.raises(ValueError, match=r"does not mask actions.*MaskablePPO"):
        DevicePPO("MlpPolicy", SB3VecEnv(nim()))
