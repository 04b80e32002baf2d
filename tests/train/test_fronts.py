"""Convolutions, and a user's own module."""

import copy
from functools import partial

import pytest
import torch
from torch import nn

from gpu_pz.train import Policy, Trainer, evaluate, train
from gpu_pz.train._algorithms.losses import Loss
from gpu_pz.train._networks import fronts
from gpu_pz.train._networks.kinds import network_of
from tests.toy_games import nim, spot, survivors
from tests.train.brief import brief, finished, weights
from tests.train.runs import cohort_of, to_the_end


def small(shape):
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(6), nn.LayerNorm(6), nn.Tanh())


class Projection(nn.Module):
    """It has a random buffer, a frozen parameter and a learned one."""

    def __init__(self, shape):
        super().__init__()
        self.register_buffer("directions", torch.randn(shape[0], 4))
        self.scale = nn.Parameter(torch.rand(4), requires_grad=False)
        self.shift = nn.Parameter(torch.zeros(4))

    def forward(self, observations):
        return (observations @ self.directions * self.scale + self.shift).sin()


def in_torch(channels, is_frame):
    if is_frame:
        layers = nn.Conv2d(channels, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)
    else:
        layers = nn.Conv2d(channels, 16, 3, padding=1), nn.Conv2d(16, 16, 3, padding=1)
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))


@pytest.mark.parametrize(
    ("shape", "channel_axis"),
    [
        ((5, 4, 26), 2),
        ((4, 5, 26), 2),
        ((3, 8, 8), 0),
        ((6, 7), 2),
        ((2, 44, 36), 0),
        ((2, 44, 39), 0),
        ((36, 44, 3), 2),
        ((38, 44), 2),
    ],
)
@pytest.mark.parametrize("kind", ["conv", "centred_conv"])
def test_each_runs_convolutions_are_torchs_on_inputs_scaled_by_channel(
    kind, shape, channel_axis, monkeypatch
):
    torch.manual_seed(0)
    rows = torch.randint(256, (2, 5, *shape), dtype=torch.uint8).flatten(2)
    monkeypatch.setattr(fronts, "_MOST_CELLS", rows.shape[2])
    network = network_of(kind, 2, [rows.shape[2], 3], shape=shape)
    network.flat.normal_(std=0.1)
    network.moments.add(rows, torch.ones(2, 5, dtype=torch.bool))
    for run, found in enumerate(network.encoded(rows, network.parts())):
        images = rows[run].view(5, *(*shape, 1)[:3]).movedim(1 + channel_axis, 1).float()
        centre = images.mean((0, 2, 3) if kind == "conv" else 0, keepdim=True)
        spread = (images - centre).square().mean((0, 2, 3), keepdim=True).sqrt()
        reference = in_torch(images.shape[1], is_frame=max(shape) == 44)
        nn.utils.vector_to_parameters(network.flat[run], reference.parameters())
        expected = reference((images - centre) / spread).movedim(1, 3).flatten(1)
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_frames_may_start_at_any_byte_and_are_left_as_they_were():
    network = network_of("centred_conv", 1, [2 * 36 * 36, 3], shape=(2, 36, 36))
    network.flat.normal_(std=0.1)
    rows = torch.randint(256, (1, 3, network.inputs + 4), dtype=torch.uint8)[..., 1:-3]
    network.moments.add(rows, torch.ones(1, 3, dtype=torch.bool))
    floats = rows.float()
    assert network(rows).tolist() == network(rows.clone()).tolist() == network(floats).tolist()
    assert floats.equal(rows)


@pytest.mark.parametrize("algorithm", ["ppo", "vtrace", "dqn"])
def test_bfloat16_only_rounds_an_update_and_ends_with_it(algorithm):
    def first_update(precision):
        settings = brief(algorithm, precision=precision, learning_rate=0)
        trainer = Trainer(spot(side=4), **settings)
        next(iter(trainer))
        (learner,) = trainer._cohort.learners
        frames = trainer.env.observe().obs.flatten(1)[None]
        return learner.actor_adam.gradient, learner.actor.network(frames)

    (exact, played), (near, played_after) = map(first_update, ["float32", "bfloat16"])
    assert 0 < (near - exact).norm() < 0.2 * exact.norm()
    assert played_after.equal(played)


def test_a_precision_that_is_unknown_or_would_do_nothing_is_refused():
    with pytest.raises(ValueError, match="bfloat16"):
        Trainer(spot(side=4), **brief(precision="half"))
    with pytest.raises(ValueError, match="precision has no effect"):
        Trainer(nim(), **brief(precision="bfloat16"))


