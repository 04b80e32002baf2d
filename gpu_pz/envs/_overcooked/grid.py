"""Reads the picture of a kitchen: one character a cell."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gpu_pz.envs._overcooked.layout import Grid, Position, Terrain
from gpu_pz.envs._overcooked.values import LayoutError, plain, shown
from gpu_pz.options import whole_number

MAX_SIDE = 32
MAX_CHEFS = 4
# In a whole list, once padded. With more, a GPU's table of backgrounds could pass 2 GiB.
MAX_CELLS = 2**19


class Alphabet(NamedTuple):
    terrain: Mapping[str, Terrain]
    chefs: str
    legend: str

    @property
    def symbols(self) -> set[str]:
        return {*self.terrain, *self.chefs}


_SHARED = {" ": Terrain.FLOOR, "P": Terrain.POT, "O": Terrain.ONIONS}
OVERCOOKED_AI = Alphabet(
    _SHARED
    | {"X": Terrain.COUNTER, "T": Terrain.TOMATOES, "D": Terrain.DISHES, "S": Terrain.SERVING},
    "123456789",
    "X (counter), P (pot), O (onions), T (tomatoes), D (dishes), S (serving), "
    f"a space (floor) and 1 to {MAX_CHEFS} (chefs)",
)
JAXMARL = Alphabet(
    _SHARED | {"W": Terrain.COUNTER, "B": Terrain.DISHES, "X": Terrain.SERVING},
    "A",
    "W (counter), P (pot), O (onions), B (dishes), X (serving), a space (floor) and A (chefs)",
)
_NEEDED = {
    "pot": [Terrain.POT],
    "dish dispenser": [Terrain.DISHES],
    "serving hatch": [Terrain.SERVING],
    "onion or tomato dispenser": [Terrain.ONIONS, Terrain.TOMATOES],
}
# The space after # tells a comment from a wall drawn with #, which deserves an error.
_COMMENT = re.compile(r"(?<!\S)#+\s.*")


def parse_grid(text: str) -> tuple[Grid, list[Position], Alphabet]:
    """The terrain, where each chef starts, and whose letters it is drawn in."""
    rows = [row for line in text.splitlines() if (row := _COMMENT.sub("", line).strip())]
    _check_size(rows)
    alphabet = _alphabet_of(set("".join(rows)))
    for y, row in enumerate(rows):
        if fault := _row_fault(row, alphabet, len(rows[0]), is_edge=y in (0, len(rows) - 1)):
            raise LayoutError(f"row {y + 1} of the grid, {row!r}, {fault}")
    cells = {(x, y): symbol for y, row in enumerate(rows) for x, symbol in enumerate(row)}
    for name, kinds in _NEEDED.items():
        symbols = [symbol for symbol, kind in alphabet.terrain.items() if kind in kinds]
        if set(symbols).isdisjoint(cells.values()):
            raise LayoutError(f"the grid has no {name} ({' or '.join(symbols)}). Add one.")
    terrain = {cell: alphabet.terrain.get(symbol, Terrain.FLOOR) for cell, symbol in cells.items()}
    starts = _lettered_starts(cells) if alphabet is JAXMARL else _numbered_starts(cells)
    return Grid(terrain, len(rows[0]), len(rows)), starts, alphabet


def grid_shape(name: str, value: Any) -> tuple[int, int]:
    """An option that gives a width and a height."""
    sides = plain(value)
    if not isinstance(sides, list) or len(sides) != 2:
        raise TypeError(f"{name} must be (width, height), not {shown(value)}")
    return (
        whole_number(f"The width of {name}", sides[0], 3, MAX_SIDE),
        whole_number(f"The height of {name}", sides[1], 3, MAX_SIDE),
    )


def check_total_cells(count: int, width: int, height: int) -> None:
    if count * width * height > MAX_CELLS:
        raise LayoutError(
            f"{count:,} layouts of {width} x {height} have {count * width * height:,} cells; "
            f"the limit is {MAX_CELLS:,}."
        )


def _alphabet_of(used: set[str]) -> Alphabet:
    """Each needs letters that the other lacks, so a grid that can be played is in just one."""
    original, jaxmarl = OVERCOOKED_AI.symbols, JAXMARL.symbols
    only_original, only_jaxmarl = used & original - jaxmarl, used & jaxmarl - original
    if only_original and only_jaxmarl:
        raise LayoutError(
            f"the grid mixes Overcooked-AI's {', '.join(sorted(only_original))} with JaxMARL's "
            f"{', '.join(sorted(only_jaxmarl))}, and is ambiguous: X is a counter in the first and "
            "a serving hatch in the second, and a digit is a chef in the first and an ingredient "
            "of OvercookedV2, another game, in the second. "
            f"Use either {OVERCOOKED_AI.legend}; or {JAXMARL.legend}."
        )
    return JAXMARL if only_jaxmarl else OVERCOOKED_AI


def _check_size(rows: list[str]) -> None:
    if not rows:
        raise LayoutError(f"the grid is empty. Draw it with {OVERCOOKED_AI.legend}.")
    width, height = max(map(len, rows)), len(rows)
    if max(width, height) > MAX_SIDE:
        raise LayoutError(
            f"the grid is {width} wide and {height} high; the limit is {MAX_SIDE} each way."
        )


def _row_fault(row: str, alphabet: Alphabet, width: int, is_edge: bool) -> str | None:
    for x, symbol in enumerate(row):
        if symbol == "\t":
            return f"has a tab in column {x + 1}. Write one space for each floor cell."
        if symbol not in alphabet.terrain and symbol not in alphabet.chefs:
            return f"has {symbol!r} in column {x + 1}. A grid is made of {alphabet.legend}."
    if len(row) != width:
        return (
            f"is {len(row)} wide, but row 1 is {width} wide. "
            "Rows must be equally wide, and cannot begin or end with floor."
        )
    for x in range(width) if is_edge else (0, width - 1):
        if row[x] in " " + alphabet.chefs:
            return f"is open to the outside in column {x + 1}. Close it with a counter."
    return None


def _lettered_starts(cells: dict[Position, str]) -> list[Position]:
    """As in JaxMARL, the chefs are numbered row by row."""
    starts = [cell for cell, symbol in cells.items() if symbol in JAXMARL.chefs]
    if not 1 <= len(starts) <= MAX_CHEFS:
        raise LayoutError(f"the grid has {len(starts)} chefs (A); it must have 1 to {MAX_CHEFS}.")
    return starts


def _numbered_starts(cells: dict[Position, str]) -> list[Position]:
    starts: dict[int, Position] = {}
    for (x, y), symbol in cells.items():
        if symbol.isdigit() and starts.setdefault(int(symbol), (x, y)) != (x, y):
            raise LayoutError(f"row {y + 1} of the grid has a second chef {symbol}. Renumber it.")
    last = max(starts, default=1)
    if last > MAX_CHEFS:
        raise LayoutError(
            f"row {starts[last][1] + 1} of the grid has chef {last}; the limit is {MAX_CHEFS}."
        )
    for chef in range(1, last + 1):
        if chef not in starts:
            raise LayoutError(f"the grid has no chef {chef}. Number the chefs from 1, with no gap.")
    return [starts[chef] for chef in sorted(starts)]
