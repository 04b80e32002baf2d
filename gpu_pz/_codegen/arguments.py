"""The kernels' one argument: a struct of 8-byte members, declared and packed from the same lists.

It has three parts, so that a step packs only the first: the call, the outputs, and the fixed rest.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gpu_pz._codegen.schema import Schema, authored
from gpu_pz._spec import C_TYPES

# In order of width, which the kernel relies on.
ACTION_TYPES = (
    *("bool", "int8", "uint8"),
    *("int16", "uint16", "float16", "bfloat16"),
    *("int32", "uint32", "float32"),
    *("int64", "uint64", "float64"),
)
AUTORESET_MODES = ("same_step", "next_step", "disabled")
KEEP_SEED = -1

_CALL = {
    "actions": "void*",
    "action_type": "i64",
    "num_steps": "i64",
    "reset_mask": "const u8*",
    "seeds": "const i64*",
    "seed": "i64",
    "afresh": "i64",
    "veto": "const i32*",
}
_BATCH = {
    "num_envs": "i64",
    "first_env": "i64",
    "repeat_every": "i64",
    "stride": "i64",
    "autoreset": "i64",
    "fault": "Fault*",
    "fault_claim": "i32*",
    "workspace": "u8*",
    "num_threads": "i64",
    "pool": "void*",
    "host_random": "const HostRandom*",
    "host_normal": "HostNormal",
}

# pack_step(address of the actions, their type, number of steps)
pack_step = struct.Struct("3q40x").pack
# pack_reset(address of the mask, address of the seeds, seed, whether no state is fit to observe)
pack_reset = struct.Struct("24x4q8x").pack
_VETO_OFFSET = 8 * list(_CALL).index("veto")


def with_veto(packed: bytes, address: int) -> bytes:
    """The arguments of a step that a GPU skips if the word at `address` is set by then."""
    return packed[:_VETO_OFFSET] + struct.pack("q", address) + packed[_VETO_OFFSET + 8 :]


def _pointer_to(dtype: np.dtype[Any]) -> str:
    """Flags are bytes to the engine, because g++ will not vectorise conversions of bools."""
    return "u8*" if dtype.kind == "b" else f"{C_TYPES[dtype]}*"


def _output_member(name: str) -> str:
    return authored(name.removeprefix("info.")) if name.startswith("info.") else name


class Arguments:
    def __init__(self, schema: Schema) -> None:
        self._outputs = {
            "action_mask": "u8*",
            **{name: _pointer_to(field.dtype) for name, field in schema.outputs().items()},
        }
        constants = schema.constant_arrays()
        self._fixed = {
            **_BATCH,
            **{item.member: _pointer_to(item.field.dtype) for item in schema.stored},
            **{name: f"const {C_TYPES[array.dtype]}*" for name, array in constants.items()},
        }
        outputs = {_output_member(name): c_type for name, c_type in self._outputs.items()}
        self.members = {**_CALL, **outputs, **self._fixed}
        self.dtype = np.dtype([(name, np.int64) for name in self.members])

    def output_order(self, names: Iterable[str]) -> list[str]:
        wanted = set(names)
        return [name for name in self._outputs if name in wanted]

    def output_packer(self, names: Iterable[str]) -> struct.Struct:
        """Packs the addresses of these outputs, in `output_order`. The others are null."""
        wanted = set(names)
        return struct.Struct("".join("q" if name in wanted else "8x" for name in self._outputs))

    def pack_fixed(self, values: Mapping[str, int]) -> bytes:
        return struct.pack(f"{len(self._fixed)}q", *(values[name] for name in self._fixed))
