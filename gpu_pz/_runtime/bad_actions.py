"""Says what is wrong with an action, ahead of a step or from a kernel's record of it."""

import math
from typing import Any

import numpy as np

from gpu_pz._codegen.arguments import ACTION_TYPES
from gpu_pz._codegen.schema import Schema
from gpu_pz._runtime.arrays import to_host

_MASKED_OUT = "It is not legal now: choose one that action_mask allows"


def check_action(schema: Schema, agent: str, action: Any, mask: Any) -> None:
    """Raises for one agent's action as a step would, had that agent to act."""
    array, index = to_host(action), schema.agents.index(agent)
    sizes = [size for size in schema.actions.sizes[index].tolist() if size]
    discrete = not schema.actions.continuous[index]
    if array.dtype.kind not in "biuf":
        raise TypeError(f"The action of {agent!r} must be made of numbers, not {action!r}")
    if array.size != len(sizes):
        raise ValueError(f"The action of {agent!r} must have size {len(sizes)}, not {array.size}")
    strict = discrete and schema.spec.action_mask == "strict"
    legal = to_host(mask) if mask is not None and strict else None
    if legal is not None and (legal.ndim != 1 or len(legal) < sum(sizes)):
        raise ValueError(f"The mask of {agent!r} must be a row of {sum(sizes)}, not {legal.shape}")
    start = 0
    for value, size in zip(array.ravel().tolist(), sizes, strict=True):
        advice = _objection(value, size if discrete else None)
        if advice or (legal is not None and not legal[start + int(value)]):
            raise ValueError(f"Bad action {action} for agent {agent!r}. {advice or _MASKED_OUT}.")
        start += size


def _objection(value: float, choices: int | None) -> str | None:
    """Why a number is outside its action space, if it is. A Box has no `choices`."""
    if choices is None:
        return None if math.isfinite(value) else "It must be finite"
    if 0 <= value < choices and value == int(value):
        return None
    return f"It must be a whole number from 0 to {choices - 1}"


def _decode(bits: int, action_type: str) -> float:
    if action_type == "bfloat16":
        bits, action_type = bits << 16, "float32"
    value: float = np.array([bits], np.int64).view(action_type)[0].item()
    return value


def explain_bad_action(
    schema: Schema, num_envs: int, row: int, column: int, bits: int, action_type: int
) -> str:
    value = _decode(bits, ACTION_TYPES[action_type])
    step, env = divmod(row, num_envs)
    index, part = divmod(column, schema.actions.field.size)
    agent, size = schema.agents[index], int(schema.actions.sizes[index, part])
    # An action in its space can have been refused only by the mask.
    advice = _objection(value, None if schema.actions.continuous[index] else size) or _MASKED_OUT
    where = f" in column {part}" if schema.actions.field.shape else ""
    when = f" at step {step}" if step else ""
    return f"Bad action {value}{where} for agent {agent!r} in env {env}{when}. {advice}."
