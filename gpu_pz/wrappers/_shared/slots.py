"""Shows agents as the sub-environments of a single-agent library: slot `env * A + agent`."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Env, Team, TimeStep
from gpu_pz._learning.spans import spans_of
from gpu_pz.wrappers._shared.arrays import (
    Array,
    assign,
    dtype_name,
    empty,
    joined,
    on_device,
    uniform_flag,
)
from gpu_pz.wrappers._shared.batch import choices_of


class Move(NamedTuple):
    """Some neighbours' actions, and their index in the batch's. With `envs`, only those count."""

    place: tuple[slice, ...]
    actions: Array
    envs: Array = None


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


def _index(span: slice, shape: tuple[int, ...]) -> tuple[slice, ...]:
    return (slice(None), span, *map(slice, shape))


class Slots:
    """Some teams of a batch, or parts of them, with one pair of spaces that holds all of theirs.

    Attributes:
        spans: Their places on the agent axis, with neighbours together.
        count: The number of slots.
        choices: For each agent and each part of a discrete action, the number of choices.
        ragged: Whether those differ between agents, so that a mask must say which exist.
    """

    def __init__(self, batch: Env, teams: Sequence[Team]) -> None:
        self.batch = batch
        self.agents = [agent for team in teams for agent in team.agents]
        own = set(self.agents)
        places = [place for place, agent in enumerate(batch.agents) if agent in own]
        self.spans = spans_of(places)
        self.whole = self.agents == batch.agents
        self.count = batch.num_envs * len(self.agents)

        choices = choices_of(batch)[places]
        self.choices = choices[:, choices.any(axis=0)]
        discrete = not isinstance(teams[0].action_space, spaces.Box)
        self.ragged = discrete and bool(np.ptp(self.choices, axis=0).any())
        self.observation_space = _enclosing_box([team.observation_space for team in teams])
        self.action_space = _enclosing_action_space([t.action_space for t in teams], self.choices)
        self.action_shape = (self.count, *(self.action_space.shape or ()))

        self.mask_shape = (int(self.choices.max(axis=0).sum()),)
        if self.ragged:
            tables = [np.array(places)[:, None], *_mask_layout(self.choices)]
            self._mask_tables = [batch.asarray(table) for table in tables]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "span" in state:  # From when they were always neighbours.
            state["spans"] = [state.pop("span")]
            state["mask_shape"] = (state.pop("mask_index")[2].stop,)
            del state["observation_index"], state["action_index"]
        vars(self).update(state)

    def views(self, array: Array, shape: Any = ()) -> list[Array]:
        """Of [N, A, ...], one for each span, with any padding beyond `shape` cut off."""
        return [array[_index(span, shape)] for span in self.spans]

    def of(self, array: Array, shape: Any = ()) -> Array:
        """[N, A, ...] as [slots, ...]."""
        if not self.whole:
            if (flag := uniform_flag(array)) is not None:
                return np.full(self.count, flag)
            array = joined(self.batch, self.views(array, shape))
        # `ravel` is the quicker call, and a step makes many.
        return array.ravel() if array.ndim == 2 else array.reshape(self.count, *array.shape[2:])

    def of_env(self, array: Array) -> Array:
        """[N, ...] as [slots, ...], each env's value repeated for its agents."""
        agents = len(self.agents)
        if agents == 1:
            return array
        if type(array) is np.ndarray:
            return array.repeat(agents, axis=0)
        if self.batch.settings.arrays == "torch":
            return array.repeat_interleave(agents, dim=0)
        with on_device(self.batch):
            return array.repeat(agents, axis=0)

    def observations(self, obs: Array) -> Array:
        return self.of(obs, self.observation_space.shape)

    def action_mask(self, timestep: TimeStep) -> Array:
        """[slots, choices], or None if every action in `action_space` is legal."""
        own = timestep.action_mask
        if not self.ragged:
            return None if own is None else self.of(own, self.mask_shape)
        rows, columns, exists, stand_in = self._mask_tables
        with on_device(self.batch):
            if own is None:
                return self.batch.xp.tile(exists | stand_in, (self.batch.num_envs, 1))
            return (own[:, rows, columns] & exists | stand_in).reshape(self.count, -1)

    def take_actions(self, name: str, actions: Any) -> list[Move]:
        """[slots, ...] actions, checked and shaped for `join_actions`."""
        actions = self.batch.asarray(actions, self.action_shape, name=name)
        return self.moves(actions.reshape(-1, len(self.agents), *self.action_shape[1:]))

    def moves(self, actions: Array) -> list[Move]:
        """From [N, its agents, ...]."""
        moves, first = [], 0
        for span in self.spans:
            last = first + span.stop - span.start
            own = actions[:, first:last] if len(self.spans) > 1 else actions
            moves.append(Move(_index(span, self.action_shape[1:]), own))
            first = last
        return moves


@functools.cache
def _joint_dtype(continuous: bool, *given: Any) -> np.dtype[Any]:
    """Wide enough for whatever was sent, so a bad action is still bad when the kernel looks."""
    names = [dtype_name(dtype).replace("bfloat16", "float32") for dtype in given]
    return np.result_type(np.float32 if continuous else np.int32, *names)


def join_actions(batch: Env, moves: Sequence[Move], others_random: bool = False) -> Array:
    """The whole batch's actions from those of some of its agents."""
    continuous = isinstance(batch.action_space(batch.agents[0]), spaces.Box)
    dtype = _joint_dtype(continuous, *[move.actions.dtype for move in moves])
    with on_device(batch):
        joint = empty(batch, batch.action_shape, dtype)
        joint[...] = batch.sample_actions() if others_random else 0
        for place, actions, envs in moves:
            target = joint[place]
            if envs is not None:
                actions = batch.xp.where(envs.reshape(-1, *[1] * (joint.ndim - 1)), actions, target)
            assign(target, actions)
    return joint
