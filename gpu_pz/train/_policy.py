"""Trained actors, and the teams that they play."""

import copy
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import torch

from gpu_pz import Env, Spec, default_options, make, on_device
from gpu_pz._files import PathLike
from gpu_pz._learning.folders import every_checkpoint
from gpu_pz._learning.opponents import chosen_opponents
from gpu_pz._registry import is_edited
from gpu_pz.options import flag, one_of, whole_number
from gpu_pz.train._checkpoint import read_checkpoint, reading
from gpu_pz.train._collecting.game import in_brief
from gpu_pz.train._collecting.player import Player
from gpu_pz.train._collecting.scripts import Script
from gpu_pz.train._collecting.seats import (
    Member,
    Occupant,
    Seat,
    Seating,
    Teams,
    actors_in,
    in_order,
    team_of,
)
from gpu_pz.train._draws import seeded_generator
from gpu_pz.train._export import export
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.own_module import Builder, is_name_of_a_function, name_of
from gpu_pz.train._one_decision import flags_of, row_of, without_mask


class Policy:
    """What each team does. A team that it does not have plays at random.

    Attributes:
        env_id, options: The game that it was trained on.
        teams: The agents of each team that it has.
    """

    _of_edited_spec = False
    # The pools, and the opponents in single seats, that it was trained with.
    _partners: Seating = MappingProxyType({})
    # The values of parameters that its envs took in turn.
    _per_env: Mapping[str, Any] = MappingProxyType({})

    def __init__(
        self,
        seats: Mapping[str, Seat],
        env_id: str,
        options: Mapping[str, Any],
        spec: Spec | None = None,
    ) -> None:
        self._seats, self._spec = dict(seats), spec
        self._of_edited_spec = spec is not None and is_edited(spec)
        self.env_id, self.options = env_id, dict(options)
        self.teams = {team: list(seat.agents) for team, seat in seats.items()}
        self._seat_of = {agent: seat for seat in seats.values() for agent in seat.agents}
        self._generator = seeded_generator("cpu", 0)

    def __repr__(self) -> str:
        return f"<gpu_pz.train.Policy for {', '.join(self.teams)} in {self.env_id}>"

    @classmethod
    def load(cls, path: PathLike, *, network: Builder | None = None) -> "Policy":
        """Opens a checkpoint, or a folder with one in it. No code in the file is run.

        So a policy whose network a function built needs that function again, as `network`.
        """
        contents = read_checkpoint(path)
        with reading(path):
            policy = cls._from_plain(contents["policy"])
        if network is not None:
            policy._build_with(network)
        return policy

    def export(
        self, agent: str, path: PathLike | None = None, *, masked: bool = False
    ) -> torch.export.ExportedProgram:
        """One agent's greedy play, for batches of any size. `path` may end in .pt2 or .onnx.

        The program takes float32 rows of `ts.obs`, then a bool action mask if it is `masked`, then
        a GRU's memory. It gives actions, the network's scores, and then a GRU's next memory.
        """
        seat = self._seat_of[one_of("agent", agent, self._seat_of)]
        return export(seat.actor_of(agent), seat.observation_shape, flag("masked", masked), path)

    def make_env(
        self,
        num_envs: int = 1,
        env: str | Spec | None = None,
        *,
        options: Mapping[str, Any] | None = None,
        **how: Any,
    ) -> Env:
        """Its game, or `env`. Other arguments are `make`'s, and `options` add to its own."""
        env = env or self._own_game
        if env is None:
            if self._of_edited_spec:
                raise self._needs_env(f"an edited Spec of {self.env_id}")
            try:
                default_options(self.env_id)
            except ValueError as error:
                raise self._needs_env(f"{self.env_id}, which is not registered") from error
        env = env or self.env_id
        own = self.options if env == self.env_id else {}
        return make(env, num_envs, options={**own, **(options or {})}, **how)

    def player(
        self,
        env: Env,
        *,
        opponents: Mapping[str, "Opponent"] | None = None,
        seed: int = 0,
        greedy: bool = False,
    ) -> Player:
        """A function from a TimeStep of `env` to its next actions."""
        # A game may lack some of the teams, as when a script takes over one side.
        seats = {team: seat for team, seat in self._seats.items() if team in env.teams}
        if not seats:
            raise ValueError(f"{self} plays none of this game's teams: {', '.join(env.teams)}")
        frozen = frozen_seats(opponents or {}, env.teams)
        self._refuse_self_play_of_another(opponents or {}, frozen, env)
        partners = in_order(self._partners, env.teams).items()
        kept = {name: own for name, own in partners if team_of(name, env.teams) not in frozen}
        seats = {team: seat for team, seat in seats.items() if team not in frozen}
        return player_of({**seats, **kept, **frozen}, env, seed, greedy)

    def act(
        self,
        agent: str,
        observation: Any,
        action_mask: Any = None,
        *,
        greedy: bool = False,
        memory: dict[str, Any] | None = None,
    ) -> Any:
        """One agent's action for one observation, as a Gymnasium or PettingZoo env takes it.

        The observation is a value of its space or the flat row, and may come with its mask.
        An observation on a GPU gets an array of its own kind there; any other gets NumPy.
        A GRU needs `memory`: a dict that is empty at the episode's start, and that it writes to.
        """
        seat = self._seat_of[one_of("agent", agent, self._seat_of)]
        actor = seat.actor_of(agent)
        device = actor.network.flat.device
        observation, own_mask = without_mask(observation, seat.parts)
        action_mask = own_mask if action_mask is None else action_mask
        try:
            row = row_of(agent, observation, seat.observation_shape, seat.parts)
        except ValueError as error:
            raise ValueError(
                f"{error} The policy was trained on {self.env_id} with options "
                f"{in_brief(self.options)}."
            ) from None
        seen, mask, actions = torch.tensor(row, device=device), None, actor.layout["actions"]
        if action_mask is not None and "sizes" in actions:
            mask = torch.tensor(flags_of(agent, action_mask, actions), device=device)[None, None]
        noise = torch.zeros(actor.head.outputs, dtype=torch.float32)
        if not greedy:
            actor.head.draw_noise(noise, self._generator)
        given = actor.decide(seen.reshape(1, 1, -1), mask, _memory_of(agent, actor, memory))
        action = actor.head.sample(given, noise.to(device))
        chosen = actor.head.within_bounds(action).numpy(force=True).reshape(actions["shape"])
        return _beside(observation, chosen.astype(np.int8) if actions.get("binary") else chosen)

    @property
    def _own_game(self) -> Spec | None:
        """The Spec that it was trained on, if it was given one in place of an id."""
        return self._spec

    @property
    def _seating(self) -> Seating:
        return {**self._seats, **self._partners}

    @property
    def _actors(self) -> list[Actor]:
        return actors_in(self._seating)

    def _build_with(self, network: Builder) -> None:
        """Those of a function by that name, or else, if there was only one, that one's."""
        if not callable(network):
            raise TypeError(
                f"network must be the function that it was trained with, not {network!r}"
            )
        named = {actor: actor.layout["network"] for actor in self._actors}
        names = set(filter(is_name_of_a_function, named.values()))
        if not names:
            raise ValueError("No function built this policy's network, so leave out `network`")
        name = names.pop() if len(names) == 1 else one_of("network:", name_of(network), names)
        for actor in (actor for actor in named if named[actor] == name):
            actor.build_with(network)

    def _refuse_self_play_of_another(
        self, opponents: Mapping[str, "Opponent"], frozen: Seating, env: Env
    ) -> None:
        (team, agents), *others = env.teams.items()
        if others or frozen.get(team) is None or len(opponents) > 1 or opponents[team] is self:
            return
        advice = f"Give it one seat, such as {agents[-1]!r}." if agents[1:] else "Score it alone."
        raise ValueError(
            f"{team!r} is the game's only team, so only the opponent would play. {advice}"
        )

    @staticmethod
    def _needs_env(game: str) -> ValueError:
        return ValueError(
            f"This policy is for {game}. Give the environment as well: `env=` in Python, or --env "
            "on the command line."
        )

    def _to_plain(self) -> dict[str, Any]:
        actors = self._actors

        def plain(own: Occupant) -> Any:
            if isinstance(own, list):
                return list(map(plain, own))
            if isinstance(own, Script):
                return own.name
            return own and tuple(own.with_actors(actors.index))

        return {
            "env_id": self.env_id,
            "options": self.options,
            "edited_spec": self._of_edited_spec,
            "per_env": dict(self._per_env),
            "actors": [(actor.plain_layout(), actor.state_dict()) for actor in actors],
            "seats": {team: plain(seat) for team, seat in self._seats.items()},
            "partners": {name: plain(own) for name, own in self._partners.items()},
        }

    @classmethod
    def _from_plain(cls, plain: Mapping[str, Any]) -> "Policy":
        actors = [Actor.of(layout, state) for layout, state in plain["actors"]]

        def occupant(own: Any) -> Any:
            if isinstance(own, list):
                return list(map(occupant, own))
            if isinstance(own, str):
                return Script(own)
            return own and Seat(*own).with_actors(actors.__getitem__)

        seats = {team: occupant(seat) for team, seat in plain["seats"].items()}
        policy = cls(seats, plain["env_id"], plain["options"])
        policy._per_env = plain.get("per_env", {})
        policy._of_edited_spec = plain.get("edited_spec", False)
        policy._partners = {name: occupant(own) for name, own in plain.get("partners", {}).items()}
        return policy


