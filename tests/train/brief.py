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


def brief(algorithm="ppo", **settings):
    """BRIEF, for any algorithm."""
    own = {name: value for name, value in BRIEF.items() if name != "epochs" or algorithm == "ppo"}
    if algorithm in ("dqn", "vdn", "qmix"):
        own |= {"replay_steps": 160, "batch_size": 16, "sequence_steps": 4}
    return own | {"algorithm": algorithm} | settings


def weights(policy, team=None):
    """The actors' weights and input statistics, as one list of numbers."""
    seats = [policy._seats[name] for name in sorted(policy.teams) if team in (None, name)]
    parts = [part for seat in seats for own in seat.actors for part in own.state_dict().values()]
    return torch.cat([part.flatten().double() for part in parts]).tolist()


def finished(trainer):
    for _ in trainer:
        pass
    return trainer


def values_and_returns(trainer, learner=0):
    """Of its last rollout, as [T, envs, the agents that the critic values]."""
    rollout, ppo = trainer._cohort.rollout, trainer._cohort.learners[learner]
    return [array[0] for array in ppo.values_and_returns(rollout, ppo.critic_inputs(rollout))]
