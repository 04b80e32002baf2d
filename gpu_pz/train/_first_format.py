"""Reads what release 0.1.0 stored: checkpoints in format 1, and the modules in its pickles.

It kept a tensor for each weight and bias, torch's own state of Adam, and no run axis.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

State = Mapping[str, Tensor]

_OF_A_TRAINER = ("config", "env", "history", "policy", "steps", "_learners", "_rollout", "_seed")


def upgraded_checkpoint(saved: Mapping[str, Any]) -> dict[str, Any]:
    actors = [(layout, upgraded_network(state)) for layout, state in saved["policy"]["actors"]]
    return {
        **saved,
        "policy": {**saved["policy"], "actors": actors},
        "learners": [upgraded_learner(parts) for parts in saved["learners"]],
    }


def upgraded_trainer(state: Mapping[str, Any]) -> dict[str, Any]:
    """From a pickled `Trainer`, whose actors have already upgraded themselves."""
    learners = []
    for own in state["_learners"]:
        adams = [adam.state_dict() for adam in own._optimisers.values()]
        learners.append(upgraded_learner([own.actor.first_state, own.critic.state_dict(), *adams]))
    learning = [team for own in state["_learners"] for team in own.seats]
    upgraded = {"seed": state["_seed"], "learning": learning, "learners": learners}
    added = {name: value for name, value in state.items() if name not in _OF_A_TRAINER}
    return {**state, **upgraded, "added": added}


def upgraded_learner(parts: Sequence[Any]) -> dict[str, Tensor]:
    """From the states of its actor, its critic and their optimisers."""
    upgraded: dict[str, Tensor] = {}
    for name, state, optimiser in zip(("actor", "critic"), parts[:2], parts[2:], strict=True):
        upgraded |= _prefixed(f"{name}.", upgraded_network(state))
        upgraded |= _prefixed(f"{name}_adam.", _upgraded_adam(state, optimiser["state"]))
    return upgraded


def upgraded_network(state: State) -> dict[str, Tensor]:
    """From the state of an actor or a critic."""
    upgraded = {"network.flat": _flat(state[name] for name in _parameters(state))}
    for prefix in (name.removesuffix("sums") for name in state if name.endswith(".sums")):
        count = state[f"{prefix}count"]
        mean, mean_square = state[f"{prefix}sums"] / count.clamp(min=1)
        moments = {
            "count": count.expand_as(mean),
            "mean": mean,
            "var": (mean_square - mean.square()).clamp(min=0),
            "centre": state[f"{prefix}mean"],
            "spread": state[f"{prefix}std"],
        }
        upgraded |= {prefix + name: values[None] for name, values in moments.items()}
    return upgraded


def _parameters(state: State) -> list[str]:
    """Their names, in today's order."""
    layers = range(sum(name.startswith("network.weights.") for name in state))
    names = [f"network.{kind}.{layer}" for layer in layers for kind in ("weights", "biases")]
    return names + [name for name in state if name == "head.log_std"]


def _upgraded_adam(state: State, saved: Mapping[int, State]) -> dict[str, Tensor]:
    """Torch numbers the parameters in their module's order, and has no state before a step."""
    names = _parameters(state)
    numbered = enumerate(name for name in state if name in names)
    by_name = {name: saved.get(number) for number, name in numbered}

    def moment(key: str) -> Tensor:
        return _flat((by_name[name] or {key: torch.zeros_like(state[name])})[key] for name in names)

    steps = torch.tensor([int(saved[0]["step"]) if saved else 0])
    return {"mean": moment("exp_avg"), "square": moment("exp_avg_sq"), "steps": steps}


def _flat(parts: Iterable[Tensor]) -> Tensor:
    return torch.cat([part.detach().flatten() for part in parts])[None]


def _prefixed(prefix: str, state: State) -> dict[str, Tensor]:
    return {prefix + name: values for name, values in state.items()}
