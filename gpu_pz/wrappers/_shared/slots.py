"""Shows agents as the sub-environments of a single-agent library: slot `env * A + agent`."""

import functools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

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
from gpu_pz.wrappers._shared.enclosing import (
    enclosing_action_space,
    enclosing_box,
    enclosing_observation_space,
)
from gpu_pz.wrappers._shared.observations import (
    is_its_row,
    map_parts,
    map_spaces,
    space_for_sb3,
    starts_of,
)

# Observations are values of the declared space, of the nearest that SB3 takes, or flat rows.
Form = Literal["declared", "sb3", "flat"]


class Move(NamedTuple):
    """Some neighbours' actions, and their index in the batch's. With `envs`, only those count."""

    place: tuple[slice | int, ...]
    actions: Array
    envs: Array = None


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
        continuous: Whether their actions are a Box's, and so have no mask.
        row_shape: The shape of a slot's row of `ts.obs`.
    """

    # The agent whose space rows are read as, unless they are values of it already.
    _reader: str | None = None
    _reshapes = False
    # What is subtracted from rows, to count their choices from 0.
    _starts: Array = None
    # Whether an action is one number, in column 0 of a row that other teams need.
    _first_column = False

    def __init__(self, batch: Env, teams: Sequence[Team], form: Form = "declared") -> None:
        self.batch = batch
        self.agents = [agent for team in teams for agent in team.agents]
        own = set(self.agents)
        places = [place for place, agent in enumerate(batch.agents) if agent in own]
        self.spans = spans_of(places)
        self.whole = self.agents == batch.agents
        self.count = batch.num_envs * len(self.agents)

        choices = choices_of(batch)[places]
        self.choices = choices[:, choices.any(axis=0)]
        self._choose_observations(teams, form)
        self.action_space = enclosing_action_space(teams, self.choices)
        self.continuous = isinstance(self.action_space, spaces.Box)
        self.ragged = not self.continuous and bool(np.ptp(self.choices, axis=0).any())
        self.action_shape = (self.count, *(self.action_space.shape or ()))
        self._first_column = len(self.action_shape) == 1 and len(batch.action_shape) > 2

        self.mask_shape = (int(self.choices.max(axis=0).sum()),)
        if self.ragged:
            tables = [np.array(places)[:, None], *_mask_layout(self.choices)]
            self._mask_tables = [batch.asarray(table) for table in tables]

    def _choose_observations(self, teams: Sequence[Team], form: Form) -> None:
        batch = self.batch
        boxes = {team.agents[0]: batch.flat_observation_space(team.agents[0]) for team in teams}
        longest = max(boxes, key=lambda agent: boxes[agent].shape)
        self.row_shape = boxes[longest].shape
        if form == "flat":
            self.observation_space: Any = enclosing_box(list(boxes.values()))
            return
        self.observation_space = declared = enclosing_observation_space(teams)
        if is_its_row(batch, longest):
            return
        self._reader = longest
        if form == "sb3":
            self.observation_space, self._reshapes = map_spaces(space_for_sb3, declared), True
            if (starts := starts_of(declared)).any():
                starts = starts.astype(boxes[longest].dtype).reshape(self.row_shape)
                self._starts = batch.asarray(starts)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "row_shape" not in state:  # From when every observation was a Box's.
            state["row_shape"] = state["observation_space"].shape
            state["continuous"] = isinstance(state["action_space"], spaces.Box)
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

    @property
    def converts(self) -> bool:
        """Whether observations are anything but rows."""
        return self._reader is not None

    def observations(self, obs: Array) -> Any:
        """`ts.obs` as a batch of `observation_space`'s values."""
        if self._reader is None:
            return self.of(obs, self.row_shape)
        return self.values(self.rows(obs))

    def rows(self, obs: Array) -> Array:
        """The first half of `observations`: one array, which is the one to copy elsewhere."""
        rows = self.of(obs, self.row_shape)
        if self._starts is None:
            return rows
        with on_device(self.batch):
            return rows - self._starts

    def values(self, rows: Array) -> Any:
        """The second half, for any kind of array."""
        if self._reader is None:
            return rows
        values = self.batch.as_observation(self._reader, rows)
        if not self._reshapes:
            return values
        space = self.observation_space
        return map_parts(lambda part, own: part.reshape(len(rows), *own.shape), values, space)

    def action_mask(self, timestep: TimeStep) -> Array:
        """[slots, choices], or None if every action in `action_space` is legal."""
        own = timestep.action_mask
        if not self.ragged:
            return None if own is None or self.continuous else self.of(own, self.mask_shape)
        rows, columns, exists, stand_in = self._mask_tables
        with on_device(self.batch):
            if own is None:
                return self.batch.xp.tile(exists | stand_in, (self.batch.num_envs, 1))
            return (own[:, rows, columns] & exists | stand_in).reshape(self.count, -1)

    def action_columns(self, joint: Array) -> Array:
        """The whole batch's actions, with as many axes as these agents' have."""
        return joint[:, :, 0] if self._first_column else joint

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
            place = _index(span, self.action_shape[1:])
            moves.append(Move((*place, 0) if self._first_column else place, own))
            first = last
        return moves


@functools.cache
def _joint_dtype(continuous: bool, *given: Any) -> np.dtype[Any]:
    """Wide enough for whatever was sent, so a bad action is still bad when the kernel looks."""
    names = [dtype_name(dtype).replace("bfloat16", "float32") for dtype in given]
    return np.result_type(np.float32 if continuous else np.int32, *names)


def join_actions(batch: Env, moves: Sequence[Move], others_random: bool = False) -> Array:
    """The whole batch's actions from those of some of its agents."""
    continuous = False
    for team in batch.spec.teams:
        continuous |= bool(team.agents) and isinstance(team.action_space, spaces.Box)
    dtype = _joint_dtype(continuous, *[move.actions.dtype for move in moves])
    with on_device(batch):
        joint = empty(batch, batch.action_shape, dtype)
        joint[...] = batch.sample_actions() if others_random else 0
        for place, actions, envs in moves:
            target = joint[place]
            if envs is not None:
                chosen = envs.reshape(-1, *[1] * (target.ndim - 1))
                actions = batch.xp.where(chosen, actions, target)
            assign(target, actions)
    return joint
