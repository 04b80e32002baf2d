"""Writes what the rules pass to printf (engine/messages.cuh) on Python's stdout."""

import ctypes
import re
import struct
import sys
import warnings
from collections.abc import Callable, Generator, Iterator

import numpy as np
from numpy.typing import NDArray

from gpu_pz._codegen.messages import Messages

_INT32, _INT64, _UNSIGNED, _FLOAT, _DOUBLE, _TEXT = range(6)
_TEXT_WORDS, _LOG_WORDS = 2 * 1024 // 8, 2**19
_CONVERSION = re.compile(
    r"%([-+ #0]*)(\d+|\*)?(?:\.(\d*|\*))?(hh|h|ll|l|j|z|t|L)?([diuoxXfFeEgGaAcsp%])"
)
_NARROW_BITS = {"hh": 8, "h": 16}

_Value = tuple[int, int | float | str]


def _value(kind: int, bits: int) -> _Value:
    if kind == _TEXT:
        return kind, ctypes.string_at(bits).decode(errors="replace")
    code = {_FLOAT: "<f", _DOUBLE: "<d", _UNSIGNED: "<Q"}.get(kind, "<q")
    return kind, struct.unpack_from(code, bits.to_bytes(8, "little"))[0]


def _text_of(address: int) -> str:
    """Of the Message there."""
    count = ctypes.c_int64.from_address(address + 8).value
    words = (ctypes.c_uint64 * (2 * count)).from_address(address + 16)
    values = map(_value, words[::2], words[1::2])
    pattern = str(next(values)[1])
    return _CONVERSION.sub(lambda conversion: _converted(conversion, values), pattern)


def _converted(conversion: re.Match[str], values: Iterator[_Value]) -> str:
    """As C would, except that a value of the wrong type is shown as what it is."""
    flags, width, precision, length, letter = conversion.groups()
    if letter == "%":
        return "%"
    try:
        width = str(int(next(values)[1])) if width == "*" else width or ""
        digits = int(next(values)[1] if precision == "*" else precision or 0)
        kind, value = next(values)
    except (StopIteration, ValueError, OverflowError):
        return conversion[0]
    precision = "" if precision is None or digits < 0 else f".{digits}"
    if isinstance(value, str):
        letter = "s"
    elif letter in "aA":
        value, letter = float(value).hex(), "s"
    elif isinstance(value, float):
        letter = letter if letter in "fFeEgG" else "g"
    elif letter == "c":
        value %= 256
    elif letter == "p":
        flags, letter = f"{flags}#", "x"
    elif letter == "s":
        letter = "d"
    elif letter in "uoxX":
        value %= 2 ** _NARROW_BITS.get(length, 32 if kind == _INT32 else 64)
    return f"%{flags}{width}{precision}{letter}" % value


def _write(text: str) -> None:
    # The rules may be about to crash. A notebook's stream is slow to flush, and does so by itself.
    print(text, end="", flush=sys.stdout is sys.__stdout__)


class CpuPrinter:
    """The function at `address` prints a message while the rules wait."""

    def __init__(self) -> None:
        self._errors: list[BaseException] = []
        printer = _print_each(self._errors)
        next(printer)
        self._function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(printer.send)
        self.address = ctypes.cast(self._function, ctypes.c_void_p).value or 0

    def launch(self, entry: Callable[[bytes], int], packed: bytes) -> int:
        fault = entry(packed)
        if self._errors:
            raise self._errors.pop()
        return fault


def _print_each(errors: list[BaseException]) -> Generator[None, int, None]:
    """No exception can pass through the rules, so one is kept for when they return.

    Ctrl-C strikes as soon as Python runs again, and only a generator is inside its `try` by then.
    """
    while True:
        try:
            while True:
                address = yield
                if not errors:
                    _write(_text_of(address))
        except GeneratorExit:
            return
        except BaseException as error:
            errors.append(error)


def transcript_words(messages: Messages) -> int:
    """The size of cuda_messages.cuh's Transcript."""
    if messages.prints:
        return _TEXT_WORDS + 1 + _LOG_WORDS
    return _TEXT_WORDS + 2 if messages.asserts else 0


def print_transcript(transcript: NDArray[np.int64], rewind: Callable[[], None]) -> None:
    """Prints and empties the log of a GPU that has stopped writing to it, one env after another."""
    log = transcript[_TEXT_WORDS + 1 :]
    overflowed, messages, at = transcript[_TEXT_WORDS], [], 0
    while words := log.item(at):
        messages.append((log.item(at + 1), _text_of(log.ctypes.data + 8 * (at + 1))))
        at += words
    if not (at or overflowed):
        return
    log[:at] = transcript[_TEXT_WORDS] = 0
    rewind()
    _write("".join(text for _, text in sorted(messages, key=lambda message: message[0])))
    if overflowed:
        warnings.warn(
            f"The rules printed more than a GPU's log holds, so all but {len(messages):,} messages "
            "are lost. Print for fewer envs: `if (w.env_index == 0) printf(...)`.",
            stacklevel=1,
        )
