"""Dict and discrete observations, MultiBinary actions, and teams that act in different ways."""

import dataclasses
import functools
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

import gpu_pz
from gpu_pz import Field, Score, Spec, Team
from gpu_pz.train import Policy, Trainer, _fused, cross_play, evaluate, train
from gpu_pz.train._collecting.observed import one_hot_of_state
from gpu_pz.wrappers import AECEnv, ParallelEnv
from tests.toy_games import fair, pantry, signpost
from tests.train.brief import BRIEF, brief, finished, weights
from tests.train.runs import cohort_of, to_the_end
from tests.train.test_export import from_onnx, from_torch
from tests.train.test_on_a_gpu import launches_of_an_iteration

HERE = Path(__file__).parent
# The engine refuses any illegal action in this one.
FAIR = fair("strict")
# With each team's best return.
GAMES = {
    "signpost": (signpost(), {"agent": 5}),
    "pantry": (pantry(), {"cooks": 15}),
    # The mask makes the ringer ring the last bell, which is wrong half of the time.
    "fair": (FAIR, {"guessers": 5, "thrower": 5, "ringer": 5 * 5 / 6}),
}
LEARNING = {"num_envs": 64, "rollout_steps": 5, "minibatches": 2, "total_steps": 40_000}
LEARNING |= {"hidden": (16,), "learning_rate": 0.02, "gamma": 0.0, "device": "cpu"}
NO_THROWER = {"thrower": "random"}


def watching(seen):
    """Two agents who observe zeros of any space."""
    team = Team("pair", ["first", "second"], seen, spaces.Discrete(2))
    return Spec(name="watching", rules=HERE / "watching.cuh", teams=[team], time_limit=3)


def unsigned(dtype):
    """Its field, observations and info have their top bit set."""
    most = np.iinfo(dtype).max
    seen = spaces.Box(0, most, (2, 2), dtype)
    return Spec(
        name="unsigned",
        rules=HERE / "unsigned.cuh",
        constants={"BITS": np.iinfo(dtype).bits},
        teams=[Team("trio", ["a", "b", "c"], seen, spaces.Discrete(2))],
        state={"coin": Field((), dtype)},
        info={"top": Field((), dtype)},
        score=Score("top", info="top"),
        time_limit=3,
    )


@functools.cache
def learned(name):
    return finished(Trainer(GAMES[name][0], **LEARNING)).policy


@pytest.mark.parametrize("name", GAMES)
def test_ppo_learns_every_team(name):
    _, best = GAMES[name]
    returns = evaluate(learned(name), episodes=400, greedy=True, device="cpu").returns
    assert {team: own.mean for team, own in returns.items()} == pytest.approx(best, rel=0.05)


@pytest.mark.thorough
@pytest.mark.parametrize("algorithm", ["a2c", "vtrace", "dqn", "vdn", "qmix"])
def test_every_algorithm_learns_choices_that_the_env_takes_as_floats(algorithm):
    settings = {"hidden": (16,), "learning_rate": 0.01, "gamma": 0.0, "total_steps": 30_000}
    trainer = Trainer(FAIR, algorithm=algorithm, opponents=NO_THROWER, device="cpu", **settings)
    returns = evaluate(finished(trainer).policy, episodes=400, greedy=True, device="cpu").returns
    assert returns["guessers"].mean > 4.8
    assert returns["ringer"].mean > 4


@pytest.mark.parametrize(
    "settings",
    [
        brief(critic="central"),
        brief(network="gru", policies="agent"),
        brief("a2c", critic="central"),
        brief("vtrace", network="gru"),
        brief("dqn", opponents=NO_THROWER),
        brief("qmix", network="gru", opponents=NO_THROWER),
    ],
    ids=lambda settings: settings["algorithm"],
)
def test_a_run_resumes_to_the_same_bits(settings, tmp_path):
    whole, halted = finished(Trainer(FAIR, **settings)), Trainer(FAIR, **settings)
    next(iter(halted))
    halted.save(tmp_path / "checkpoint.pt")
    resumed = Trainer(FAIR, **settings)
    resumed.restore(tmp_path / "checkpoint.pt")
    assert weights(finished(resumed).policy) == weights(whole.policy) != weights(halted.policy)


def test_a_pickled_trainer_goes_on_to_the_same_bits():
    trainer = Trainer(FAIR, **brief(critic="central"))
    next(iter(trainer))
    twin = pickle.loads(pickle.dumps(trainer))
    assert weights(finished(twin).policy) == weights(finished(trainer).policy)


