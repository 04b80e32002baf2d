"""Opens the pickles of release 0.1.0, which had no format number.

An env was written as `Env(spec, settings, variant, origin)`. A built-in game's Spec fits that
release's rules only, and names their path in that install, so it is made again from the origin.
"""

from pathlib import PurePath
from typing import Any, NoReturn

from gpu_pz._registry import built_in_spec, is_built_in, with_rules_at_hand
from gpu_pz._runtime.runner import Settings
from gpu_pz._spec import Spec


class OldSettings:
    """Stands in for that release's `Settings`, and so marks an env as one of its own."""


class Unused:
    """Stands in for the functions and objects in a built-in game's stored Spec."""

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise RuntimeError("This part of a built-in game is from gpu_pz 0.1.0. Make its Spec anew.")

    # Pickle finds a method on its object, but cloudpickle finds the function on the class.
    draw = check_state = __call__


def upgraded(
    stored: Spec, settings: OldSettings, env_id: str, options: Any
) -> tuple[Spec, Settings]:
    packaged = PurePath(stored.rules).parent.parts[-2:] == ("gpu_pz", "raw_kernels")
    if not (packaged and is_built_in(env_id)):
        return with_rules_at_hand(stored, env_id, options), Settings(**vars(settings))
    spec = built_in_spec(env_id, options)
    if list(spec.teams) != list(stored.teams):
        raise ValueError(f"This pickle's {env_id} is not the one that its options give: {options}")
    return spec, Settings(**vars(settings))


def upgraded_state(state: Any) -> Any:
    """An env's state was a pair. Only the adapter around it held a generator."""
    if isinstance(state, tuple):
        return {"values": state[0], "started": state[1], "generator": None}
    return state