def player_of(seating: Seating, env: Env, seed: int, greedy: bool) -> Player:
    """With copies of the actors, which it moves to the env's device."""
    generator = seeded_generator(env.device, whole_number("seed", seed, high=2**62))
    with torch.inference_mode(False):  # It may be called outside, and then writes to its memories.
        return Player(copy.deepcopy(seating), env, generator, greedy)


def _memory_of(agent: str, actor: Actor, memories: dict[str, Any] | None) -> torch.Tensor | None:
    blank = actor.blank_memory(1, 1)
    if blank is None:
        return None
    if not isinstance(memories, dict):
        raise TypeError(
            f"The policy of {agent} has a memory. Make `memory = {{}}` at the start of each "
            "episode, and pass `memory=memory` to `act` all through it."
        )
    # A new tensor each time, so that a shallow copy of the dict keeps what it had.
    memories[agent] = blank.copy_(memories[agent]) if agent in memories else blank
    return blank


def _beside(observation: Any, action: Any) -> Any:
    """A NumPy action, moved to the observation's GPU if it has one."""
    if isinstance(observation, Mapping):
        observation = next(iter(observation.values()))
    if isinstance(observation, torch.Tensor) and observation.is_cuda:
        return torch.as_tensor(action, device=observation.device)
    if (cupy := sys.modules.get("cupy")) and isinstance(observation, cupy.ndarray):
        with on_device(f"cuda:{observation.device.id}"):
            # For a scalar, CuPy would compile and launch a kernel.
            return cupy.asarray(action.ravel()).reshape(action.shape)
    return action[()]


