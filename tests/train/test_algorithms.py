"""A2C, V-trace, DQN, VDN and QMIX: what they learn, and what they share with PPO."""

import copy
import dataclasses

import pytest
import torch
from torchrl.objectives.value.functional import td_lambda_return_estimate, vtrace_advantage_estimate

from gpu_pz._learning.advantages import lambda_returns
from gpu_pz.train import Policy, Trainer, evaluate, train
from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._algorithms.q_learning import _is_known
from gpu_pz.train._networks.mixer import Mixer
from tests.toy_games import echo, nim, recall, survivors, two_step
from tests.train.brief import brief, finished, weights
from tests.train.runs import cohort_of, to_the_end

QUICK = {"num_envs": 32, "rollout_steps": 2, "hidden": (32,), "learning_rate": 0.01}
AT_RANDOM = QUICK | {"final_epsilon": 1, "batch_size": 128, "sequence_steps": 4, "device": "cpu"}
AT_RANDOM |= {"minibatches": 1, "target_rate": 0.2, "gae_lambda": 0, "total_steps": 16_000}
CASES = {
    "a2c": (nim(), {"algorithm": "a2c", "critic": "central"}),
    "vtrace": (echo(continuous=True), {"algorithm": "vtrace"}),
    "vtrace gru": (survivors(3), {"algorithm": "vtrace", "network": "gru", "critic": "central"}),
    "dqn": (nim(), {"algorithm": "dqn", "network": "gru"}),
    "vdn": (echo(), {"algorithm": "vdn"}),
    "qmix": (survivors(3), {"algorithm": "qmix", "opponents": {"runner_1": "random"}}),
}
every_case = pytest.mark.parametrize(("game", "settings"), CASES.values(), ids=CASES)


def values_in(policy, agent, observation):
    actor = policy._seat_of[agent].actor
    return actor(torch.tensor([[observation]], dtype=torch.float32), None).rows[0, 0].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_the_targets_of_vtrace_and_a2c_are_torchrls(seed):
    torch.manual_seed(seed)
    reward, value, next_value, played, learned = torch.randn(5, 7, 9, 1)
    terminated, truncated = torch.rand(2, 7, 9, 1) < 0.15
    done = terminated | truncated
    next_value[:, :-1] = value[:, 1:].where(~done[:, :-1], next_value[:, :-1])

    def ours(gae_lambda, *off_policy):
        return lambda_returns(
            reward=reward.transpose(0, 1),
            next_value=next_value.transpose(0, 1),
            acts_next=torch.ones_like(done).transpose(0, 1),
            terminated=terminated.transpose(0, 1),
            truncated=truncated.transpose(0, 1),
            gamma=0.9,
            gae_lambda=gae_lambda,
            off_policy=tuple(x.transpose(0, 1) for x in off_policy) or None,
        ).transpose(0, 1)

    advantages, targets = vtrace_advantage_estimate(
        0.9, learned, played, value, next_value, reward, done, terminated
    )
    found = ours(1.0, value, (learned - played).exp().clamp(max=1))
    torch.testing.assert_close(found, targets)
    # After a time limit, TorchRL's advantage takes the next episode's target as its future.
    ordinary = ~(truncated & ~terminated)
    torch.testing.assert_close((found - value)[ordinary], advantages[ordinary])
    expected = td_lambda_return_estimate(0.9, 0.8, next_value, reward, done, terminated)
    torch.testing.assert_close(ours(0.8), expected)


def test_each_part_of_the_envs_takes_its_turn_with_all_that_it_played_since_its_last(monkeypatch):
    settings = brief("vtrace", rollout_steps=2, minibatches=4, total_steps=8 * 2 * 9)
    trainer = Trainer(dataclasses.replace(echo(), finite_horizon=True), **settings)
    learner, rollout, played, batches = trainer._cohort.learners[0], trainer._cohort.rollout, [], []
    latest = learner.replay.latest
    monkeypatch.setattr(
        learner.replay, "latest", lambda *given: batches.append(latest(*given)) or batches[-1]
    )
    for _ in trainer:
        played += rollout.actions[:, :, :1].clone()
    for update in range(3, 9):
        expected = torch.stack(played)[2 * update - 6 : 2 * update + 2, update % 4 * 2 :][:, :2]
        assert batches[update].rows.actions[0, :-1].tolist() == expected.tolist()


