"""The declaration of an environment. The C++ `World` that its rules see is generated from it."""

import dataclasses
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpu_pz._attribute import Attribute
from gpu_pz._codegen.names import check_name
from gpu_pz.options import flag, one_of, step_limit, whole_number

C_TYPES = {
    np.dtype(np.bool_): "bool",
    np.dtype(np.int8): "i8",
    np.dtype(np.uint8): "u8",
    np.dtype(np.int16): "i16",
    np.dtype(np.uint16): "u16",
    np.dtype(np.int32): "i32",
    np.dtype(np.uint32): "u32",
    np.dtype(np.int64): "i64",
    np.dtype(np.float32): "float",
}
LAST_STEP_FLAGS = ("both", "terminated", "truncated")

_WORLD_MEMBERS = (
    *("action", "reward", "steps", "time_limit", "env_index"),
    *("each", "once", "uniform", "integer", "World"),
)

Values = Mapping[str, NDArray[Any]]


def supported_dtype(what: str, dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in C_TYPES:
        raise TypeError(
            f"{what} cannot be {np.dtype(dtype)}; use one of {', '.join(map(str, C_TYPES))}"
        )
    return np.dtype(dtype)


def as_device_values(what: str, value: ArrayLike) -> NDArray[Any]:
    """Python's floats and ints become 32-bit; an array keeps any other supported dtype."""
    array = np.array(value, order="C")
    if array.dtype == np.float64:
        return array.astype(np.float32)
    if array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
        return array.astype(np.int32)
    supported_dtype(what, array.dtype)
    return array


@dataclass(frozen=True)
class Field:
    """The shape and type of a value that each env holds.

    Snapshots are checked against `low` and `high`, so give them for anything used as an index.
    State or scratch that is `in_place` stays in the device's main memory, and no step copies it.
    State that is `persistent` is zeroed only by a reset with a seed.
    """

    shape: tuple[int, ...] = ()
    dtype: Any = np.float32
    low: Any = None
    high: Any = None
    in_place: bool = False
    persistent: bool = False

    def __post_init__(self) -> None:
        flag("in_place", self.in_place)
        flag("persistent", self.persistent)
        sizes = self.shape if isinstance(self.shape, Sequence) else (self.shape,)
        object.__setattr__(self, "shape", tuple(whole_number("a Field's size", n) for n in sizes))
        object.__setattr__(self, "dtype", supported_dtype("A Field", self.dtype))

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True, eq=False)
class Param:
    """A parameter's first value, with the bounds that later ones must keep to.

    A snapshot from before the game had an `added_later` parameter gives it its first value.
    `single`, if given, is its first value under `make_single`, and so in every one-env adapter.
    """

    value: Any
    low: Any = None
    high: Any = None
    added_later: bool = False
    single: Any = None


@dataclass(frozen=True)
class Team:
    """Agents that share their spaces, and usually a policy."""

    name: str
    agents: Sequence[str]
    observation_space: Any
    action_space: spaces.Space[Any]


@dataclass(frozen=True)
class Score:
    """What a game is judged by: an episode's total of the `info` so named, or else of the reward.

    A team's score is the mean over its agents, or their sum if it is `summed`.
    """

    name: str
    info: str | None = None
    summed: bool = False


