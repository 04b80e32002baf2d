"""Keeps each env's latest steps on the device, and gives them back as sequences."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gpu_pz import Env
from gpu_pz._learning.horizon import is_terminal
from gpu_pz.train._collecting.player import begins_episode, blank_actions
from gpu_pz.train._collecting.rollout import Agents, Rollout
from gpu_pz.train._draws import Draws
from gpu_pz.train._free_memory import free_memory
from gpu_pz.train._networks.actor_critic import Actor
from gpu_pz.train._networks.network import History
from gpu_pz.train._unsigned import movable, moved

_TICKETS = 2**32


class Rows(NamedTuple):
    """Each has a value for every agent, except where it says otherwise.

    A row is a state, and if it is `played` also the step from there to the next row. The rows that
    are not played are an env's present state, and the final state of an episode that ran out of
    time. So every observation is stored once, and a step's next value is always the next row's.
    The env gives no mask or turn for a final state, so it keeps those of the step before.

    Attributes:
        state: The env's global state, if it gives one.
        fresh: For the env. The row begins an episode.
        played: For the env.
        survives: The agent's return goes on past this step.
    """

    obs: Tensor
    state: Tensor | None
    legal: Tensor | None
    alive: Tensor
    acting: Tensor
    fresh: Tensor
    played: Tensor
    actions: Tensor
    log_probs: Tensor
    reward: Tensor
    survives: Tensor


class Sequences(NamedTuple):
    """`rows` are [runs, steps + 1, sequences, ...]. `starts` has each network's first memories."""

    rows: Rows
    starts: Mapping[str, Tensor]

    def history(self, name: str, seen: Tensor | None = None) -> History | None:
        if (start := self.starts.get(name)) is None:
            return None
        fresh = self.rows.fresh[..., None].expand(-1, -1, -1, start.shape[2])
        return History(start.flatten(1, 2), fresh.flatten(1), seen)


