"""The parts of a player: actors at their places, and the pools that some belong to."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from gpu_pz import Env
from gpu_pz.train._collecting.scripts import ScriptedActor
from gpu_pz.train._networks.actor_critic import Actor


class Steps(NamedTuple):
    """Arrays of [T, envs, agents, ...]: what actors read, and the two that they fill."""

    observations: Tensor
    acting: Tensor | None
    masks: Tensor | None
    actions: Tensor
    log_probs: Tensor | None


class Pool:
    """`drawn` is the member that plays each env's episode, or -1 before the first."""

    def __init__(self, size: int, env: Env) -> None:
        self.size, self.drawn = size, torch.full((env.num_envs,), -1, device=env.device)

    def draw(self, begins: Tensor, noise: Tensor) -> None:
        self.drawn.copy_(noise.argmax(1).where(begins | (self.drawn < 0), self.drawn))


class Post:
    """An actor that plays some neighbouring agents: always, or where it is a pool's `member`."""

    def __init__(
        self,
        actor: Actor | ScriptedActor,
        span: slice,
        env: Env,
        pool: Pool | None = None,
        member: int = 0,
    ) -> None:
        self.actor, self.span, self._pool, self._member = actor, span, pool, member
        self.shape = env.num_envs, span.stop - span.start
        self.memory = actor.blank_memory(*self.shape)

    def over_steps(self, steps: Steps, noise: Tensor) -> Callable[[int], None]:
        head = self.actor.head
        if steps.actions.dtype == head.action_dtype:
            return self._over_own_steps(steps, noise)
        # Beside a team with a Box, the env takes choices as floats. The kernels write integers.
        whole = torch.zeros_like(steps.actions[0], dtype=head.action_dtype)
        act = self._over_own_steps(steps._replace(actions=whole.expand_as(steps.actions)), noise)
        place = slice(None), self.span, slice(head.columns)
        own, shared = whole[place], steps.actions[(slice(None), *place)]

        def act_in_floats(t: int) -> None:
            if self._pool is not None:  # It keeps the actions of the other members.
                own.copy_(shared[t])
            act(t)
            shared[t] = own

        return act_in_floats

    def _over_own_steps(self, steps: Steps, noise: Tensor) -> Callable[[int], None]:
        observations, acting, masks, actions, log_probs = (
            None if array is None else array[:, :, self.span] for array in steps
        )
        assert observations is not None
        assert actions is not None
        actor, pool, actions = self.actor, self._pool, actions[..., : self.actor.head.columns]
        masks = actor.head.own_masks(masks)
        if pool is None:
            return actor.over_steps(
                observations, acting, masks, noise, actions, log_probs, self.memory
            )
        own, wanted = (
            actions.new_zeros(actions.shape),
            noise.new_zeros(noise.shape[:3], dtype=torch.bool),
        )
        act = actor.over_steps(observations, wanted, masks, noise, own, None, self.memory)

        def act_where_drawn(t: int) -> None:
            drawn = (pool.drawn == self._member)[:, None]
            wanted[t] = drawn if acting is None else drawn & acting[t]
            act(t)
            actions[t] = own[t].where(wanted[t, ..., None], actions[t])

        return act_where_drawn
