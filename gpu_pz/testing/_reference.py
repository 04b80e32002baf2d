"""Compares the rules with a plain Python version of the game, one step at a time."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._env import Env
from gpu_pz._timestep import flatten
from gpu_pz.options import one_of
from gpu_pz.testing._play import Trial, first_true, place

Reference = Callable[[dict[str, Any], NDArray[Any]], Mapping[str, Any]]

_NUM_ENVS = 4


def _world(env: Env, index: int) -> dict[str, Any]:
    """Copies of what the rules can read as `step` begins."""
    values = env._runner().storage.read_world(index)
    values["steps"] += 1
    values.update((name, table.copy()) for name, table in env._schema.tables.items())
    return {name: value if value.ndim else value.item() for name, value in values.items()}


def _difference(
    name: str, found: NDArray[Any], given: Any, index: int, tolerance: float
) -> str | None:
    expected = np.asarray(given)
    if expected.shape != found.shape:
        raise ValueError(f"The reference gives {name} shape {expected.shape}, not {found.shape}")
    slack = tolerance if found.dtype.kind == "f" else 0
    at = first_true(~np.isclose(found[None], expected[None], rtol=slack, atol=slack))
    if at is None:
        return None
    return (
        f"{place(name, at, index)} is {found[at[1:]]!s}, "
        f"but the reference gives {expected[at[1:]]!s}"
    )


def reference_difference(trial: Trial, reference: Reference, tolerance: float) -> str | None:
    """Both sides start each step from the rules' state, so rounding errors never build up."""
    env = trial.make(num_envs=_NUM_ENVS, autoreset="disabled", final_obs=False)
    env.reset(seed=trial.seed)
    for step in range(1, trial.steps + 1):
        worlds = [_world(env, index) for index in range(_NUM_ENVS)]
        actions = env.sample_actions()
        timestep = env.step(actions)
        results = {**flatten(timestep), **env.state}
        for index, world in enumerate(worlds):
            expected = reference(world, actions[index].copy())
            if not isinstance(expected, Mapping) or not expected:
                raise TypeError(f"A reference must return fields by name, not {expected!r}")
            for name, given in expected.items():
                found = results[one_of("field from the reference:", name, results)][index]
                if difference := _difference(name, found, given, index, tolerance):
                    return f"At step {step}, {difference}. Actions: {actions[index].tolist()}."
        env.reset(mask=timestep.done)
    return None