class Replay:
    """A ring of rows for each env, with room for at least its latest `steps`.

    `networks` has a memory, [envs, rows of an env, width], for each network that has one.

    Attributes:
        memories: All that it holds, with the envs first.
    """

    def __init__(
        self,
        env: Env,
        agents: Agents,
        actor: Actor,
        networks: Mapping[str, Tensor],
        steps: int,
        rollout_steps: int,
    ) -> None:
        self._env, self._runs, self._agents, self._actor = env, actor.network.runs, agents, actor
        # A rollout may have a final state after each step, and must not lap itself.
        self._capacity = max(steps, 2 * rollout_steps) + 1
        self._envs = torch.arange(env.num_envs, device=env.device)
        # The number of each env's present row. It lies at that number modulo the capacity.
        self._now = torch.zeros_like(self._envs)
        self._rings: dict[str, Tensor] = {}
        self.memories = {"present row": self._now}
        self._allocate(networks)

    def _allocate(self, networks: Mapping[str, Tensor]) -> None:
        step = self._env.observe()
        actions = blank_actions(self._env, 1)
        rows = self._rows(step[None], step[None], actions, step.reward[None])
        arrays = _named(rows, {name: own[None] for name, own in networks.items()})
        needed = self._capacity * sum(values.nbytes for values in arrays.values())
        # On the CPU, the system would end the process without a word.
        if needed > (free := free_memory(self._env.device)):
            raise ValueError(
                f"The replay needs {needed / 1e9:,.1f} GB, and {self._env.device} has "
                f"{free / 1e9:,.1f} GB free. Lower replay_steps, or num_envs for a2c and vtrace."
            )
        for name, values in arrays.items():
            shape = self._env.num_envs, self._capacity, *values.shape[2:]
            self.memories[f"replay of {name}"] = ring = values.new_zeros(shape)
            self._rings[name] = movable(ring.flatten(0, 1))

    def add(self, rollout: Rollout, networks: Mapping[str, Tensor]) -> None:
        """`networks` has the memories from before each row of the buffer, time first."""
        buffer, before, after = rollout.buffer, rollout.before, rollout.after
        rows = self._rows(before, after, rollout.actions, rollout.log_probs)
        steps = _named(rows, {name: own[:-1] for name, own in networks.items()})
        is_cut = (after.truncated & self._survives(before, after)).any(2)
        ends = self._now + (1 + is_cut.long()).cumsum(0)
        places = ends - 1 - is_cut.long()
        later = {name: own[1:] for name, own in networks.items()}

        # A final state goes after every step. Unless time ran out there, the next overwrites it.
        if not self._env.spec.finite_horizon:
            kept, state = rollout.finals, before.global_state
            state = None if state is None else kept.by_step(kept.global_state, state)
            finals = self._state(kept.by_step(kept.obs, before.obs), state)
            finals |= {"alive": rows.survives, "acting": rows.acting & rows.survives}
            never = torch.zeros_like(is_cut)
            self._write(places + 1, steps | finals | later | {"fresh": never, "played": never})
        self._write(places, steps)
        present = self._decision(buffer[-1:]) | {"played": torch.zeros_like(is_cut[:1])}
        self._write(ends[-1:], present | {name: own[-1:] for name, own in later.items()})
        self._now.copy_(ends[-1])

    def latest(self, part: Tensor, parts: int, steps: int) -> Sequences:
        """Of one of the equal `parts` of each run's envs, whose number is a tensor of shape [1]."""
        envs = self._envs.view(self._runs, parts, -1).index_select(1, part)[:, 0]
        return self._read(envs, (self._now[envs] - steps).clamp(min=0), steps)

    def sample(self, count: int, steps: int, draws: Draws) -> Sequences:
        """`count` for each run, evenly from all that it holds."""
        tickets, by_run = draws.order(_TICKETS, first=count), self._envs.view(self._runs, -1)
        envs = by_run.gather(1, tickets % by_run.shape[1])
        now = self._now[envs]
        oldest = (now + 1 - self._capacity).clamp(min=0)
        choices = (now + 1 - steps - oldest).clamp(min=1)
        return self._read(envs, oldest + tickets // by_run.shape[1] % choices, steps)

    def _rows(self, before: Any, after: Any, actions: Tensor, log_probs: Tensor) -> Rows:
        decision, agents = self._decision(before), self._agents
        # What the player leaves for agents that do not act means nothing.
        columns = actions.unsqueeze(-1).flatten(3)[:, :, agents, : self._actor.head.columns]
        return Rows(
            **{"state": None, "legal": None, **decision},  # type: ignore[arg-type]
            played=torch.ones_like(decision["fresh"]),
            actions=columns.where(decision["acting"][..., None], 0),
            log_probs=log_probs[:, :, agents].where(decision["acting"], 0),
            reward=after.reward[:, :, agents],
            survives=self._survives(before, after)[:, :, agents],
        )

    def _survives(self, before: Any, after: Any) -> Tensor:
        survives: Tensor = before.alive & ~is_terminal(
            self._env.spec, after.terminated, after.truncated
        )
        return survives

    def _decision(self, step: Any) -> dict[str, Tensor]:
        agents, masks = self._agents, self._actor.head.own_masks(step.action_mask)
        return {
            **self._state(step.obs, step.global_state),
            **({} if masks is None else {"legal": masks[:, :, agents]}),
            "alive": step.alive[:, :, agents],
            "acting": step.acting[:, :, agents],
            "fresh": begins_episode(step, self._envs.device),
        }

    def _state(self, obs: Tensor, state: Tensor | None) -> dict[str, Tensor]:
        rows = obs.unsqueeze(-1).flatten(3)[..., : self._actor.one_hot.width]
        return {
            "obs": moved(rows, lambda own: own[:, :, self._agents]),
            **({} if state is None else {"state": state.flatten(2)}),
        }

    def _write(self, numbers: Tensor, arrays: Mapping[str, Tensor]) -> None:
        places = (self._envs * self._capacity + numbers % self._capacity).flatten()
        for name, values in arrays.items():
            self._rings[name].index_copy_(0, places, movable(values).flatten(0, 1))

    def _read(self, envs: Tensor, firsts: Tensor, steps: int) -> Sequences:
        """Rows past an env's present are only ever read before they are first written."""
        numbers = firsts[:, None] + torch.arange(steps + 1, device=envs.device)[:, None]
        places = envs[:, None] * self._capacity + numbers % self._capacity

        def at(name: str, places: Tensor) -> Tensor:
            values = self._rings[name].index_select(0, places.flatten()).unflatten(0, places.shape)
            return values.view(self.memories[f"replay of {name}"].dtype)

        rows = {
            name: at(name, places) if name in self._rings else None for name in Rows.__annotations__
        }
        starts = {name: at(name, places[:, 0]) for name in self._rings if name not in rows}
        return Sequences(Rows(**rows), starts)  # type: ignore[arg-type]


def _named(rows: Rows, networks: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: own for name, own in {**rows._asdict(), **networks}.items() if own is not None}
