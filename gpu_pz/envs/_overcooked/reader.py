"""From the `layout` option to a checked `Layout`."""

from __future__ import annotations

import re
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gpu_pz.envs._overcooked.generator import generate_layouts
from gpu_pz.envs._overcooked.grid import JAXMARL, check_total_cells, parse_grid
from gpu_pz.envs._overcooked.layout import POT_CAPACITY, Chef, Layout, Scene, Shaping
from gpu_pz.envs._overcooked.recipes import MENU_KEYS, parse_menu
from gpu_pz.envs._overcooked.sources import MAX_BYTES, THREE_ONIONS, Source, find_source
from gpu_pz.envs._overcooked.state_dicts import parse_scene, state_entries
from gpu_pz.envs._overcooked.values import (
    LayoutError,
    extended_record,
    number,
    parse_literal,
    shown,
)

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
# Those that a Spec still holds. Training builds one for each round of recommended options.
_in_use: weakref.WeakValueDictionary[tuple[Source, str], Layout] = weakref.WeakValueDictionary()


def read_layouts(option: object) -> tuple[list[Layout], str | list[str]]:
    """One layout, a list or the generator's arguments, and the option as it is saved."""
    if isinstance(option, Mapping) and "count" in option:
        option = generate_layouts(**option)
    if not isinstance(option, list | tuple):
        layout, text = read_layout(option)
        return [layout], text
    if not option:
        raise LayoutError("The list of layouts is empty. Give at least one.")
    layouts, texts, width, height = [], [], 0, 0
    for index, source in enumerate(option):
        try:
            layout, text = read_layout(source, f"layout[{index}]")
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
        check_total_cells(len(option), width, height)
    return layouts, texts


def read_layout(given: object, origin: str = "") -> tuple[Layout, str]:
    """The layout, and a name or text that gives it again when its source is gone."""
    source = find_source(given)
    if known := _in_use.get((source, origin)):
        return known, source.saved
    try:
        layout = parse_layout(source.text)
    except LayoutError as error:
        raise LayoutError(f"Cannot use {source.origin}: {error}") from None
    if source.asks_for_old_dynamics:
        layout = replace(layout, sign_of_old_dynamics="its own old_dynamics")
    layout = _in_use[source, origin] = replace(layout, origin=origin or source.origin)
    return layout, source.saved


def parse_layout(text: str) -> Layout:
    """Reads a bare grid, or what a .layout file holds."""
    if len(text) > MAX_BYTES:
        raise LayoutError(f"it has {len(text):,} characters; the limit is {MAX_BYTES:,}.")
    text = _tidied(text)
    content: Any = parse_literal(text) if _BRACE_OUTSIDE_COMMENT.search(text) else {"grid": text}
    entries, ignored = extended_record(content, "it", ["grid"], _OPTIONAL_KEYS)
    for key, (only, advice) in _FIXED_KEYS.items():
        if entries.get(key, only) != only:
            raise LayoutError(f"{key} cannot be {shown(entries[key])}. {advice}")

    grid, starts, alphabet = parse_grid(_grid_text(entries["grid"]))
    sign = "the 2019 format (start_order_list)" if "start_order_list" in content else None
    if alphabet is JAXMARL:
        sign = "JaxMARL's alphabet"
        entries.setdefault("start_all_orders", THREE_ONIONS)  # its only soup
    state = _start_state(entries["start_state"]) if "start_state" in entries else None
    menu = parse_menu(entries, state)
    if state is None:
        start = Scene(tuple(map(Chef, starts)), {}, {})
    else:
        start = parse_scene(state, "start_state", grid, menu, len(starts))
    shaping, unpaid = parse_shaping(entries.get("rew_shaping_params"))
    return Layout(
        grid, menu, shaping, start, sign_of_old_dynamics=sign, ignored_keys=ignored + unpaid
    )


def parse_shaping(value: object) -> tuple[Shaping, tuple[str, ...]]:
    """The shaped rewards, and the keys of any that a fork has added."""
    if value is None:
        return Shaping(), ()
    rewards, added = extended_record(
        value, "rew_shaping_params", _SHAPING_KEYS, _DISTANCE_SHAPING_KEYS
    )
    return Shaping(*(number(rewards[key], key) for key in _SHAPING_KEYS)), added


def _start_state(value: object) -> dict[str, Any]:
    entries = state_entries(value, "start_state")
    if entries.get("timestep", 0) != 0:
        raise LayoutError("start_state's timestep must be 0. For shorter episodes, lower horizon.")
    return entries


def _tidied(text: str) -> str:
    """Without what editors and web pages add. Indentation means nothing, even within a grid."""
    text = text.removeprefix("\N{BYTE ORDER MARK}").replace("\N{NO-BREAK SPACE}", " ")
    return "\n".join(_JSON_COMMENT.sub(r"\1# ", line.strip()) for line in text.splitlines())


def _grid_text(grid: object) -> str:
    rows: list[Any] = grid if isinstance(grid, list) else [grid]
    if not all(isinstance(row, str) for row in rows):
        raise LayoutError("grid must be a string with a line for each row, or a list of strings.")
    return "\n".join(rows)
