import itertools
import math

import pytest
import scipy.stats
import torch
from torch.distributions import Categorical, Normal

from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.heads import Choices, Gaussian, Outputs
from gpu_pz.train._networks.moments import Moments
from gpu_pz.train._networks.perceptron import Perceptron


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def draws_of(*seeds, device="cpu", steps=0):
    return Draws(seeds, 0, torch.tensor(steps, device=device))


def samples(head, given, generator):
    noise = torch.empty(1, 20_000, head.outputs)
    head.draw_noise(noise, generator)
    return head.sample(given, noise)[0]


def test_choices_have_torchs_log_probabilities_and_entropy(generator):
    logits = torch.randn(4, 5, 7, generator=generator)
    actions = torch.randint(3, (4, 5, 2), generator=generator)
    first, second = Categorical(logits=logits[..., :3]), Categorical(logits=logits[..., 3:])
    log_prob, entropy = Choices([3, 4]).log_prob_and_entropy(Outputs(logits, None), actions)
    expected = first.log_prob(actions[..., 0]) + second.log_prob(actions[..., 1])
    torch.testing.assert_close(log_prob, expected)
    torch.testing.assert_close(Choices([3, 4]).log_prob(Outputs(logits, None), actions), expected)
    torch.testing.assert_close(entropy, first.entropy() + second.entropy())


def test_choices_are_drawn_as_often_as_their_probabilities_say(generator):
    chances = torch.tensor([0.1, 0.2, 0.7, 0.9, 0.1])
    drawn = samples(Choices([3, 2]), Outputs(chances.log(), None), generator)
    shares = torch.cat([column.bincount() for column in drawn.T]) / len(drawn)
    torch.testing.assert_close(shares, chances, atol=0.01, rtol=0)


def test_a_masked_action_is_never_drawn_and_adds_no_entropy(generator):
    logits = torch.tensor([[[50.0, -50, 50, -50]]], requires_grad=True)
    head, given = Choices([4]), Outputs(logits, None, torch.tensor([[[False, True, False, True]]]))
    assert samples(head, given, generator).unique().tolist() == [1, 3]
    log_prob, entropy = head.log_prob_and_entropy(given, torch.tensor([[[1]]]))
    assert (log_prob.item(), entropy.item()) == pytest.approx((-math.log(2), math.log(2)))
    (log_prob + entropy).backward()
    assert logits.grad.flatten().tolist() == pytest.approx([0, 0.5, 0, -0.5], abs=1e-6)


@pytest.mark.parametrize("weight", [math.nan, math.inf, -math.inf])
def test_a_network_that_has_diverged_still_gives_actions_that_the_env_accepts(weight, device):
    def act(actions, legal, dtype):
        actor = Actor(1, (), {"shape": [], **actions}).to(device)
        actor.network.flat.fill_(weight)
        chosen = torch.zeros(1, 1, 1, dtype=dtype, device=device)
        noise = torch.ones(1, 1, actor.head.outputs, device=device)
        actor.act(torch.ones(1, 1, 1, device=device), legal, noise, chosen)
        return chosen.item()

    legal = torch.tensor([[[False, True, False]]], device=device)
    assert act({"sizes": [3]}, legal, torch.int32) == 1
    assert act({"sizes": [3]}, None, torch.int32) in (0, 1, 2)
    assert math.isfinite(act({"low": [0.0], "high": [1.0]}, None, torch.float32))


def test_a_gaussian_is_torchs_normal_in_units_of_the_range(generator):
    head = Gaussian([0.0, -math.inf, 3.0], [10.0, math.inf, math.inf])
    given = Outputs(torch.tensor([[[0.2, -1, 0.5]]]), torch.full((1, 1, 3), -0.5))
    normal = Normal(torch.tensor([6, -1, 3.5]), torch.tensor([5, 1, 1]) * math.exp(-0.5))
    drawn = samples(head, given, generator)
    torch.testing.assert_close(drawn.mean(0), normal.mean, atol=0.05, rtol=0)
    torch.testing.assert_close(drawn.std(0), normal.stddev, atol=0, rtol=0.02)
    log_prob, entropy = head.log_prob_and_entropy(given, drawn[0])
    torch.testing.assert_close(log_prob[0, 0], normal.log_prob(drawn[0]).sum())
    torch.testing.assert_close(entropy[0, 0], normal.entropy().sum())


