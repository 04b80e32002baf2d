import dataclasses
import math

import numpy as np
import pytest
import torch

import gpu_pz
from gpu_pz._registry import BUILT_IN
from gpu_pz.train import Trainer, evaluate, train
from gpu_pz.train._runs.evaluation import Estimate
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights

SHORT = {"num_envs": 64, "rollout_steps": 8, "minibatches": 2, "learning_rate": 0.01}


def trained(env, steps, **settings):
    return finished(Trainer(env, total_steps=steps, **SHORT | {"device": "cpu"} | settings)).policy


@pytest.mark.parametrize("critic", ["independent", "central"])
def test_self_play_finds_the_winning_moves_of_a_game_with_turns_and_masks(critic, device):
    policy = trained(nim(), 15_000, critic=critic, device=device)
    for stones in (1, 2, 3, 7):
        legal = np.arange(3) < stones
        taken = 1 + policy.act("player_0", [stones, 1], legal, greedy=True)
        assert (stones - taken) % 4 == 0


@pytest.mark.parametrize("critic", ["independent", "central"])
def test_agents_learn_not_to_leave_a_game_that_pays(critic):
    policy = trained(survivors(), 8_000, critic=critic)
    assert evaluate(policy, episodes=200).returns["runners"].mean > 5.5


@pytest.mark.parametrize("continuous", [False, True])
def test_an_agent_learns_to_reach_a_landmark(continuous):
    options = {"continuous_actions": continuous}
    policy = trained("simple_v3", 30_000, options=options, gamma=0.9, learning_rate=0.005)
    at_random = evaluate(policy, opponents={"agent": "random"}).returns["agent"]
    assert at_random.mean / 2 < evaluate(policy).returns["agent"].mean


def test_multi_discrete_runners_learn_to_keep_off_a_wall_that_hurts():
    options = {"edge_hit_penalty": -1.0, "episode_length": 20}
    policy = trained("tag_continuous_v0", 8_000, options=options, opponents={"tagger": "random"})
    at_random = evaluate(policy, opponents={"runner": "random"}, episodes=100).returns["runner"]
    assert at_random.mean < -2
    assert evaluate(policy, episodes=100).returns["runner"].mean > at_random.mean / 2


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_every_game_trains_with_its_own_settings(env_id):
    trainer = Trainer(env_id, num_envs=4, rollout_steps=8, minibatches=1, device="cpu")
    before = {team: weights(trainer.policy, team) for team in trainer.env.teams}
    assert all(map(math.isfinite, next(iter(trainer)).values()))
    assert all(weights(trainer.policy, team) != old for team, old in before.items())


@pytest.mark.parametrize("game", [nim(), survivors()], ids=["waiting", "gone"])
def test_the_actions_of_agents_who_are_not_acting_do_not_reach_the_update(game):
    clean, spoiled = (Trainer(game, **BRIEF) for _ in "ab")
    rollout, collect = spoiled._cohort.rollout, spoiled._cohort.rollout.collect

    def collect_and_spoil(draws):
        collect(draws)
        idle = ~rollout.before.acting
        assert idle.any()
        rollout.actions[idle], rollout.log_probs[idle] = 1000, math.nan

    rollout.collect = collect_and_spoil
    assert weights(finished(spoiled).policy) == weights(finished(clean).policy)


def test_a_team_with_fewer_decisions_than_minibatches_still_trains():
    settings = BRIEF | {"num_envs": 1, "rollout_steps": 2, "total_steps": 24}
    history = finished(Trainer(survivors(), **settings)).history
    assert all(math.isfinite(value) for figures in history for value in figures.values())


def test_a_shared_policy_is_one_network_for_teams_that_observe_different_lengths():
    shared = finished(Trainer("simple_tag_v4", policies="shared", **BRIEF)).policy
    assert weights(shared, "adversary") == weights(shared, "agent")
    short = np.linspace(-1, 1, 14)
    padded = np.pad(short, (0, 2))
    assert shared.act("agent_0", short, greedy=True) == shared.act(
        "adversary_0", padded, greedy=True
    )