@pytest.mark.parametrize(
    "settings",
    [{}, {"network": "conv_gru"}, {"critic": "central"}, {"network": small}],
    ids=["default", "conv_gru", "central", "own"],
)
def test_vtrace_learns_from_one_pass_what_it_would_from_a_second(settings, monkeypatch):
    def trained():
        trainer = finished(Trainer(spot(side=4), **brief("vtrace", **settings)))
        return weights(trainer.policy), trainer.history

    once, gradient = trained(), Loss.gradient
    monkeypatch.setattr(Loss, "gradient", lambda *given: gradient(*given[:4]))
    assert trained() == once


@pytest.mark.thorough
@pytest.mark.parametrize("algorithm", ["ppo", "vtrace", "dqn"])
def test_frames_are_learned_from(algorithm):
    settings = brief(algorithm, num_envs=16, rollout_steps=2, total_steps=1600, gamma=0)
    trainer = finished(Trainer(spot(), **settings | {"hidden": (32,), "learning_rate": 1e-3}))
    assert trainer.config.network == "conv"
    assert evaluate(trainer.policy, greedy=True, episodes=50).returns["agent"].mean == 3


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_frames_stay_bytes_and_are_stored_once(algorithm):
    cohort = Trainer(spot(time_limit=100, side=4), **brief(algorithm, rollout_steps=20))._cohort
    rollout, frame = cohort.rollout, 2 * 4 * 4
    held = [rollout.buffer.obs, rollout.buffer.final_obs, rollout.finals.obs]
    held += [own for own in cohort.memories.values() if own.shape[-1] == frame]
    assert {own.dtype for own in held} == {torch.uint8}
    frames = [own.untyped_storage().nbytes() / frame / 8 for own in held]
    assert frames == [21, 1, 1] + [41] * (algorithm == "dqn")


