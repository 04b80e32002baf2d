"""Settings for runs that take a fraction of a second."""

import torch

BRIEF = {
    "num_envs": 8,
    "rollout_steps": 8,
    "total_steps": 256,
    "minibatches": 2,
    "epochs": 1,
    "hidden": (8,),
    "device": "cpu",
}


def weights(policy, team=None):
    """The actors' weights and input statistics, as one list of numbers."""
    seats = [policy._seats[name] for name in sorted(policy.teams) if team in (None, name)]
    parts = [part for seat in seats for part in seat.actor.state_dict().values()]
    return torch.cat([part.flatten().double() for part in parts]).tolist()


def finished(trainer):
    for _ in trainer:
        pass
    return trainer
