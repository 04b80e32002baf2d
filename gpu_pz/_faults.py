"""Turns a kernel's fault record (engine/faults.cuh) into an exception."""

import ctypes
from collections.abc import Sequence

import numpy as np

from gpu_pz._arguments import ACTION_TYPES
from gpu_pz._schema import Schema

_BAD_ACTION, _BAD_INDEX, _WRITE_WHILE_LOOKING = 1, 2, 4


def explain_fault(record: Sequence[int], schema: Schema, num_envs: int) -> Exception:
    kind, *details = record
    name = schema.spec.name
    if kind == _BAD_ACTION:
        return ValueError(_bad_action(schema, num_envs, *details))
    if kind == _BAD_INDEX:
        field, index, size = ctypes.string_at(details[0]).decode(), *details[1:3]
        return IndexError(
            f"The rules of {name} use index {index} of {field!r}, whose size is {size}"
        )
    if kind == _WRITE_WHILE_LOOKING:
        return RuntimeError(
            f"The rules of {name} write to a field in observe or another function with a "
            "const World. Those run for many agents at once, and may only read"
        )
    return RuntimeError(
        f"The rules of {name} are cooperative but write outside w.each and w.once, "
        "which is a race on the GPU"
    )


def _decode(bits: int, action_type: str) -> float:
    if action_type == "bfloat16":
        bits, action_type = bits << 16, "float32"
    value: float = np.array([bits], np.int64).view(action_type)[0].item()
    return value


def _bad_action(
    schema: Schema, num_envs: int, row: int, column: int, bits: int, action_type: int
) -> str:
    value = _decode(bits, ACTION_TYPES[action_type])
    step, env = divmod(row, num_envs)
    index, part = divmod(column, schema.actions.field.size)
    agent, size = schema.agents[index], int(schema.actions.sizes[index, part])
    if not schema.actions.discrete:
        advice = "It must be finite"
    elif 0 <= value < size and value == int(value):
        advice = "It is not legal now: choose one that action_mask allows"
    else:
        advice = f"It must be a whole number from 0 to {size - 1}"
    where = f" in column {part}" if schema.actions.field.shape else ""
    when = f" at step {step}" if step else ""
    return f"Bad action {value}{where} for agent {agent!r} in env {env}{when}. {advice}."
