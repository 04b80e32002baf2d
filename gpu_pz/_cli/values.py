"""Reads counts and the values of options, as people type them."""

import ast
import math
import os
import re
from decimal import Decimal
from typing import Any

import typer

from gpu_pz._files import user_path

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": math.inf}
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}
_COUNT = re.compile(
    r"([+-]?(?:\d{1,3}(?:[, ]\d{3})+|[\d_]{0,30})(?:\.\d{0,30})?(?:e[+-]?\d{1,2})?) ?([kmbg]?)"
)
# A thousand in much of Europe, and one elsewhere.
_AMBIGUOUS_COUNT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
# Those that can mean nothing else: 3m is a map, and 64,128 a pair.
_COUNT_AS_A_VALUE = re.compile(r"\d+(\.\d+)?[kKM]|[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*")
_NAME = r"[^\s,\[\]{}()'\"]+"
_NAMES = re.compile(rf"{_NAME}(,{_NAME})+|\[ *{_NAME}( *, *{_NAME})* *\]")


def parse_count(given: str | int) -> int:
    """A flag's text, or its default."""
    text = str(given).strip().lower()
    if _AMBIGUOUS_COUNT.fullmatch(text):
        raise typer.BadParameter(f"{text} could be a fraction or thousands. Write it with no point")
    if (parts := _COUNT.fullmatch(text)) and re.match(r"[^e]*\d", text):
        count = Decimal(re.sub("[, _]", "", parts[1])) * _SCALES[parts[2]]
        if count == int(count):
            return int(count)
    raise typer.BadParameter(f"{given!r} is not a whole number such as 1000, 1,000, 1e3, 1k or 2M")


def parse_value(text: str) -> Any:
    """A Python literal, a count or a list of names if it reads as one, and otherwise text."""
    if _COUNT_AS_A_VALUE.fullmatch(text):
        return parse_count(text)
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        if _NAMES.fullmatch(text) and not os.path.exists(user_path(text)):
            return [parse_value(name.strip()) for name in text.strip("[]").split(",")]
        return _WORDS.get(text.lower(), text)
