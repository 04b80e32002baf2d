"""PPO's loss, its clipping and its KL are Stable-Baselines3's, and its optimiser is torch's."""

import dataclasses

import numpy as np
import pytest
import torch
from gymnasium import Env, spaces
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from torch.nn.utils import clip_grad_norm_, parameters_to_vector

from gpu_pz.train import Trainer
from gpu_pz.train._algorithms import ppo
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.kernel_losses import with_kernel
from gpu_pz.train._algorithms.losses import PolicyLoss, ValueLoss
from gpu_pz.train._algorithms.ppo import _minibatches, _standardised
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.heads import describe
from gpu_pz.train._networks.perceptron import Perceptron
from tests.toy_games import nim, survivors
from tests.train.brief import BRIEF, finished, values_and_returns

ROWS, INPUTS, HIDDEN = 40, 3, [8, 5]
CLIPS, BONUSES = (0.2, 0.05), (0.01, 0.3)


def in_torch(loss):
    loss.fused = None
    return loss


# The ways to take a loss's gradient. Left as it is, one on the CPU is fused.
WAYS = pytest.mark.parametrize(
    "way", [in_torch, with_kernel, lambda loss: loss], ids=["torch", "kernel", "as it is"]
)


class Spaces(Env):
    observation_space = spaces.Box(-np.inf, np.inf, (INPUTS,))

    def __init__(self, action_space):
        self.action_space = action_space


def sb3_after_one_minibatch(action_space, run):
    """Its weights have not moved, and it still holds their gradients."""
    model = PPO(
        "MlpPolicy",
        Spaces(action_space),
        **{"n_steps": ROWS, "batch_size": ROWS, "n_epochs": 1, "learning_rate": 0.0},
        **{"clip_range": CLIPS[run], "ent_coef": BONUSES[run], "vf_coef": 1.0},
        **{"normalize_advantage": False, "max_grad_norm": 1e9, "seed": run, "device": "cpu"},
        policy_kwargs={"net_arch": HIDDEN, "activation_fn": torch.nn.ReLU},
    )
    observations, buffer = torch.randn(ROWS, INPUTS), model.rollout_buffer
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_(std=0.4)
        actions, _, log_probs = model.policy(observations)
    tables = {
        "observations": observations,
        "actions": actions.view(ROWS, -1),
        "log_probs": log_probs + 0.3 * torch.randn(ROWS),
        "advantages": torch.randn(ROWS),
        "returns": torch.randn(ROWS),
    }
    for name, table in tables.items():
        getattr(buffer, name)[:, 0] = table
    buffer.full = True
    model.set_logger(Logger(None, []))
    model.train()
    return model, tables


def parameters_of(policy):
    actor = [*policy.mlp_extractor.policy_net.parameters(), *policy.action_net.parameters()]
    actor += [policy.log_std] if hasattr(policy, "log_std") else []
    return actor, [*policy.mlp_extractor.value_net.parameters(), *policy.value_net.parameters()]


@WAYS
@pytest.mark.parametrize(
    "action_space",
    [spaces.Discrete(4), spaces.MultiDiscrete([2, 5]), spaces.Box(-1, 1, (2,))],
    ids=["discrete", "multi-discrete", "continuous"],
)
def test_each_runs_terms_and_gradients_are_sb3s(action_space, way, device):
    with torch.random.fork_rng([]):
        models, tables = zip(
            *(sb3_after_one_minibatch(action_space, r) for r in (0, 1)), strict=True
        )
    # Half as many rows again, of weight zero, which SB3 does not see.
    table = {
        name: torch.stack([torch.cat([own[name], own[name].flip(0)[:20]]) for own in tables]).to(
            device
        )
        for name in tables[0]
    }
    table["advantages"][:, ROWS:] = table["log_probs"][:, ROWS:] = -1e4
    rows = Draws([0, 1], 0, torch.tensor(0, device=device)).order(ROWS + 20)
    actor = Actor(INPUTS, HIDDEN, describe(action_space), runs=2).to(device)
    critic = Perceptron(2, [INPUTS, *HIDDEN, 1]).to(device)
    policy_tables = [table[name] for name in ("actions", "log_probs", "advantages")]
    rates = [torch.tensor(each, device=device) for each in (CLIPS, BONUSES)]
    targets = table["returns"][..., None]
    losses = [
        PolicyLoss(actor, table["observations"], None, *policy_tables, *rates),
        ValueLoss(critic, table["observations"], targets, torch.ones_like(targets).bool()),
    ]

    terms = []
    for loss, *theirs in zip(losses, *(parameters_of(m.policy) for m in models), strict=True):
        loss.network.flat.copy_(torch.stack(list(map(parameters_to_vector, theirs))).detach())
        gradient = torch.empty_like(loss.network.flat)
        terms.append(way(loss).gradient(rows, (rows < ROWS) / ROWS, out=gradient))
        expected = torch.stack([parameters_to_vector([p.grad for p in own]) for own in theirs])
        torch.testing.assert_close(gradient.cpu(), expected)
    for model, found, bonus in zip(models, torch.cat(terms, 1).tolist(), BONUSES, strict=True):
        said = {k.removeprefix("train/"): x for k, x in model.logger.name_to_value.items()}
        assert 0.3 < said["clip_fraction"] < 0.95
        policy_loss = said["policy_gradient_loss"] + bonus * said["entropy_loss"]
        expected = [policy_loss, -said["entropy_loss"], said["approx_kl"], said["value_loss"]]
        assert found == pytest.approx(expected, abs=1e-5)