def test_a_frozen_opponent_plays_and_does_not_change():
    old = trained(survivors(), 8_000)
    before = weights(old)
    trainer = finished(Trainer(survivors(), opponents={"runners": old}, **BRIEF))
    assert weights(old) == before
    assert weights(trainer.policy, "runners") == weights(old, "runners")
    assert trainer.history[-1]["return/runners"] > 5
    assert "policy_loss/runners" not in trainer.history[-1]


def test_an_annealed_parameter_reaches_the_rules_and_is_the_games_own_in_evaluation():
    trainer = Trainer(survivors(), anneal={"wage": (4, 2)}, anneal_fraction=0.5, **BRIEF)
    wages = [trainer._cohort.rollout.after.reward.max().item() for _ in trainer]
    assert wages == [figures["anneal/wage"] for figures in trainer.history] == [4, 3, 2, 2]
    result = evaluate(trainer.policy, episodes=10)
    assert result.returns["keeper"] == result.length


def test_a_games_recommendations_yield_to_the_caller(monkeypatch):
    def spec(time_limit=6, wage=1.0):
        training = {"gamma": 0.5, "clip": 0.1, "anneal": {"wage": (2, 0)}}
        training["options"] = {"time_limit": 3}
        return dataclasses.replace(survivors(time_limit), params={"wage": wage}, training=training)

    monkeypatch.setitem(gpu_pz._registry._factories, "advised", spec)
    advised = Trainer("advised", **BRIEF)
    assert (advised.config.gamma, advised.config.anneal) == (0.5, {"wage": (2, 0)})
    assert advised.env.params["time_limit"].item() == 3
    told = Trainer("advised", options={"time_limit": 4, "wage": 7.0}, gamma=0.9, **BRIEF)
    assert (told.config.gamma, told.config.clip, told.config.anneal) == (0.9, 0.1, {})
    assert told.env.params["time_limit"].item() == 4


def test_a_seed_gives_one_run_and_touches_no_global_generator():
    before = torch.get_rng_state()
    runs = [weights(finished(Trainer(echo(), seed=seed, **BRIEF)).policy) for seed in (1, 1, 2)]
    assert runs[0] == runs[1] != runs[2]
    assert torch.equal(torch.get_rng_state(), before)


def test_several_seeds_are_the_runs_that_each_gives_alone():
    results = train(survivors(), seed=4, seeds=3, episodes=20, progress=False, **BRIEF)
    alone = finished(Trainer(survivors(), seed=5, **BRIEF))
    assert weights(results.runs[1].policy) == weights(alone.policy)
    means = [run.evaluation.returns["runners"].mean for run in results.runs]
    assert results.returns["runners"] == Estimate.of(means)


def test_a_confidence_interval_is_students():
    # The standard error is 2 / sqrt(3), and the tables give t = 4.303 for two degrees of freedom.
    estimate = Estimate.of([1, 3, 5])
    assert (estimate.mean, estimate.margin) == pytest.approx((3, 4.969), abs=1e-3)
    assert (str(estimate), str(Estimate.of([2]))) == ("3.00 ± 4.97", "2.00")


def test_evaluation_counts_each_episode_once_however_long_it_is():
    policy = Trainer(survivors(), **BRIEF).policy
    everyone = {"keeper": "random", "runners": "random"}
    result = evaluate(policy, opponents=everyone, episodes=4000)
    # A runner leaves with a chance of a half at each of at most six steps.
    assert result.returns["runners"].mean == pytest.approx(2 - 2**-5, abs=0.04)
    assert result.unfinished == 0
    cut = evaluate(policy, opponents=everyone, episodes=4000, max_steps=1)
    assert (cut.length.mean, cut.unfinished) == (1, pytest.approx(3500, abs=70))


