"""No learner bootstraps past a time limit that is part of the game."""

import dataclasses
import pickle

import numpy as np
import pytest
from stable_baselines3 import PPO

import gpu_pz
from gpu_pz.train import Trainer
from gpu_pz.wrappers.sb3 import DevicePPO, SB3VecEnv
from tests.toy_games import survivors
from tests.train.brief import finished, values_and_returns


@pytest.mark.parametrize(
    ("game", "options", "finite"),
    [
        ("tag_continuous_v0", {}, True),
        ("tag_gridworld_v0", {}, True),
        ("overcooked_v0", {"observation": "lossless"}, True),
        ("overcooked_v0", {"observation": "features"}, False),
        ("smax_v0", {}, False),
        ("cartpole_v1", {}, False),
        ("simple_spread_v4", {}, False),
    ],
)
def test_a_horizon_is_finite_where_the_clock_changes_what_is_seen_or_paid(game, options, finite):
    def first_step(time_limit):
        env = gpu_pz.make(game, 2, device="cpu", final_obs=True, options=options)
        env.params["time_limit"] = time_limit
        env.reset(seed=0)
        return env.step(env.sample_actions())

    last, early = first_step(1), first_step(100)
    same = np.array_equal(last.final_obs, early.final_obs) and (last.reward == early.reward).all()
    assert gpu_pz.spec(game, **options).finite_horizon == (not same) == finite


def test_a_spec_pickled_without_the_field_has_no_finite_horizon(monkeypatch):
    fields = [field for field in dataclasses.fields(gpu_pz.Spec) if field.name != "finite_horizon"]
    with monkeypatch.context() as patch:
        patch.setattr(dataclasses, "fields", lambda _: fields)
        stored = pickle.dumps(survivors())
    assert b"finite_horizon" not in stored
    assert pickle.loads(stored).finite_horizon is False


def test_finite_horizon_must_be_a_flag():
    with pytest.raises(TypeError, match="finite_horizon must be True or False"):
        dataclasses.replace(survivors(), finite_horizon="no")


def test_a_runners_last_step_is_worth_no_more_than_the_prize_for_surviving():
    trainer = Trainer(
        "tag_continuous_v0",
        options={"num_runners": 2, "episode_length": 20},
        opponents={"tagger": "random"},
        total_steps=10 * 64 * 40,
        rollout_steps=40,
        device="cpu",
    )
    values, _ = values_and_returns(finished(trainer))
    survived = trainer._cohort.rollout.after.truncated[..., 1:]
    assert 0.8 < values[survived].mean() < 1.1


@pytest.mark.parametrize("algorithm", [PPO, DevicePPO])
@pytest.mark.parametrize("finite", [False, True])
def test_sb3_adds_the_value_of_what_follows_only_to_an_open_horizon(algorithm, finite):
    spec = dataclasses.replace(survivors(time_limit=1), finite_horizon=finite)
    env = SB3VecEnv(spec, 4, team="keeper", device="cpu")
    model = algorithm("MlpPolicy", env, n_steps=4, batch_size=16, n_epochs=1, seed=0, device="cpu")
    assert (np.asarray(model.learn(1).rollout_buffer.rewards) == 1).all() == finite
