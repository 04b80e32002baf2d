"""Every array that a Spec implies: what is stored, what is constant and what a step returns."""

import dataclasses
import functools
import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz._codegen.observations import padded_observation, rows_of
from gpu_pz._codegen.spaces import padded_actions
from gpu_pz._spec import Field, Param, Spec, as_device_values
from gpu_pz.options import INT32_MAX, one_of

NO_TIME_LIMIT = INT32_MAX
RANDOM_COUNTERS = ("engine.random_key", "engine.episode", "engine.samples")
# Within one env the kernels index with 32 bits.
_MOST_BYTES_AN_ENV = 2**30


@dataclass(frozen=True, eq=False)
class Stored:
    """An array that lives between steps.

    `group` is "state", "params", "reset_options" or "engine". Unless `per_env`, all envs share it.
    """

    group: str
    name: str
    field: Field
    per_env: bool = True
    initial: Any = 0

    @property
    def key(self) -> str:
        """Its name in a snapshot."""
        return self.name if self.group == "state" else f"{self.group}.{self.name}"

    @property
    def member(self) -> str:
        """Its name in the generated structs."""
        return self.name if self.group == "engine" else authored(self.name)


def authored(name: str) -> str:
    """Keeps an author's names apart from the engine's in the generated structs."""
    return f"my_{name}"


