"""Opponents take single seats as well as teams, pools are drawn from, and policies cross-play."""

import copy
import pickle

import numpy as np
import pytest
import torch

from gpu_pz.train import Policy, Trainer, cross_play, evaluate, train
from tests.toy_games import echo, nim, recall, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.runs import cohort_of, to_the_end

FEW = {"episodes": 4, "device": "cpu"}
STAY, LEAVE = 0, 1


def always(action, game=None, **settings):
    """A policy that takes this action wherever it may, and otherwise the one below."""
    policy = Trainer(game or survivors(), **BRIEF | settings).policy
    for seat in policy._seats.values():
        *_, weight, bias, _ = seat.actor.network.parts()
        weight.zero_()
        bias[0, :, 0] = -100.0 * (torch.arange(bias.shape[1]) - action).abs()
    return policy


def test_an_agent_is_played_by_its_own_opponent_before_its_teams(device):
    stay, leave = always(STAY), always(LEAVE)
    env = stay.make_env(200, device=device)
    step = env.reset(seed=0)

    def means(opponents):
        return stay.player(env, opponents=opponents)(step).float().mean(0).tolist()

    assert means({"runner_1": leave}) == [0, 0, 1, 0]
    assert means({"runner_1": stay, "runners": leave}) == [0, 1, 0, 1]
    assert means({"keeper": leave, "runner_2": "random"}) == [1, 0, 0, pytest.approx(0.5, abs=0.1)]


@pytest.mark.parametrize("greedy", [False, True])
@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_each_episode_of_each_env_draws_one_of_a_pool(greedy, network):
    pool = [always(action, network=network) for action in range(3)]
    env = pool[0].make_env(600, survivors(time_limit=3), device="cpu", arrays="numpy")
    play = pool[0].player(env, opponents={"keeper": pool}, greedy=greedy)
    step, played = env.reset(seed=0), []
    for _ in range(6):
        step = env.step(play(step))
        played.append(step.info["played"][:, 0])
    episodes = np.reshape(played, (2, 3, -1))
    assert (episodes == episodes[:, :1]).all()
    pairs = np.bincount(3 * episodes[0, 0] + episodes[1, 0], minlength=9)
    assert pairs == pytest.approx(600 / 9, abs=25)


def test_a_teams_pool_draws_one_for_all_its_agents_and_may_hold_random_play():
    stay, leave = always(STAY), always(LEAVE)
    env = stay.make_env(600, device="cpu")
    step = env.reset(seed=0)
    seats = {"runners": [stay, leave], "runner_1": stay, "keeper": [leave, "random"]}
    actions = stay.player(env, opponents=seats)(step).float()
    assert actions[:, 1].tolist() == actions[:, 3].tolist()
    assert actions[:, 1:3].mean(0).tolist() == [pytest.approx(0.5, abs=0.07), 0]
    assert (actions[:, 0] == LEAVE).float().mean() == pytest.approx(2 / 3, abs=0.07)


def test_a_policy_learns_the_best_response_in_its_own_seat():
    # Whoever moves second wins nim against a first player who always takes one stone.
    settings = BRIEF | {"num_envs": 64, "total_steps": 20_000, "learning_rate": 0.02}
    timid = always(0, nim())
    before = weights(timid)
    trainer = finished(Trainer(nim(), opponents={"player_0": timid}, **settings))
    returns = evaluate(trainer.policy, episodes=200, device="cpu").agent_returns
    assert returns["player_1"].mean == -returns["player_0"].mean > 0.9
    assert weights(timid) == before


