"""Chooses the actions of every agent in a batch."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor

from gpu_pz import Env, TimeStep
from gpu_pz.train._collecting.posts import Pool, Post, Steps
from gpu_pz.train._collecting.scripts import Script, ScriptedActor
from gpu_pz.train._collecting.seats import (
    Member,
    Seating,
    agents_under,
    check_fit,
    members,
    stretches,
    team_of,
)
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.actor_critic import Actor


def begins_episode(timestep: TimeStep, device: torch.device) -> Tensor:
    """For each env. Where one is done and not yet reset, its actions are not read anyway."""
    done, length = (
        torch.as_tensor(x, device=device) for x in (timestep.done, timestep.episode_length)
    )
    return done | (length == 0)


def blank_actions(env: Env, *leading: int) -> Tensor:
    continuous = any(isinstance(env.action_space(own[0]), spaces.Box) for own in env.teams.values())
    dtype = torch.float32 if continuous else torch.int32
    return torch.zeros((*leading, *env.action_shape), dtype=dtype, device=env.device)


def _places(
    member: Member, name: str, agents: Sequence[str], env: Env
) -> Iterator[tuple[Actor | ScriptedActor, slice]]:
    if isinstance(member, Script):
        for span in stretches(agents, env):
            yield ScriptedActor(member, name, agents[0], env), span
    elif member is not None:
        check_fit(team_of(name, env.teams), member, env)
        for actor, own in itertools.groupby(agents, member.actor_of):
            for span in stretches(list(own), env):
                yield actor.to(env.device), span


class Player:
    """Agents without a seat play at random. Only calling it needs a `generator`.

    Attributes:
        memories: All that it keeps of each env between steps, with the envs first.
    """

    # The runs that share its batch. Each gets the noise that it would get alone.
    runs = 1

    def __init__(
        self,
        seating: Seating,
        env: Env,
        generator: torch.Generator | None = None,
        greedy: bool = False,
    ) -> None:
        self._env, self._generator, self._greedy = env, generator, greedy
        self.posts: list[Post] = []
        self._pools: list[Pool] = []
        self.memories: dict[str, Tensor] = {}
        at_random = set(env.agents)
        for name, occupant in seating.items():
            agents, pool = agents_under(name, env.teams, seating), None
            if isinstance(occupant, list):
                self._pools.append(pool := Pool(len(occupant), env))
                self.memories[f"draw of {name}"] = pool.drawn
            if None not in members(occupant):
                at_random -= set(agents)
            for member, seat in enumerate(members(occupant)):
                for actor, span in _places(seat, name, agents, env):
                    post = Post(actor, span, env, pool, member)
                    self.posts.append(post)
                    if post.memory is not None:
                        self.memories[f"actor {member} at {span.start}"] = post.memory
        self._some_are_random = bool(at_random)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "posts" not in state:  # From release 0.1.0, which had an actor for each team.
            each = zip(state.pop("_actors"), state.pop("_spans"), strict=True)
            state["posts"] = [Post(actor, span, state["_env"]) for actor, span in each]
            state |= {"_pools": [], "memories": {}, "_greedy": state["_generator"] is None}
        vars(self).update(state)

    def __call__(self, timestep: TimeStep) -> Tensor:
        actions, noise = blank_actions(self._env, 1), self.blank_noise(1)
        for part, own in zip([*self.posts, *self._pools], noise, strict=True):
            by_run = own.view(self.runs, -1)
            if isinstance(part, Pool):
                by_run[0].uniform_(generator=self._generator)
            elif isinstance(part, Post) and not self._greedy:
                assert self._generator is not None
                part.actor.head.draw_noise(by_run[0], self._generator)
            by_run[1:] = by_run[0]

        def one_step(array: Any) -> Tensor:
            return torch.as_tensor(array, device=actions.device)[None]

        acting = one_step(timestep.acting) if self.memories else None
        masks = None if timestep.action_mask is None else one_step(timestep.action_mask)
        self.begin_episodes(timestep, noise, 0)
        self.over_steps(one_step(timestep.obs), acting, masks, noise, actions)(0)
        return actions[0]

    def begin_episodes(self, timestep: TimeStep, noise: Sequence[Tensor], t: int) -> None:
        """Where one begins, actors forget the last, and pools draw anew by step t of `noise`."""
        if not self.memories:
            return
        begins = begins_episode(timestep, torch.device(self._env.device))
        for post in self.posts:
            if post.memory is not None:
                post.memory.masked_fill_(begins[:, None, None], 0)
        for pool, own in zip(self._pools, noise[len(self.posts) :], strict=True):
            pool.draw(begins, own[t])

    def blank_noise(self, *leading: int) -> list[Tensor]:
        """For each post, and then for each pool."""
        shapes: list[tuple[int, ...]] = [(*x.shape, x.actor.head.outputs) for x in self.posts]
        shapes += [(self._env.num_envs, pool.size) for pool in self._pools]
        how: dict[str, Any] = {"dtype": torch.float32, "device": self._env.device}
        return [torch.zeros((*leading, *shape), **how) for shape in shapes]

    def draw_noise(self, noise: Sequence[Tensor], draws: Draws) -> None:
        """For a whole rollout, from each run's own stream."""
        for part, own in zip([*self.posts, *self._pools], noise, strict=True):
            if isinstance(part, Post):
                part.actor.head.fill_noise(own, draws)
            else:
                draws.fill(own, gaussian=False)

    def over_steps(
        self,
        observations: Tensor,
        acting: Tensor | None,
        masks: Tensor | None,
        noise: Sequence[Tensor],
        actions: Tensor,
        log_probs: Tensor | None = None,
    ) -> Callable[[int], None]:
        """A function that fills one step of `actions` and `log_probs`. All have time first.

        It never waits for the host. What it leaves for agents that are not `acting` means nothing.
        """
        columns = actions.view(*actions.shape[:3], math.prod(actions.shape[3:]))
        steps = Steps(observations.flatten(3), acting, masks, columns, log_probs)
        posts = [post.over_steps(steps, own) for post, own in zip(self.posts, noise, strict=False)]

        def choose(t: int) -> None:
            if self._some_are_random:
                actions[t].copy_(torch.as_tensor(self._env.sample_actions(), device=actions.device))
            for act in posts:
                act(t)

        return choose
