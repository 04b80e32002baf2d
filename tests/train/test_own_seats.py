"""A policy for each agent, and functions as opponents."""

import copy

import pytest
import torch

from gpu_pz.train import Policy, Trainer, cross_play, evaluate, train
from tests.toy_games import echo, nim, survivors
from tests.train.brief import brief, finished, weights


def wins_at_nim(observations, action_mask):
    assert action_mask.shape == (len(observations), 3)
    return (observations[:, 0].long() % 4 - 1).clamp(min=0)


def always(policy, agent, action):
    """Gives that agent's own network a bias that outweighs everything."""
    bias = policy._seat_of[agent].actor_of(agent).network.parts()[-2]
    bias.zero_()[0, action] = 1000


@pytest.mark.parametrize("settings", [brief(network="gru"), brief("dqn")], ids=["ppo", "dqn"])
def test_each_agent_learns_and_plays_with_its_own_network(settings, tmp_path):
    opponents = {"runner_1": "random"}
    trainer = finished(Trainer(survivors(), policies="agent", opponents=opponents, **settings))
    losses = {name.partition("/")[2] for name in trainer.history[0] if "value_loss" in name}
    assert losses == {"keeper", "runner_0", "runner_2"}
    always(trainer.policy, "runner_0", 0), always(trainer.policy, "runner_2", 1)
    trainer.save(tmp_path / "saved.pt")
    for policy in (copy.deepcopy(trainer).policy, Policy.load(tmp_path / "saved.pt")):
        assert weights(policy) == weights(trainer.policy)
        chosen = [policy.act(agent, [0, 0], memory={}) for agent in ("runner_0", "runner_2")]
        assert chosen == [0, 1]
        returns = evaluate(policy, survivors(), episodes=9, device="cpu").agent_returns
        assert (returns["runner_0"].mean, returns["runner_2"].mean) == (6, 1)


def test_a_policy_for_each_agent_takes_seats_as_an_opponent_and_in_cross_play():
    results = train(survivors(), seeds=2, episodes=2, **brief(policies="agent"))
    pool = [run.policy for run in results.runs]
    for policy in pool:
        always(policy, "runner_0", 0), always(policy, "runner_1", 1), always(policy, "runner_2", 1)
    (run,) = train(survivors(), opponents={"runners": pool}, episodes=9, **brief()).runs
    assert [own.mean for own in run.evaluation.agent_returns.values()] == [6, 6, 1, 1]
    assert cross_play(pool, episodes=2, device="cpu").mean.tolist() == [[6, 6], [6, 6]]


def test_a_mask_that_is_too_short_is_named():
    with pytest.raises(ValueError, match=r"action_mask has shape \(3,\), not \(2,\)"):
        Trainer(nim(), **brief()).policy.act("player_0", [7, 1], [True, True])


def test_too_many_agents_for_a_policy_each_are_refused(monkeypatch):
    monkeypatch.setattr("gpu_pz.train._algorithms.choice._MOST_POLICIES", 3)
    with pytest.raises(ValueError, match="at most 3 agents"):
        Trainer(survivors(), **brief(policies="agent"))


def test_a_function_plays_every_step_and_must_be_given_again_to_a_checkpoint(device, tmp_path):
    calls = []

    def counted(observations, action_mask):
        calls.append(str(observations.device))
        return wins_at_nim(observations, action_mask)

    settings = brief(device=device, out=tmp_path, episodes=20, opponents={"player_0": counted})
    (run,) = train(nim(), **settings).runs
    assert run.evaluation.agent_returns["player_1"].mean == -1
    assert len(calls) == 256 // 8 + 3
    assert {name.partition(":")[0] for name in calls} == {device.partition(":")[0]}
    with pytest.raises(ValueError, match="'player_0' was played by the function counted"):
        evaluate(run.checkpoint, nim())
    again = evaluate(run.checkpoint, nim(), opponents={"player_0": wins_at_nim}, episodes=20)
    assert again.agent_returns["player_1"].mean == -1
    (longer,) = train(nim(), resume=True, **settings | {"total_steps": 320}).runs
    assert longer.history[:-1] == run.history


def test_a_function_may_be_one_of_a_pool():
    def staying(observations):
        return torch.zeros(len(observations), dtype=torch.int64)

    pool = [staying, lambda observations: [1] * len(observations)]
    (run,) = train(survivors(), opponents={"runners": pool}, episodes=400, **brief()).runs
    returns = run.evaluation.agent_returns
    assert returns["runner_0"] == returns["runner_2"]
    assert returns["runner_0"].mean == pytest.approx(3.5, abs=0.4)


def test_a_module_gets_the_mask_that_it_asks_for_and_compiled_code_can_play():
    class Winning(torch.nn.Module):
        def forward(self, observations, action_mask):
            return wins_at_nim(observations, action_mask)

    (run,) = train(nim(), opponents={"player_0": Winning()}, episodes=9, **brief()).runs
    assert run.evaluation.agent_returns["player_1"].mean == -1
    trainer = finished(Trainer(echo(continuous=True), opponents={"long": torch.cos}, **brief()))
    rollout = trainer._cohort.rollout
    torch.testing.assert_close(rollout.actions[:, :, 0], rollout.before.obs[:, :, 0].cos())


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda seen: None, r"shape \(8, 2\), not None"),
        (lambda seen: ([0], None), r"shape \(8, 2\), not \(\[0\], None\)"),
        (lambda seen: seen[:, 0].long(), r"shape \(8, 2\), not shape \(8,\)"),
        (lambda seen: seen[:, :2], "whole numbers, not torch.float32"),
    ],
)
def test_a_function_that_gives_no_actions_is_named(function, cause):
    with pytest.raises((TypeError, ValueError), match=f"which plays 'short', must give.*{cause}"):
        finished(Trainer(echo(), opponents={"short": function}, **brief()))
