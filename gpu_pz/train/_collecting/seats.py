"""Who plays which of a game's agents."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gpu_pz import Env
from gpu_pz._learning.spans import spans_of
from gpu_pz.options import one_of
from gpu_pz.train._collecting.observed import Parts, in_words, parts_of
from gpu_pz.train._collecting.scripts import Script
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.heads import describe

# Each team's agents.
Teams = Mapping[str, Sequence[str]]


class Seat(NamedTuple):
    """A team, as its actor knows it. Several teams may share an actor.

    Where each agent has its own, `each` lists them, and `actor` is the first.
    `observation_shape` is that of the flat row.
    """

    actor: Actor
    agents: list[str]
    observation_shape: tuple[int, ...]
    each: tuple[Actor, ...] = ()
    parts: Parts | None = None

    @classmethod
    def of(cls, team: str, actor: Actor, env: Env) -> "Seat":
        agents = env.teams[team]
        shape, space = env.flat_observation_space(agents[0]).shape, env.observation_space(agents[0])
        return cls(actor, agents, shape, parts=parts_of(space))

    @property
    def actors(self) -> list[Actor]:
        return list(dict.fromkeys((self.actor, *self.each)))

    def actor_of(self, agent: str) -> Actor:
        if not self.each:
            return self.actor
        return self.each[self.agents.index(one_of("agent with a policy:", agent, self.agents))]

    def with_actors(self, new: Callable[[Any], Any]) -> "Seat":
        return self._replace(actor=new(self.actor), each=tuple(map(new, self.each)))


# None plays at random. A list is a pool, from which each episode of each env draws one.
Member = Seat | Script | None
Occupant = Member | list[Member]
# By the name of a team or of an agent. An agent's own comes before its team's.
Seating = Mapping[str, Occupant]


def members(occupant: Occupant) -> list[Member]:
    return occupant if isinstance(occupant, list) else [occupant]


def actors_in(seating: Seating) -> list[Actor]:
    seats = (seat for own in seating.values() for seat in members(own) if isinstance(seat, Seat))
    return list(dict.fromkeys(actor for seat in seats for actor in seat.actors))


def has_script(seating: Seating) -> bool:
    return any(isinstance(member, Script) for own in seating.values() for member in members(own))


def team_of(name: str, teams: Teams) -> str:
    """Of a team's name or an agent's."""
    return name if name in teams else next(team for team in teams if name in teams[team])


def agents_under(name: str, teams: Teams, named: Collection[str]) -> list[str]:
    """An agent itself, or those of a team's agents that are not `named` by themselves."""
    if name not in teams:
        return [name]
    return [agent for agent in teams[name] if agent in teams or agent not in named]


def in_order(seating: Seating, teams: Teams) -> Seating:
    """The order of a dict decides who gets which random numbers, so it is made the game's."""
    names = (name for team, agents in teams.items() for name in (team, *agents))
    return {name: seating[name] for name in names if name in seating}


def stretches(agents: Sequence[str], env: Env) -> list[slice]:
    """Their places on the agent axis, with neighbours together."""
    return spans_of(map({agent: i for i, agent in enumerate(env.agents)}.__getitem__, agents))


def places_of(agents: Sequence[str], env: Env) -> slice | Tensor:
    """Their places on the agent axis, as a slice if they are neighbours."""
    first, *others = spans = stretches(agents, env)
    places = [place for span in spans for place in range(span.start, span.stop)]
    return torch.tensor(places, device=env.device) if others else first


def shared_layout(teams: Sequence[str], env: Env) -> tuple[int, dict[str, Any]]:
    """The inputs and the actions of an actor that plays all these teams."""
    firsts = [env.teams[team][0] for team in teams]
    actions = [env.action_space(agent) for agent in firsts]
    if any(space != actions[0] for space in actions):
        raise ValueError(
            f"The teams {', '.join(teams)} cannot share a policy, since their actions differ: "
            f"{actions}. Use policies='team'."
        )
    return math.prod(shared_shape(teams, env)), describe(actions[0])


def shared_shape(teams: Sequence[str], env: Env) -> tuple[int, ...]:
    """Of their observations. Those that differ are flattened, and padded to the longest."""
    shapes = {env.flat_observation_space(env.teams[team][0]).shape for team in teams}
    return shapes.pop() if len(shapes) == 1 else (max(map(math.prod, shapes)),)


def check_fit(team: str, seat: Seat, env: Env) -> None:
    agent = env.teams[team][0]
    actions = {k: v for k, v in seat.actor.layout["actions"].items() if k != "valued"}
    here = Seat.of(team, seat.actor, env)
    for what, old, new in (
        ("observations of shape", seat.observation_shape, here.observation_shape),
        ("observations of", in_words(seat.parts), in_words(here.parts)),
        ("actions", actions, describe(env.action_space(agent))),
    ):
        if old != new:
            raise ValueError(
                f"The policy of {team!r} was trained with {what} {old}, but this game has {new}. "
                "Use the options that it was trained with."
            )
