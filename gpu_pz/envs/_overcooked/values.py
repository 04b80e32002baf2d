"""Plain values out of a layout's text, and checks on them that say what is wrong."""

from __future__ import annotations

import ast
import difflib
import math
import reprlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gpu_pz.options import unknown_name, whole_number

MAX_REWARD = 1e9

_JSON_WORDS = {"null": None, "true": True, "false": False, "Infinity": math.inf}


class LayoutError(ValueError):
    """A layout cannot be used. The message says where and why."""


def parse_literal(source: str) -> object:
    """Reads Python's or JSON's notation for plain values. Nothing is evaluated."""
    try:
        return _value(ast.parse(source, mode="eval").body, source)
    except LayoutError:
        raise
    except SyntaxError as error:
        place = f"line {error.lineno}: " if error.lineno else ""
        raise LayoutError(f"{place}{error.msg}. Write a Python dict or a JSON object.") from None
    except ValueError as error:
        raise LayoutError(f"it is not plain text ({error}). Save it as UTF-8.") from None
    except (RecursionError, MemoryError):  # how the parser reports a depth that it cannot follow
        raise LayoutError("it is nested too deeply to be a layout.") from None


def _value(node: ast.expr, source: str) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return -value
        case ast.Name(word) if word in _JSON_WORDS:
            return _JSON_WORDS[word]
        case ast.Call(ast.Name("float"), [ast.Constant("inf")], []):
            return math.inf
        case ast.List(elements) | ast.Tuple(elements):
            return [_value(element, source) for element in elements]
        case ast.Dict(keys, values):
            entries = {}
            for key, entry in zip(keys, values, strict=True):
                if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
                    raise LayoutError(f"line {entry.lineno}: a key must be a name in quotes.")
                if key.value in entries:
                    raise LayoutError(f"line {key.lineno}: {shown(key.value)} is given twice.")
                entries[key.value] = _value(entry, source)
            return entries
    line = source.split("\n")[node.lineno - 1].encode()
    code = line[node.col_offset : node.end_col_offset if node.end_lineno == node.lineno else None]
    raise LayoutError(
        f"line {node.lineno}: {shown(code.decode())} is code, and a layout is never run. "
        "Write a finite number, a string in quotes, a list or a dict."
    )


def plain(value: Any) -> Any:
    """A user's objects as values that `parse_literal` could give, or else as their type's name."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"


def shown(value: object) -> str:
    """`value` as it goes into a message, cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 64:  # Python refuses to print the longest
        return "a huge number"
    if isinstance(value, list | dict):
        return f"a {type(value).__name__} of {len(value)}"
    return reprlib.repr(value)


def record(
    value: object, what: str, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    """A dict with known keys. As in the original, None stands for a key that is not given."""
    if not isinstance(value, dict):
        raise LayoutError(f"{what} must be a dict, not {shown(value)}.")
    known = [*required, *optional]
    for key in value:
        if key not in known:
            raise LayoutError(unknown_name(f"key in {what}:", key[:100], known))
    given = {key: entry for key, entry in value.items() if entry is not None}
    for key in required:
        if key not in given:
            raise LayoutError(f"{what} needs the key {key!r}.")
    return given


def extended_record(
    value: object, what: str, required: Collection[str], optional: Collection[str]
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """A `record`, and the keys that a fork has added to it. A misspelt key is still refused."""
    if not isinstance(value, dict):
        return record(value, what, required, optional), ()
    known = [*required, *optional]
    absent = [key for key in known if key not in value]
    added = dict.fromkeys(key for key in value if key not in known and not _is_slip(key, absent))
    kept = {key: entry for key, entry in value.items() if key not in added}
    return record(kept, what, required, optional), tuple(added)


def _is_slip(key: str, meant: Collection[str]) -> bool:
    as_long = [name.lower() for name in meant if abs(len(name) - len(key)) <= 1]
    return bool(difflib.get_close_matches(key.lower(), as_long, cutoff=0.85))


def sequence(value: object, what: str) -> Sequence[Any]:
    if not isinstance(value, list):
        raise LayoutError(f"{what} must be a list, not {shown(value)}.")
    return value


def number(value: object, what: str, low: float = -MAX_REWARD, high: float = MAX_REWARD) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise LayoutError(
            f"{what} must be a number from {low:,.0f} to {high:,.0f}, not {shown(value)}."
        )
    return value


def integer(value: object, what: str, low: int, high: int) -> int:
    """JSON does not tell 3.0 from 3."""
    checked = number(value, what, low, high)
    try:
        return whole_number(what, checked if checked % 1 else int(checked), low, high)
    except TypeError as error:
        raise LayoutError(f"{error}.") from None
