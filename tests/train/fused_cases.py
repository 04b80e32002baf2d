"""Random networks and rows, and checks of the fused path against the torch path on them."""

import contextlib
import copy
from unittest import mock

import numpy as np
import torch
from torch.testing import assert_close

from gpu_pz.train import _fused
from gpu_pz.train._algorithms import ppo
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.losses import PolicyLoss, ValueLoss
from gpu_pz.train._fused import library
from gpu_pz.train._networks.actor_critic import Actor, Critic

DTYPES = ["float32", "uint8", "bool", "int8", "int16", "uint16", "int32", "int64", "float64"]
# On both sides of a vector, a tile's columns and a padded pitch.
WIDTHS = [1, 2, 3, 5, 7, 8, 15, 16, 17, 18, 31, 33, 48, 64, 65, 100, 128, 130]
# On both sides of a block, and of a second share.
LENGTHS = [1, 2, 47, 48, 49, 95, 200, 383, 385, 1000]


def on_torch():
    return mock.patch.object(_fused, "serves", return_value=False)


@contextlib.contextmanager
def threads(count):
    """So many, however little there is to do."""
    with (
        mock.patch.object(torch, "get_num_threads", return_value=count),
        mock.patch.object(library, "_WORK_WORTH_A_THREAD", 1),
    ):
        yield


