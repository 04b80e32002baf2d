"""Reads one kernel out of a PTX file: its instructions, its variables and where branches rejoin."""

import functools
import re
from dataclasses import dataclass

import numpy as np

_VARIABLE = re.compile(
    r"^\s*\.(global|shared|local) \.align \d+ \.[a-z](\d+)\s+(\S+?)(?:\[(\d+)\])?(?: = (.*))?;",
    re.M,
)
_LOCATION = re.compile(r"\.loc\s+([\d ]+)(?:, function_name (\S+), inlined_at ([\d ]+))?$")
_INSTRUCTION = re.compile(r"(?:@(!?%\w+)\s+)?([a-z][\w.:]*)\s*(.*);")
_NAME = re.compile(r"^(\$L__info_string\d+):\n((?:\.b8 .*\n)+)", re.M)


@dataclass(frozen=True)
class Instruction:
    """`callers` has the mangled names of the functions that it was inlined from."""

    guard: str | None
    name: str
    modifiers: tuple
    operands: tuple
    callers: str


@dataclass(frozen=True)
class Kernel:
    """`variables` has each one's space and first bytes. `rejoins` is by the place of a branch."""

    instructions: list
    labels: dict
    variables: dict
    rejoins: dict


def literal(text):
    """The bits of a number as PTX writes it."""
    return int(text[2:], 16) if text.startswith("0f") else int(text.rstrip("U"), 0) % 2**64


@functools.cache
def read(ptx, name):
    header = ptx[: ptx.index(".entry ")]
    body = ptx.split(f".entry {name}(")[1].split("\n{\n", 1)[1].split("\n}\n")[0]
    instructions, labels = _read_body(body, _function_names(ptx))
    variables = {
        found[2]: (found[0], _first_bytes(found[1], found[3], found[4]))
        for found in _VARIABLE.findall(f"{header}\n{body}")
        if found[2] + "]" in body or re.search(re.escape(found[2]) + "[;+]", body)
    }
    return Kernel(instructions, labels, variables, _rejoins(instructions, labels))


def _first_bytes(bits, count, initialiser):
    values = np.zeros(int(count or 1), f"u{int(bits) // 8}")
    given = [literal(text) for text in re.findall(r"[-\w]+", initialiser)]
    values[: len(given)] = np.array(given, np.uint64).astype(values.dtype)
    return values.view(np.uint8)


def _function_names(ptx):
    return {
        label: bytes(map(int, re.findall(r"(?<=[ ,])\d+", codes))).decode()
        for label, codes in _NAME.findall(ptx)
    }


def _read_body(body, function_names):
    instructions, labels = [], {}
    callers_at, callers = {}, ""
    for line in map(str.strip, body.split("\n")):
        if location := _LOCATION.match(line):
            place, function, inlined_at = location.groups()
            callers = callers_at.get(inlined_at, "") + function_names.get(function, "")
            callers_at[place] = callers
        elif line.endswith(":"):
            labels[line[:-1]] = len(instructions)
        elif found := _INSTRUCTION.match(line):
            name, *modifiers = found[2].split(".")
            operands = re.findall(r"\{.*?\}|[^,\s]+", found[3])
            instructions.append(
                Instruction(found[1], name, tuple(modifiers), tuple(operands), callers)
            )
    return instructions, labels


def _rejoins(instructions, labels):
    """Threads that a branch parts meet again at the first instruction on all their ways out."""
    end = len(instructions)

    def successors(place):
        one = instructions[place]
        onward = [place + 1] if one.guard or one.name not in ("bra", "ret") else []
        target = labels[one.operands[0]] if one.name == "bra" else end
        return onward + [target] * (one.name in ("bra", "ret"))

    # Each place's post-dominators, as the bits of an integer.
    following = [successors(place) for place in range(end)]
    ahead = [2 ** (end + 1) - 1] * end + [1 << end]
    settled = False
    while not settled:
        before = ahead.copy()
        for place in reversed(range(end)):
            common = functools.reduce(int.__and__, (ahead[after] for after in following[place]))
            ahead[place] = common | 1 << place
        settled = ahead == before
    place_of = {places: place for place, places in enumerate(ahead)}
    return {
        place: place_of[ahead[place] ^ 1 << place]
        for place in range(end)
        if len(following[place]) == 2
    }