def _empty() -> Any:
    return dataclasses.field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    """Everything about an environment except its rules.

    Attributes:
        name: The environment's id.
        rules: The path of the `.cuh` file, or the rules themselves: a string with a line break.
        teams: The agents, in order.
        state: What each env remembers. It is zeroed before `reset`, unless it is `persistent`.
        constants: Numbers fixed at compile time. Each distinct set is compiled once.
        params: Numbers or small arrays that may change while running: values, or `Param`s.
        tables: Read-only arrays that all envs share.
        info: Extra outputs, each with a value of the given shape for every agent.
        scratch: Working memory, whose contents are undefined when a call to the rules begins.
        time_limit: The most steps in an episode, or None.
        last_step: The flags when the rules end an episode on its last step: "both",
            "terminated" or "truncated".
        finite_horizon: Whether the time limit is part of the game, as where time is observed or
            paid for. The flags stay as they are, but learners do not bootstrap past it.
        agents_leave: Whether the rules have `alive`.
        agents_wait: Whether the rules have `acting`.
        board_game: Whether the AEC form takes turns as PettingZoo's board games do.
        action_mask: If the rules have `legal`: "strict" makes a masked-out action a fault, and
            "advisory" passes it to the rules.
        global_state: The space of what `observe_global` writes, if the rules have it.
        backgrounds: Observations to start from instead of zeros, shaped [background, agent, ...].
        cooperative: Whether several GPU threads run each env. Rules then write only inside
            `w.each` and `w.once`.
        serial: Whether the rules branch too much to be vectorised. The CPU then runs one env at a
            time, and the GPU still gives each a thread.
        follow_up: Whether the rules have `follow_up`, which many threads run after `reset` and
            after `step`.
        reset_options: Defaults of the numbers that `reset(options=...)` passes to the rules.
        check_reset_options: Raises ValueError for a bad set of them.
        check_state: Raises ValueError for restored fields, env axis first, that cannot be a game.
        draw: Gives an RGB frame from one env's state, parameters and `steps`.
        render_fps: Frames a second, in a window or a recording.
        action_spellings: Strings or tuples that the one-env adapters take for Discrete actions.
        cautions: Gives the warnings that `make` should issue about the Env that it has built.
        default_seed: The seed of a first reset that is given none.
        saved_options: Options to save in place of those given, such as a file's text for its path.
        score: What logs, curves and evaluations report, if the plain return is not the measure.
        keys: The action that each key plays in `gpu-pz play`. Under "" is the action for no key,
            without which the game waits for one. "up: jump" also says what a key means, and a dict
            under a team's name is that team's own.
        training: Good settings for `gpu_pz.train`, and under "options" the game options to use.
        attributes: Gives the adapters' attributes by name, for the `Env` underneath.
    """

    name: str
    rules: str | os.PathLike[str]
    teams: Sequence[Team]
    state: Mapping[str, Field] = _empty()
    constants: Mapping[str, bool | int | float] = _empty()
    params: Mapping[str, Any] = _empty()
    tables: Mapping[str, ArrayLike] = _empty()
    info: Mapping[str, Field] = _empty()
    scratch: Mapping[str, Field] = _empty()
    time_limit: int | None = None
    last_step: str = "both"
    finite_horizon: bool = False
    agents_leave: bool = False
    agents_wait: bool = False
    board_game: bool = False
    action_mask: str | None = None
    global_state: spaces.Box | None = None
    backgrounds: NDArray[Any] | None = None
    cooperative: bool = False
    serial: bool = False
    follow_up: bool = False
    reset_options: Mapping[str, float] = _empty()
    check_reset_options: Callable[[Mapping[str, float]], None] | None = None
    check_state: Callable[[Values], None] | None = None
    draw: Callable[[Values], NDArray[np.uint8]] | None = None
    render_fps: int = 10
    action_spellings: Mapping[Any, int] | None = None
    cautions: Callable[[Any], Iterable[str]] | None = None
    default_seed: int | None = None
    saved_options: Mapping[str, Any] = _empty()
    score: Score | None = None
    keys: Mapping[str, Any] | None = None
    training: Mapping[str, Any] = _empty()
    attributes: Callable[[Any], Mapping[str, Attribute]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "time_limit", step_limit("time_limit", self.time_limit))
        if str(self.rules).startswith("~"):
            object.__setattr__(self, "rules", os.path.expanduser(self.rules))
        one_of("last_step", self.last_step, LAST_STEP_FLAGS)
        flag("finite_horizon", self.finite_horizon)
        if flag("board_game", self.board_game) and not self.agents_wait:
            raise ValueError("The players of a board_game take turns, so it needs agents_wait=True")
        if self.action_mask is not None:
            one_of("action_mask", self.action_mask, ("strict", "advisory"))
        if self.score is not None:
            self._check_score()
        self._check_large_world()
        members = [*self.state, *self.params, *self.tables, *self.info, *self.scratch]
        members += self.reset_options
        for name in [*members, *self.constants]:
            check_name(name, "field")
        _refuse_repeats("The World already has a member named", [*_WORLD_MEMBERS, *members])
        agents = [agent for team in self.teams for agent in team.agents]
        if not agents:
            raise ValueError(f"{self.name} needs at least one agent")
        _refuse_repeats("Two agents are named", agents)
        _refuse_repeats("Two teams are named", [team.name for team in self.teams])

    def _check_large_world(self) -> None:
        flag("serial", self.serial)
        if flag("follow_up", self.follow_up) and self.cooperative:
            raise ValueError("A cooperative game has no follow_up: its step can do that work")
        for name, field in [*self.scratch.items(), *self.info.items()]:
            if field.persistent:
                raise ValueError(f"Only state can be persistent, and {name!r} is not state")
        for name, field in self.info.items():
            if field.in_place:
                raise ValueError(f"Only state and scratch can be in_place, and {name!r} is info")

    def _check_score(self) -> None:
        if not isinstance(self.score, Score):
            raise TypeError(f"score must be like Score('wins', info='won'), not {self.score!r}")
        if self.score.info is not None:
            numbers = [name for name, field in self.info.items() if field.shape == ()]
            one_of("info of one number to score by:", self.score.info, numbers)


def _refuse_repeats(complaint: str, names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{complaint} {name!r}")
