"""An exported policy plays as `Policy.act` does, with nothing of gpu_pz."""

import numpy as np
import onnxruntime
import pytest
import torch

from gpu_pz.train import Trainer
from tests.toy_games import echo, nim, spot
from tests.train.brief import brief, finished
from tests.train.test_fronts import small


def from_onnx(path):
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [own.name for own in session.get_inputs()]
    assert names == [name for name in ("observation", "action_mask", "memory") if name in names]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def from_torch(path):
    module = torch.export.load(path).module()
    return lambda *inputs: [own.numpy(force=True) for own in module(*map(torch.tensor, inputs))]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("game", "settings", "ending"),
    [
        (nim(), brief("dqn", network="gru"), ".pt2"),
        (nim(), brief(network="gru"), ".onnx"),
        (echo(), brief(policies="agent"), ".onnx"),
        (echo(continuous=True), brief(network=small), ".onnx"),
        (spot(), brief(network="conv_gru"), ".onnx"),
        (spot(), brief(network="centred_conv"), ".onnx"),
        (spot(), brief(), ".pt2"),
    ],
)
def test_an_exported_policy_takes_the_greedy_actions(game, settings, ending, tmp_path):
    policy = finished(Trainer(game, **settings)).policy
    for actor in policy._actors:
        actor.network.flat.normal_(std=0.5, generator=torch.Generator().manual_seed(0))
    team, path = game.teams[0], tmp_path / f"policy{ending}"
    agent, masked = team.agents[-1], game.action_mask is not None
    policy.export(agent, path, masked=masked)
    play, rng = (from_onnx if ending == ".onnx" else from_torch)(path), np.random.default_rng(0)
    for batch in (1, 5):
        memories = [{} for _ in range(batch)]
        memory = [np.zeros((batch, 8), np.float32)] * ("gru" in str(settings.get("network")))
        for _ in range(3):
            seen = rng.integers(8, size=(batch, *team.observation_space.shape)).astype(np.float32)
            masks = rng.permuted([[True, True, False]] * batch, axis=1)
            actions, _, *memory = play(seen, *[masks] * masked, *memory)
            expected = [
                policy.act(agent, own, mask if masked else None, greedy=True, memory=past)
                for own, mask, past in zip(seen, masks, memories, strict=True)
            ]
            np.testing.assert_allclose(actions, expected, atol=1e-4)


def test_what_cannot_be_exported_is_refused(tmp_path):
    policy = Trainer(echo(continuous=True), **brief()).policy
    with pytest.raises(ValueError, match=r"'\.pt'.*\.pt2, \.onnx"):
        policy.export("long", tmp_path / "policy.pt")
    with pytest.raises(ValueError, match="no mask"):
        policy.export("long", masked=True)
    assert not list(tmp_path.iterdir())
