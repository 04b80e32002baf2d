"""Reads the `opponents` argument of the adapters, the trainer and `evaluate`."""

import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

from gpu_pz.options import one_of


def chosen_opponents(opponents: Any, names: Collection[str], kind: str = "team") -> dict[str, Any]:
    """Who plays under each of the `names` that is given, leaving out those that play at random."""
    if not isinstance(opponents, Mapping):
        raise TypeError(f"opponents must be a dict by {kind}, not {opponents!r}")
    for name in opponents:
        one_of(f"opposing {kind}", name, names)
    return {team: who for team, who in opponents.items() if who not in (None, "random")}


def mask_names(function: Callable[..., Any]) -> list[str]:
    """Its parameters that take the legal actions. A module's are those of its `forward`."""
    if (torch := sys.modules.get("torch")) and isinstance(function, torch.nn.Module):
        function = function.forward
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Compiled code may not tell its own.
        return []
    return [name for name in ("action_mask", "action_masks") if name in parameters]
