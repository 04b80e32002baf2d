import math

import pytest
import torch
from torch.distributions import Categorical, Normal

from gpu_pz.train._heads import Choices, Gaussian
from gpu_pz.train._networks import Actor, Moments, Network


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def samples(head, outputs, generator):
    noise = torch.empty(20_000, head.outputs)
    head.draw_noise(noise, generator)
    return head.sample(outputs, noise)


def test_choices_have_torchs_log_probabilities_and_entropy(generator):
    logits = torch.randn(4, 5, 7, generator=generator)
    actions = torch.randint(3, (4, 5, 2), generator=generator)
    first, second = Categorical(logits=logits[..., :3]), Categorical(logits=logits[..., 3:])
    log_prob, entropy = Choices([3, 4]).log_prob_and_entropy(logits, actions)
    expected = first.log_prob(actions[..., 0]) + second.log_prob(actions[..., 1])
    torch.testing.assert_close(log_prob, expected)
    torch.testing.assert_close(Choices([3, 4]).log_prob(logits, actions), expected)
    torch.testing.assert_close(entropy, first.entropy() + second.entropy())


def test_choices_are_drawn_as_often_as_their_probabilities_say(generator):
    chances = torch.tensor([0.1, 0.2, 0.7, 0.9, 0.1])
    drawn = samples(Choices([3, 2]), chances.log(), generator)
    shares = torch.cat([column.bincount() for column in drawn.T]) / len(drawn)
    torch.testing.assert_close(shares, chances, atol=0.01, rtol=0)


def test_a_masked_action_is_never_drawn_and_adds_no_entropy(generator):
    actor = Actor(1, (), {"shape": [], "sizes": [4]})
    actor.network.biases[0].data = torch.tensor([50.0, -50, 50, -50])
    logits = actor(torch.zeros(1), torch.tensor([False, True, False, True]))
    assert samples(actor.head, logits, generator).unique().tolist() == [1, 3]
    log_prob, entropy = actor.head.log_prob_and_entropy(logits, torch.tensor([1]))
    assert (log_prob.item(), entropy.item()) == pytest.approx((-math.log(2), math.log(2)))
    (log_prob + entropy).backward()
    assert actor.network.biases[0].grad.tolist() == pytest.approx([0, 0.5, 0, -0.5], abs=1e-6)


def test_a_gaussian_is_torchs_normal_in_units_of_the_range(generator):
    head = Gaussian([0.0, -math.inf, 3.0], [10.0, math.inf, math.inf])
    means = torch.tensor([0.2, -1, 0.5])
    normal = Normal(torch.tensor([6, -1, 3.5]), torch.tensor([5, 1, 1]) * math.exp(-0.5))
    drawn = samples(head, means, generator)
    torch.testing.assert_close(drawn.mean(0), normal.mean, atol=0.05, rtol=0)
    torch.testing.assert_close(drawn.std(0), normal.stddev, atol=0, rtol=0.02)
    log_prob, entropy = head.log_prob_and_entropy(means, drawn[0])
    torch.testing.assert_close(log_prob, normal.log_prob(drawn[0]).sum())
    torch.testing.assert_close(entropy, normal.entropy().sum())


def test_moments_are_those_of_all_the_rows_so_far(generator):
    rows, moments = 1000 + 3 * torch.randn(50, 2, generator=generator), Moments(2, least_std=0)
    for part in rows.split([0, 10, 40]):
        moments.add(part)
    torch.testing.assert_close(moments.mean, rows.mean(0))
    torch.testing.assert_close(moments.std, rows.std(0, correction=0))


def test_a_network_acts_as_if_its_inputs_were_standardised(generator):
    network, rows = Network([3, 8, 2]), 5 + 3 * torch.randn(50, 3, generator=generator)
    network.randomise(generator, last_gain=1)
    expected = network((rows - rows.mean(0)) / (rows.var(0, correction=0) + 0.01).sqrt())
    network.moments.add(rows)
    torch.testing.assert_close(network(rows), expected)
