"""Checks of plain arguments, with messages that name the argument."""

import difflib
import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

__all__ = [
    "INT32_MAX",
    "flag",
    "one_of",
    "real_number",
    "step_limit",
    "unknown_name",
    "whole_number",
]

INT32_MAX = 2**31 - 1


def whole_number(name: str, value: Any, low: int = 0, high: int = INT32_MAX) -> int:
    whole_float = isinstance(value, float | np.floating) and float(value).is_integer()
    if isinstance(value, bool) or not (isinstance(value, numbers.Integral) or whole_float):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {int(value):,}")
    return int(value)


def real_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    size = abs(value if isinstance(value, int) else float(value))  # An int may overflow a float.
    if not size <= float(np.finfo(np.float32).max):
        raise ValueError(f"{name} must be finite as a float32, not {value}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def step_limit(name: str, value: Any) -> int | None:
    # People spell "no limit" as inf, 1e10 or sys.maxsize.
    endless = isinstance(value, int | float | np.integer | np.floating) and value >= 2**31
    return None if value is None or endless else whole_number(name, value, low=1)


def one_of(what: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise ValueError(unknown_name(what, value, known))
    return value


def unknown_name(what: str, name: Any, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(name).lower(), list(known), n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {name!r}.{hint} Known: {', '.join(known) or 'none'}."
