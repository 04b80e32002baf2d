"""Whether a port's value is its original's, for values and spaces of any shape."""

import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

SPACES = ("observation_space", "action_space")
_NUMBERS = (int, float, np.number, np.bool_)
_SHORT_ROW = 16
# Rounding that builds up passes the tolerance by little, and a wrong rule mostly by far more.
_NEAR_MISS = 10


class Absent:
    """Stands for what one side lacks."""

    def __repr__(self) -> str:
        return "absent"


class Likeness:
    """Compares values by their dotted names, and keeps count of what it has seen."""

    def __init__(self, tolerance: float, ignore: Collection[str]) -> None:
        self._tolerance, self._ignore = tolerance, frozenset(ignore)
        self.compared: set[str] = set()
        self.skipped: set[str] = set()
        self.largest_difference = 0.0
        self.missed_narrowly = False

    def difference(self, name: str, ours: Any, theirs: Any) -> str | None:
        """The first that there is, in words."""
        if name in self._ignore:
            self.skipped.add(name)
            return None
        if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
            return self._by_key(name, ours, theirs)
        if _is_numeric(ours) and _is_numeric(theirs):
            return self._of_arrays(name, np.asarray(ours), np.asarray(theirs))
        if _is_sequence(ours) and _is_sequence(theirs) and len(ours) == len(theirs):
            return self._by_key(name, dict(enumerate(ours)), dict(enumerate(theirs)))
        self.compared.add(name)
        arrays = isinstance(ours, np.ndarray) or isinstance(theirs, np.ndarray)
        same = not arrays and ours == theirs
        return None if same else in_words(name, ours, theirs)

    def _by_key(self, name: str, ours: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> str | None:
        for key in {**theirs, **ours}:
            part = f"{name}.{key}"
            if name.partition(".")[0] == "info" and not (key in ours and key in theirs):
                self.skipped.add(part)
            elif found := self.difference(part, ours.get(key, Absent()), theirs.get(key, Absent())):
                return found
        return None

    def _of_arrays(self, name: str, ours: NDArray[Any], theirs: NDArray[Any]) -> str | None:
        self.compared.add(name)
        if ours.shape != theirs.shape:
            if not ours.size == theirs.size == 1:
                return in_words(f"the shape of {name}", ours.shape, theirs.shape)
            ours = ours.reshape(theirs.shape)
        kinds = {ours.dtype.kind, theirs.dtype.kind}
        if "f" in kinds and kinds <= set("biuf"):
            alike = self._close(name, ours.astype(np.float64), theirs.astype(np.float64))
        else:
            alike = np.asarray(ours == theirs)
        if alike.all():
            return None
        at = tuple(np.argwhere(~alike)[0].tolist())
        place = f"{name}{list(at) or ''}"
        found = f"{place} is {ours[at]!s} in the port, but {theirs[at]!s} in the original"
        if 1 < ours.size <= _SHORT_ROW and ours.ndim == 1:
            return f"{found}: {ours} against {theirs}"
        return found + (f" ({(~alike).sum()} of {alike.size} differ)" if alike.size > 1 else "")

    def _close(self, name: str, ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[np.bool_]:
        finite = np.isfinite(ours) & np.isfinite(theirs)
        if not name.startswith(SPACES):
            gap = float(np.abs(ours[finite] - theirs[finite]).max(initial=0))
            self.largest_difference = max(self.largest_difference, gap)
        slack, more = self._tolerance, self._tolerance * _NEAR_MISS
        close = np.asarray(np.isclose(ours, theirs, slack, slack, equal_nan=True))
        self.missed_narrowly = not close.all() and np.allclose(ours, theirs, more, more, True)
        return close


def in_words(name: str, ours: Any, theirs: Any) -> str:
    return f"{name} is {_shown(ours)} in the port, but {_shown(theirs)} in the original"


def _shown(value: Any) -> str:
    brief = reprlib.Repr()
    brief.maxlist = brief.maxtuple = brief.maxdict = _SHORT_ROW
    brief.maxother = brief.maxstring = 120
    return brief.repr(value)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, _NUMBERS) for item in value)
    return isinstance(value, (*_NUMBERS, np.ndarray))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def space_difference(likeness: Likeness, name: str, ours: Any, theirs: Any) -> str | None:
    found = likeness.difference(name, _outline(ours), _outline(theirs))
    # Two Dicts are equal in any order, but their values are flattened in their own.
    both = _leaves(ours), _leaves(theirs)
    orders = (", ".join(leaf for leaf in own if leaf in other) for own, other in (both, both[::-1]))
    found = found or likeness.difference(f"{name}.order", *orders)
    return found and f"{found}.\nThe port has {ours}, and the original {theirs}"


def _leaves(space: spaces.Space[Any], path: tuple[str, ...] = ()) -> list[str]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [".".join(path)]
    parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
    return [leaf for key, part in parts for leaf in _leaves(part, (*path, str(key)))]


def _outline(space: spaces.Space[Any]) -> Any:
    """What two spaces must share. Their dtypes are not part of it."""
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", **{key: _outline(part) for key, part in space.items()}}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", **{str(i): _outline(part) for i, part in enumerate(space)}}
    if isinstance(space, spaces.Box):
        low, high = _bound(space.low), _bound(space.high)
        return {"type": "Box", "shape": str(space.shape), "low": low, "high": high}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": space.n, "start": space.start}
    if isinstance(space, spaces.MultiDiscrete):
        return {"type": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "shape": str(space.shape)}
    return {"type": repr(space)}


def _bound(values: NDArray[Any]) -> NDArray[Any]:
    """Envs write "no bound" as infinity or as the largest float."""
    if values.dtype.kind != "f":
        return values
    wide = values.astype(np.float64)
    return np.where(np.abs(wide) >= np.finfo(np.float32).max, np.copysign(np.inf, wide), wide)
