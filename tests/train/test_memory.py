"""A GRU remembers an episode, and only that, wherever its policy plays or learns."""

import copy

import pytest
import torch

from gpu_pz.train import Policy, Trainer, evaluate, train
from gpu_pz.train._algorithms import ppo
from gpu_pz.train._collecting.player import Player
from gpu_pz.train._networks.network import History
from gpu_pz.train._networks.recurrent import Recurrent
from gpu_pz.train._runs.turns import most_at_once
from tests.toy_games import echo, nim, recall, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.runs import cohort_of, to_the_end

GRU = BRIEF | {"network": "gru", "hidden": (6, 5), "num_envs": 7, "rollout_steps": 5}
every_kind = pytest.mark.parametrize(
    ("game", "settings"),
    [
        (nim(), {"critic": "central"}),
        (echo(continuous=True), {}),
        (survivors(), {"opponents": {"runner_1": "random"}}),
        ("simple_tag_v4", {"policies": "shared", "options": {"max_cycles": 4}}),
    ],
    ids=["turns", "continuous", "leaving", "shared"],
)


def shaken(policy):
    """With weights so large that its actions depend on what it remembers."""
    for seat in policy._seats.values():
        seat.actor.network.flat.normal_(generator=torch.Generator().manual_seed(1))
    return policy