@pytest.mark.parametrize("algorithm", ["a2c", "vtrace"])
def test_only_vtrace_discounts_a_step_that_older_weights_liked_better(algorithm):
    trainer = finished(Trainer(survivors(time_limit=2), **brief(algorithm, gamma=0.5)))
    keeper = trainer._cohort.learners[0]
    rows = keeper.replay.latest(torch.tensor([0]), 1, 12).rows
    values = 10 * rows.obs[..., 0] * rows.alive  # Ten times `steps`.
    returns = keeper.returns(rows, values, torch.full(values.shape, 0.25).log())
    last = ((rows.obs[..., 0] == 1) & rows.played[..., None])[:, :-1]
    found = {
        ends: returns[:, :-1][last & (rows.survives[:, :-1] != ends)].unique().tolist()
        for ends in (True, False)
    }
    targets = {True: 1, False: 1 + 20 / 2}
    share = 0.25 if algorithm == "vtrace" else 1
    assert found == {ends: [10 + share * (target - 10)] for ends, target in targets.items()}


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_a_replayed_step_has_the_probability_that_it_was_played_with(network):
    settings = brief("vtrace", network=network, learning_rate=0, rollout_steps=3)
    trainer = Trainer(survivors(time_limit=4), **settings)
    for learner in trainer._cohort.learners:
        learner.actor.network.flat.normal_(generator=torch.Generator().manual_seed(0))
        learner.actor.network.moments.add = lambda *given, **named: None
    figures = [own[name] for own in trainer for name in ("kl/keeper", "kl/runners")]
    assert figures == pytest.approx([0] * len(figures), abs=1e-6)


def test_in_the_two_step_game_vdn_settles_for_7_and_qmix_finds_8():
    results = train(two_step(), sweep={"algorithm": ["vdn", "qmix"]}, episodes=2, **AT_RANDOM)
    assert [run.evaluation.returns["pair"].mean for run in results.runs] == [7, 8]
    # The nearest sums to the payoffs 0, 1, 1 and 8, as in the paper's table.
    first, second = (
        values_in(results.runs[0].policy, agent, [0, 0, 1, *itself])
        for agent, itself in {"first": [1, 0], "second": [0, 1]}.items()
    )
    assert [a + b for a in first for b in second] == pytest.approx([-1.5, 2.5, 2.5, 6.5], abs=0.3)


def test_dqn_values_a_move_by_all_that_follows_while_it_waits():
    settings = AT_RANDOM | {"algorithm": "dqn", "gamma": 0.5}
    settings |= {"hidden": (32, 32), "learning_rate": 0.02}
    policy = finished(Trainer(nim(), opponents={"player_1": "random"}, **settings)).policy
    # Leaving one stone loses a step later. Of two, the opponent takes both half of the time.
    expected = [(-1 / 2 + 1 / 4) / 2, -1 / 2, 1]
    assert values_in(policy, "player_0", [3, 1]) == pytest.approx(expected, abs=0.08)
    assert policy.act("player_0", [3, 1], [1, 1, 0]) == 0


def test_a_value_goes_on_past_a_time_limit_and_stops_when_its_agent_leaves():
    game, settings = survivors(time_limit=1), AT_RANDOM | {"algorithm": "dqn", "gamma": 0.5}
    trainer = Trainer(game, opponents={"keeper": "random"}, **settings)
    moments = trainer._cohort.learners[0].actor.network.moments
    moments.add, moments.spread[:] = lambda *given, **named: None, 1e9  # It cannot see the time.
    stay, leave = values_in(finished(trainer).policy, "runner_0", [0, 0.5])
    assert (stay, leave) == pytest.approx((2, 1), abs=0.1)


