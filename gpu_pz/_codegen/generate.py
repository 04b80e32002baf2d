"""Writes the C++ that depends on a Spec: constants, and the Args, Tile and World structs."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gpu_pz._codegen.arguments import ACTION_TYPES, AUTORESET_MODES, KEEP_SEED, Arguments
from gpu_pz._codegen.cpp import Members, array_type, block
from gpu_pz._codegen.generate_obs import obs_type
from gpu_pz._codegen.schema import Schema, authored
from gpu_pz._codegen.tiling import (
    LANE_FLAGS,
    STAGE_BUDGET,
    Tiling,
    lane_fields,
    uniform_fields,
)
from gpu_pz._spec import C_TYPES, LAST_STEP_FLAGS, Field
from gpu_pz.options import real_number, whole_number


def constants(values: Mapping[str, Any]) -> list[str]:
    return [_constant(name, value) for name, value in values.items()]


def _constant(name: str, value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return f"constexpr bool {name} = {str(bool(value)).lower()};"
    if isinstance(value, numbers.Integral):
        return f"constexpr int {name} = {whole_number(name, value, low=-(2**31))};"
    # Nine digits identify a float32.
    return f"constexpr float {name} = {np.float32(real_number(name, value)):.8e}f;"


def _enum(names: Iterable[str]) -> str:
    return f"enum {{ {', '.join(name.upper() for name in names)} }};"


def layout(schema: Schema, tiling: Tiling, arguments: Arguments) -> list[str]:
    spec, sizes = schema.spec, schema.actions.signed_sizes
    rows = {"Obs": schema.observation, "GlobalState": schema.global_state}
    return [
        *(["#define GPZ_FOLLOW_UP"] if spec.follow_up else []),
        "#ifdef __CUDACC__",
        *constants({"LANES": tiling.cuda_lanes, "TILE_PITCH": tiling.cuda_pitch}),
        f"constexpr i64 WORKSPACE_BYTES = {tiling.workspace_bytes(tiling.cuda_lanes)};",
        "#else",
        f"constexpr int LANES = GPZ_HOST_RANDOM ? 1 : {tiling.cpu_lanes}, TILE_PITCH = LANES;",
        f"constexpr i64 WORKSPACE_BYTES = {tiling.workspace_bytes(1)};",
        "#endif",
        *constants(
            {
                "THREADS": tiling.threads,
                "STAGE_BUDGET": STAGE_BUDGET,
                "ENV_MAJOR": tiling.env_major,
                "TILE_IN_WORKSPACE": tiling.workspace_tile_bytes > 0,
                "COOPERATIVE": bool(spec.cooperative),
                "HAS_FOLLOW_UP": bool(spec.follow_up),
                "STATE_IN_PLACE": not tiling.in_place.isdisjoint(spec.state),
                "NUM_AGENTS": len(schema.agents),
                "AGENTS_LEAVE": bool(spec.agents_leave),
                "AGENTS_WAIT": bool(spec.agents_wait),
                "BOARD_GAME": bool(spec.board_game),
                "OBS_SIZE": schema.observation.size,
                "GLOBAL_STATE_SIZE": schema.global_state.size,
                "OWN_GLOBAL_STATE": spec.global_state is not None,
                "NUM_BACKGROUNDS": 0 if spec.backgrounds is None else len(spec.backgrounds),
                "BACKGROUND_PITCH": schema.background_pitch,
                "DISCRETE": schema.actions.discrete,
                "MIXED_ACTIONS": schema.actions.mixed,
                "ACTION_WIDTH": schema.actions.field.size,
                "UNIFORM_ACTIONS": bool((sizes == sizes[0, 0]).all()),
                "MASK_SIZE": schema.mask_size,
                "STRICT_MASK": spec.action_mask == "strict",
                "KEEP_SEED": KEEP_SEED,
                "LAST_STEP": LAST_STEP_FLAGS.index(spec.last_step),
            }
        ),
        f"constexpr i64 TILE_BYTES = {tiling.workspace_tile_bytes};",
        _enum(["both_flags", "only_terminated", "only_truncated"]),
        _enum(AUTORESET_MODES),
        _enum(f"type_{name}" for name in ACTION_TYPES),
        f"using Action = {C_TYPES[schema.actions.field.dtype]};",
        *(f"using {name}Value = {C_TYPES[row.dtype]};" for name, row in rows.items()),
        f"using GlobalState = {array_type('GlobalStateValue', '1', schema.global_state)};",
        *obs_type(schema),
        *_args_struct(arguments),
        *_tile_struct(schema, tiling),
        *_scratch_struct(schema, tiling),
        *_copy_lane(schema, tiling),
    ]


def _args_struct(arguments: Arguments) -> list[str]:
    members = arguments.members.items()
    # With no member smaller or larger than Python packs it, the total size pins every offset.
    return [
        *block("struct Args", (f"{c_type} {name};" for name, c_type in members), "};"),
        "static_assert(sizeof(void*) == 8 && sizeof(i64) == 8);",
        f"static_assert(sizeof(Args) == {arguments.dtype.itemsize});",
    ]


def _tile_struct(schema: Schema, tiling: Tiling) -> list[str]:
    def declare(fields: Mapping[str, Field], lanes: str) -> list[str]:
        return [
            f"{C_TYPES[field.dtype]} {name}[{max(field.size, 1)}{lanes}];"
            for name, field in fields.items()
        ]

    fields = lane_fields(schema, tiling.in_place)
    widest_first = dict(sorted(fields.items(), key=lambda item: -item[1].dtype.itemsize))
    members = declare(widest_first, " * TILE_PITCH") + declare(uniform_fields(schema), "")
    return [
        *block("struct alignas(64) Tile", members, "};"),
        "static_assert(!TILE_IN_WORKSPACE || sizeof(Tile) <= TILE_BYTES);",
    ]


def _copy_lane(schema: Schema, tiling: Tiling) -> list[str]:
    """Copies all that the rules read or write."""
    skipped = {*LANE_FLAGS, "finished", "returns", "was_alive", *map(authored, schema.spec.scratch)}
    return block(
        "inline void copy_lane(Tile& to, int lane, const Tile& from, int source)",
        (
            f"for (int i = 0; i < {field.size} * TILE_PITCH; i += TILE_PITCH) "
            f"to.{name}[i + lane] = from.{name}[i + source];"
            for name, field in lane_fields(schema, tiling.in_place).items()
            if name not in skipped or name == "ended_by_rules"
        ),
    )


def _scratch_struct(schema: Schema, tiling: Tiling) -> list[str]:
    """One env's scratch in the workspace."""
    members = (
        f"alignas(16) {C_TYPES[field.dtype]} {authored(name)}[{max(field.size, 1)}];"
        for name, field in schema.spec.scratch.items()
        if name in tiling.in_place
    )
    return [
        *block("struct Scratch", members, "};"),
        f"static_assert(sizeof(Scratch) == {max(tiling.scratch_bytes, 1)});",
    ]