class Schema:
    def __init__(self, spec: Spec, per_env: Collection[str] = ()) -> None:
        self.spec = spec
        self.teams = [team for team in spec.teams if team.agents]
        self.team_of = {agent: team for team in self.teams for agent in team.agents}
        self.agents = list(self.team_of)
        rows = rows_of(self.teams)
        self.rows = {team.name: row for team, row in zip(self.teams, rows, strict=True)}
        self.boxes = [self.rows[team.name].box for team in self.team_of.values()]
        self.observation = padded_observation(rows)
        self.actions = padded_actions(self.teams)
        if spec.action_mask and self.actions.continuous.all():
            raise ValueError("Only discrete actions can have an action mask")
        self.mask_size = int(self.actions.signed_sizes.sum(axis=1).max()) if spec.action_mask else 0
        self.observation_sizes = [box.low.size for box in self.boxes]
        own = spec.global_state
        self.global_state = (
            Field((sum(self.observation_sizes),), self.observation.dtype)
            if own is None
            else Field(own.shape, own.dtype)
        )
        self.tables = {
            name: as_device_values(f"Table {name!r}", table) for name, table in spec.tables.items()
        }
        self.stored = [*self._engine_state(), *self._authored_state(per_env)]
        # The outputs left out are indexed apart, and are no larger than ones that are counted.
        counted = self.outputs(final_obs=False, global_state=own is not None)
        fields = [*counted.values(), *(item.field for item in self.stored)]
        size = total_bytes([*fields, *spec.scratch.values()])
        if size > _MOST_BYTES_AN_ENV:
            raise ValueError(
                f"One env of {spec.name} would take {size:,} bytes of state and outputs; "
                f"the limit is {_MOST_BYTES_AN_ENV:,}"
            )

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        """What two batches must have in common for an env of one to be an env of the other."""
        return {
            "name": self.spec.name,
            "agents": self.agents,
            "fields": [(item.key, item.field.shape, item.field.dtype) for item in self.stored],
            "constants": dict(self.spec.constants),
            "tables": {
                name: (table.shape, table.dtype, hashlib.sha256(table.tobytes()).digest())
                for name, table in self.tables.items()
            },
        }

    def per_agent(self, field: Field) -> Field:
        return dataclasses.replace(field, shape=(len(self.agents), *field.shape))

    def outputs(self, final_obs: bool = True, global_state: bool = True) -> dict[str, Field]:
        """The arrays of a TimeStep without their env axis, in the kernel's order."""
        flag, number = self.per_agent(Field((), bool)), self.per_agent(Field())
        obs = self.per_agent(self.observation)
        optional = {
            "action_mask": (self.mask_size, self.per_agent(Field((self.mask_size,), bool))),
            "global_state": (global_state, self.global_state),
            "final_obs": (final_obs, obs),
            "final_global_state": (final_obs and global_state, self.global_state),
        }
        return {
            "obs": obs,
            "alive": flag,
            "acting": flag,
            "reward": number,
            "terminated": flag,
            "truncated": flag,
            "done": Field((), bool),
            "episode_return": number,
            "episode_length": Field((), np.int32),
            **{name: field for name, (wanted, field) in optional.items() if wanted},
            **{f"info.{name}": self.per_agent(field) for name, field in self.spec.info.items()},
        }

    def global_state_space(self) -> spaces.Box:
        if self.spec.global_state is not None:
            return self.spec.global_state
        low = np.concatenate([box.low.ravel() for box in self.boxes])
        high = np.concatenate([box.high.ravel() for box in self.boxes])
        return spaces.Box(low, high, dtype=low.dtype.type)

    @property
    def background_pitch(self) -> int:
        """Bytes between backgrounds: whole 16-byte packets, with room to shift by up to 15."""
        return (total_bytes([self.per_agent(self.observation)]) + 30) // 16 * 16

    def constant_arrays(self, on_cuda: bool = False) -> dict[str, NDArray[Any]]:
        """What the kernels only read, by its name in the argument struct."""
        return {
            **self.actions.tables(),
            "observation_starts": np.cumsum([0, *self.observation_sizes], dtype=np.int32),
            "backgrounds": self._at_each_alignment() if on_cuda else self._background_bytes,
            **{authored(name): table for name, table in self.tables.items()},
        }

    @functools.cached_property
    def _background_bytes(self) -> NDArray[np.uint8]:
        if self.spec.backgrounds is None:
            return np.zeros((0, 0), np.uint8)
        backgrounds = np.ascontiguousarray(self.spec.backgrounds, self.observation.dtype)
        shape = self.per_agent(self.observation).shape
        if backgrounds.shape[1:] != shape or not len(backgrounds):
            raise ValueError(
                f"Each background must have shape {shape}, not {backgrounds.shape[1:]}"
            )
        return backgrounds.reshape(len(backgrounds), -1).view(np.uint8)

    def _at_each_alignment(self) -> NDArray[np.uint8]:
        rows = self._background_bytes
        shifted = np.zeros((len(rows), 16, self.background_pitch), np.uint8)
        for shift in range(16):
            shifted[:, shift, shift : shift + rows.shape[1]] = rows
        return shifted

    def _engine_state(self) -> list[Stored]:
        fields = {
            # One more step must not overflow.
            "steps": Field((), np.int32, 0, INT32_MAX - 1),
            "returns": self.per_agent(Field(low=-np.inf, high=np.inf)),
            "finished": Field((), bool),
            "random_key": Field((), np.int64),
            "episode": Field((), np.int64, 0, 2**62),
            "samples": Field((), np.int64, 0, 2**62),
        }
        return [Stored("engine", name, field) for name, field in fields.items()]

    def _authored_state(self, per_env: Collection[str]) -> list[Stored]:
        spec = self.spec
        params = {**spec.params, "time_limit": Param(spec.time_limit or NO_TIME_LIMIT, low=1)}
        for name in per_env:
            one_of(f"parameter of {spec.name} in per_env:", name, params)
        return [
            *(Stored("state", name, field) for name, field in spec.state.items()),
            *(_parameter("params", name, value, name in per_env) for name, value in params.items()),
            *(
                _parameter("reset_options", name, float(value), False)
                for name, value in spec.reset_options.items()
            ),
        ]


def _parameter(group: str, name: str, value: Any, per_env: bool) -> Stored:
    param = value if isinstance(value, Param) else Param(value)
    initial = as_device_values(f"Parameter {name!r}", param.value)
    field = Field(initial.shape, initial.dtype, param.low, param.high)
    return Stored(group, name, field, per_env, initial)


def total_bytes(fields: Collection[Field]) -> int:
    return sum(field.size * field.dtype.itemsize for field in fields)
