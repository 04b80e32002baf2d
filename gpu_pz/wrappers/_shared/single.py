"""What the one-env adapters share: a batch of one that draws from a NumPy generator."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Env, Spec, TimeStep, make_single, to_numpy

_ONE_ENV_SETTINGS = {
    "num_envs": (1,),
    "device": ("cpu", "cpu:0", "auto"),
    "arrays": ("numpy", None),
    "autoreset": ("disabled",),
    "final_obs": (False,),
    "first_env": (0,),
}


def one_env(id_or_spec: str | Spec, arguments: Mapping[str, Any], batched_form: str) -> Env:
    """`batched_form` tells the user how to get what one env cannot give."""
    for name, allowed in _ONE_ENV_SETTINGS.items():
        if name in arguments and str(arguments[name]) not in map(str, allowed):
            raise ValueError(
                f"This is one env on the CPU, so it cannot take {name}={arguments[name]!r}. "
                f"For a batch, use {batched_form}."
            )
    others = {name: value for name, value in arguments.items() if name not in _ONE_ENV_SETTINGS}
    return make_single(id_or_spec, **others)


def known_options(batch: Env, options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Both libraries expect `reset` to pass over options that are meant for other envs."""
    known = batch.spec.reset_options
    return {name: value for name, value in (options or {}).items() if name in known}


def reset_single(
    batch: Env, generator: Any, seed: int | None, options: Mapping[str, Any] | None, out: TimeStep
) -> Any:
    """Gives the generator that the episode draws from: the seed's, or else `generator`."""
    options = known_options(batch, options) if options else None
    if seed is None:
        batch.generator = generator
        batch.reset(options=options, out=out)
        return generator
    # As a list's one entry, anything but a number is refused.
    batch.reset(seed=seed if isinstance(seed, int) else [seed], options=options, out=out)
    return batch.generator


def checked_action(spec: Spec, agent: str, action: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """One agent's action as an array. The kernel checks its values."""
    values = to_numpy(action)
    spellings = spec.action_spellings if shape == () else None
    if spellings and (values.dtype.kind == "U" or (values.ndim == 1 and values.size > 1)):
        return np.array(_action_spelt(spellings, agent, values))
    if values.dtype.kind not in "biuf":
        raise TypeError(f"The action of {agent!r} must be made of numbers, not {action!r}")
    if values.shape != shape and not values.size == math.prod(shape) == 1:
        raise ValueError(f"The action of {agent!r} must have shape {shape}, not {values.shape}")
    return values


def _action_spelt(spellings: Mapping[Any, int], agent: str, values: NDArray[Any]) -> int:
    """A tuple may come as a list, as it does from JSON, or as an array."""
    given = tuple(values.tolist()) if values.ndim else values.item()
    for spelling, action in spellings.items():
        if spelling == given:
            return action
    raise ValueError(
        f"The action of {agent!r} must be a number or one of "
        f"{', '.join(map(repr, spellings))}, not {reprlib.repr(given)}"
    )