def test_the_kernels_treat_masks_and_uncounted_outputs_as_torch_does(device):
    generator = torch.Generator().manual_seed(0)

    def normal(*shape):
        return torch.randn(2, *shape, generator=generator).to(device)

    actor = Actor(INPUTS, HIDDEN, {"shape": [], "sizes": [6]}, runs=2).to(device)
    critic = Perceptron(2, [INPUTS, *HIDDEN, 6]).to(device)
    inputs, legal, scores = normal(300, INPUTS), normal(280, 6) > 0, normal(280, 6)
    actions = scores.where(legal, -9).argmax(2, keepdim=True).int()
    rows = Draws([0, 1], 0, torch.tensor(0, device=device)).order(280)
    weights = legal.any(2).gather(1, rows) / 280
    rates = [torch.tensor(each, device=device) for each in (CLIPS, BONUSES)]
    for loss in (
        PolicyLoss(actor, inputs, legal, actions, normal(280) - 1, normal(280), *rates),
        ValueLoss(critic, inputs, scores, legal),
    ):
        flat = loss.network.flat.copy_(0.4 * normal(loss.network.flat.shape[1]))
        loss.network.moments.add(2 * inputs + 1, legal[..., 0])
        found, expected = torch.empty_like(flat), torch.empty_like(flat)
        terms = with_kernel(loss).gradient(rows, weights, found)
        torch.testing.assert_close(terms, in_torch(loss).gradient(rows, weights, expected))
        torch.testing.assert_close(found, expected)
        flat[1] = torch.nan
        terms = with_kernel(loss).gradient(rows, weights, found)
        assert terms[:, 0].isfinite().tolist() == [True, False]


def test_the_kernel_draws_the_actions_that_torch_does(device):
    generator = torch.Generator().manual_seed(0)
    actor = Actor(INPUTS, (), {"shape": [2], "sizes": [2, 4]}, runs=2)
    actor.network.flat.normal_(generator=generator)[1, 0] = torch.nan
    seen, noise = (torch.randn(2, 280, n, generator=generator) for n in (INPUTS, 6))
    # The middle two of four agents, in a batch that has longer masks and actions too.
    legal = torch.rand(280, 4, 7, generator=generator) < 0.5
    legal[..., 1] = legal[..., 3] = True
    given = actor(seen, legal[:, 1:3].reshape(2, 280, 7))
    actions = torch.full((280, 4, 3), -1, dtype=torch.int32, device=device)
    log_probs = torch.zeros(280, 4, device=device)
    inputs = given.rows.to(device), legal.to(device)[:, 1:3], noise.to(device)
    actor.to(device).head.sample_into(*inputs, actions[:, 1:3, :2], log_probs[:, 1:3])

    chosen = actions[:, 1:3, :2].reshape(2, 280, 2).cpu()
    assert torch.equal(chosen[0], actor.head.sample(given, noise)[0].int())
    expected = actor.head.log_prob(given, chosen).view(280, 2)
    torch.testing.assert_close(log_probs[:, 1:3].cpu(), expected, equal_nan=True)
    assert given.legal.gather(2, chosen + torch.tensor([0, 2])).all()
    assert (actions == -1).sum() == 280 * 8


