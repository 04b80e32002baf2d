"""The engine's choice of memory layout and launch shape.

A tile is the working copy of a few neighbouring envs, its lanes. It lives in a CUDA block's shared
memory or on a CPU thread's stack; one that is too large for either lives in a workspace. Fields
that are in place stay out of it: state in the batch's arrays, and scratch in the workspace.
"""

import functools
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gpu_pz._codegen.schema import RANDOM_COUNTERS, Schema, Stored, authored, total_bytes
from gpu_pz._spec import Field
from gpu_pz.options import INT32_MAX

# Together these stay within the 48 KB of static shared memory that every GPU has.
_TILE_BUDGET = 24 * 1024
STAGE_BUDGET = 23 * 1024
# Less leaves room for more blocks on a multiprocessor, and spreads a small batch over more of them.
_ROOMY_TILE = 12 * 1024
_OBSERVATION_BYTES_A_BLOCK = 32 * 1024
_CPU_TILE_BUDGET = 32 * 1024
_MOST_BLOCKS_WITH_A_WORKSPACE = 1024
_MOST_WORKSPACE_BYTES = 2**31
_MOST_SCRATCH_A_BLOCK = 2**22
_MOST_LANES = 256
_FEWEST_VECTOR_LANES = 8
_WARP = 32
_CREWS = (4, 8, 16, 32)

# A flag is a whole word because mixing widths would make the CPU's vector loops longer.
LANE_FLAGS = (
    *("present", "playing", "faulty", "first_bad_column"),
    *("ended_by_rules", "out_of_time", "done", "restarting"),
)


def tiled(schema: Schema, in_place: Collection[str]) -> list[Stored]:
    """The random counters stay in the batch's arrays, so a step that draws nothing skips them."""
    return [item for item in schema.stored if item.key not in (*RANDOM_COUNTERS, *in_place)]


def lane_fields(schema: Schema, in_place: Collection[str]) -> dict[str, Field]:
    """The members of the Tile struct that each lane has to itself."""
    word, spec = Field((), np.int32), schema.spec
    return {
        **{item.member: item.field for item in tiled(schema, in_place) if item.per_env},
        **dict.fromkeys(("finished", *LANE_FLAGS), word),
        "action": schema.per_agent(schema.actions.field),
        "reward": schema.per_agent(Field()),
        "was_alive": schema.per_agent(Field((), bool)) if spec.agents_leave else Field((), bool),
        **{authored(name): schema.per_agent(field) for name, field in spec.info.items()},
        **{authored(name): field for name, field in spec.scratch.items() if name not in in_place},
    }


def uniform_fields(schema: Schema) -> dict[str, Field]:
    """The members that all lanes share."""
    return {item.member: item.field for item in schema.stored if not item.per_env}


