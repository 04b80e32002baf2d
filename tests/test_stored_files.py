"""Files that version 0.1.0 wrote, which every later version must open. Never write them anew."""

from pathlib import Path

import numpy as np
import pytest

import gpu_pz
from gpu_pz.train import Policy, Trainer, evaluate

STORED = Path(__file__).with_name("stored")
CHECKPOINT = STORED / "cartpole_format_1.pt"
SETTINGS_OF_THE_RUN = {
    "total_steps": 163_840,
    "num_envs": 64,
    "rollout_steps": 32,
    "policies": "team",
    "critic": "independent",
    "hidden": (16,),
    "epochs": 2,
    "minibatches": 4,
    "learning_rate": 0.01,
    "entropy_bonus": 0.01,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "clip": 0.2,
    "max_grad_norm": 0.5,
    "anneal": {},
    "anneal_fraction": 0.5,
}


def current(env):
    return env.reset(mask=np.zeros(env.num_envs, bool))


def test_a_cartpole_snapshot_opens_with_its_state_settings_and_parameters(device):
    env = gpu_pz.load(STORED / "cartpole_format_1.npz", device, arrays="numpy")
    assert current(env).obs[:, 0].tolist() == [[0.5, -0.25, 0.125, 0], [-1, 0.75, -0.0625, 0.5]]
    assert env.params["length"].tolist() == [0.25, 1.0]

    # Saved after 3 of at most 5 steps, with final_obs and sutton_barto_reward.
    fourth, fifth = (env.step([[0], [1]]) for _ in range(2))
    assert fourth.episode_length.tolist() == [4, 4]
    assert not fourth.reward.any()
    assert fourth.final_obs[:, 0, 0] == pytest.approx([0.495, -0.985])
    assert fifth.truncated.all()


def test_an_overcooked_snapshot_opens_with_its_own_kitchen_and_its_soup(device):
    env = gpu_pz.load(STORED / "overcooked_format_1.npz", device, arrays="numpy")
    assert current(env).obs.shape == (2, 2, 4, 4, 26)

    # In env 0, the first chef holds a soup of three onions and faces the serving window.
    stay, interact = 4, 5
    timestep = env.step([[interact, stay], [interact, stay]])
    assert timestep.reward.tolist() == [[20, 20], [0, 0]]
    assert timestep.episode_length.tolist() == [41, 41]


def test_a_checkpoints_policy_opens_and_still_balances_the_pole():
    policy = Policy.load(CHECKPOINT)
    assert (policy.env_id, policy.teams) == ("cartpole_v1", {"agent": ["agent_0"]})
    # Random play lasts about 22 steps.
    assert evaluate(policy, episodes=20, greedy=True, device="cpu").length.mean > 200


def test_a_checkpoints_policy_has_the_greedy_actions_that_it_had():
    policy, rows = Policy.load(CHECKPOINT), np.sin(np.arange(240.0) ** 2).reshape(60, 4) / 5
    actions = "".join(str(policy.act("agent_0", row, greedy=True)) for row in rows)
    assert actions == "001101011000011010111111001011000011110100010011001000001101"


def test_a_checkpoints_run_can_be_resumed():
    steps = SETTINGS_OF_THE_RUN["total_steps"]
    settings = {**SETTINGS_OF_THE_RUN, "total_steps": steps + 1}
    trainer = Trainer("cartpole_v1", seed=0, device="cpu", **settings)
    trainer.restore(CHECKPOINT)
    assert (trainer.steps, len(trainer.history)) == (steps, 80)
    [figures] = trainer
    assert figures["steps"] == steps + 64 * 32


def test_a_checkpoint_keeps_its_moments_and_knows_its_frozen_opponent():
    path = STORED / "opponent_format_1.pt"
    settings = {"num_envs": 2, "rollout_steps": 4, "hidden": (2,), "epochs": 1, "minibatches": 1}
    settings |= {"options": {"num_adversaries": 1, "num_obstacles": 0}, "device": "cpu"}
    trainer = Trainer("simple_tag_v4", opponents={"agent": path}, total_steps=16, **settings)
    trainer.restore(path)
    assert [figures["steps"] for figures in trainer] == [16]

    # Of 8 rows, the first column added up to 0.925, and its squares to 0.300625.
    moments = trainer.policy._seats["agent"].actor.network.moments
    found = [getattr(moments, name)[0, 0] for name in ("count", "mean", "var", "centre", "spread")]
    expected = pytest.approx([8, 0.115625, 0.300625 / 8 - 0.115625**2, 0.115625, 0.1849567])
    assert list(map(float, found)) == expected