def test_q_learning_names_the_team_that_it_cannot_train():
    with pytest.raises(ValueError, match=r"those of thrower are continuous.*opponents"):
        Trainer(FAIR, **brief("dqn"))


def test_the_fused_path_plays_and_learns_as_torch_does(monkeypatch):
    each = [(3, {}), (4, {"gamma": 0.5})]
    fused = to_the_end(cohort_of(FAIR, each, critic="central", **BRIEF))
    monkeypatch.setattr(_fused, "serves", lambda network: False)
    plain = to_the_end(cohort_of(FAIR, each, critic="central", **BRIEF))
    torch.testing.assert_close(fused.rollout.actions, plain.rollout.actions, atol=1e-3, rtol=0)
    for run in (0, 1):
        assert weights(fused.policy(run)) == pytest.approx(weights(plain.policy(run)), abs=1e-3)


def test_discrete_values_reach_the_actor_and_both_critics_one_hot():
    (learner,) = finished(Trainer(signpost(), **BRIEF))._cohort.learners
    assert learner.actor.one_hot(torch.tensor([[12], [10]])).tolist() == [
        [0, 0, 1, 0],
        [1, 0, 0, 0],
    ]
    for network in learner.actor.network, learner.critic.network:
        assert network.moments.mean.tolist() == [pytest.approx([0.25] * 4, abs=0.1)]

    with gpu_pz.make(FAIR, 16, device="cpu", arrays="torch", global_state=True) as env:
        env.reset(seed=0)
        step = env.step(env.sample_actions())
        flat = [
            spaces.flatten(env.observation_space(agent), env.as_observation(agent, row.numpy()))
            for rows in step.obs
            for agent, row in zip(env.agents, rows, strict=True)
        ]
        found = one_hot_of_state(env)(step.global_state)
    np.testing.assert_array_equal(found.flatten(), np.concatenate(flat))


@pytest.mark.thorough
def test_a_board_has_a_channel_for_each_value_and_an_own_module_gets_it_as_it_is():
    game, shapes = watching(spaces.MultiDiscrete(np.full((4, 5), 3))), []
    policy = finished(Trainer(game, **brief(network="conv"))).policy
    board = np.random.default_rng(0).integers(3, size=(4, 5))
    one_hot = policy._seats["pair"].actor.one_hot
    found = one_hot(torch.tensor(board).flatten()).view(one_hot.shape)
    np.testing.assert_array_equal(found, np.eye(3)[board])
    assert policy.act("first", board) in (0, 1)

    finished(Trainer(game, **brief(network=lambda shape: shapes.append(shape) or nn.Flatten())))
    assert set(shapes) == {(4, 5)}


@pytest.mark.thorough
def test_the_values_are_the_channels_even_where_the_board_looks_like_a_stack_of_frames():
    game = watching(spaces.MultiDiscrete(np.full((4, 5), 5)))
    (learner,) = Trainer(game, **brief(network="conv", critic="independent"))._cohort.learners
    for network in (learner.actor.network, learner.critic.network):
        assert network.front._weights[0][1] == 5


@pytest.mark.thorough
def test_a_part_with_too_many_values_stays_a_number_and_says_so():
    seen = spaces.Dict(cell=spaces.Discrete(2049), coin=spaces.Discrete(2048))
    with pytest.warns(UserWarning, match="'cell' of the observation of 'pair'.*2,048") as caught:
        policy = finished(Trainer(watching(seen), **BRIEF)).policy
    assert len(caught) == 1
    assert policy._seats["pair"].actor.network.inputs == 1 + 2048


@pytest.mark.thorough
def test_teams_that_share_a_policy_are_one_hot_only_where_they_agree():
    coin, actions = spaces.Discrete(2), spaces.Discrete(2)
    teams = [
        Team("long", ["long"], spaces.Dict(a=coin, b=spaces.Discrete(3), c=coin), actions),
        Team("short", ["short"], spaces.Dict(a=coin, b=spaces.Discrete(4)), actions),
    ]
    game = dataclasses.replace(watching(coin), teams=teams)
    policy = finished(Trainer(game, policies="shared", **BRIEF)).policy
    assert policy._seats["short"].actor.one_hot(torch.tensor([1, 3])).tolist() == [0, 1, 3, 0]
    assert policy.act("short", {"a": 1, "b": 3}) in (0, 1)