@pytest.mark.parametrize("settings", [{}, {"critic": "central"}, {"network": "gru"}])
def test_nothing_is_learnt_from_a_seat_that_is_taken(settings, monkeypatch):
    def learnt(spoilt):
        trainer = Trainer(survivors(), opponents={"runner_1": always(STAY)}, **BRIEF | settings)
        rollout = trainer._cohort.rollout
        collect = rollout.collect

        def spoiling(draws):
            collect(draws)
            for array in rollout.log_probs, rollout.after.reward, rollout.buffer.obs[:-1]:
                array[:, :, 2] += spoilt

        monkeypatch.setattr(rollout, "collect", spoiling)
        return weights(finished(trainer).policy)

    assert learnt(5.0) == learnt(0.0)


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_a_run_keeps_its_pool_and_its_draws(network, tmp_path):
    pool = [always(STAY, network=network), always(LEAVE), "random"]
    opponents = {"runner_1": pool, "keeper": [always(1), always(2)], "runner_2": "random"}
    settings = BRIEF | {"network": network, "rollout_steps": 5}
    unbroken = Trainer(survivors(), opponents=opponents, **settings)
    next(iter(unbroken))
    unbroken.save(path := tmp_path / "checkpoint.pt")
    copied = copy.deepcopy(unbroken)
    (resumed,) = train(survivors(), out=tmp_path, resume=True, progress=False, **FEW).runs
    assert resumed.history == finished(copied).history == finished(unbroken).history
    for policy in Policy.load(path), pickle.loads(pickle.dumps(resumed.policy)):
        assert list(policy.teams) == ["runners"]
        assert evaluate(policy, survivors(), **FEW) == resumed.evaluation
        keeper = evaluate(policy, survivors(), opponents={"runners": always(STAY)}, **FEW)
        assert keeper.length.mean == 6
    with pytest.raises(ValueError, match="with opponents"):
        Trainer(survivors(), opponents=opponents | {"runner_1": pool[:2]}, **settings).restore(path)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_pool_plays_actions_of_several_columns_as_its_members_do(continuous):
    pool = [Trainer(echo(continuous), seed=seed, **BRIEF).policy for seed in range(2)]
    for seed, policy in enumerate(pool):
        policy._seats["short"].actor.network.flat.normal_(
            generator=torch.Generator().manual_seed(seed)
        )
    env = pool[0].make_env(16, device="cpu")
    step, play = env.reset(seed=0), pool[0].player(env, opponents={"short": pool}, greedy=True)
    found, drawn = play(step)[:, 1], play.memories["draw of short"]
    each = torch.stack([policy.player(env, greedy=True)(step)[:, 1] for policy in pool])
    assert each[0].tolist() != each[1].tolist()
    assert found.tolist() == each[drawn, range(16)].tolist()


def test_a_copy_of_a_trainer_is_the_same_run_when_a_team_is_named_agent_by_agent(tmp_path):
    seats = dict.fromkeys(["runner_0", "runner_1", "runner_2"], always(STAY))
    trainer = Trainer(survivors(), opponents=seats, **BRIEF)
    trainer.save(tmp_path / "checkpoint.pt")
    copied = copy.deepcopy(trainer)
    copied.restore(tmp_path / "checkpoint.pt")
    assert finished(copied).history == finished(trainer).history


def test_a_pickled_player_names_no_private_module_of_the_trainer():
    policy = always(0, nim())
    player = policy.player(policy.make_env(2, device="cpu"), opponents={"player_1": [policy] * 2})
    assert b"train._" not in pickle.dumps([player, cross_play([policy], **FEW)])


def test_runs_that_train_together_draw_as_they_would_alone(device):
    opponents = {"runner_0": [always(STAY), always(LEAVE)]}
    settings = BRIEF | {"opponents": opponents, "learning_rate": 0}
    cohort = cohort_of(survivors(), [(3, {}), (4, {})], **settings | {"device": device})
    alone = finished(Trainer(survivors(), seed=4, **settings))._cohort
    found = to_the_end(cohort).memories["draw of runner_0"][8:].tolist()
    assert found == alone.memories["draw of runner_0"].tolist()
    assert set(found) == {0, 1}


def test_cross_play_seats_the_rows_policy_first():
    game = survivors(time_limit=4)
    pool = [always(STAY, game), always(LEAVE, game)]
    result = cross_play(pool, opponents={"keeper": "random"}, **FEW)
    # One who stays earns 4, and one who leaves 1.
    assert result.mean.tolist() == [[4, 4], [1, 1]]
    takers = [always(0, nim()), always(2, nim())]
    assert cross_play(takers, **FEW).mean.tolist() == [[1, -1], [1, 1]]
    assert result.margin.tolist() == [[0, 0], [0, 0]]
    assert cross_play(pool, opponents={"keeper": "random"}, max_steps=2, **FEW).unfinished == 3 * 4
    # The keeper sits first, and is paid for as long as a runner stays.
    assert cross_play(pool, **FEW).mean.tolist() == [[4, 1], [4, 1]]


def test_cross_play_leaves_out_the_partners_that_a_policy_was_trained_with():
    policy = always(0, nim(), opponents={"player_1": always(2, nim())})
    assert evaluate(policy, **FEW).agent_returns["player_0"].mean == -1
    assert cross_play([policy], **FEW).mean.tolist() == [[1]]


def test_seatings_that_mean_nothing_are_refused():
    first, second = always(0, nim()), always(1, nim())
    for opponents, error, cause in [
        ({"players": second}, ValueError, "only team.*player_1"),
        ({"player_2": second}, ValueError, "team or agent 'player_2'"),
        ({"player_1": []}, ValueError, "empty"),
        ({"player_1": [3]}, TypeError, "Policy or the path"),
        ({"player_1": always(0)}, ValueError, "no policy for the team 'players'"),
    ]:
        with pytest.raises(error, match=cause):
            evaluate(first, opponents=opponents, **FEW)
    with pytest.raises(ValueError, match="nobody to train"):
        Trainer(nim(), opponents={"player_0": first, "player_1": "random"}, **BRIEF)
    with pytest.raises(ValueError, match="two seats"):
        cross_play([always(0, recall())], **FEW)
    with pytest.raises(ValueError, match="at least one"):
        cross_play([])
