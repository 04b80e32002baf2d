"""What the one-env adapters share: a batch of one that draws from a NumPy generator."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Env, Spec, TimeStep, make
from gpu_pz._arrays import to_host
from gpu_pz._inputs import seed_words
from gpu_pz._program import Variant

_ONE_ENV_SETTINGS = {
    "num_envs": (1,),
    "device": ("cpu", "cpu:0", "auto"),
    "arrays": ("numpy", None),
    "autoreset": ("disabled",),
    "final_obs": (False,),
    "first_env": (0,),
}


def make_single(id_or_spec: str | Spec, arguments: Mapping[str, Any], batched_form: str) -> Env:
    """`batched_form` tells the user how to get what one env cannot give."""
    fixed = {name: allowed[0] for name, allowed in _ONE_ENV_SETTINGS.items()}
    for name, allowed in _ONE_ENV_SETTINGS.items():
        if name in arguments and str(arguments[name]) not in map(str, allowed):
            raise ValueError(
                f"This is one env on the CPU, so it cannot take {name}={arguments[name]!r}. "
                f"For a batch, use {batched_form}."
            )
    return make(id_or_spec, **{**arguments, **fixed}, _variant=Variant(host_random=True))


def known_options(batch: Env, options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Both libraries expect `reset` to pass over options that are meant for other envs."""
    known = batch._spec.reset_options
    return {name: value for name, value in (options or {}).items() if name in known}


def generator_for(seed: int | None) -> np.random.Generator:
    """The generator that Gymnasium and PettingZoo make for a seed."""
    seed_words([seed], 1, first_time=False)
    return np.random.default_rng(seed)


def reset_single(
    batch: Env,
    generator: np.random.Generator,
    seed: int | None,
    options: Mapping[str, Any] | None,
    out: TimeStep,
) -> None:
    """The rules draw from `generator`; `seed` restarts only the stream of `sample_actions`."""
    runner = batch._runner()
    if (before := runner._generator) is not generator:
        runner.draw_from(generator)
    try:
        batch.reset(seed=seed, options=known_options(batch, options), out=out)
    except Exception:
        runner.draw_from(before)
        raise


def checked_action(agent: str, action: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """One agent's action as an array. The kernel checks its values."""
    values = to_host(action)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"The action of {agent!r} must be made of numbers, not {action!r}")
    if values.shape != shape and not values.size == math.prod(shape) == 1:
        raise ValueError(f"The action of {agent!r} must have shape {shape}, not {values.shape}")
    return values


def mask_for_sampling(mask: NDArray[np.bool_], space: spaces.Space[Any]) -> Any:
    """A copy of an action mask, in the form that `space.sample` takes."""
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(np.split(mask.astype(np.int8), space.nvec.cumsum()[:-1]))
    return mask.astype(np.int8)