def test_the_cell_and_its_gradient_are_torchs():
    torch.manual_seed(0)
    runs, steps, sequences = 2, 6, 3
    network = Recurrent(runs, [4, 7, 5, 2])
    network.flat.normal_(std=0.5)
    parts = [part.clone().requires_grad_() for part in network.parts()]
    rows, start = torch.randn(runs, steps, sequences, 4), torch.randn(runs, sequences, 5)
    fresh, seen = torch.rand(2, runs, steps, sequences) < torch.tensor([0.3, 0.7]).view(2, 1, 1, 1)
    history = History(start, fresh.flatten(1), seen.flatten(1))
    found = network(network.features(rows.flatten(1, 2), history, parts), parts)

    expected = []
    for run in range(runs):
        w0, b0, w1, b1, w2, b2, w3, b3 = (part[run].squeeze(1) for part in parts[:-1])
        cell = {"weight_ih": w1, "bias_ih": b1, "weight_hh": w2, "bias_hh": b2}
        memory = start[run]
        for t in range(steps):
            memory = memory * ~fresh[run, t, :, None]
            given = (rows[run, t] @ w0.T + b0).relu()
            moved = torch.func.functional_call(torch.nn.GRUCell(7, 5), cell, (given, memory))
            memory = torch.where(seen[run, t, :, None], moved, memory)
            expected.append(memory @ w3.T + b3)
    expected = torch.stack(expected).view(found.shape)
    ours, theirs = (
        [out, *torch.autograd.grad(out.square().sum(), parts[:-1])] for out in (found, expected)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


def test_a_gru_recalls_a_cue_that_a_perceptron_cannot():
    # Some rollouts end between a cue and its answer.
    settings = {"num_envs": 64, "rollout_steps": 12, "total_steps": 30_000, "minibatches": 2}
    settings |= {"hidden": (16,), "learning_rate": 0.02, "device": "cpu", "progress": False}
    results = train(recall(), sweep={"network": ["mlp", "gru"]}, **settings)
    guessing, recalling = (run.evaluation.returns["agent"].mean for run in results.runs)
    assert guessing == pytest.approx(0.5, abs=0.05)
    assert recalling > 0.97


@every_kind
def test_the_loss_replays_what_the_actor_did(game, settings, monkeypatch):
    """With nothing learnt, a wrong start, reset or order of rows would show as a KL."""
    trainer = Trainer(game, **GRU | settings | {"learning_rate": 0, "minibatches": 3})
    for seat in shaken(trainer.policy)._seats.values():
        monkeypatch.setattr(seat.actor.network.moments, "add", lambda *_, **__: None)
    history = finished(trainer).history
    assert max(v for figures in history for k, v in figures.items() if k.startswith("kl/")) < 1e-6


def test_every_row_is_in_one_minibatch_with_its_whole_sequence():
    order = torch.tensor([[[2, 3], [0, 1]]])  # Three sequences of two steps, and a spare place.
    rows, weights, _ = ppo._minibatches(
        ppo._rows_of_sequences(order, 3, 6), torch.ones(1, 6, dtype=torch.bool)
    )
    assert [own[share > 0].tolist() for own, share in zip(rows, weights, strict=True)] == [
        [2, 5],
        [0, 1, 3, 4],
    ]


@pytest.mark.parametrize("critic", ["independent", "central"])
def test_the_critic_values_each_step_and_each_time_limit_from_its_episode(critic, monkeypatch):
    settings = {"learning_rate": 0, "rollout_steps": 4, "gamma": 0.5, "critic": critic}
    trainer = Trainer("simple_spread_v4", options={"max_cycles": 10}, **GRU | settings)
    learner, rollout = trainer._cohort.learners[0], trainer._cohort.rollout
    network, found, seen = learner.critic.network, [], []
    network.flat.normal_(std=0.5, generator=torch.Generator().manual_seed(0))
    for moments in network.moments, learner.critic.returns:
        monkeypatch.setattr(moments, "add", lambda *_, **__: None)
    inner = learner.values_and_returns
    monkeypatch.setattr(
        learner, "values_and_returns", lambda *given: found.append(inner(*given)) or found[-1]
    )
    now, final = (
        ("global_state", "final_global_state") if critic == "central" else ("obs", "final_obs")
    )
    for _, figures in zip(range(3), trainer, strict=False):
        seen.append(getattr(rollout.before, now).clone())
        # The loss replays the same memories.
        values, returns = found[-1]
        assert figures["value_loss/agent"] == pytest.approx(
            (returns - values).square().mean().item(), 1e-4
        )
    values, returns = (torch.cat(each, 1)[0] for each in zip(*found, strict=True))

    def from_a_blank_memory(inputs):
        rows = inputs.reshape(1, -1, network.inputs)
        history = History(torch.zeros(1, rows.shape[1] // len(inputs), 5))
        return network(network.features(rows, history)).view(len(inputs), 7, 3)

    # The episode is cut off by its tenth step, the second of the third rollout.
    seen = torch.cat(seen)
    first = from_a_blank_memory(torch.cat([seen[:10], getattr(rollout.after, final)[1:2]]))
    torch.testing.assert_close(values[:10], first[:10])
    torch.testing.assert_close(returns[9], rollout.after.reward[1] + 0.5 * first[10])
    torch.testing.assert_close(values[10:], from_a_blank_memory(seen[10:]))


@pytest.mark.parametrize("autoreset", ["same_step", "next_step", "disabled"])
@pytest.mark.parametrize("game", [nim(), survivors()], ids=["turns", "leaving"])
def test_act_and_a_player_remember_alike(game, autoreset):
    policy = shaken(Trainer(game, **GRU).policy)
    env = policy.make_env(3, device="cpu", arrays="numpy", autoreset=autoreset)
    play, step = policy.player(env, greedy=True), env.reset(seed=0)
    memories, episodes = [{} for _ in range(3)], 0
    for _ in range(15):
        actions = play(step)
        for i, j in zip(*step.acting.nonzero(), strict=True):
            if autoreset == "next_step" and step.done[i]:
                continue
            agent = env.agents[j]
            (post,) = (post for post in play.posts if post.span.start <= j < post.span.stop)
            seen = step.obs[i, j, : env.observation_space(agent).shape[0]]
            mask = None if step.action_mask is None else step.action_mask[i, j]
            assert policy.act(agent, seen, mask, greedy=True, memory=memories[i]) == actions[i, j]
            kept = post.memory[i, j - post.span.start]
            torch.testing.assert_close(memories[i][agent].flatten(), kept)
        step = env.step(actions)
        memories = [{} if done else own for done, own in zip(step.done, memories, strict=True)]
        episodes += step.done.sum()
        if autoreset == "disabled":
            step = env.reset(mask=step.done)
    assert episodes >= 3


def test_a_gru_plays_under_autocast_and_out_of_the_inference_mode_it_was_made_in():
    policy = Trainer(nim(), **GRU).policy
    env = policy.make_env(2, device="cpu")
    with torch.inference_mode():
        play = policy.player(env, opponents={"player_1": [policy, policy]})
    with torch.autocast("cpu"):
        assert policy.act("player_0", [1, 1], [True, False, False], memory={}) == 0
        assert env.step(play(env.reset(seed=0))).acting[:, 1].all()


def test_runs_on_the_cpu_go_in_turns_where_anyone_has_a_gru():
    partner = {"player_1": ["random", Trainer(nim(), **GRU).policy]}
    each = BRIEF, GRU, BRIEF | {"opponents": partner}
    recipes = [Trainer(nim(), **settings)._cohort.recipes[0] for settings in each]
    assert [most_at_once(recipe, "cpu") > 1 for recipe in recipes] == [True, False, False]


def test_act_asks_for_a_memory_only_where_there_is_one():
    with pytest.raises(TypeError, match=r"memory = \{\}"):
        Trainer(recall(), **GRU).policy.act("agent", [1, 0])
    memory = {}
    assert Trainer(recall(), **BRIEF).policy.act("agent", [1, 0], memory=memory) in (0, 1)
    assert memory == {}


@every_kind
def test_a_run_goes_on_exactly_from_a_checkpoint_or_a_copy(game, settings, tmp_path):
    unbroken, resumed = (Trainer(game, **GRU | settings) for _ in "ab")
    for _, _ in zip(range(2), unbroken, strict=False):
        unbroken.save(tmp_path / "early.pt")
    resumed.restore(tmp_path / "early.pt")
    copied = copy.deepcopy(unbroken)
    finished(unbroken).save(tmp_path / "last.pt")
    for other in resumed, copied:
        assert weights(finished(other).policy) == weights(unbroken.policy)
    loaded, how = Policy.load(tmp_path / "last.pt"), {"episodes": 4, "device": "cpu"}
    env = None if isinstance(game, str) else game
    assert evaluate(loaded, env, **how) == evaluate(unbroken.policy, **how)


def test_a_frozen_opponent_keeps_its_memory_through_a_checkpoint(tmp_path):
    keeper = shaken(Trainer(survivors(), **GRU).policy)
    settings = GRU | {"network": "mlp", "opponents": {"runners": keeper}}
    unbroken, resumed = (Trainer(survivors(), **settings) for _ in "ab")
    next(iter(unbroken))
    unbroken.save(tmp_path / "early.pt")
    resumed.restore(tmp_path / "early.pt")
    assert finished(resumed).history == finished(unbroken).history


def test_runs_together_are_the_runs_alone_up_to_rounding(device):
    each = [(3, {}), (4, {"gamma": 0.5})]
    cohort = to_the_end(cohort_of(survivors(), each, **GRU | {"device": device}))
    for run, (seed, own) in enumerate(each):
        alone = finished(Trainer(survivors(), seed=seed, **GRU | own))
        assert weights(cohort.policy(run)) == pytest.approx(weights(alone.policy), abs=1e-3)
        saved = list(cohort.checkpoints())[run]["memories"][0]
        torch.testing.assert_close(saved, alone._cohort.memories, rtol=0, atol=1e-2)


def test_a_checkpoint_from_before_the_setting_is_of_a_perceptron(tmp_path):
    Trainer(nim(), **GRU | {"network": "mlp"}).save(path := tmp_path / "checkpoint.pt")
    saved = torch.load(path)
    del saved["settings"]["network"], saved["memories"]
    torch.save(saved, path)
    Trainer(nim(), **GRU | {"network": "mlp"}).restore(path)
    with pytest.raises(ValueError, match="network 'mlp', not 'gru'"):
        Trainer(nim(), **GRU).restore(path)


def test_a_player_pickled_before_there_were_memories_plays():
    policy = Trainer(nim(), **BRIEF).policy
    env = policy.make_env(4, device="cpu")
    new, old = policy.player(env, greedy=True), Player.__new__(Player)
    seats = {"_actors": [new.posts[0].actor], "_spans": [slice(0, 2)], "_some_are_random": False}
    old.__setstate__({"_env": env, "_generator": None, **seats})
    step = env.reset(seed=0)
    assert old(step).tolist() == new(step).tolist()


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"network": "lstm"}, "network.*lstm"),
        ({"hidden": ()}, "must be one"),
        ({"minibatches": 8}, "whole sequences"),
    ],
)
def test_settings_that_leave_no_gru_to_train_are_refused(wrong, cause):
    with pytest.raises(ValueError, match=cause):
        Trainer(nim(), **GRU | wrong)
