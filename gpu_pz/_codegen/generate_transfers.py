"""Writes the C++ that visits each of a Spec's fields: to load, store, clear or check it."""

from gpu_pz._codegen.cpp import block
from gpu_pz._codegen.generate import whereabouts
from gpu_pz._codegen.schema import Schema, authored, total_bytes
from gpu_pz._codegen.tiling import Tiling, tiled, uniform_fields
from gpu_pz._spec import C_TYPES, Field


def transfers(schema: Schema, tiling: Tiling) -> list[str]:
    limit = authored("time_limit")
    limit_index = "0" if limit in uniform_fields(schema) else "lane"
    return [
        *_loads_and_stores(schema, tiling),
        *_clears(schema, tiling),
        *_info(schema),
        *block(
            "inline i32 time_limit_of(const Tile& tile, int lane)",
            [f"return tile.{limit}[{limit_index}];"],
        ),
        *_debugging(schema, tiling),
    ]


def _loads_and_stores(schema: Schema, tiling: Tiling) -> list[str]:
    loads, stores = [], []
    for item in tiled(schema, tiling.in_place):
        size, name = item.field.size, item.member
        if item.per_env:
            loads.append(f"load_field<{size}>(g, g.tile.{name}, g.args.{name});")
        else:
            loads.append(f"load_uniform<{size}>(g.tile.{name}, g.args.{name});")
        if item.group in ("state", "engine"):
            stores.append(f"store_field<{size}>(g, g.tile.{name}, g.args.{name});")
    return [
        *block("inline void load_tile(const Group& g)", loads),
        *block("inline void store_tile(const Group& g)", stores),
    ]


def _clears(schema: Schema, tiling: Tiling) -> list[str]:
    def when(field: Field) -> str:
        return "if (seeded) " if field.persistent else ""

    in_tile = (
        f"{when(item.field)}clear_lane<{item.field.size}>(g.tile.{item.member}, lane);"
        for item in tiled(schema, tiling.in_place)
        if item.group in ("state", "engine")
    )
    in_place = (
        f"{when(field)}clear_values({whereabouts(name, schema, tiling)[0]}, {field.size});"
        for name, field in schema.spec.state.items()
        if name in tiling.in_place
    )
    return [
        *block("inline void clear_episode(const Group& g, int lane, bool seeded)", in_tile),
        *block("inline void clear_in_place(const Group& g, int lane, bool seeded)", in_place),
    ]


def _info(schema: Schema) -> list[str]:
    sizes = {authored(name): schema.per_agent(f).size for name, f in schema.spec.info.items()}
    clears = (f"clear_field<{n}>(g.tile.{name});" for name, n in sizes.items())
    writes = (f"write_field<{n}>(g, g.tile.{m}, g.args.{m}, row);" for m, n in sizes.items())
    return [
        *block("inline void clear_info(const Group& g)", clears),
        *block("inline void write_info(const Group& g, i64 row)", writes),
    ]


def _debugging(schema: Schema, tiling: Tiling) -> list[str]:
    spec, spoils = schema.spec, []
    for name, field in spec.scratch.items():
        start, pitch = whereabouts(name, schema, tiling)
        spoils.append(
            f"for (int i = 0; i < {field.size}; ++i) "
            f"({start})[i * {pitch}] = {C_TYPES[field.dtype]}(91);"
        )
    sums = (
        f"sum = checksum({whereabouts(name, schema, tiling)[0]}, {total_bytes([field])}, sum);"
        for name, field in {**spec.state, **spec.scratch}.items()
        if name in tiling.in_place
    )
    return [
        "#if GPZ_DEBUG",
        *block("inline void spoil_scratch(const Group& g, int lane)", spoils),
        *block(
            "inline u64 checksum_in_place(const Group& g, int lane, u64 sum)",
            [*sums, "return sum;"],
        ),
        "#endif",
    ]
