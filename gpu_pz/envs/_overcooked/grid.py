"""Reads the picture of a kitchen: one character a cell."""

from __future__ import annotations

import re

from gpu_pz.envs._overcooked.layout import Grid, Position, Terrain
from gpu_pz.envs._overcooked.values import LayoutError

MAX_SIDE = 32
MAX_CHEFS = 4

_TERRAIN = {
    " ": Terrain.FLOOR,
    "P": Terrain.POT,
    "X": Terrain.COUNTER,
    "O": Terrain.ONIONS,
    "T": Terrain.TOMATOES,
    "D": Terrain.DISHES,
    "S": Terrain.SERVING,
}
_DIGITS = "123456789"
_LEGEND = (
    "X (counter), P (pot), O (onions), T (tomatoes), D (dishes), S (serving), "
    f"a space (floor) and 1 to {MAX_CHEFS} (chefs)"
)
_NEEDED = {
    "P": "pot (P)",
    "D": "dish dispenser (D)",
    "S": "serving hatch (S)",
    "OT": "onion or tomato dispenser (O or T)",
}
# The space after # tells a comment from a wall drawn with #, which deserves an error.
_COMMENT = re.compile(r"(?<!\S)#+\s.*")


def parse_grid(text: str) -> tuple[Grid, list[Position]]:
    """The terrain, and where each chef starts."""
    rows = [row for line in text.splitlines() if (row := _COMMENT.sub("", line).strip())]
    _check_size(rows)
    for y, row in enumerate(rows):
        if fault := _row_fault(row, len(rows[0]), is_edge=y in (0, len(rows) - 1)):
            raise LayoutError(f"row {y + 1} of the grid, {row!r}, {fault}")
    cells = {(x, y): symbol for y, row in enumerate(rows) for x, symbol in enumerate(row)}
    for symbols, name in _NEEDED.items():
        if set(symbols).isdisjoint(cells.values()):
            raise LayoutError(f"the grid has no {name}. Add one.")
    terrain = {cell: _TERRAIN.get(symbol, Terrain.FLOOR) for cell, symbol in cells.items()}
    return Grid(terrain, len(rows[0]), len(rows)), _chef_starts(cells)


def _check_size(rows: list[str]) -> None:
    if not rows:
        raise LayoutError(f"the grid is empty. Draw it with {_LEGEND}.")
    width, height = max(map(len, rows)), len(rows)
    if max(width, height) > MAX_SIDE:
        raise LayoutError(
            f"the grid is {width} wide and {height} high; the limit is {MAX_SIDE} each way."
        )


def _row_fault(row: str, width: int, is_edge: bool) -> str | None:
    for x, symbol in enumerate(row):
        if symbol == "\t":
            return f"has a tab in column {x + 1}. Write one space for each floor cell."
        if symbol not in _TERRAIN and symbol not in _DIGITS:
            return f"has {symbol!r} in column {x + 1}. A grid is made of {_LEGEND}."
    if len(row) != width:
        return (
            f"is {len(row)} wide, but row 1 is {width} wide. "
            "Rows must be equally wide, and cannot begin or end with floor."
        )
    for x in range(width) if is_edge else (0, width - 1):
        if row[x] in " " + _DIGITS:
            return f"is open to the outside in column {x + 1}. Close the border, as with X."
    return None


def _chef_starts(cells: dict[Position, str]) -> list[Position]:
    starts: dict[int, Position] = {}
    for (x, y), symbol in cells.items():
        if symbol in _DIGITS and starts.setdefault(int(symbol), (x, y)) != (x, y):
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
