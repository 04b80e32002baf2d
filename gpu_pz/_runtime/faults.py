"""Says what is wrong, from a kernel's fault record (engine/faults.cuh)."""

import ctypes
from collections.abc import Sequence

from gpu_pz._codegen.rules import quote
from gpu_pz._codegen.schema import Schema
from gpu_pz._runtime.bad_actions import explain_bad_action

_BAD_ACTION, _BAD_INDEX, _WRITE_WHILE_LOOKING, _FAILED_ASSERT = 1, 2, 4, 5


def explain_fault(record: Sequence[int], schema: Schema, num_envs: int) -> Exception:
    kind, *details = record
    name = schema.spec.name
    if kind == _BAD_ACTION:
        return ValueError(explain_bad_action(schema, num_envs, *details))
    if kind == _BAD_INDEX:
        field, index, size = ctypes.string_at(details[0]).decode(), *details[1:3]
        return IndexError(
            f"The rules of {name} use index {index} of {field!r}, whose size is {size}"
        )
    if kind == _FAILED_ASSERT:
        file, claim = (ctypes.string_at(text).decode(errors="replace") for text in details[1::2])
        return AssertionError(
            f"The rules of {name} fail assert({claim}) in env {details[0]}, at "
            f"{quote(schema.spec, file, details[2])}"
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
