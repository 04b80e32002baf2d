"""Chooses the actions of every agent in a batch."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpu_pz import Env, TimeStep
from gpu_pz.train._heads import describe
from gpu_pz.train._networks import Actor


class Seat(NamedTuple):
    """A team, as its actor knows it. Several teams may share an actor."""

    actor: Actor
    agents: list[str]
    observation_shape: tuple[int, ...]


def seeded_generator(device: str, *words: int) -> torch.Generator:
    seed = np.random.SeedSequence(words).generate_state(1, np.uint64)[0]
    return torch.Generator(device).manual_seed(int(seed))


def span_of(team: str, env: Env) -> slice:
    """A team's place on the agent axis."""
    first = env.agents.index(env.teams[team][0])
    return slice(first, first + len(env.teams[team]))


def _check_fit(team: str, seat: Seat, env: Env) -> None:
    agent = env.teams[team][0]
    trained = (seat.observation_shape, seat.actor.layout["actions"])
    found = (env.observation_space(agent).shape, describe(env.action_space(agent)))
    for what, old, new in zip(("observations of shape", "actions"), trained, found, strict=True):
        if old != new:
            raise ValueError(
                f"The policy of {team!r} was trained with {what} {old}, but this game has {new}. "
                "Use the options that it was trained with."
            )


class Player:
    """Teams without a seat play at random. The others play greedily if there is no generator."""

    def __init__(
        self, seats: Mapping[str, Seat], env: Env, generator: torch.Generator | None = None
    ) -> None:
        for team, seat in seats.items():
            _check_fit(team, seat, env)
        self._env, self._generator = env, generator
        self._actors = [seat.actor.to(env.device) for seat in seats.values()]
        self._spans = [span_of(team, env) for team in seats]
        self._some_are_random = len(seats) < len(env.teams)

    def __call__(self, timestep: TimeStep) -> Tensor:
        actions, noise = self.blank_actions(), self.blank_noise()
        if self._generator is not None:
            self.draw_noise(noise, self._generator)
        self.choose(timestep, noise, actions)
        return actions

    def blank_actions(self, *leading: int) -> Tensor:
        env, actions = self._env, self._env._schema.actions
        shape = (*leading, env.num_envs, len(env.agents), *actions.field.shape)
        dtype = torch.int32 if actions.discrete else torch.float32
        return torch.zeros(shape, dtype=dtype, device=env.device)

    def blank_noise(self, *leading: int) -> list[Tensor]:
        env = self._env
        return [
            torch.zeros(
                (*leading, env.num_envs, span.stop - span.start, actor.head.outputs),
                device=env.device,
            )
            for actor, span in zip(self._actors, self._spans, strict=True)
        ]

    def draw_noise(self, noise: Sequence[Tensor], generator: torch.Generator) -> None:
        for actor, own in zip(self._actors, noise, strict=True):
            actor.head.draw_noise(own, generator)

    @torch.no_grad()
    def choose(
        self,
        timestep: TimeStep,
        noise: Sequence[Tensor],
        actions: Tensor,
        log_probs: Tensor | None = None,
    ) -> None:
        """Fills `actions` and `log_probs`, with shapes that never vary and no wait for the host."""
        device = actions.device
        if self._some_are_random:
            actions.copy_(torch.as_tensor(self._env.sample_actions(), device=device))
        observations = torch.as_tensor(timestep.obs, device=device).flatten(2)
        masks = timestep.action_mask
        masks = None if masks is None else torch.as_tensor(masks, device=device)
        columns = actions.view(*actions.shape[:2], math.prod(actions.shape[2:]))
        for actor, span, own in zip(self._actors, self._spans, noise, strict=True):
            seen = observations[:, span, : actor.network.inputs]
            outputs = actor(seen, None if masks is None else masks[:, span])
            chosen = actor.head.sample(outputs, own)
            columns[:, span, : actor.head.columns] = chosen
            if log_probs is not None:
                log_probs[:, span] = actor.head.log_prob(outputs, chosen)
