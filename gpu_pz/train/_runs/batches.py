"""One batch of envs for many runs, in which each run plays what it would play alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gpu_pz import Env, TimeStep
from gpu_pz.train import _ranks
from gpu_pz.train._runs.identity import Recipe
from gpu_pz.train._runs.per_env import deal

Snapshot = Mapping[str, NDArray[Any]]


def blank(recipe: Recipe, device: str, runs: int = 1) -> Env:
    num_envs = recipe.config.num_envs
    env = recipe.game.make(
        runs * num_envs,
        device=device,
        final_obs=True,
        global_state=recipe.config.needs_global_state,
        first_env=_ranks.rank() * num_envs,
        repeat_every=num_envs if runs > 1 else None,
        per_env=list(recipe.per_env),
    )
    deal(recipe.per_env, env, _ranks.rank() * num_envs, _ranks.size() * num_envs)
    return env


def started(recipes: Sequence[Recipe], device: str) -> Env:
    alone = blank(recipes[0], device)
    if len(recipes) == 1:
        alone.reset(seed=recipes[0].seed)
        return alone
    starts = {}
    with alone:
        for seed in {recipe.seed for recipe in recipes}:
            alone.reset(seed=seed)
            starts[seed] = alone.snapshot()
    env = blank(recipes[0], device, len(recipes))
    env.reset(seed=0)
    restore(env, [starts[recipe.seed] for recipe in recipes])
    return env


def restore(env: Env, snapshots: Sequence[Mapping[str, Any]]) -> TimeStep:
    """From a snapshot of each run's envs. What all envs share comes from the first."""
    if len(snapshots) == 1:
        return env.restore(snapshots[0])
    shared = {key for key, values in env.snapshot().items() if len(values) == 1}
    return env.restore(
        {
            key: first if key in shared else np.concatenate([own[key] for own in snapshots])
            for key, first in snapshots[0].items()
        }
    )


def split(snapshot: Snapshot, runs: int) -> list[Snapshot]:
    parts = {k: [v] * runs if len(v) == 1 else np.split(v, runs) for k, v in snapshot.items()}
    return [{key: each[run] for key, each in parts.items()} for run in range(runs)]


def as_tensors(snapshot: Snapshot) -> dict[str, torch.Tensor]:
    return {key: torch.from_numpy(values) for key, values in snapshot.items()}
