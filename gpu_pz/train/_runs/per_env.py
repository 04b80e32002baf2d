"""Parameters of the game whose values differ between envs."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from gpu_pz import Env, to_numpy

# The values that the envs take in turn, or None where the caller assigns them to `env.params`.
PerEnv = Mapping[str, list[Any] | None]


def checked_per_env(given: Any, options: Collection[str]) -> dict[str, list[Any] | None]:
    """As plain values. Names alone are as `make` takes them."""
    named = [given] if isinstance(given, str) else () if given is None else given
    if not isinstance(named, Mapping | list | tuple | set):
        raise TypeError(f"per_env must be like {{'length': [0.5, 1.0]}}, not {given!r}")
    for name in named:
        if name in options:
            raise TypeError(f"{name} is given both as an option and in per_env")
    if not isinstance(named, Mapping):
        return dict.fromkeys(named)
    return {name: _numbers(name, values) for name, values in named.items()}


def with_values(per_env: PerEnv) -> PerEnv:
    """For a caller who never sees the env, and so can assign none."""
    for name, values in per_env.items():
        if values is None:
            raise TypeError(f"per_env needs the values of {name}, as in {{{name!r}: [0, 1]}}")
    return per_env


def deal(per_env: PerEnv, env: Env, first: int, count: int) -> None:
    """To a run's `count` envs, of which the batch has those from `first`, once for each run.

    Fewer envs than values get an even spread of them.
    """
    own = np.arange(env.num_envs) % (env.settings.repeat_every or env.num_envs)
    for name, values in per_env.items():
        if values is None:
            continue
        array, shape = np.array(values), tuple(env.params[name].shape[1:])
        if array.ndim == 1:
            array = array.reshape(-1, *[1] * len(shape))
        elif array.shape[1:] != shape:
            raise ValueError(
                f"Each value of {name} in per_env has shape {shape}, not {array.shape[1:]}"
            )
        places = first + own if len(array) <= count else (first + own) * len(array) // count
        env.params[name] = array[places % len(array)]


def _numbers(name: str, values: Any) -> list[Any]:
    try:
        array = np.atleast_1d(to_numpy(list(values) if isinstance(values, range) else values))
    except ValueError as error:
        raise ValueError(f"The values of {name} in per_env differ in shape") from error
    if array.dtype.kind not in "biuf" or not array.size or np.isnan(array).any():
        raise TypeError(f"per_env needs a list of numbers for {name}, not {values!r}")
    return list(array.tolist())
