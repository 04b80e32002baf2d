"""Writes the `Obs` that `observe` fills: an array, with a member for each part of a Dict."""

from gpu_pz._codegen.cpp import Members, array_type, block
from gpu_pz._codegen.names import is_name
from gpu_pz._codegen.observations import Part
from gpu_pz._codegen.schema import Schema
from gpu_pz._spec import Field


def obs_type(schema: Schema) -> list[str]:
    flat = array_type("ObsValue", "1", schema.observation)
    layouts = [row.parts for row in schema.rows.values() if row.parts]
    make = "inline Obs obs_at(ObsValue* values, int agent, Fault* fault)"
    if not layouts:
        return [f"using Obs = {flat};", *block(make, ['return Obs(values, {"obs", fault});'])]

    # Where teams' parts differ, a name alone would not say where it lies.
    common = layouts[0] if all(parts == layouts[0] for parts in layouts) else {}
    members = _members(common)
    members.initialisers += ["values_(values)", "agent_(agent)", "fault_(fault)"]
    members.declarations += ["ObsValue* values_;", "int agent_;", "Fault* fault_;"]
    lines, first = [], 0
    for number, team in enumerate(schema.teams):
        parts, count = schema.rows[team.name].parts, len(team.agents)
        if parts and is_name(team.name) and team.name not in common:
            kind, own = f"Team{number}_", _members(parts)
            constructor = own.constructor(f"{kind}(ObsValue* values, Fault* fault)")
            lines += block(f"struct {kind}", [*own.declarations, *constructor], "};")
            check = f'IndexCheck("the agents of obs.{team.name}()", fault_)'
            body = [f"{check}(agent_ - {first}, {count});", f"return {kind}(values_, fault_);"]
            lines += block(f"{kind} {team.name}() const", body)
        first += count
    members.initialisers.insert(0, 'FlatObs_(values, {"obs", fault})')
    lines += members.constructor("Obs(ObsValue* values, int agent, Fault* fault)")
    return [
        f"using FlatObs_ = {flat};",
        *block(
            "struct Obs : FlatObs_",
            ["using FlatObs_::operator=;", *members.declarations, *lines],
            "};",
        ),
        *block(make, ["return Obs(values, agent, fault);"]),
    ]


def _members(parts: dict[str, Part]) -> Members:
    members = Members("fault")
    for name, part in parts.items():
        members.add(name, "ObsValue", Field(part.shape), f"values + {part.start}", "1")
    return members