def test_a_return_counts_only_if_the_sequence_reaches_its_end_or_the_next_decision():
    played = torch.tensor([1, 1, 1, 0, 1, 1, 1], dtype=torch.bool).view(1, -1, 1, 1)
    settles = torch.tensor([0, 1, 0, 1, 0, 1, 0], dtype=torch.bool).view(1, -1, 1, 1)
    assert _is_known(played, settles).flatten().tolist() == [1, 1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_a_mixture_never_falls_when_an_agents_value_rises(seed):
    torch.manual_seed(seed)
    mixer, values = Mixer(2, 5, 3), torch.randn(2, 50, 3, requires_grad=True)
    mixer.flat.normal_()
    mixed = mixer.mix(values, torch.randn(2, 50, 5), mixer.parts())
    (slopes,) = torch.autograd.grad(mixed.sum(), values)
    assert slopes.min() >= 0
    assert slopes.std(1).min() > 0


def test_exploration_falls_is_even_among_legal_actions_and_stays_out_of_the_policy():
    settings = brief("dqn", num_envs=2000, rollout_steps=1, total_steps=10_000, replay_steps=20_000)
    settings |= {"learning_rate": 0, "final_epsilon": 0.3, "exploration_fraction": 0.4}
    trainer = Trainer(survivors(), opponents={"runners": "random"}, **settings)
    trainer.policy._seats["keeper"].actor.network.parts()[-2][0, 2] = 1000
    shares, epsilons = [], []
    for figures in trainer:
        shares.append(trainer._cohort.rollout.actions[0, :, 0].bincount() / 2000)
        epsilons.append(figures["epsilon/keeper"])
    assert epsilons == pytest.approx([1, 1, 0.65, 0.3, 0.3])
    expected = torch.tensor([[e / 3, e / 3, 1 - 2 * e / 3] for e in epsilons])
    torch.testing.assert_close(torch.stack(shares), expected, atol=0.04, rtol=0)
    env = trainer.policy.make_env(100, arrays="torch", device="cpu")
    assert trainer.policy.player(env)(env.reset(seed=0))[:, 0].unique().tolist() == [2]


def test_a_replay_gives_unbroken_sequences_from_all_that_it_holds_and_nothing_older():
    settings = brief("dqn", rollout_steps=3, replay_steps=8 * 10, total_steps=8 * 3 * 9)
    trainer = Trainer(
        survivors(time_limit=4), anneal={"wage": (0, 9)}, anneal_fraction=1, **settings
    )
    cohort = finished(trainer)._cohort
    rows = cohort.learners[0].replay.sample(2000, 4, cohort._draws).rows
    steps, goes_on = rows.obs[0, :, :, 0, 0], (rows.played & rows.survives[..., 0])[0, :-1]
    assert steps[1:].tolist() == (steps[:-1] + 1).where(goes_on, 0).tolist()
    assert rows.fresh[0].tolist() == (steps == 0).tolist()
    assert not rows.played[0][steps == 4].any()
    assert (steps == 4).any()
    # The wage was the number of the rollout.
    assert rows.reward[rows.played].round().unique().tolist()[-3:] == [6, 7, 8]
    assert rows.reward[rows.played].round().min() >= 5


@pytest.mark.thorough
@pytest.mark.parametrize("algorithm", ["vtrace", "dqn"])
def test_a_gru_recalls_a_cue_that_a_perceptron_cannot(algorithm):
    settings = QUICK | {"algorithm": algorithm, "total_steps": 12_000, "device": "cpu"}
    results = train(recall(delay=2), sweep={"network": ["mlp", "gru"]}, **settings)
    guessing, recalling = (run.evaluation.returns["agent"].mean for run in results.runs)
    assert guessing == pytest.approx(0.5, abs=0.05)
    assert recalling > 0.97


@pytest.mark.thorough
@pytest.mark.parametrize("algorithm", ["a2c", "vtrace"])
def test_nim_is_learned_in_self_play(algorithm):
    settings = QUICK | {"algorithm": algorithm, "total_steps": 40_000, "device": "cpu"}
    policy = finished(Trainer(nim(), **settings)).policy
    score = evaluate(policy, opponents={"player_1": "random"}, greedy=True, device="cpu")
    assert score.agent_returns["player_0"].mean == 1


@every_case
def test_a_run_goes_on_exactly_from_a_checkpoint_or_a_copy(game, settings, tmp_path):
    unbroken, resumed = (Trainer(game, **brief(**settings)) for _ in "ab")
    updates = iter(unbroken)
    next(updates), next(updates)
    unbroken.save(tmp_path / "early.pt")
    resumed.restore(tmp_path / "early.pt")
    early = weights(Policy.load(tmp_path / "early.pt"))
    ends = [finished(own) for own in (copy.deepcopy(unbroken), resumed, unbroken)]
    assert ends[0].history == ends[1].history == ends[2].history
    assert weights(ends[0].policy) == weights(ends[1].policy) == weights(ends[2].policy) != early


@every_case
def test_runs_together_are_the_runs_alone_even_beside_one_that_is_all_nan(game, settings, device):
    each, settings = [(1, {}), (2, {}), (3, {"gamma": 0.5})], brief(**settings, device=device)
    together = cohort_of(game, each, **settings)
    for learner in together.learners:
        learner.actor.network.flat[1] = torch.nan
    alone = to_the_end(cohort_of(game, each[2:], **settings | {"device": "cpu"}))
    assert list(to_the_end(together).ledger.failures) == [1]
    assert weights(together.policy(2)) == pytest.approx(weights(alone.policy(0)), abs=1e-3)


@pytest.mark.parametrize("algorithm", ["vtrace", "qmix"])
def test_init_gives_a_new_run_the_weights_and_its_target_networks_follow(algorithm, tmp_path):
    first = finished(Trainer(two_step(), **brief(algorithm)))
    first.save(tmp_path / "first.pt")
    second = Trainer(two_step(), init=tmp_path / "first.pt", **brief(algorithm, learning_rate=0))
    assert weights(second.policy) == weights(first.policy)
    if algorithm == "qmix":
        assert next(iter(second))["epsilon/pair"] == 1
        old, new = (own._cohort.learners[0] for own in (first, second))
        torch.testing.assert_close(new.schedule.targets, [old.actor.network.flat, old.mixer.flat])


def test_a_replay_that_the_device_cannot_hold_is_refused():
    with pytest.raises(ValueError, match=r"needs 420,000\.0 GB.*Lower replay_steps"):
        Trainer(nim(), **brief("dqn", replay_steps=1e13))


def test_a_games_settings_for_ppo_reach_other_algorithms_only_where_they_apply():
    game = {"gamma": 0.9, "epochs": 7, "critic": "central", "rollout_steps": 50}
    game["qmix"] = {"gamma": 0.8, "batch_size": 64}
    ppo, dqn, qmix = (Config.of({"algorithm": name}, game) for name in ("ppo", "dqn", "qmix"))
    assert (ppo.gamma, ppo.epochs, ppo.rollout_steps) == (0.9, 7, 50)
    assert dqn == Config.of({"algorithm": "dqn", "gamma": 0.9})
    assert (qmix.gamma, qmix.batch_size) == (0.8, 64)
    assert Config.of(dataclasses.asdict(qmix), game) == qmix
    game["gru"] = {"gamma": 0.7, "rollout_steps": 9}
    assert Config.of({}, game).gamma == 0.9
    ppo, dqn = (Config.of({"algorithm": name, "network": "gru"}, game) for name in ("ppo", "dqn"))
    assert (ppo.gamma, ppo.rollout_steps, dqn.gamma, dqn.rollout_steps) == (0.7, 9, 0.7, 8)
    assert Config.of({}, {"algorithm": "vdn", "rollout_steps": 50}).rollout_steps == 50


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algorithm": "qmx"}, "Did you mean 'qmix'"),
        ({"algorithm": "dqn", "clip": 0.1}, "clip has no effect on dqn"),
        ({"algorithm": "qmix", "critic": "central"}, "critic has no effect on qmix"),
        ({"batch_size": 64}, "batch_size has no effect on ppo"),
        ({"algorithm": "vdn", "policies": "shared"}, "needs policies='team'"),
        ({"algorithm": "a2c", "num_envs": 12}, "multiple of minibatches"),
        ({"algorithm": "dqn", "batch_size": 100}, "multiple of sequence_steps"),
        ({"algorithm": "dqn", "replay_steps": 100}, "Raise replay_steps"),
        ({"algorithm": "dqn"}, "are continuous"),
    ],
)
def test_settings_that_an_algorithm_cannot_honour_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Trainer(echo(continuous=True), device="cpu", **settings)


def test_a_resumed_sweep_gives_each_algorithm_its_own_defaults(tmp_path):
    def interrupt(run, figures):
        raise KeyboardInterrupt

    game = dataclasses.replace(nim(), training={"critic": "central", "epochs": 1})
    where = {"out": tmp_path, "device": "cpu", "episodes": 2}
    settings = {"sweep": {"algorithm": ["ppo", "vtrace", "dqn"]}, "num_envs": 8, "total_steps": 64}
    with pytest.raises(KeyboardInterrupt):
        train(game, callback=interrupt, **where, **settings)
    for _ in "the rest begin", "all have ended":
        found = [run.settings for run in train(game, resume=True, **where).runs]
        assert [(own["num_envs"], own["rollout_steps"]) for own in found] == [
            (8, 32),
            (8, 2),
            (8, 8),
        ]