OneOpponent = Policy | PathLike | Callable[..., Any]
Opponent = OneOpponent | Sequence[OneOpponent]


def frozen_seats(opponents: Mapping[str, Opponent], teams: Teams) -> dict[str, Occupant]:
    """Copies from Policies and checkpoints, and None for "random". Several are a pool."""
    names = dict.fromkeys([*teams, *(agent for agents in teams.values() for agent in agents)])
    chosen = chosen_opponents(opponents, names, "team or agent")
    seating: dict[str, Occupant] = dict.fromkeys(opponents)
    for name, given in chosen.items():
        team = team_of(name, teams)
        listed = given if isinstance(given, list | tuple) else [given]
        pool = [seat for each in listed for seat in _seats_of(each, team)]
        if not pool:
            raise ValueError(f"The list of opponents for {name!r} is empty")
        seating[name] = pool if len(pool) > 1 else pool[0]
    return seating


def policies_in(given: Any) -> dict[str, Policy]:
    """A Policy, or those of a checkpoint or a folder, each by what a message would call it."""
    if isinstance(given, Policy):
        return {repr(given): given}
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"Expected a Policy or the path of a checkpoint, not {given!r}")
    return {str(path): Policy.load(path) for path in every_checkpoint(given)}


def _seats_of(opponent: Any, team: str) -> list[Member]:
    if opponent is None or (isinstance(opponent, str) and opponent == "random"):
        return [None]
    if callable(opponent):
        return [Script(name_of(opponent), opponent)]
    policies = policies_in(opponent)
    for name, policy in policies.items():
        if team not in policy.teams:
            raise ValueError(f"{name} has no policy for the team {team!r}")
    return [copy.deepcopy(policy._seats[team]) for policy in policies.values()]
