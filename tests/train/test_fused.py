"""The fused perceptrons give what torch gives, whatever the shapes, threads and other runs."""

import copy

import pytest
import torch

from gpu_pz.train import Trainer, _fused
from gpu_pz.train._algorithms.losses import ValueLoss
from gpu_pz.train._fused.library import Call
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.perceptron import Perceptron
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.fused_cases import CHECKS, Case, gradient, on_torch, threads


@pytest.mark.parametrize("check", CHECKS)
def test_each_pass_gives_what_torch_gives(check, monkeypatch):
    def in_memory_full_of_nan(call, run=Call.__call__):
        call._memory.fill_(255)
        run(call)

    monkeypatch.setattr(Call, "__call__", in_memory_full_of_nan)
    for seed in range(72):
        with threads(1 + seed % 3):
            check(Case(seed))


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (survivors(), {}),
        (survivors(), {"critic": "central"}),
        (nim(), {}),
        (echo(), {}),
        (echo(continuous=True), {}),
    ],
    ids=["leaving", "central", "masks and turns", "multi-discrete", "boxes"],
)
def test_a_short_run_learns_what_it_does_on_torch(game, settings):
    fused = finished(Trainer(game, **BRIEF, **settings))
    with on_torch():
        reference = finished(Trainer(game, **BRIEF, **settings))
    assert weights(fused.policy) == pytest.approx(weights(reference.policy), abs=2e-4)
    assert fused.history[-1] == pytest.approx(reference.history[-1], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_number_of_threads_changes_no_bit(seed, runs):
    case = Case(seed, runs, rows=4000)
    for make in (case.policy_loss(), case.value_loss()):
        descend, results = case.epochs(), []
        for count in (1, 2, 5):
            with threads(count):
                loss = make()
                results.append([part.tolist() for part in descend(loss, loss.fused.epoch)])
        assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_run_that_is_not_finite_shows_it_and_changes_no_bit_of_the_others(count):
    case = Case(1, runs=3, rows=500)
    for make in (case.policy_loss(), case.value_loss()):
        minibatch, sound, spoilt = case.minibatch(), make(), make()
        spoilt.network.flat[1, 0] = torch.nan
        with threads(count):
            expected, found = gradient(sound, minibatch), gradient(spoilt, minibatch)
        assert found[0][1, 0].isnan()
        assert [part[::2].tolist() for part in found] == [part[::2].tolist() for part in expected]


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf, -1e38])
@pytest.mark.parametrize("seed", [1, 2, 3, 7])
def test_a_network_that_has_diverged_still_acts_legally(seed, value):
    case = Case(seed, runs=1)
    head, leading = case.actor.head, (1, 100, 1)
    case.actor.network.flat.fill_(value)
    seen, legal = case.observations(*leading, case.inputs), case.masks(*leading)
    actions = torch.zeros(*leading, head.columns, dtype=torch.float if case.gaussian else torch.int)
    case.actor.over_steps(seen, None, legal, case.normal(*leading, head.outputs), actions, None)(0)
    assert actions.isfinite().all()
    for column, own in enumerate([] if legal is None else legal.split(head.sizes, -1)):
        chosen = own.gather(-1, actions[..., column, None].long())[..., 0]
        assert torch.equal(chosen, own.any(-1))


@pytest.mark.parametrize(
    "seen",
    [torch.zeros(2, 4, 1, 2), torch.zeros(2, 4, 1, 3).double(), torch.zeros(2, 4, 1, 6)[..., ::2]],
    ids=["narrower", "float64", "strided"],
)
def test_a_step_acts_on_what_was_written_after_its_rollout_began(seen):
    actor = Actor(3, (), {"shape": [], "sizes": [3]})
    actor.network.parts()[0].copy_(torch.eye(3))
    legal, noise = torch.zeros(2, 4, 1, 6).bool()[..., ::2], torch.zeros(2, 4, 1, 3)
    actions = torch.zeros(2, 4, 1, 1, dtype=torch.int32)
    act = actor.over_steps(seen, None, legal, noise, actions, None)
    seen[1, :, :, 1], legal[1, 1:], legal[1, 0, :, 2] = 1, True, True
    act(1)
    assert actions[1].flatten().tolist() == [2, 1, 1, 1]


def test_envs_that_the_runs_cannot_share_equally_are_refused():
    actor, seen = Actor(1, (), {"low": [0.0], "high": [1.0]}, runs=2), torch.zeros(1, 3, 1, 1)
    with pytest.raises(ValueError, match="2 runs cannot share 3 envs"):
        actor.over_steps(seen, None, None, seen, seen.clone(), None)


def test_rows_of_no_weight_are_never_read():
    network = Case(0, runs=1).critic.network
    inputs, targets = torch.ones(1, 3, network.inputs), torch.ones(1, 3, network.sizes[-1])
    minibatch = torch.tensor([[0, 1, 2]]), torch.tensor([[0.5, 0, 0.5]])
    expected = gradient(ValueLoss(network, inputs, targets, targets > 0), minibatch)
    inputs[0, 1] = torch.nan
    found = gradient(ValueLoss(network, inputs, targets, targets > 0), minibatch)
    assert all(map(torch.equal, found, expected))


def test_torch_keeps_large_networks_and_those_of_other_kinds():
    class Other(Perceptron):
        pass

    assert _fused.serves(Perceptron(100, [658, 256, 256, 20]))
    assert not _fused.serves(Perceptron(1, [18, 1024, 1024, 5]))
    assert not _fused.serves(Other(1, [18, 64, 5]))


def test_a_player_refuses_a_timestep_of_another_batch():
    policy = Trainer(nim(), **BRIEF).policy
    small, large = (policy.make_env(size, device="cpu") for size in (2, 3))
    for own, other in [(small, large), (large, small)]:
        with pytest.raises(ValueError, match="Expected shape"):
            policy.player(own)(other.reset(seed=0))


def test_training_goes_on_alike_after_its_weights_have_moved():
    trainer = Trainer(nim(), **BRIEF)
    next(iter(trainer))
    twin = copy.deepcopy(trainer)
    for seat in trainer.policy._seats.values():
        seat.actor.share_memory()
    assert weights(finished(trainer).policy) == weights(finished(twin).policy)