@pytest.mark.parametrize(
    "settings",
    [
        {"network": "conv_gru"},
        {"network": "mlp", "critic": "central"},
        {"algorithm": "qmix"},
        {"network": "gru", "anneal": {"time_limit": (3, 2)}},
        pytest.param({"per_env": {"time_limit": [1, 2]}}, marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_one_final_frame_for_each_time_limit_teaches_what_one_for_each_step_would(
    settings, monkeypatch
):
    def losses():
        trainer = Trainer(spot(time_limit=3, side=4), **brief(rollout_steps=7, **settings))
        return [figures["value_loss/agent"] for figures in trainer]

    compact = losses()
    monkeypatch.setattr("gpu_pz.train._collecting.finals._sees_images", lambda env: False)
    assert compact == pytest.approx(losses(), rel=1e-4)


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_a_final_frame_that_a_lowered_limit_displaces_gives_way_to_the_one_before(network):
    def trained(algorithm):
        settings = brief(algorithm, network=network, rollout_steps=4, total_steps=32, gamma=1)
        trainer = Trainer(spot(time_limit=100, side=4), **settings)
        trainer.env.params["time_limit"] = 2
        return finished(trainer)._cohort

    rows = trained("dqn").learners[0].replay.latest(torch.tensor([0]), 1, 6).rows
    steps = rows.obs[0, :, :, 0].unflatten(2, (2, 4, 4))[:, :, 1, 0, 0]
    assert steps.T.unique(dim=0).tolist() == [[0, 1, 1, 0, 1, 2, 0]]

    cohort = trained("ppo")
    rollout, (ppo,) = cohort.rollout, cohort.learners
    history = ppo._histories(rollout, None)[1]
    values, returns = ppo.values_and_returns(rollout, ppo.critic_inputs(rollout), history)
    torch.testing.assert_close(returns[0, 1], rollout.after.reward[1] + values[0, 1])


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (spot(side=4), brief(network="conv", critic="central")),
        (spot(side=4), brief("qmix", network="conv_gru")),
        (survivors(), brief("vtrace", network=small)),
        (nim(), brief("dqn", network=Projection)),
    ],
    ids=["conv", "conv_gru", "function", "class"],
)
def test_runs_together_are_the_runs_alone_and_go_on_from_a_copy(game, settings, device):
    together = to_the_end(cohort_of(game, [(1, {}), (2, {})], **settings | {"device": device}))
    alone = Trainer(game, seed=2, **settings)
    first = weights(alone.policy)
    next(iter(alone))
    last = weights(finished(copy.deepcopy(alone)).policy)
    assert weights(together.policy(1)) == pytest.approx(last, abs=2e-3, rel=1e-3)
    assert last == weights(finished(alone).policy) != first


def test_a_module_learns_only_what_asks_for_a_gradient_and_leaves_the_callers_dice():
    before = torch.get_rng_state()
    trainer = Trainer(nim(), **brief(network=Projection))
    network = trainer.policy._seats["players"].actor.network
    first = network.parts()[0].clone()
    finished(trainer)
    assert (network.parts()[0] != first).flatten().tolist() == [False] * 4 + [True] * 4 + [
        False
    ] * 8
    assert torch.equal(torch.get_rng_state(), before)


def test_a_module_may_write_to_its_observations():
    def learned(inplace):
        def network(shape):
            return nn.Sequential(nn.Hardtanh(0, 0.5, inplace), nn.Linear(shape[0], 4))

        return weights(finished(Trainer(survivors(), **brief(network=network))).policy)

    assert learned(inplace=True) == learned(inplace=False)


def test_a_transformer_without_dropout_learns():
    def attention(shape):
        layer = nn.TransformerEncoderLayer(4, 2, 4, dropout=0.0, batch_first=True)
        return nn.Sequential(nn.Unflatten(1, (-1, 1)), nn.Linear(1, 4), layer, nn.Flatten())

    trainer = Trainer(nim(), **brief(network=attention, total_steps=64))
    first = weights(trainer.policy)
    assert weights(finished(trainer).policy) != first


def test_a_checkpoint_plays_and_resumes_once_it_is_given_its_function(tmp_path):
    settings = brief(network=Projection, episodes=20, out=tmp_path)
    (run,) = train(nim(), **settings).runs
    with pytest.raises(ValueError, match=r"function Projection.*Policy.load\(path, network="):
        evaluate(run.checkpoint, nim())
    with pytest.raises(ValueError, match="small builds a module of 30 parameters"):
        Policy.load(run.checkpoint, network=small)
    loaded = Policy.load(run.checkpoint, network=Projection)
    assert evaluate(loaded, nim(), episodes=20, device="cpu") == run.evaluation
    with pytest.raises(ValueError, match=r"train\(..., network="):
        train(nim(), out=tmp_path, resume=True)
    with pytest.raises(ValueError, match="network 'function Projection', not 'function small'"):
        train(nim(), out=tmp_path, resume=True, network=small)
    (longer,) = train(nim(), resume=True, **settings | {"total_steps": 320}).runs
    assert longer.history[:-1] == run.history


def test_a_function_may_be_swept_beside_a_name(tmp_path):
    settings = brief(sweep={"network": ["mlp", small]}, episodes=2, out=tmp_path)
    runs = train(nim(), **settings).runs
    assert [run.settings["network"] for run in runs] == ["mlp", small]
    assert runs[1].checkpoint.parts[-3] == "network=function_small"
    assert [run.history for run in train(nim(), resume=True, **settings).runs] == [
        run.history for run in runs
    ]


def test_partials_of_one_function_are_told_apart_by_their_numbers():
    def layer(shape, width, activation):
        return nn.Sequential(nn.Linear(shape[0], width), activation)

    sweep = {"network": [partial(layer, width=n, activation=nn.Tanh()) for n in (2, 3)]}
    runs = train(nim(), sweep=sweep, episodes=2, **brief(total_steps=64)).runs
    names = [run.policy._actors[0].plain_layout()["network"] for run in runs]
    assert names == ["function layer(width=2)", "function layer(width=3)"]


def test_a_run_on_frames_from_before_there_were_convolutions_goes_on_as_it_was(tmp_path):
    earlier, path = Trainer(spot(side=4), **brief(network="mlp")), tmp_path / "earlier.pt"
    next(iter(earlier))
    earlier.save(path)
    saved = torch.load(path)
    del saved["settings"]["network"], saved["settings"]["algorithm"]
    torch.save(saved, path)
    later = Trainer(spot(side=4), **brief())
    policy = later.policy
    later.restore(path)
    assert finished(later).history == finished(earlier).history
    assert weights(policy) == weights(earlier.policy)
    with pytest.raises(ValueError, match="algorithm 'ppo', not 'a2c'"):
        Trainer(spot(side=4), **brief("a2c")).restore(path)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        ("conv", "2 or 3 axes, not of shape"),
        (nn.Linear(2, 2), "and not a module"),
        (lambda shape: None, "must return a torch.nn.Module"),
        (lambda shape: nn.Flatten(0), r"shape \(2, features\), not \(4,\)"),
        (lambda shape: nn.BatchNorm1d(2), "builds a BatchNorm1d"),
        (lambda shape: nn.Dropout(0.1), "builds a Dropout"),
    ],
)
def test_a_network_that_cannot_serve_is_refused(network, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Trainer(nim(), **brief(network=network))