@pytest.mark.parametrize("name", GAMES)
def test_act_takes_a_value_or_a_row_and_plays_as_the_player_does(name):
    policy = pickle.loads(pickle.dumps(learned(name)))
    with learned(name).make_env(4, device="cpu") as env:
        env.reset(seed=0)
        step = env.step(env.sample_actions())
        played = policy.player(env, greedy=True)(step).numpy().reshape(4, len(env.agents), -1)
        for index, place in np.ndindex(played.shape[:2]):
            agent = env.agents[place]
            row = step.obs[index, place, : env.flat_observation_space(agent).shape[0]]
            value = env.as_observation(agent, row)
            mask = None if step.action_mask is None else step.action_mask[index, place]
            forms = [(row, mask), (value, mask), ({"observation": value, "action_mask": mask},)]
            for form in forms:
                action, space = policy.act(agent, *form, greedy=True), env.action_space(agent)
                assert action in space
                assert action.dtype == space.dtype
                expected = played[index, place, : action.size]
                np.testing.assert_allclose(np.ravel(action), expected, atol=1e-5)


@pytest.mark.parametrize("name", GAMES)
def test_act_takes_what_the_pettingzoo_adapters_hand_out(name):
    policy, (spec, best) = learned(name), GAMES[name]
    game, earned = ParallelEnv(spec), dict.fromkeys(spec.teams[0].agents, 0.0)
    seen, infos = game.reset(seed=0)
    while game.agents:
        masks = {agent: infos[agent].get("action_mask") for agent in game.agents}
        actions = {a: policy.act(a, seen[a], masks[a], greedy=True) for a in game.agents}
        seen, rewards, _, _, infos = game.step(actions)
        earned = {agent: total + rewards[agent] for agent, total in earned.items()}
    assert set(earned.values()) == {best[spec.teams[0].name]}

    game = AECEnv(spec)
    game.reset(seed=0)
    for agent in game.agent_iter(len(game.agents)):
        observation, *_, info = game.last()
        action = policy.act(agent, observation, info.get("action_mask"))
        assert action in game.action_space(agent)
        game.step(action)


def test_act_takes_plain_numbers_and_the_masks_that_spaces_take():
    assert [learned("signpost").act("agent", 10 + n, greedy=True) for n in range(4)] == [0, 1, 2, 3]
    policy = learned("fair")
    assert policy.act("guesser_0", {"prize": 1, "last": [0]}, greedy=True) == 1
    mask = np.array([1, 2, 1], np.int8)
    assert policy.act("ringer", [0, 0, 0, 0], mask, greedy=True).tolist() == [1, 0, 1]
    by_part = (np.array([1, 1]), np.array([0, 1]), np.array([0, 1]))
    assert policy.act("ringer", [0, 0, 0, 0], by_part, greedy=True).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("name", "agent", "observation", "complaint"),
    [
        ("signpost", "agent", 3, "whole numbers from 10 to 13, not 3"),
        ("signpost", "agent", 10.5, "whole numbers from 10 to 13, not 10.5"),
        ("signpost", "agent", {"sign": 10}, "observes no Dict"),
        ("fair", "guesser_0", {"prize": 2, "last": [0]}, "'prize' as whole numbers from 0 to 1"),
        ("fair", "guesser_0", {"prize": 0}, r"observes the parts \[.*'last'.*\], not \['prize'\]"),
        ("fair", "guesser_0", {"prize": 0, "last": [0, 0]}, r"'last' in shape \(1,\), not \(2,\)"),
    ],
)
def test_act_refuses_what_the_space_lacks(name, agent, observation, complaint):
    with pytest.raises(ValueError, match=complaint):
        learned(name).act(agent, observation)


def test_a_checkpoint_plays_and_is_refused_in_a_game_with_other_values(tmp_path):
    (run,) = train(signpost(), out=tmp_path, episodes=2, **BRIEF).runs
    policy = Policy.load(tmp_path)
    for sign in range(10, 14):
        assert policy.act("agent", sign, greedy=True) == run.policy.act("agent", sign, greedy=True)
    (team,) = signpost().teams
    wider = dataclasses.replace(team, observation_space=spaces.Discrete(5, start=10))
    with pytest.raises(ValueError, match=r"trained with observations of .*\[4\].* has .*\[5\]"):
        evaluate(policy, dataclasses.replace(signpost(), teams=[wider]), device="cpu")


