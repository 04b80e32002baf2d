"""Reads and writes what a game declares in `Spec.attributes`, and its parameters."""

import operator
from collections.abc import Container, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Attribute, Env, to_numpy

_Path = tuple[str | int, ...]

WHERE_TO_LOOK = "The game is in env.unwrapped.batch: see its state, params and options."
_WIDEST = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.bool_}


@dataclass
class _Loan:
    """One env's array in a user's hands, and its bytes when it last agreed with the game."""

    attribute: Attribute
    array: NDArray[Any]
    agreed: bytes = b""

    def renew(self, rows: NDArray[Any]) -> None:
        self.array[...] = rows[0]
        self.agreed = self.array.tobytes()


class Attributes:
    """One env lends its arrays, as the originals do, so that a write in place counts too.

    While `pending`, an adapter calls `settle` before it uses the game and `follow` after it has
    moved the game on. A batch's arrays are read-only copies.
    """

    def __init__(self, batch: Env) -> None:
        self.batch = batch
        self.declared = dict(batch.spec.attributes(batch)) if batch.spec.attributes else {}
        self.members = {name: self._parameter(name) for name in batch.params} | self.declared
        self.pending = False
        self._lends = batch.generator is not None
        self._changed = False
        self._loans: dict[int, _Loan] = {}
        self._parts: dict[int, tuple[Mapping[str, Any], _Part]] = {}

    def __getstate__(self) -> dict[str, Any]:
        self._collect_all()
        return {"batch": self.batch, "changed": self._changed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Attributes.__init__(self, state["batch"])
        self._changed = self.pending = state["changed"]

    def get(self, name: str, member: Any, path: _Path = ()) -> Any:
        if not isinstance(member, Attribute):
            return self._shown(member, (*path, name))
        loan = self._loans.get(id(member))
        if loan:
            self._collect(loan)
        rows = self.rows(name, member)
        if not isinstance(rows, np.ndarray):
            return self._shown(rows, (*path, name))
        if self._lends and member.write and rows.ndim > 1:
            loan = loan or _Loan(member, _widened(rows[0]))
            loan.renew(rows)
            self._loans[id(member)], self.pending = loan, True
            return loan.array
        if self._lends or (len(rows) == 1 and member.env_axis is None):
            return row_of(rows, 0)
        rows = np.broadcast_to(rows, (self.batch.num_envs, *rows.shape[1:]))
        return _read_only(np.moveaxis(rows, 0, member.env_axis or 0))

    def set(self, name: str, member: Any, value: Any, path: _Path = ()) -> None:
        if not isinstance(member, Attribute) or member.write is None or value is None:
            # Assigning what is there already changes nothing, so nothing is ignored.
            if _same(self.get(name, member, path), value):
                return
            if getattr(member, "write", None) is None:
                raise AttributeError(_refusal(name, member))
        loan = self._loans.get(id(member))
        if loan and value is loan.array:
            self._collect(loan)
            return
        given, present = to_numpy(value), self.rows(name, member)
        if not isinstance(present, np.ndarray) or given.ndim != present.ndim:
            rows = given[None]
        elif self._lends:
            rows = given if given.size == 1 else given[None]
        else:
            rows = np.moveaxis(given, member.env_axis or 0, 0)
        self.write(name, member, rows)
        self._loans.pop(id(member), None)

    def rows(self, name: str, attribute: Attribute) -> Any:
        if attribute.read is None:
            raise AttributeError(f"{self.batch.spec.name} has no {name} here. {attribute.advice}")
        return attribute.read()

    def write(self, name: str, attribute: Attribute, rows: NDArray[Any]) -> None:
        if attribute.write is None:
            raise AttributeError(_refusal(name, attribute))
        if len(rows) not in (1, self.batch.num_envs):
            raise ValueError(f"{name} has values for {len(rows)} envs, not {self.batch.num_envs}")
        attribute.write(rows[:1] if (rows == rows[:1]).all() else rows)
        self.note_change()

    def note_change(self) -> None:
        self._changed = self.pending = True

    def settle(self) -> bool:
        """Gives the game what was written in place, and says if it has changed since last asked."""
        self._collect_all()
        changed, self._changed, self.pending = self._changed, False, bool(self._loans)
        return changed

    def follow(self, *ended: str) -> None:
        """Updates the lent arrays, and lets go of those that live for what has `ended`."""
        for key, loan in list(self._loans.items()):
            if loan.attribute.live_for in ended:
                del self._loans[key]
            else:
                loan.renew(self.rows("", loan.attribute))

    def part_at(self, path: _Path) -> Any:
        """Pickles call this by name."""
        root = str(path[0])
        found = self.get(root, self.members[root])
        for step in path[1:]:
            found = found[step] if isinstance(step, int) else getattr(found, step)
        return found

    def marked_parts(self) -> list[Any]:
        """Those that have attributes of a user's own."""
        return [part for _, part in self._parts.values() if vars(part)]

    def _parameter(self, name: str) -> Attribute:
        batch = self.batch
        return Attribute(
            lambda: to_numpy(batch.params[name]), lambda rows: batch.params.__setitem__(name, rows)
        )

    def _collect_all(self) -> None:
        for loan in self._loans.values():
            self._collect(loan)

    def _collect(self, loan: _Loan) -> None:
        if loan.array.tobytes() != loan.agreed:
            try:
                self.write("", loan.attribute, loan.array[None])
            finally:
                # A bad value is refused once, and the array shows the game's again.
                loan.renew(self.rows("", loan.attribute))

    def _shown(self, value: Any, path: _Path) -> Any:
        if isinstance(value, list):
            return _FixedList(self._shown(item, (*path, i)) for i, item in enumerate(value))
        if not isinstance(value, Mapping):
            return value
        if id(value) not in self._parts:
            self._parts[id(value)] = value, _Part(self, value, path)
            # Each inner part gets the path by which it is always found.
            for name, member in value.items():
                self._shown(member, (*path, name))
        return self._parts[id(value)][1]


class _FixedList(list[Any]):
    """Reads as the original's list does. A change to it could not reach the game."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("This list is fixed when the env is made. For one of your own, copy it.")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> Any:
        return list, (list(self),)


class _Part:
    """An object that a game declares as a dict. It takes a user's own attributes too."""

    __slots__ = ("__dict__", "_deleted", "_members", "_path", "_table")

    def __init__(self, table: Attributes, members: Mapping[str, Any], path: _Path) -> None:
        for name, value in ("_table", table), ("_members", members), ("_path", path):
            object.__setattr__(self, name, value)
        object.__setattr__(self, "_deleted", set())

    def __repr__(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self._path)
        return f"<{self._table.batch.spec.name}{''.join(steps)}>"

    def __dir__(self) -> list[str]:
        return [*self._members, *vars(self)]

    def __getattr__(self, name: str) -> Any:
        if name not in self._members:
            raise AttributeError(f"{self!r} has no {name!r}. {WHERE_TO_LOOK}")
        refuse_deleted(name, self._deleted)
        return self._table.get(name, self._members[name], self._path)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._members:
            self._table.set(name, self._members[name], value, self._path)
            self._deleted.discard(name)
        else:
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        if name in self._members:
            getattr(self, name)  # Raises if it is not there.
            self._deleted.add(name)
        else:
            object.__delattr__(self, name)

    def __copy__(self) -> SimpleNamespace:
        """What it holds now. As in the originals, to assign to this leaves the game alone."""
        present = (name for name in dir(self) if hasattr(self, name))
        return SimpleNamespace(**{name: getattr(self, name) for name in present})

    def __reduce__(self) -> Any:
        """A deep copy belongs to a copy of the game."""
        return operator.methodcaller("part_at", self._path), (self._table,), vars(self)


def refuse_deleted(name: str, deleted: Container[str]) -> None:
    """`mock.patch` ends by deleting an attribute, and assigns the old value only if it is gone."""
    if name in deleted:
        raise AttributeError(f"{name} was deleted. The game keeps its value until one is assigned.")


def _refusal(name: str, member: Any) -> str:
    return f"{name} cannot be changed. {getattr(member, 'advice', '')}".strip()


def row_of(rows: NDArray[Any], env: int) -> Any:
    """One env's value. A float32 reads as the decimal that it was given as: 9.8, not 9.80000019."""
    row = rows[env % len(rows), ...]
    if row.ndim:
        return _read_only(_widened(row))
    return float(str(row[()])) if row.dtype == np.float32 else row.item()


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    """A copy in which what is assigned is not cut to fit, before the game can check it."""
    return array.astype(_WIDEST.get(array.dtype.kind, array.dtype))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array = array.copy()
    array.flags.writeable = False
    return array


def _same(present: Any, value: Any) -> bool:
    return present is value or np.array_equal(np.array(present, object), np.array(value, object))
