"""Trained actors, and the teams that they play."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from gpu_pz import Env, Spec, list_envs, make
from gpu_pz._checks import one_of, whole_number
from gpu_pz._registry import OLDER_VERSIONS
from gpu_pz._snapshot import PathLike
from gpu_pz.train._checkpoint import read_checkpoint, reading
from gpu_pz.train._networks import Actor
from gpu_pz.train._player import Player, Seat, seeded_generator


class Policy:
    """What each team does. A team that it does not have plays at random.

    Attributes:
        env_id, options: The game that it was trained on.
        teams: The agents of each team that it has.
    """

    def __init__(
        self,
        seats: Mapping[str, Seat],
        env_id: str,
        options: Mapping[str, Any],
        spec: Spec | None = None,
    ) -> None:
        self._seats, self._spec = dict(seats), spec
        self.env_id, self.options = env_id, dict(options)
        self.teams = {team: list(seat.agents) for team, seat in seats.items()}
        self._seat_of = {agent: seat for seat in seats.values() for agent in seat.agents}
        self._generator = seeded_generator("cpu", 0)

    def __repr__(self) -> str:
        return f"<gpu_pz.train.Policy for {', '.join(self.teams)} in {self.env_id}>"

    @classmethod
    def load(cls, path: PathLike) -> "Policy":
        """Opens a checkpoint, or a folder with one in it. No code in the file is run."""
        contents = read_checkpoint(path)
        with reading(path):
            return cls._from_plain(contents["policy"])

    def make_env(
        self,
        num_envs: int = 1,
        env: str | Spec | None = None,
        *,
        options: Mapping[str, Any] | None = None,
        **how: Any,
    ) -> Env:
        """Its game, or `env`. Other arguments are `make`'s, and `options` add to its own."""
        env = env or self._spec
        if env is None and self.env_id not in [*list_envs(), *OLDER_VERSIONS]:
            raise ValueError(
                f"This policy is for {self.env_id}, which is not registered. Give the environment "
                "as well: `env=` in Python, or --env on the command line."
            )
        env = env or self.env_id
        own = self.options if env == self.env_id else {}
        return make(env, num_envs, options={**own, **(options or {})}, **how)

    def player(
        self,
        env: Env,
        *,
        opponents: "Opponents | None" = None,
        seed: int = 0,
        greedy: bool = False,
    ) -> Player:
        """A function from a TimeStep of `env` to its next actions."""
        # A game may lack some of the teams, as when a script takes over one side.
        seats = {team: seat for team, seat in self._seats.items() if team in env.teams}
        if not seats:
            raise ValueError(f"{self} plays none of this game's teams: {', '.join(env.teams)}")
        seats = with_opponents(seats, opponents or {}, env)
        generator = seeded_generator(env.device, whole_number("seed", seed, high=2**62))
        return Player(copy.deepcopy(seats), env, None if greedy else generator)

    @torch.no_grad()
    def act(
        self, agent: str, observation: Any, action_mask: Any = None, *, greedy: bool = False
    ) -> Any:
        """One agent's action for one observation, as a Gymnasium or PettingZoo env takes it."""
        seat = self._seat_of[one_of("agent", agent, self._seat_of)]
        actor, device = seat.actor, seat.actor.network.moments.mean.device
        seen = torch.tensor(np.array(observation, np.float32), device=device)
        if seen.shape != seat.observation_shape:
            raise ValueError(
                f"{agent} observes shape {seat.observation_shape}, not {tuple(seen.shape)}. "
                f"The policy was trained on {self.env_id} with options {self.options}."
            )
        mask = None
        if action_mask is not None:
            mask = torch.tensor(np.array(action_mask, bool), device=device)
        noise = torch.zeros(actor.head.outputs)
        if not greedy:
            actor.head.draw_noise(noise, self._generator)
        action = actor.head.sample(actor(seen.flatten(), mask), noise.to(device))
        shape = actor.layout["actions"]["shape"]
        return actor.head.within_bounds(action).numpy(force=True).reshape(shape)[()]

    def _to_plain(self) -> dict[str, Any]:
        actors = list(dict.fromkeys(seat.actor for seat in self._seats.values()))
        return {
            "env_id": self.env_id,
            "options": self.options,
            "actors": [(actor.layout, actor.state_dict()) for actor in actors],
            "seats": {
                team: (actors.index(seat.actor), seat.agents, seat.observation_shape)
                for team, seat in self._seats.items()
            },
        }

    @classmethod
    def _from_plain(cls, plain: Mapping[str, Any]) -> "Policy":
        actors = [Actor(**layout) for layout, _ in plain["actors"]]
        for actor, (_, weights) in zip(actors, plain["actors"], strict=True):
            actor.load_state_dict(weights)
        seats = {team: Seat(actors[i], *rest) for team, (i, *rest) in plain["seats"].items()}
        return cls(seats, plain["env_id"], plain["options"])


Opponents = Mapping[str, Policy | PathLike]


def with_opponents(seats: Mapping[str, Seat], opponents: Opponents, env: Env) -> dict[str, Seat]:
    """Hands each opponent's team to "random", or to a copy from a Policy or a checkpoint."""
    seats = {team: seat for team, seat in seats.items() if team not in opponents}
    for team, opponent in opponents.items():
        one_of("team", team, env.teams)
        if opponent != "random":
            policy = opponent if isinstance(opponent, Policy) else Policy.load(opponent)
            if team not in policy.teams:
                raise ValueError(f"{opponent} has no policy for the team {team!r}")
            seats[team] = copy.deepcopy(policy._seats[team])
    return seats