def test_functions_and_pools_play_beside_a_box():
    def guess(seen, action_mask):
        assert action_mask.shape == (len(seen["last"]), 3)
        return seen["prize"]

    def throw(seen, action_mask):
        assert action_mask is None
        return seen["prize"].expand(-1, 2)

    opponents = {"guesser_1": [guess, learned("fair")], "thrower": throw}
    opponents["ringer"] = [learned("fair"), "random"]
    trainer = finished(Trainer(FAIR, opponents=opponents, **BRIEF))
    scores = evaluate(trainer.policy, episodes=400, greedy=True, device="cpu")
    assert scores.agent_returns["guesser_1"].mean == scores.returns["thrower"].mean == 5
    assert scores.returns["ringer"].mean == pytest.approx((5 * 5 / 6 + 2.5) / 2, abs=0.2)


def test_cross_play_seats_each_policy():
    fresh = Trainer(pantry(), **BRIEF).policy
    table = cross_play([learned("pantry"), fresh], episodes=200, device="cpu").mean
    np.testing.assert_allclose(table, [[15, 15], [7.5, 7.5]], atol=0.5)


@pytest.mark.thorough
@pytest.mark.parametrize("ending", [".pt2", ".onnx"])
def test_an_exported_policy_takes_flat_rows(ending, tmp_path):
    opened = from_onnx if ending == ".onnx" else from_torch
    learned("signpost").export("agent", path := tmp_path / f"signpost{ending}")
    assert opened(path)(np.float32([[13], [10], [11]]))[0].tolist() == [3, 0, 1]
    learned("pantry").export("cook_0", path := tmp_path / f"pantry{ending}")
    with gpu_pz.make(pantry(), 5, device="cpu") as env:
        rows = env.reset(seed=0).obs[:, 0]
        recipes = env.as_observation("cook_0", rows)["recipe"]
    np.testing.assert_array_equal(opened(path)(rows)[0], recipes)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
@pytest.mark.parametrize(
    "settings",
    [brief(), brief(network="conv_gru"), brief("vtrace", critic="central"), brief("qmix")],
    ids=["fused", "conv_gru", "vtrace", "qmix"],
)
def test_unsigned_values_keep_their_top_bit(dtype, settings, tmp_path):
    game, top = unsigned(dtype), np.iinfo(dtype).max // 2 + 1
    # The learners' seats are not neighbours, so they are gathered.
    how = {"opponents": {"b": lambda seen: (seen[:, 1, 1].long() > top).int()}, "episodes": 4}
    (run,) = train(game, out=tmp_path, **how, **settings).runs
    assert run.evaluation.agent_returns["b"].mean == 3
    assert run.evaluation.final_info["top"].mean == top
    assert run.evaluation.scores["trio"].mean == run.history[-1]["top/trio"] == 3 * top
    means = run.policy._seats["trio"].actor.network.moments.mean
    assert means[0, 3].item() - top == pytest.approx(512, abs=200)
    (longer,) = train(
        game, out=tmp_path, resume=True, **how, **settings | {"total_steps": 512}
    ).runs
    assert longer.history[-1]["steps"] == 512


@pytest.mark.fake_gpu
@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (FAIR, brief(critic="central")),
        (FAIR, brief("qmix", opponents=NO_THROWER)),
        (signpost(), brief("vtrace", network="gru")),
        (unsigned("uint32"), brief(opponents={"b": "random"})),
    ],
    ids=["ppo", "qmix", "vtrace", "uint32"],
)
def test_an_iteration_is_one_graph_that_does_not_grow_with_the_runs(game, settings, fake_gpu):
    def launches(runs):
        each = [(seed, {}) for seed in range(runs)]
        return launches_of_an_iteration(
            fake_gpu, cohort_of(game, each, **settings | {"device": "cuda:1"})
        )

    assert launches(2) == launches(5)


@pytest.mark.parametrize("name", ["pantry", "fair"])
def test_runs_on_a_gpu_are_the_cpus_up_to_rounding(name, gpu):
    game = GAMES[name][0]
    pool = {game.teams[0].agents[0]: [learned(name), "random"]}
    settings = BRIEF | {"critic": "central", "opponents": pool}
    there, here = (
        to_the_end(cohort_of(game, [(3, {}), (4, {})], **settings | {"device": device}))
        for device in (gpu, "cpu")
    )
    for run in (0, 1):
        assert weights(there.policy(run)) == pytest.approx(weights(here.policy(run)), abs=1e-3)


def test_a_dict_on_a_gpu_gets_its_action_there(gpu):
    with gpu_pz.make(pantry(), device=gpu, arrays="torch") as env:
        seen = env.as_observation("cook_0", env.reset(seed=0).obs[0, 0])
    action = learned("pantry").act("cook_0", seen, greedy=True)
    assert (action.device, action.tolist()) == (seen["recipe"].device, seen["recipe"].tolist())
