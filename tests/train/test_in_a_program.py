"""A Trainer bears what the program around it does, to it and to torch's own settings."""

import copy
import dataclasses

import pytest
import torch

from gpu_pz.train import Policy, Trainer, evaluate
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.fused_cases import on_torch


def test_a_new_config_lengthens_a_run_as_a_restored_checkpoint_would(device, tmp_path):
    settings = BRIEF | {"device": device, "anneal": {"wage": (2, 0)}, "anneal_fraction": 1}
    trainer = finished(Trainer(survivors(), **settings))
    trainer.save(tmp_path / "short.pt")
    restored = Trainer(survivors(), **settings | {"total_steps": 512})
    restored.restore(tmp_path / "short.pt")
    trainer.config = dataclasses.replace(trainer.config, total_steps=512)
    assert [figures["anneal/wage"] for figures in trainer] == [1, 0.75, 0.5, 0.25]
    assert weights(trainer.policy) == pytest.approx(weights(finished(restored).policy), abs=1e-5)
    with pytest.raises(ValueError, match="Only total_steps can change"):
        trainer.config = dataclasses.replace(trainer.config, gamma=0.5)


def test_steps_and_history_can_be_assigned(device):
    trainer = finished(Trainer(survivors(), anneal={"wage": (2, 0)}, **BRIEF | {"device": device}))
    trainer.steps, trainer.history = 64, []
    found = [(row["steps"], row["anneal/wage"]) for row in finished(trainer).history]
    assert found == [(128, 1), (192, 0), (256, 0)]


@pytest.mark.parametrize(
    ("fraction", "expected"), [(0.5, [2, 1, 0, 0]), (0, [0, 0, 0, 0]), (1, [2, 1.5, 1, 0])]
)
def test_a_config_tells_its_annealed_values(fraction, expected):
    config = Trainer(survivors(), anneal={"wage": (2, 0)}, anneal_fraction=fraction, **BRIEF).config
    shares = [0, 0.25, 0.5, 1]
    assert [config.annealed(share)["wage"] for share in shares] == expected
    assert config.annealed(torch.tensor(shares))["wage"].tolist() == expected


def test_a_copy_keeps_the_attributes_that_were_added():
    trainer = Trainer(nim(), **BRIEF)
    trainer.seed = "the caller's own"
    twin = copy.deepcopy(trainer)
    assert (twin.seed, list(twin)) == ("the caller's own", list(trainer))


@pytest.mark.parametrize("game", [nim(), echo(continuous=True)], ids=["masks", "continuous"])
def test_torchs_default_dtype_changes_nothing(game, device, tmp_path):
    def outcome():
        trainer = finished(Trainer(game, **BRIEF | {"device": device}))
        trainer.save(tmp_path / "run.pt")
        policy = Policy.load(tmp_path / "run.pt")
        agent = trainer.env.agents[0]
        action = policy.act(agent, trainer.env.observe().obs[0, 0].cpu()).tolist()
        score = evaluate(policy, game, episodes=3, device=device)
        return trainer.history, weights(policy), action, score

    expected = outcome()
    torch.set_default_dtype(torch.float64)
    try:
        assert outcome() == expected
    finally:
        torch.set_default_dtype(torch.float32)


def test_autocast_does_not_reach_an_iteration():
    with on_torch():
        expected = list(Trainer(nim(), **BRIEF))
        trainer = Trainer(nim(), **BRIEF)
        with torch.autocast("cpu"):
            assert list(trainer) == expected
