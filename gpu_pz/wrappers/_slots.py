"""Shows agents as the sub-environments of a single-agent library: slot `env * A + agent`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz._arrays import Array, Arrays, arrays_of, to_host
from gpu_pz._env import Env
from gpu_pz._inputs import bring
from gpu_pz._spec import Team
from gpu_pz._timestep import TimeStep

# Some agents' actions, after their index in the batch's.
Move = tuple[tuple[slice, ...], Array]


def take_array(name: str, value: Any, shape: tuple[int, ...], arrays: Arrays) -> Array:
    """A caller's array of any kind, checked and made one of `arrays`."""
    array = bring(name, value, shape, arrays).array
    source = arrays_of(array)
    if source is arrays:
        return array
    if source and source.on_cuda:
        with arrays.guard():
            return arrays.xp.from_dlpack(array.detach() if source.kind == "torch" else array)
    return arrays.upload(to_host(array))


def _enclosing_box(boxes: Sequence[Any]) -> spaces.Box:
    """The smallest Box that holds each of these, padded with zeros."""
    shape = max(box.shape for box in boxes)
    low, high = np.zeros((2, len(boxes), *shape), boxes[0].dtype)
    for row, box in enumerate(boxes):
        low[row, : len(box.low)], high[row, : len(box.high)] = box.low, box.high
    return spaces.Box(low.min(axis=0), high.max(axis=0), dtype=boxes[0].dtype.type)


def _enclosing_action_space(each: Sequence[Any], choices: NDArray[Any]) -> spaces.Space[Any]:
    if isinstance(each[0], spaces.Box):
        return _enclosing_box(each)
    if isinstance(each[0], spaces.Discrete):
        return spaces.Discrete(int(choices.max()))
    return spaces.MultiDiscrete(choices.max(axis=0).reshape(max(space.shape for space in each)))


def _mask_layout(choices: NDArray[Any]) -> list[NDArray[Any]]:
    """Lays masks out for the enclosing space. Each table is [agent, column of that mask].

    They give the column in the agent's own mask, whether the agent has that choice, and the choice
    that stands in for a part of the action that the agent lacks.
    """
    widths = choices.max(axis=0)
    part = np.repeat(np.arange(len(widths)), widths)
    choice = np.concatenate([np.arange(width) for width in widths])
    starts = choices.cumsum(axis=1) - choices
    exists = choice < choices[:, part]
    columns = np.where(exists, starts[:, part] + choice, 0)
    return [columns, exists, (choices[:, part] == 0) & (choice == 0)]


class Slots:
    """Neighbouring teams of a batch, with one pair of spaces that holds all of theirs.

    Attributes:
        span: Their place on the agent axis.
        count: The number of slots.
        choices: For each agent and each part of a discrete action, the number of choices.
        ragged: Whether those differ between agents, so that a mask must say which exist.
    """

    def __init__(self, batch: Env, teams: Sequence[Team]) -> None:
        schema = batch._schema
        self.batch = batch
        self.agents = [agent for team in teams for agent in team.agents]
        first = batch.agents.index(self.agents[0])
        self.span = slice(first, first + len(self.agents))
        self.whole = self.agents == batch.agents
        self.count = batch.num_envs * len(self.agents)

        choices = schema.actions.sizes[self.span]
        self.choices = choices[:, choices.any(axis=0)]
        self.ragged = schema.actions.discrete and bool(np.ptp(self.choices, axis=0).any())
        self.observation_space = _enclosing_box([team.observation_space for team in teams])
        self.action_space = _enclosing_action_space([t.action_space for t in teams], self.choices)
        self.action_shape = (self.count, *(self.action_space.shape or ()))

        self.observation_index = self._index(self.observation_space.shape)
        self.action_index = self._index(self.action_shape[1:])
        self.mask_index = self._index((int(self.choices.max(axis=0).sum()),))
        if self.ragged:
            rows = np.arange(first, self.span.stop)[:, None]
            tables = [rows, *_mask_layout(self.choices)]
            self._mask_tables = [batch._arrays.upload(table) for table in tables]

    def _index(self, shape: tuple[int, ...]) -> tuple[slice, ...]:
        return (slice(None), self.span, *map(slice, shape))

    def of(self, array: Array, index: Any = None) -> Array:
        """[N, A, ...] as [slots, ...]."""
        if not self.whole:
            array = self.batch._arrays.contiguous(array[index or (slice(None), self.span)])
        # `ravel` is the quicker call, and a step makes many.
        return array.ravel() if array.ndim == 2 else array.reshape(self.count, *array.shape[2:])

    def of_env(self, array: Array) -> Array:
        """[N, ...] as [slots, ...], each env's value repeated for its agents."""
        arrays, agents = self.batch._arrays, len(self.agents)
        if agents == 1:
            return array
        if arrays.kind == "torch":
            return array.repeat_interleave(agents, dim=0)
        with arrays.guard():
            return array.repeat(agents, axis=0)

    def observations(self, obs: Array) -> Array:
        return self.of(obs, self.observation_index)

    def action_mask(self, timestep: TimeStep) -> Array:
        """[slots, choices], or None if every action in `action_space` is legal."""
        own, arrays = timestep.action_mask, self.batch._arrays
        if not self.ragged:
            return None if own is None else self.of(own, self.mask_index)
        rows, columns, exists, stand_in = self._mask_tables
        with arrays.guard():
            if own is None:
                return arrays.xp.tile(exists | stand_in, (self.batch.num_envs, 1))
            return (own[:, rows, columns] & exists | stand_in).reshape(self.count, -1)

    def take_actions(self, name: str, actions: Any) -> Move:
        """[slots, ...] actions, checked and shaped for `join_actions`."""
        actions = take_array(name, actions, self.action_shape, self.batch._arrays)
        return self.action_index, actions.reshape(-1, len(self.agents), *self.action_shape[1:])


def join_actions(batch: Env, moves: Sequence[Move], others_random: bool = False) -> Array:
    """The whole batch's actions from those of some of its agents."""
    arrays, field = batch._arrays, batch._schema.actions.field
    # Wide enough for whatever the caller sent, so a bad action is still bad when the kernel looks.
    names = [arrays.dtype_name(actions).replace("bfloat16", "float32") for _, actions in moves]
    dtype = np.result_type(field.dtype, *names)
    joint = arrays.empty((batch.num_envs, len(batch.agents), *field.shape), dtype)
    with arrays.guard():
        joint[...] = batch.sample_actions() if others_random else 0
        for index, actions in moves:
            joint[index] = actions
    return joint
