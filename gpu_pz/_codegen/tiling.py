"""The engine's choice of memory layout and launch shape.

A tile is the working copy of a few neighbouring envs, its lanes. It lives in a CUDA block's shared
memory or on a CPU thread's stack; one that is too large for either lives in a workspace.
"""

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
_MOST_LANES = 256
_CREWS = (4, 8, 16, 32)

# A flag is a whole word because mixing widths would make the CPU's vector loops longer.
LANE_FLAGS = (
    *("present", "playing", "faulty", "first_bad_column"),
    *("ended_by_rules", "out_of_time", "done", "restarting"),
)


def tiled(schema: Schema) -> list[Stored]:
    """The random counters stay in the batch's arrays, so a step that draws nothing skips them."""
    return [item for item in schema.stored if item.key not in RANDOM_COUNTERS]


def lane_fields(schema: Schema) -> dict[str, Field]:
    """The members of the Tile struct that each lane has to itself."""
    word, spec = Field((), np.int32), schema.spec
    return {
        **{item.member: item.field for item in tiled(schema) if item.per_env},
        **dict.fromkeys(("finished", *LANE_FLAGS), word),
        "action": schema.per_agent(schema.actions.field),
        "reward": schema.per_agent(Field()),
        "was_alive": schema.per_agent(Field((), bool)) if spec.agents_leave else Field((), bool),
        **{authored(name): schema.per_agent(field) for name, field in spec.info.items()},
        **{authored(name): field for name, field in spec.scratch.items()},
    }


def uniform_fields(schema: Schema) -> dict[str, Field]:
    """The members that all lanes share."""
    return {item.member: item.field for item in tiled(schema) if not item.per_env}


@dataclass(frozen=True)
class Tiling:
    threads: int
    cuda_lanes: int
    cpu_lanes: int
    # Set only when tiles live in a workspace, with one lane each.
    workspace_tile_bytes: int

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

    def blocks(self, num_envs: int) -> int:
        tiles = -(-num_envs // self.cuda_lanes)
        return min(tiles, _MOST_BLOCKS_WITH_A_WORKSPACE) if self.workspace_tile_bytes else tiles


def choose_tiling(schema: Schema, threads: int = 128, lanes: int | None = None) -> Tiling:
    """`threads` and `lanes` are for benchmarks to sweep: powers of two, lowered until they fit."""
    own, shared = lane_fields(schema), uniform_fields(schema)
    padding = 64 + 8 * (len(own) + len(shared))

    def tile_bytes(lanes: int) -> int:
        return lanes * total_bytes(own.values()) + total_bytes(shared.values()) + padding

    # The kernels index a whole tile's outputs with 32 bits.
    outputs = schema.outputs().values()
    too_wide = any(_MOST_LANES * total_bytes([field]) > INT32_MAX for field in outputs)
    if schema.spec.cooperative and not too_wide:
        # As many envs as fit, each with a crew of threads from one warp.
        for crew in _CREWS:
            count = threads // crew
            if count <= (lanes or threads) and tile_bytes(count + 1) <= _TILE_BUDGET:
                return Tiling(threads, count, 1, 0)
    if schema.spec.cooperative or too_wide or tile_bytes(8) > _TILE_BUDGET:
        too_large = tile_bytes(1) > _TILE_BUDGET
        return Tiling(threads, 1, 1, -(-tile_bytes(1) // 64) * 64 if too_large else 0)

    observation_bytes = total_bytes([schema.per_agent(schema.observation)])
    if lanes is None:
        lanes = threads
        while lanes > 32 and (
            tile_bytes(lanes) > _ROOMY_TILE
            or lanes * observation_bytes > _OBSERVATION_BYTES_A_BLOCK
        ):
            lanes //= 2
    lanes = min(lanes, threads, _MOST_LANES)
    while tile_bytes(lanes) > _TILE_BUDGET:
        lanes //= 2
    cpu_lanes = next((n for n in (64, 32) if tile_bytes(n) <= _CPU_TILE_BUDGET), 16)
    return Tiling(threads, lanes, cpu_lanes, 0)