@pytest.mark.parametrize(("size", "columns"), [(50, 2), (9000, 1), (70, 300)])
def test_moments_are_those_of_each_runs_counted_rows_so_far(size, columns, generator, device):
    rows = 1000 + 3 * torch.randn(2, size, columns, generator=generator)
    counted = torch.rand(2, size, generator=generator) < 0.7
    rows[~counted] = math.nan
    moments, there = Moments(2, columns).to(device), (rows.to(device), counted.to(device))
    moments.add(there[0], torch.zeros_like(there[1]))
    moments.add(there[0], there[1][:, :10])
    moments.add(*there, among=torch.arange(10, size, device=device).expand(2, -1))
    for run in range(2):
        own = rows[run, counted[run]].double()
        torch.testing.assert_close(moments.centre[run].cpu(), own.mean(0).float())
        torch.testing.assert_close(moments.spread[run].cpu(), own.std(0, correction=0).float())


def test_each_run_is_torchs_perceptron_on_standardised_inputs(generator):
    network, rows = Perceptron(2, [3, 8, 2]), 5 + 3 * torch.randn(2, 50, 3, generator=generator)
    network.flat.normal_(generator=generator)
    network.moments.add(rows, torch.ones(2, 50, dtype=torch.bool))
    plain = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.ReLU(), torch.nn.Linear(8, 2))
    for flat, own, found in zip(network.flat, rows, network(rows), strict=True):
        torch.nn.utils.vector_to_parameters(flat, plain.parameters())
        expected = plain((own - own.mean(0)) / (own.var(0, correction=0) + 0.01).sqrt())
        torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(("gaussian", "law"), [(True, "norm"), (False, "gumbel_r")])
def test_noise_has_its_distribution_and_is_new_at_each_step_turn_and_update(gaussian, law):
    first, second, later = torch.empty(3, 2, 10_000)
    draws = draws_of(0)
    draws.fill(first, gaussian)
    draws.fill(second, gaussian)
    draws_of(0, steps=1).fill(later, gaussian)
    rows = torch.cat([first, second, later])
    assert scipy.stats.kstest(rows.flatten(), law).pvalue > 0.01
    assert (rows.corrcoef() - torch.eye(6)).abs().max() < 0.04


@pytest.mark.parametrize("size", [1, 2, 63, 64, 65, 1000])
def test_an_order_is_a_shuffle(size):
    orders = draws_of(0, 1).order(size)
    assert orders.sort().values.tolist() == [list(range(size))] * 2
    assert torch.equal(draws_of(0, 1).order(size, first=5), orders[:, :5])


def test_shuffles_favour_no_order_and_no_neighbours():
    orders = draws_of(*range(4800)).order(4).tolist()
    counts = [orders.count(list(order)) for order in itertools.permutations(range(4))]
    assert scipy.stats.chisquare(counts).pvalue > 0.01
    # The minibatches of rows that are neighbours, or a power of two apart, are independent.
    minibatch = draws_of(0).order(19_200)[0].argsort() // 2400
    for apart in (1, 3, 256, 768):
        pairs = 8 * minibatch[apart:] + minibatch[:-apart]
        assert scipy.stats.chisquare(pairs.bincount()).pvalue > 0.001


def test_a_run_draws_the_same_beside_any_other_and_on_any_device(device):
    alone, together = torch.empty(3, 5), torch.empty(3, 10, device=device)
    for gaussian in (False, True):
        draws_of(7).fill(alone, gaussian)
        draws_of(2, 7, device=device).fill(together, gaussian)
        assert torch.equal(together[:, 5:].cpu(), alone)
        assert not torch.equal(together[:, :5].cpu(), alone)
    assert torch.equal(draws_of(2, 7, device=device).order(300)[1:].cpu(), draws_of(7).order(300))