def test_evaluation_reports_the_info_of_each_episodes_own_last_step():
    policy = Trainer(survivors(), **BRIEF).policy
    for seat in policy._seats.values():
        seat.actor.network.parts()[-3].zero_()
    policy._seats["keeper"].actor.network.parts()[-2][0, 2] = 100
    result = evaluate(policy, survivors(time_limit=30), opponents={"runners": "random"})
    # The keeper plays 2, and one to three runners play 1 to leave.
    assert 3 / 4 < result.final_info["played"].mean < 5 / 4


@pytest.mark.parametrize("continuous", [False, True])
def test_a_single_action_lies_in_the_agents_own_space(continuous):
    trainer = Trainer(echo(continuous), **BRIEF)
    for agent in trainer.env.agents:
        actions = [trainer.policy.act(agent, [0, 0, 0]) for _ in range(40)]
        assert all(map(trainer.env.action_space(agent).contains, actions))
        assert len(np.unique(actions, axis=0)) > 1


def test_a_player_of_a_numpy_batch_agrees_with_single_actions():
    policy = finished(Trainer("simple_tag_v4", **BRIEF)).policy
    env = policy.make_env(3, device="cpu")
    timestep = env.reset(seed=0)
    actions = policy.player(env, greedy=True)(timestep)
    for (i, slot), action in np.ndenumerate(actions.numpy()):
        agent = env.agents[slot]
        own = timestep.obs[i, slot, : env.observation_space(agent).shape[0]]
        assert action == policy.act(agent, own, greedy=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"learning_rte": 1}, "Did you mean 'learning_rate'"),
        ({"gamma": 1.5}, "gamma must be from 0 to 1"),
        ({"total_steps": 0}, "total_steps must be from 1"),
        ({"total_steps": 2.5}, "total_steps must be a whole number"),
        ({"hidden": (8, 10**9)}, "hidden must be from 1"),
        ({"critic": "centrl"}, "Did you mean 'central'"),
        ({"minibatches": 65}, "cannot fill 65 minibatches"),
        ({"anneal": "wage"}, "anneal must be like"),
        ({"anneal": {"wag": (1, 0)}}, "Did you mean 'wage'"),
        ({"anneal": {"time_limit": (5, 0)}}, "time_limit.* is 0"),
        ({"policies": "shared"}, "cannot share a policy, since their actions differ"),
        ({"opponents": {"runner": "random"}}, "Did you mean 'runners'"),
        ({"opponents": {"keeper": "random", "runners": "random"}}, "nobody to train"),
        ({"options": {"time_limit": 3}}, "takes no options"),
    ],
)
def test_bad_settings_are_refused_by_name(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Trainer(survivors(), **BRIEF | arguments)


def test_a_policy_refuses_a_game_that_it_does_not_fit():
    policy = Trainer(echo(), **BRIEF).policy
    with pytest.raises(ValueError, match="'long' was trained with actions"):
        evaluate(policy, echo(continuous=True))
    with pytest.raises(ValueError, match="plays none of this game's teams: players"):
        evaluate(policy, nim())
    with pytest.raises(ValueError, match=r"long observes shape \(3,\), not \(4,\)"):
        policy.act("long", np.zeros(4))
    with pytest.raises(ValueError, match="has no policy for the team 'keeper'"):
        Trainer(survivors(), opponents={"keeper": policy}, **BRIEF)


def test_a_policy_from_self_play_can_face_a_scripted_enemy(debug_build):
    policy = Trainer("smax_v0", options={"map_name": "3m"}, **BRIEF).policy
    result = evaluate(policy, options={"heuristic_enemy": True}, episodes=4)
    assert (list(policy.teams), list(result.returns)) == (["ally", "enemy"], ["ally"])


def test_a_loss_that_is_not_finite_stops_the_run():
    trainer = Trainer(survivors(), **BRIEF)
    trainer.env.params["wage"].fill_(math.inf)
    with pytest.raises(RuntimeError, match="loss of keeper is not finite"):
        finished(trainer)
