"""`get_attr` and `set_attr`, for the adapters that show agents as sub-environments."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpu_pz import to_numpy
from gpu_pz.options import unknown_name
from gpu_pz.wrappers._shared.adapter import Adapter, own_names
from gpu_pz.wrappers._shared.attributes import row_of
from gpu_pz.wrappers._shared.slot_env import SlotEnv

WRAPPER_METHODS = ("get_wrapper_attr", "set_wrapper_attr", "has_wrapper_attr")
# How like one of the game's names another must be, to be taken for a slip of the pen.
_MISSPELT = 0.85


class SlotAdapter(Adapter):
    """The game's attributes belong to a slot's env. A user's own belong to the slot."""

    _slots: SlotEnv

    def _look_again(self) -> None:
        self._slots.forget_latest()

    def _get_in_slots(self, name: str, slots: Sequence[int]) -> list[Any]:
        table = self._attributes
        if name in table.members:
            rows = table.rows(name, table.members[name])
            if isinstance(rows, np.ndarray):
                return [row_of(rows, slot // len(self._slots.agents)) for slot in slots]
            if isinstance(rows, Mapping) and self.batch.num_envs > 1:
                raise AttributeError(
                    f"There is one {name} for the whole batch: env.unwrapped.{name}"
                )
            return [table.get(name, table.members[name])] * len(slots)
        own = vars(self).get("_slot_values", {}).get(name, {})
        return [own[slot] if slot in own else getattr(self, name) for slot in slots]

    def _set_in_slots(self, name: str, slots: Sequence[int], values: Sequence[Any]) -> None:
        table = self._attributes
        if name in table.members:
            self._set_in_envs(name, slots, values)
        elif name == "render_mode" and len(set(values)) == 1 and len(slots) == self._slots.count:
            self.render_mode = values[0]
        elif name in own_names(type(self)):
            raise AttributeError(f"{name} belongs to the whole batch, and cannot be set in slots")
        elif difflib.get_close_matches(name, table.members, cutoff=_MISSPELT):
            raise AttributeError(unknown_name("parameter", name, list(table.members)))
        else:
            own = vars(self).setdefault("_slot_values", {}).setdefault(name, {})
            own.update(zip(slots, values, strict=True))

    def _set_in_envs(self, name: str, slots: Sequence[int], values: Sequence[Any]) -> None:
        table, count = self._attributes, self.batch.num_envs
        attribute = table.members[name]
        present = table.rows(name, attribute)
        if attribute.write is None or not isinstance(present, np.ndarray):
            for value in {id(value): value for value in values}.values():
                table.set(name, attribute, value)
            return
        by_env: dict[int, Any] = {}
        for slot, value in zip(slots, values, strict=True):
            env, given = slot // len(self._slots.agents), to_numpy(value).tolist()
            if by_env.setdefault(env, given) != given:
                raise ValueError(f"The slots of env {env} share their {name}, so give them one")
        before = present.tolist()
        rows = [by_env[env] if env in by_env else before[env % len(before)] for env in range(count)]
        table.write(name, attribute, np.array(rows))

    def _call_wrapper_method(
        self, method: str, slots: Sequence[int], /, name: str, *value: Any, **keywords: Any
    ) -> list[Any]:
        """What one of `WRAPPER_METHODS` would give in each of Gymnasium's sub-environments."""
        if method == "get_wrapper_attr":
            return self._get_in_slots(name, slots)
        if method == "has_wrapper_attr":
            return [self._has_in_slot(name, slot) for slot in slots]
        return self._set_wrapper_attr(slots, name, *value, **keywords)

    def _set_wrapper_attr(
        self, slots: Sequence[int], name: str, value: Any, *, force: bool = True
    ) -> list[bool]:
        known = force or name in self._attributes.members
        taken = [known or self._has_in_slot(name, slot) for slot in slots]
        if chosen := [slot for slot, takes in zip(slots, taken, strict=True) if takes]:
            self._set_in_slots(name, chosen, [value] * len(chosen))
        return taken

    def _has_in_slot(self, name: str, slot: int) -> bool:
        if name in self._attributes.members:
            return self._attributes.members[name].read is not None
        return slot in vars(self).get("_slot_values", {}).get(name, {}) or hasattr(self, name)
