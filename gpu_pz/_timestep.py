"""What a reset or a step returns."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from gpu_pz._runtime.arrays import Array


@dataclass(frozen=True, kw_only=True, eq=False)
class TimeStep:
    """Arrays for N envs of A agents.

    About the next decision, after any reset:
        obs: [N, A, ...]. Shorter observations are padded with zeros.
        alive: [N, A]. The agent is still in the episode.
        acting: [N, A]. The next step reads the agent's action.
        action_mask: [N, A, K], or None if every action is always legal.
        global_state: [N, S], with `global_state=True`.

    About the step taken:
        reward, terminated, truncated: [N, A].
        done: [N]. The episode ended in this step.
        final_obs, final_global_state: With `final_obs=True`, what the step led to before any reset.
        episode_return, episode_length: [N, A] and [N]. The whole episode's where `done`.
        info: The environment's extras, each [N, A, ...].
    """

    obs: Array
    alive: Array
    acting: Array
    action_mask: Array = None
    global_state: Array = None
    reward: Array
    terminated: Array
    truncated: Array
    done: Array
    final_obs: Array = None
    final_global_state: Array = None
    episode_return: Array
    episode_length: Array
    info: dict[str, Array] = dataclasses.field(default_factory=dict)

    def __getitem__(self, index: Any) -> "TimeStep":
        """Indexes every array, so that `buffer[t]` is a view of one step."""
        if type(index) is not int:
            return map_arrays(lambda array: array[index], self)
        # Handing out the same view again lets `out=` skip checking it.
        rows: _Rows | None = self.__dict__.get("_rows")
        if rows is None or not rows.still_view(self):
            rows = self.__dict__["_rows"] = _Rows(self)
        if index not in rows.views:
            rows.views[index] = map_arrays(lambda array: array[index], self)
        return rows.views[index]

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the remembered views and addresses, which would be wrong in a copy."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


class _Rows:
    """A TimeStep's views. Its info is a dict, and a tensor can be pointed at other memory."""

    def __init__(self, whole: TimeStep) -> None:
        self.views: dict[int, TimeStep] = {}
        self._info = dict(whole.info)
        self._tensors = [array for array in flatten(whole).values() if hasattr(array, "data_ptr")]
        self._addresses = [tensor.data_ptr() for tensor in self._tensors]

    def still_view(self, whole: TimeStep) -> bool:
        info = whole.info
        if len(info) != len(self._info):
            return False
        for name, array in self._info.items():
            if info.get(name) is not array:
                return False
        return not self._tensors or self._addresses == [t.data_ptr() for t in self._tensors]


_ARRAY_FIELDS = [field.name for field in dataclasses.fields(TimeStep) if field.name != "info"]


def flatten(timestep: TimeStep) -> dict[str, Array]:
    """Its arrays by name, with the info's as "info.NAME"."""
    arrays = {name: getattr(timestep, name) for name in _ARRAY_FIELDS}
    arrays.update((f"info.{name}", array) for name, array in timestep.info.items())
    return {name: array for name, array in arrays.items() if array is not None}


def assembler(names: Iterable[str]) -> Callable[[list[Array]], TimeStep]:
    """The inverse of `flatten` for one list of names, which has the info's last."""
    names = list(names)
    plain = [name for name in names if not name.startswith("info.")]
    info = [name.removeprefix("info.") for name in names[len(plain) :]]

    def assemble(arrays: list[Array]) -> TimeStep:
        # A frozen dataclass's __init__ takes three times as long.
        timestep = object.__new__(TimeStep)
        values = timestep.__dict__
        values.update(zip(plain, arrays))  # noqa: B905 (the keyword alone doubles its cost)
        values["info"] = dict(zip(info, arrays[len(plain) :], strict=True)) if info else {}
        return timestep

    return assemble


def map_arrays(function: Callable[[Array], Array], timestep: TimeStep) -> TimeStep:
    arrays = flatten(timestep)
    return assembler(arrays)([function(array) for array in arrays.values()])