class Case:
    """The seed decides the shapes too. Of any nine in a row, each has another dtype."""

    def __init__(self, seed, runs=None, rows=None):
        self.random = random = np.random.default_rng(seed)
        self.runs = runs or int(random.integers(1, 4))
        self.rows, self.inputs = rows or self.one_of(LENGTHS), self.one_of(WIDTHS)
        self.dtype = DTYPES[seed % len(DTYPES)]
        hidden = [self.one_of(WIDTHS) for _ in range(random.integers(4))]
        columns = self.one_of([1, 1, 2, 3])
        self.gaussian = seed % 4 == 3
        if self.gaussian:
            actions = {"low": [-1.0, 0.0, -np.inf][:columns], "high": [2.0, 0.5, 3.0][:columns]}
        else:
            actions = {"sizes": [self.one_of([1, 2, 5, 6, 21]) for _ in range(columns)]}
        self.masked = seed % 4 in (1, 2)
        self.actor = Actor(self.inputs, hidden, actions, self.runs)
        self.critic = Critic([self.inputs], hidden, self.one_of([1, 1, 3, 19]), self.runs)
        for network in (self.actor.network, self.critic.network):
            for part in network.parts():
                part.copy_(self.normal(*part.shape) / max(part.shape[2], 4) ** 0.5)
        for moments in (
            self.actor.network.moments,
            self.critic.network.moments,
            self.critic.returns,
        ):
            moments.centre.copy_(self.normal(*moments.centre.shape))
            moments.spread.copy_(2 + self.normal(*moments.spread.shape).abs())

    def one_of(self, values):
        return int(self.random.choice(values))

    def normal(self, *shape):
        return torch.tensor(self.random.standard_normal(shape, np.float32))

    def flags(self, *shape):
        return torch.tensor(self.random.random(shape) < self.random.choice([0.1, 0.6, 1, 1]))

    def observations(self, *shape):
        values = 3 * self.normal(*shape).numpy()
        values = np.abs(values) if self.dtype[0] == "u" else values
        return torch.tensor(values > 0 if self.dtype == "bool" else values.astype(self.dtype))

    def masks(self, *leading):
        return self.flags(*leading, self.actor.head.outputs) if self.masked else None

    def policy_loss(self):
        """A function that makes it. Its ratios fall on both sides of both clips."""
        actor, shape = self.actor, (self.runs, self.rows)
        seen, legal = self.observations(self.runs, self.rows + 3, self.inputs), self.masks(*shape)
        given = actor(seen[:, : self.rows], legal)
        actions = actor.head.sample(given, self.normal(*given.rows.shape))
        old = actor.head.log_prob(given, actions) + 0.3 * self.normal(*shape)
        each = [0.05 + 0.1 * self.normal(self.runs).abs() for _ in range(2)]
        tables = seen, legal, actions, old, self.normal(*shape), *each
        return lambda: PolicyLoss(copy.deepcopy(actor), *tables)

    def value_loss(self):
        shape = self.runs, self.rows, self.critic.network.sizes[-1]
        seen = self.observations(self.runs, self.rows + 3, self.inputs)
        tables = seen, self.normal(*shape), self.flags(*shape)
        return lambda: ValueLoss(copy.deepcopy(self.critic.network), *tables)

    def minibatch(self):
        rows = torch.tensor(self.random.integers(self.rows, size=(self.runs, self.rows)))
        weights = self.flags(*rows.shape) * self.normal(*rows.shape).abs()
        return rows, weights / weights.sum(1, keepdim=True).clamp(min=1e-9)

    def epochs(self):
        """A function of a loss and an epoch, which gives all that two of them leave."""
        count, counted = self.one_of([1, 2, 3]), self.flags(self.runs, self.rows)
        places = np.tile(np.arange(-(-self.rows // count) * count), (self.runs, 1))
        order = torch.tensor(self.random.permuted(places, axis=1)).view(self.runs, count, -1)
        rate, most_norm = (scale * self.normal(self.runs).abs() for scale in (1e-3, 1))

        def descend(loss, epoch):
            adam = Adam(loss.network.flat)
            means = [epoch(order, counted, adam, rate, most_norm) for _ in range(2)]
            return [*means, loss.network.flat, adam.mean, adam.square.sqrt(), adam.steps]

        return descend


def gradient(loss, minibatch):
    out = torch.full_like(loss.network.flat, torch.nan)
    return loss.gradient(*minibatch, out=out), out


def assert_near(found, expected):
    """Within rounding of the largest number in each tensor."""
    for ours, theirs in zip(found, expected, strict=True):
        assert_close(ours, theirs, rtol=1e-4, atol=1e-6 + 5e-5 * float(theirs.abs().max()))


def check_acting(case):
    """On views, as of one team among others whose observations are wider or narrower."""
    head, team = case.actor.head, slice(1, 3)
    leading = 2, case.runs * -(-case.rows // 2), 4
    seen = case.observations(*leading, max(case.inputs + case.one_of([-1, 0, 4]), 1))[:, :, team]
    legal = case.flags(*leading, head.outputs + 2)[:, :, team] if case.masked else None
    wanted, noise = case.flags(*leading)[:, :, team], case.normal(*leading[:2], 2, head.outputs)

    def acted():
        dtype = torch.float32 if case.gaussian else torch.int32
        actions = torch.full((*leading, head.columns + 1), -7, dtype=dtype)
        log_probs = torch.full(leading, 7.0)
        outputs = actions[:, :, team, :-1], log_probs[:, :, team]
        case.actor.over_steps(seen, wanted, legal, noise, *outputs)(1)
        return actions, log_probs

    with on_torch():
        actions, log_probs = acted()
    actions[:, :, team][~wanted], log_probs[:, :, team][~wanted] = -7, 7.0
    assert_near(acted(), (actions, log_probs))


def check_values(case):
    rows = case.observations(case.runs, case.rows, case.inputs)
    wanted = case.flags(case.runs, case.rows, case.critic.network.sizes[-1])
    with on_torch():
        expected = case.critic.values(rows, wanted)
    assert_near([case.critic.values(rows, wanted)], [expected])


def check_gradients(case):
    for make in (case.policy_loss(), case.value_loss()):
        minibatch, fused = case.minibatch(), make()
        with on_torch():
            reference = make()
        assert fused.fused
        assert not reference.fused
        assert_near(gradient(fused, minibatch), gradient(reference, minibatch))


def check_epochs(case):
    for make in (case.policy_loss(), case.value_loss()):
        descend, fused = case.epochs(), make()
        with on_torch():
            reference = make()
        expected = descend(reference, lambda *rest: ppo._epoch(reference, *rest))  # noqa: B023
        assert_near(descend(fused, fused.fused.epoch), expected)


CHECKS = [check_acting, check_values, check_gradients, check_epochs]


def check_all(seeds):
    for seed in seeds:
        for check in CHECKS:
            with threads(1 + seed % 3):
                check(Case(seed))