def whereabouts(name: str, schema: Schema, tiling: Tiling) -> tuple[str, str]:
    """A writable field's first element and its pitch, for `lane` of the Group `g`."""
    member = authored(name)
    if name not in tiling.in_place:
        return f"g.tile.{member} + lane", "TILE_PITCH"
    if name in schema.spec.scratch:
        return f"g.scratch[lane].{member}", "1"
    field = schema.spec.state[name]
    start = f"reinterpret_cast<{C_TYPES[field.dtype]}*>(g.args.{member})"
    return f"{start} + (g.first + lane) * {field.size}", "1"


def world(schema: Schema, tiling: Tiling) -> list[str]:
    members = Members("g.args.fault")
    members.initialisers.append("WorldBase(g, lane, company)")

    def expose(name: str, field: Field, start: str, pitch: str, writable: bool) -> None:
        element = ("" if writable else "const ") + C_TYPES[field.dtype]
        typed, spacing = ("1", pitch) if tiling.env_major else (pitch, "1")
        members.add(name, element, field, start, typed, f"gpz::field_traits({spacing})")

    spec, own = schema.spec, lane_fields(schema, tiling.in_place)
    for name in ("action", "steps", "reward"):
        expose(name, own[name], f"g.tile.{name} + lane", "TILE_PITCH", writable=name == "reward")
    info = {name: schema.per_agent(field) for name, field in spec.info.items()}
    for name, field in {**spec.state, **info, **spec.scratch}.items():
        expose(name, field, *whereabouts(name, schema, tiling), writable=True)
    for item in schema.stored:
        if item.group in ("params", "reset_options"):
            lane, pitch = (" + lane", "TILE_PITCH") if item.per_env else ("", "1")
            expose(item.name, item.field, f"g.tile.{item.member}{lane}", pitch, False)
    for name, table in schema.tables.items():
        expose(name, Field(table.shape, table.dtype), f"g.args.{authored(name)}", "1", False)

    constructor = [
        *members.constructor("World(const Group& g, int lane, Company company)"),
        "World(const World&) = delete;  // A copy would repeat the original's random draws.",
    ]
    return block("struct World : WorldBase", [*members.declarations, *constructor], "};")
