"""What every adapter works out from the batch underneath it."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Env, Team
from gpu_pz._choices import counts_of


def teams_of(batch: Env) -> list[Team]:
    """Those that have agents."""
    return [team for team in batch.spec.teams if team.agents]


def choices_of(batch: Env) -> NDArray[np.int32]:
    """The choices in each column of each agent's action: 1 for a Box's, and 0 for padding."""
    choices = np.zeros((len(batch.agents), math.prod(batch.action_shape[2:])), np.int32)
    for team in teams_of(batch):
        space: Any = team.action_space
        row = np.ones(space.low.size) if isinstance(space, spaces.Box) else counts_of(space).ravel()
        choices[batch.team_slice(team.name), : len(row)] = row
    return choices


def require_reset(batch: Env, doing: str) -> None:
    if not batch.started:
        batch.synchronize()  # Raises for a closed batch, which no reset would help.
        raise RuntimeError(f"Call reset() before {doing}")