@dataclass(frozen=True)
class Tiling:
    threads: int
    cuda_lanes: int
    cpu_lanes: int
    # Set only when tiles live in a workspace, with one lane each.
    workspace_tile_bytes: int = 0
    in_place: frozenset[str] = frozenset()
    # What one env's scratch takes of the workspace.
    scratch_bytes: int = 0

    @property
    def env_major(self) -> bool:
        """Whether the batch's arrays are [env][element], not [element][env]."""
        return self.cpu_lanes == 1

    @property
    def cuda_pitch(self) -> int:
        """How far apart a lane's elements lie in a block's tile.

        Threads that share an env read its elements side by side. An odd pitch puts those in
        different banks.
        """
        return self.cuda_lanes | self.env_major

    def stride(self, num_envs: int) -> int:
        """The padded length of the env axis."""
        if self.env_major:
            return num_envs
        # An odd multiple keeps a field's rows from all falling in one set of a cache.
        return (-(-num_envs // _MOST_LANES) | 1) * _MOST_LANES

    def workspace_bytes(self, lanes: int) -> int:
        """For each block or CPU thread, in whole cache lines."""
        return -(-(self.workspace_tile_bytes + lanes * self.scratch_bytes) // 64) * 64

    def blocks(self, num_envs: int) -> int:
        tiles, each = -(-num_envs // self.cuda_lanes), self.workspace_bytes(self.cuda_lanes)
        if not each:
            return tiles
        return min(tiles, _MOST_BLOCKS_WITH_A_WORKSPACE, max(_MOST_WORKSPACE_BYTES // each, 1))


def choose_tiling(schema: Schema, threads: int = 128, lanes: int | None = None) -> Tiling:
    """`threads` and `lanes` are for benchmarks to sweep: powers of two, lowered until they fit."""
    spec = schema.spec
    in_place = _fields_in_place(schema)
    tile_bytes = functools.partial(_tile_bytes, schema, in_place)
    scratch_bytes = sum(
        _whole_packets(total_bytes([field]))
        for name, field in spec.scratch.items()
        if name in in_place
    )
    # The kernels index a whole tile's outputs with 32 bits.
    widest = max(total_bytes([field]) for field in schema.outputs().values())

    def fits(count: int) -> bool:
        return (
            _MOST_LANES * widest <= INT32_MAX
            and tile_bytes(count) <= _TILE_BUDGET
            and count * scratch_bytes <= _MOST_SCRATCH_A_BLOCK
        )

    if spec.cooperative and in_place != _asked_in_place(schema):
        counts = []  # A world that outgrows a whole tile has work for a whole block.
    elif spec.cooperative:
        # As many envs as fit, each with a crew of threads from one warp.
        counts = [threads // crew for crew in _CREWS if threads // crew <= (lanes or threads)]
    else:
        most = min(lanes or _roomy_lanes(schema, in_place, threads), threads, _MOST_LANES)
        counts = [most >> halvings for halvings in range(most.bit_length())]
        if not (in_place or spec.serial or spec.follow_up) and fits(_FEWEST_VECTOR_LANES):
            cpu_lanes = next((n for n in (64, 32) if tile_bytes(n) <= _CPU_TILE_BUDGET), 16)
            return Tiling(threads, next(filter(fits, counts)), cpu_lanes)
    # The pitch is odd, so there is room for a lane more.
    count = next((count for count in counts if fits(count + 1)), 1)
    outside = -(-tile_bytes(1) // 64) * 64 if tile_bytes(1) > _TILE_BUDGET else 0
    return Tiling(threads, count, 1, outside, in_place, scratch_bytes)


def _tile_bytes(schema: Schema, in_place: Collection[str], lanes: int) -> int:
    own, shared = lane_fields(schema, in_place), uniform_fields(schema)
    padding = 64 + 8 * (len(own) + len(shared))
    return lanes * total_bytes(own.values()) + total_bytes(shared.values()) + padding


def _whole_packets(size: int) -> int:
    return max(-(-size // 16), 1) * 16


def _roomy_lanes(schema: Schema, in_place: Collection[str], threads: int) -> int:
    lanes, observation_bytes = threads, total_bytes([schema.per_agent(schema.observation)])
    while lanes > _WARP and (
        _tile_bytes(schema, in_place, lanes) > _ROOMY_TILE
        or lanes * observation_bytes > _OBSERVATION_BYTES_A_BLOCK
    ):
        lanes //= 2
    return lanes


def _asked_in_place(schema: Schema) -> set[str]:
    fields = {**schema.spec.state, **schema.spec.scratch}
    return {name for name, field in fields.items() if field.in_place}


def _fields_in_place(schema: Schema) -> frozenset[str]:
    """Those that the author names, and those for which a tile has no room."""
    spec = schema.spec
    fields = {**spec.state, **spec.scratch}
    chosen = _asked_in_place(schema)
    arrays = [name for name, field in fields.items() if field.shape]
    if spec.cooperative:
        # Moving more, until the rest fits shared memory, would cost resident blocks and registers.
        return frozenset(chosen | {n for n in arrays if total_bytes([fields[n]]) > _TILE_BUDGET})
    if not (spec.serial or spec.follow_up or chosen):
        # Such a game is tiled whole for as long as the CPU can vectorise it.
        too_large = _tile_bytes(schema, (), _FEWEST_VECTOR_LANES) > _TILE_BUDGET
        return frozenset(arrays if too_large else ())
    for name in sorted(arrays, key=lambda name: -total_bytes([fields[name]])):
        if _tile_bytes(schema, chosen, _WARP + 1) > _TILE_BUDGET:
            chosen.add(name)
    return frozenset(chosen)
