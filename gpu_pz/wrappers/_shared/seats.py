"""Reads `team=` and `opponents=`: which agents have slots, and who plays the rest."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

from gpu_pz import Env, Team
from gpu_pz._learning.opponents import chosen_opponents
from gpu_pz.options import one_of
from gpu_pz.wrappers._shared.batch import teams_of

# Some of one team's agents, and who plays them. None plays at random.
Seat = tuple[Team, Any]


def divide_agents(batch: Env, team: Any, opponents: Any) -> tuple[list[Team], list[Seat]]:
    """The learners' part of each team, and the other seats.

    An agent's entry comes before its team's, and a name that both have is the team's.
    """
    teams = teams_of(batch)
    entries = opponents if isinstance(opponents, Mapping) else {}
    singled_out = {name for name in entries if name not in batch.teams}
    if team is None:
        learners = {agent for own in teams if own.name not in entries for agent in own.agents}
        learners -= singled_out
    else:
        learners = _learners(batch, team, singled_out)

    others = _parts(teams, set(batch.agents) - learners)
    opposing = batch.teams if team is None else [own.name for own in others]
    agents = (agent for agent in batch.agents if agent not in batch.teams)
    chosen = chosen_opponents(entries, dict.fromkeys([*opposing, *agents]), "team or agent")
    if not learners:
        raise ValueError(
            "opponents would play every agent. Leave some out, or name them with team=: "
            f"{_who_plays(batch)}"
        )
    if opponents is not None and not others:
        raise ValueError(
            "Nobody is left for opponents to play. Pass team= to expose only some teams or agents: "
            f"{_who_plays(batch)}"
        )
    if not isinstance(opponents, Mapping):
        chosen = chosen_opponents(dict.fromkeys(batch.teams, opponents), batch.teams)

    seats: list[Seat] = []
    for own in others:
        rest = _parts([own], set(own.agents) - singled_out)
        if own.name in entries and not rest:
            raise ValueError(f"opponents leaves no agent for its entry {own.name!r} to play")
        seats += [(part, chosen.get(own.name)) for part in rest]
        alone = (agent for agent in own.agents if agent in singled_out)
        seats += [(dataclasses.replace(own, agents=[agent]), chosen.get(agent)) for agent in alone]
    return _parts(teams, learners), seats


def _learners(batch: Env, team: Any, singled_out: set[str]) -> set[str]:
    names = team if isinstance(team, list | tuple) else [team]
    if not names:
        raise ValueError(f"team is an empty list. Name some teams or agents: {_who_plays(batch)}")
    known = dict.fromkeys([*batch.teams, *batch.agents])
    learners: set[str] = set()
    for name in names:
        if one_of("team or agent", name, known) in batch.teams:
            learners |= set(batch.teams[name]) - singled_out
        elif name in singled_out:
            raise ValueError(f"{name!r} is in both team and opponents")
        else:
            learners.add(name)
    return learners


def _parts(teams: list[Team], agents: Collection[str]) -> list[Team]:
    """Each team that has any of these agents, cut down to them."""
    kept = ((team, [agent for agent in team.agents if agent in agents]) for team in teams)
    return [dataclasses.replace(team, agents=own) for team, own in kept if own]


def _who_plays(batch: Env) -> str:
    teams = (f"{name!r} (with agents such as {own[0]!r})" for name, own in batch.teams.items())
    return f"{batch.spec.name} has {', '.join(teams)}."