def test_each_run_is_clipped_and_stepped_as_by_torchs_adam(device):
    generator, rates, limits = torch.Generator().manual_seed(0), (0.1, 0.003), (0.5, 20.0)
    ours = torch.randn(2, 300, generator=generator)
    theirs = [torch.nn.Parameter(row.clone()) for row in ours]
    optimisers = [torch.optim.Adam([p], lr, eps=1e-5) for p, lr in zip(theirs, rates, strict=True)]
    adam = Adam(ours := ours.to(device))
    for scale in (1, 1e-5, 3, 0, 0.01, 1):
        gradients = scale * torch.randn(2, 300, generator=generator)
        adam.gradient.copy_(gradients)
        adam.step(ours, *(torch.tensor(each, device=device) for each in (rates, limits)))
        for run in (0, 1):
            theirs[run].grad = gradients[run].clone()
            clip_grad_norm_(theirs[run], limits[run])
            optimisers[run].step()
        torch.testing.assert_close(ours.cpu(), torch.stack(theirs).detach())


@pytest.mark.parametrize(("size", "count"), [(24, 4), (25, 4), (3, 3), (9, 8)])
def test_an_epoch_weighs_each_counted_row_once_and_equally(size, count):
    counted = torch.stack([torch.arange(size) % 3 > 0, torch.zeros(size, dtype=torch.bool)])
    order = Draws([0, 1], 0, torch.tensor(0)).order(size + -size % count)
    rows, weights, shares = _minibatches(order.view(2, count, -1), counted)
    assert set(weights.sum(2).round(decimals=5).flatten().tolist()) == {0, 1}
    totals = torch.zeros(count, 2, size).scatter_add(2, rows, weights * shares).sum(0)
    torch.testing.assert_close(totals, counted / counted[0].sum())


def test_advantages_are_standardised_among_each_runs_decisions(device):
    values = 100 + torch.randn(4, 30, generator=torch.Generator().manual_seed(0))
    counted = torch.arange(30) < torch.tensor([[30], [7], [1], [0]])
    expected = values.where(counted, 0.0)
    for run in (0, 1):
        own = values[run, counted[run]]
        expected[run, counted[run]] = (own - own.mean()) / own.std()
    found = _standardised(values.where(counted, torch.nan).to(device), counted.to(device))
    torch.testing.assert_close(found.cpu(), expected, atol=1e-4, rtol=0)


def test_the_rate_and_the_entropy_bonus_fall_linearly(monkeypatch):
    fit, seen = ppo.PPO._fit, []

    def noting(self, loss, counted, adam, rate, draws):
        seen.extend([rate, loss.entropy_bonus] if isinstance(loss, PolicyLoss) else [rate])
        return fit(self, loss, counted, adam, rate, draws)

    monkeypatch.setattr(ppo.PPO, "_fit", noting)
    finished(Trainer(nim(), learning_rate=0.004, entropy_bonus=0.4, **BRIEF))
    expected = [x * quarters for quarters in (4, 3, 2, 1) for x in (0.001, 0.1, 0.001)]
    assert torch.cat(seen).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("game", [nim(), survivors()], ids=["waiting", "gone"])
def test_a_policy_that_does_not_move_has_no_kl_and_no_gain(game):
    trainer = Trainer(game, learning_rate=0, entropy_bonus=0, **BRIEF)
    for learner in trainer._cohort.learners:  # Its inputs' statistics would move it too.
        learner.actor.network.moments.count.fill_(1e30)
        learner.actor.network.moments.var.fill_(0.99)
    figures = next(iter(trainer))
    terms = [x for name, x in figures.items() if name.startswith(("kl/", "policy_loss/"))]
    assert len(terms) == 2 * len(game.teams)
    assert terms == pytest.approx([0] * len(terms), abs=1e-6)


@pytest.mark.parametrize("critic", ["independent", "central"])
@pytest.mark.parametrize("finite", [False, True], ids=["open", "finite"])
def test_a_trained_critic_has_the_discounted_sum_of_the_rewards_to_come(critic, finite):
    # Runners who never leave, so the keeper earns 1 a step until the limit, if that is the end.
    stayers = Trainer(survivors(), **BRIEF).policy
    stayers._seats["runners"].actor.network.parts()[-2][0, 0] = 100
    game = dataclasses.replace(survivors(time_limit=3), finite_horizon=finite)
    settings = {"num_envs": 32, "rollout_steps": 6, "hidden": (16,), "total_steps": 192 * 40}
    settings |= {"gamma": 0.5, "learning_rate": 0.03, "minibatches": 4, "critic": critic}
    trainer = Trainer(game, opponents={"runners": stayers}, **BRIEF | settings)
    values, _ = values_and_returns(finished(trainer))
    expected = torch.tensor([1.75, 1.5, 1] if finite else [2.0] * 3)
    torch.testing.assert_close(values[:3, :, 0].mean(1), expected, atol=0.05, rtol=0)
