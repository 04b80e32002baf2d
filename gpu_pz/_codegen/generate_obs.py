"""Writes the `Obs` that `observe` fills: an array, with a member for each part of a Dict."""

from gpu_pz._codegen.cpp import Members, array_type, block
from gpu_pz._codegen.names import is_name
from gpu_pz._codegen.observations import Part
from gpu_pz._codegen.schema import Schema
from gpu_pz._spec import Field

_VALUES = 'values, {"obs", fault}, {ViewTraits::OUTPUT}'
_PINNED = "{gpz::ViewTraits::OUTPUT, true}"


def obs_type(schema: Schema) -> list[str]:
    flat = array_type("ObsValue", "1", schema.observation)
    layouts = [row.parts for row in schema.rows.values() if row.parts]
    make = "inline Obs obs_at(ObsValue* values, int agent, Fault* fault)"
    if not layouts:
        return [f"using Obs = {flat};", *block(make, [f"return Obs({_VALUES});"])]

    # Where teams' parts differ, a name alone would not say where it lies.
    common = layouts[0] if all(parts == layouts[0] for parts in layouts) else {}
    members = _members(common)
    members.initialisers.append("agent_(agent)")
    members.declarations.append("int agent_;")
    lines, first = [], 0
    for number, team in enumerate(schema.teams):
        parts, count = schema.rows[team.name].parts, len(team.agents)
        if parts and is_name(team.name) and team.name not in common:
            kind, own = f"Team{number}_", _members(parts)
            constructor = [
                *own.constructor(f"{kind}(ObsValue* values, Fault* fault)"),
                f"{kind}(const {kind}& other) : {kind}(other.values_, other.fault_) {{}}",
            ]
            lines += block(f"struct {kind}", [*own.declarations, *constructor], "};")
            check = f'IndexCheck("the agents of obs.{team.name}()", fault_)'
            body = [f"{check}(agent_ - {first}, {count});", f"return {kind}(values_, fault_);"]
            lines += block(f"{kind} {team.name}() const", body)
        first += count
    members.initialisers.insert(0, f"FlatObs_({_VALUES})")
    lines += members.constructor("Obs(ObsValue* values, int agent, Fault* fault)")
    lines.append("Obs(const Obs& other) : Obs(other.values_, other.agent_, other.fault_) {}")
    return [
        f"using FlatObs_ = {flat};",
        *block(
            "struct Obs : FlatObs_",
            ["using FlatObs_::operator=;", *members.declarations, *lines],
            "};",
        ),
        "namespace arrays { template <> constexpr int LENGTH<Obs> = FlatObs_::size(); }",
        *block(make, ["return Obs(values, agent, fault);"]),
    ]


def _members(parts: dict[str, Part]) -> Members:
    """A copy of their struct is built anew from `values_`, so that its parts stay pinned."""
    members = Members("fault")
    for name, part in parts.items():
        members.add(name, "ObsValue", Field(part.shape), f"values + {part.start}", "1", _PINNED)
    members.initialisers += ["values_(values)", "fault_(fault)"]
    members.declarations += ["ObsValue* values_;", "Fault* fault_;"]
    return members
