"""The arrays that live on the device between steps: state, parameters and tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._codegen.program import Program
from gpu_pz._codegen.schema import NO_TIME_LIMIT, Stored
from gpu_pz._runtime.arrays import Array, Arrays, to_host
from gpu_pz._runtime.loans import Loans
from gpu_pz.options import unknown_name


def check_values(item: Stored, values: NDArray[Any]) -> None:
    """Raises unless the values, env axis first, are ones that the field can hold."""
    field = item.field
    low: Any
    high: Any
    if field.dtype.kind == "b":
        low, high = 0, 1
        values = values.view(np.uint8) if values.dtype.kind == "b" else values
    elif field.dtype.kind == "f":
        low, high = np.finfo(field.dtype).min, np.finfo(field.dtype).max
    else:
        low, high = np.iinfo(field.dtype).min, np.iinfo(field.dtype).max
    low = low if field.low is None else np.asarray(field.low).astype(field.dtype)
    high = high if field.high is None else np.asarray(field.high).astype(field.dtype)
    if field.dtype.kind == "f":
        # As they will be stored, or a bound such as 0.1 would refuse itself.
        with np.errstate(over="ignore"):
            compared = values.astype(field.dtype, copy=False)
    else:
        # In a narrower float, the largest int32 would round up to one that overflows.
        compared = values.astype(np.float64) if values.dtype.kind == "f" else values
    good = (compared >= low) & (compared <= high)
    if values.dtype.kind == "f" and field.dtype.kind != "f":
        good &= values == np.floor(values)
    if not good.all():
        at = tuple(np.argwhere(~good)[0].tolist())
        bounds = [np.broadcast_to(bound, values.shape)[at] for bound in (low, high)]
        raise ValueError(
            f"{item.key}{list(at)} is {values[at]!s}, but must be of type {field.dtype}, "
            f"from {bounds[0]!s} to {bounds[1]!s}"
        )


class Storage:
    def __init__(self, program: Program, arrays: Arrays, num_envs: int) -> None:
        self._arrays = arrays
        self._num_envs = num_envs
        self._env_major = program.tiling.env_major
        self.stride = program.tiling.stride(num_envs)
        self.items = {item.key: item for item in program.schema.stored}
        self.loans = Loans(arrays)
        self._memory = {key: self._allocate(item) for key, item in self.items.items()}
        for item in self.items.values():
            if item.group == "params":
                check_values(item, item.initial[None])
        constants = program.schema.constant_arrays(arrays.on_cuda)
        self._constants = {name: arrays.upload(values) for name, values in constants.items()}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle of `env.params` holds this. Nothing has been lent of the copy's memory."""
        return {name: value for name, value in vars(self).items() if name != "loans"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, loans=Loans(state["_arrays"]))

    @property
    def arrays(self) -> Arrays:
        return self._arrays

    def addresses(self) -> dict[str, int]:
        members = {self.items[key].member: array for key, array in self._memory.items()}
        members.update(self._constants)
        return {name: self._arrays.address(array) for name, array in members.items()}

    def shape(self, key: str) -> tuple[int, ...]:
        item = self.items[key]
        return (self._num_envs if item.per_env else 1, *item.field.shape)

    def view(self, key: str) -> Array:
        return self._env_axis_first(self.items[key], self._array(key), self._arrays.xp)

    def lend(self, key: str) -> Array:
        """A view for a caller, who may do anything with it."""
        if self._arrays.kind == "torch":
            self.loans.lend(key, self._memory[key], kernels_write=self.items[key].group == "state")
        return self.view(key)

    def read(self, key: str) -> NDArray[Any]:
        padded = self._arrays.download(self._array(key))
        return np.ascontiguousarray(self._env_axis_first(self.items[key], padded, np))

    def read_env(self, key: str, index: int) -> NDArray[Any]:
        row = index if self.items[key].per_env else 0
        return self._arrays.download(self.view(key)[row, ...])

    def read_world(self, index: int) -> dict[str, NDArray[Any]]:
        """One env's state, parameters and `steps`, under the names that the rules use."""
        return {
            item.name: self.read_env(key, index)
            for key, item in self.items.items()
            if item.group != "engine" or item.name == "steps"
        }

    def write(self, key: str, values: NDArray[Any]) -> None:
        self._arrays.write(self._array(key), self._padded(self.items[key], values))

    def backup(self) -> dict[str, Array]:
        """A copy on the device."""
        copies = {}
        for key in self.items:
            array = self._array(key)
            copies[key] = self._arrays.empty(tuple(array.shape), self.items[key].field.dtype)
            self._arrays.assign(copies[key], array)
        return copies

    def put_back(self, backup: Mapping[str, Array]) -> None:
        for key, copy in backup.items():
            self._arrays.assign(self._array(key), copy)
        self._arrays.wait()

    def _allocate(self, item: Stored) -> Array:
        values = self._padded(item, item.initial)
        if self._arrays.kind != "torch":
            return self._arrays.upload(values)
        # A tensor made in inference mode has no version, and cannot be written outside that mode.
        with self._arrays.xp.inference_mode(False):
            return self.loans.lendable(item.key, self._arrays.upload(values))

    def _array(self, key: str) -> Array:
        if self.loans.outstanding:
            self.loans.follow_move(key)
        return self._memory[key]

    def _env_axis_is_last(self, item: Stored) -> bool:
        return item.per_env and not self._env_major

    def _env_axis_first(self, item: Stored, padded: Array, xp: Any) -> Array:
        if self._env_axis_is_last(item):
            return xp.moveaxis(padded, -1, 0)[: self._num_envs]
        return padded[:]

    def _padded(self, item: Stored, values: Any) -> NDArray[Any]:
        last = self._env_axis_is_last(item)
        shape = (*item.field.shape, self.stride) if last else self.shape(item.key)
        padded = np.zeros(shape, item.field.dtype)
        self._env_axis_first(item, padded, np)[...] = values
        return padded


class LiveViews(Mapping[str, Array]):
    """`env.state` or `env.params`: views to write in place, or to assign with checks."""

    def __init__(self, storage: Storage, group: str) -> None:
        self._storage = storage
        self._group = group
        self._items = {item.name: item for item in storage.items.values() if item.group == group}

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(dict(self))

    def _item(self, name: str) -> Stored:
        if name not in self._items:
            raise KeyError(unknown_name(f"name in env.{self._group}:", name, self._items))
        return self._items[name]

    def __getitem__(self, name: str) -> Array:
        return self._storage.lend(self._item(name).key)

    def __setitem__(self, name: str, value: Any) -> None:
        item = self._item(name)
        shape = self._storage.shape(item.key)
        values = to_host(NO_TIME_LIMIT if value is None and name == "time_limit" else value)
        if values.dtype.kind not in "biuf":
            raise TypeError(f"{item.key} takes numbers, not {value!r}")
        try:
            values = np.broadcast_to(values, shape)
        except ValueError:
            hint = "" if item.per_env else f". For a value an env, pass per_env=[{name!r}] to make"
            raise ValueError(f"{item.key} has shape {shape}, not {values.shape}{hint}") from None
        check_values(item, values)
        self._storage.write(item.key, values)
