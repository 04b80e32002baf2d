"""Compares the rules with a plain Python version of the game, one step at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._codegen.schema import Schema
from gpu_pz._env import Env
from gpu_pz._runtime.observed import as_observation
from gpu_pz._timestep import flatten
from gpu_pz.options import one_of
from gpu_pz.testing._play import Trial, first_true, place

Reference = Callable[[dict[str, Any], NDArray[Any]], Mapping[str, Any]]

_NUM_ENVS = 4

_Values = dict[str, NDArray[Any]]
# A name, the rules' value and the reference's.
_Pair = tuple[str, NDArray[Any], Any]


def _steps(trial: Trial, make: Callable[..., Env]) -> Iterator[tuple[list[_Values], Any, _Values]]:
    """Each env's fields before a step, the actions, and the results."""
    env = make(num_envs=_NUM_ENVS, autoreset="disabled", final_obs=False)
    trial.call(0, env.reset, seed=trial.seed)
    for step in range(1, trial.steps + 1):
        before = [env._runner().storage.read_world(index) for index in range(_NUM_ENVS)]
        actions = trial.call(step, env.sample_actions)
        timestep = trial.call(step, env.step, actions)
        yield before, actions, {**flatten(timestep), **env.state}
        trial.call(step, env.reset, mask=timestep.done)


def _world(values: _Values, tables: _Values) -> dict[str, Any]:
    """Copies of what the rules can read as `step` begins."""
    values["steps"] += 1
    values.update((name, table.copy()) for name, table in tables.items())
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
    # Its episodes are longer than the other checks', so the sanitisers have not seen them yet.
    trial.outcome(lambda: sum(1 for _ in _steps(trial, trial.make_sanitised)))
    schema = trial.sanitised.schema
    with trial.streamed(_steps(trial, trial.make)) as steps:
        for step, (before, actions, results) in enumerate(steps, start=1):
            for index, values in enumerate(before):
                expected = reference(_world(values, schema.tables), actions[index].copy())
                for name, found, given in _pairs(expected, results, index, schema):
                    if difference := _difference(name, found, given, index, tolerance):
                        return f"At step {step}, {difference}. Actions: {actions[index].tolist()}."
    return None


def _pairs(expected: Any, results: _Values, index: int, schema: Schema) -> Iterator[_Pair]:
    if not isinstance(expected, Mapping) or not expected:
        raise TypeError(f"A reference must return fields by name, not {expected!r}")
    for name, given in expected.items():
        found = results[one_of("field from the reference:", name, results)][index]
        if name == "obs" and isinstance(given, list | tuple):
            yield from _pairs_by_agent(found, given, schema)
        else:
            yield name, found, given


def _pairs_by_agent(obs: NDArray[Any], given: Sequence[Any], schema: Schema) -> Iterator[_Pair]:
    """Each value is of its agent's space, or else a padded row."""
    if len(given) != len(obs):
        raise ValueError(f"The reference gives {len(given)} observations, not {len(obs)}")
    for index, (team, row, own) in enumerate(zip(schema.team_of.values(), obs, given, strict=True)):
        name, seen = f"obs[{index}]", as_observation(schema.rows[team.name], row)
        if isinstance(own, Mapping) and isinstance(seen, dict):
            for part, value in own.items():
                yield f"{name}.{part}", seen[one_of(f"part of {name}:", part, seen)], value
        else:
            yield name, row if isinstance(seen, dict) or np.shape(own) == row.shape else seen, own
