"""From the `layout` option (a name, a path or text) to a checked `Layout`."""

from __future__ import annotations

import difflib
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from gpu_pz.envs._overcooked.grid import parse_grid
from gpu_pz.envs._overcooked.layout import POT_CAPACITY, Chef, Layout, Scene, Shaping
from gpu_pz.envs._overcooked.recipes import MENU_KEYS, parse_menu
from gpu_pz.envs._overcooked.start_state import parse_start_state, start_state_entries
from gpu_pz.envs._overcooked.values import LayoutError, number, parse_literal, record, shown

MAX_BYTES = 256 * 1024
MAX_CELLS = 2**17  # in a whole list, once padded

# The kitchens of Carroll et al. (2019), under the names that Overcooked-AI gives them.
CLASSIC = {
    "cramped_room": ["XXPXX", "O  2O", "X1  X", "XDXSX"],
    "asymmetric_advantages": ["XXXXXXXXX", "O XSXOX S", "X   P 1 X", "X2  P   X", "XXXDXDXXX"],
    "coordination_ring": ["XXXPX", "X 1 P", "D2X X", "O   X", "XOSXX"],
    "forced_coordination": ["XXXPX", "O X1P", "O2X X", "D X X", "XXXSX"],
    "counter_circuit_o_1order": ["XXXPPXXX", "X  2   X", "D XXXX S", "X  1   X", "XXXOOXXX"],
}
_CLASSIC_ORDERS = [{"ingredients": ["onion"] * 3}]

_SHAPING_KEYS = ("PLACEMENT_IN_POT_REW", "DISH_PICKUP_REWARD", "SOUP_PICKUP_REWARD")
# The original accepts these and never pays them.
_DISTANCE_SHAPING_KEYS = ("DISH_DISP_DISTANCE_REW", "POT_DISTANCE_REW", "SOUP_DISTANCE_REW")
# Keys that older and newer files have, each with the one value that changes nothing.
_FIXED_KEYS = {
    "num_items_for_soup": (POT_CAPACITY, f"A pot always takes {POT_CAPACITY} ingredients."),
    "max_num_ingredients": (POT_CAPACITY, f"A pot always takes {POT_CAPACITY} ingredients."),
    "start_order_list": (None, "List the soups in start_all_orders instead."),
    "old_dynamics": (None, "Pass old_dynamics as an option of the environment instead."),
}
_OPTIONAL_KEYS = (*MENU_KEYS, "rew_shaping_params", "start_state", "layout_name", *_FIXED_KEYS)
# Only where // cannot be Python's division.
_JSON_COMMENT = re.compile(r"(^|[,{\[] *)//")
_BRACE_OUTSIDE_COMMENT = re.compile(r"^[^#\n]*\{", re.MULTILINE)


def read_layouts(option: object) -> tuple[list[Layout], str | list[str]]:
    """One layout or a list of them, and the option with each path replaced by its file's text."""
    if not isinstance(option, list | tuple):
        layout, text = read_layout(option)
        return [layout], text
    if not option:
        raise LayoutError("The list of layouts is empty. Give at least one.")
    layouts, texts, width, height = [], [], 0, 0
    for index, source in enumerate(option):
        try:
            layout, text = read_layout(source)
        except LayoutError as error:
            raise LayoutError(f"layout[{index}]: {error}") from None
        layouts.append(layout)
        texts.append(text)
        chefs, first = len(layout.start.chefs), len(layouts[0].start.chefs)
        if chefs != first:
            raise LayoutError(
                f"layout[{index}] has {chefs} chefs and layout[0] has {first}. "
                "The layouts of a batch must have as many chefs."
            )
        width, height = max(width, layout.grid.width), max(height, layout.grid.height)
        if len(option) * width * height > MAX_CELLS:
            raise LayoutError(
                f"{len(option):,} layouts padded to {width} x {height} have "
                f"{len(option) * width * height:,} cells; the limit is {MAX_CELLS:,}."
            )
    return layouts, texts


def read_layout(source: object) -> tuple[Layout, str]:
    """The layout, and a name or text that gives it again when the file is gone."""
    if isinstance(source, str) and source in CLASSIC:
        text = json.dumps({"grid": CLASSIC[source], "start_all_orders": _CLASSIC_ORDERS})
        return parse_layout(text), source
    if isinstance(source, str) and _is_text(source):
        origin, text = "the layout", source
    elif isinstance(source, str | os.PathLike):
        origin, text = f"the layout {os.fspath(source)}", _read_file(os.fspath(source))
    else:
        raise TypeError(
            "A layout is a name, the path of a .layout file or a grid as text, "
            f"not {shown(source)}."
        )
    try:
        return parse_layout(text), text
    except LayoutError as error:
        raise LayoutError(f"Cannot use {origin}: {error}") from None


def parse_layout(text: str) -> Layout:
    """Reads a bare grid, or what a .layout file holds."""
    if len(text) > MAX_BYTES:
        raise LayoutError(f"it has {len(text):,} characters; the limit is {MAX_BYTES:,}.")
    text = _tidied(text)
    content = parse_literal(text) if _BRACE_OUTSIDE_COMMENT.search(text) else {"grid": text}
    entries = record(content, "it", ["grid"], _OPTIONAL_KEYS)
    for key, (only, advice) in _FIXED_KEYS.items():
        if entries.get(key, only) != only:
            raise LayoutError(f"{key} cannot be {shown(entries[key])}. {advice}")

    grid, starts = parse_grid(_grid_text(entries["grid"]))
    state = start_state_entries(entries["start_state"]) if "start_state" in entries else None
    menu = parse_menu(entries, state)
    if state is None:
        start = Scene(tuple(map(Chef, starts)), {}, {})
    else:
        start = parse_start_state(state, grid, menu, len(starts))
    return Layout(grid, menu, _shaping(entries), start)


def _tidied(text: str) -> str:
    """Without what editors and web pages add. Indentation means nothing, even within a grid."""
    text = text.removeprefix("\N{BYTE ORDER MARK}").replace("\N{NO-BREAK SPACE}", " ")
    return "\n".join(_JSON_COMMENT.sub(r"\1# ", line.strip()) for line in text.splitlines())


def _is_text(source: str) -> bool:
    return len(source.splitlines()) > 1 or '"grid"' in source or "'grid'" in source


def _read_file(path: str) -> str:
    if not os.path.isfile(path):
        nearest = difflib.get_close_matches(path[:100], CLASSIC, n=1)
        raise LayoutError(
            f"The layout {path[:500]!r} is neither a file nor a known name. "
            + (f"Did you mean {nearest[0]!r}? " if nearest else "")
            + f"Give one of {', '.join(CLASSIC)}, the path of a .layout file, "
            "or a grid as one string with a line for each row."
        )
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise LayoutError(
            f"The layout {path} has {os.path.getsize(path):,} bytes; the limit is {MAX_BYTES:,}."
        )
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise LayoutError(
            f"The layout {path} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        ) from None


def _grid_text(grid: object) -> str:
    rows: list[Any] = grid if isinstance(grid, list) else [grid]
    if not all(isinstance(row, str) for row in rows):
        raise LayoutError("grid must be a string with a line for each row, or a list of strings.")
    return "\n".join(rows)


def _shaping(entries: Mapping[str, Any]) -> Shaping:
    if "rew_shaping_params" not in entries:
        return Shaping()
    rewards = record(
        entries["rew_shaping_params"], "rew_shaping_params", _SHAPING_KEYS, _DISTANCE_SHAPING_KEYS
    )
    return Shaping(*(number(rewards[key], key) for key in _SHAPING_KEYS))
