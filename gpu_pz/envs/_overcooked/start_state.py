"""Reads a layout's `start_state`, in the form that Overcooked-AI's `to_dict` writes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpu_pz.envs._overcooked.layout import (
    DIRECTIONS,
    MAX_COOK_TIME,
    Chef,
    Grid,
    Item,
    Kind,
    Menu,
    Position,
    Pot,
    Scene,
    Terrain,
)
from gpu_pz.envs._overcooked.recipes import parse_recipe
from gpu_pz.envs._overcooked.values import LayoutError, record, sequence, shown, whole_number

_KINDS = {"onion": Kind.ONION, "tomato": Kind.TOMATO, "dish": Kind.DISH, "soup": Kind.SOUP}
_NOT_STARTED = -1
# The original writes the last three and works them out again on reading.
_SOUP_KEYS = (
    *("_ingredients", "cooking_tick", "_cooking_tick", "cook_time"),
    *("is_cooking", "is_ready", "is_idle"),
)


def start_state_entries(value: object) -> dict[str, Any]:
    optional = ("objects", "all_orders", "bonus_orders", "timestep")
    entries = record(value, "start_state", ["players"], optional)
    if entries.get("timestep", 0) != 0:
        raise LayoutError("start_state's timestep must be 0. For shorter episodes, lower horizon.")
    return entries


def parse_start_state(entries: Mapping[str, Any], grid: Grid, menu: Menu, num_chefs: int) -> Scene:
    players = sequence(entries["players"], "start_state's players")
    if len(players) != num_chefs:
        raise LayoutError(f"start_state has {len(players)} players, but the grid has {num_chefs}.")
    chefs = tuple(
        _chef(player, f"start_state's players[{index}]", grid, menu)
        for index, player in enumerate(players)
    )
    if len({chef.position for chef in chefs}) < num_chefs:
        raise LayoutError("start_state has two players on one cell. Move one.")

    counters: dict[Position, Item] = {}
    pots: dict[Position, Pot] = {}
    for index, value in enumerate(sequence(entries.get("objects", []), "start_state's objects")):
        what = f"start_state's objects[{index}]"
        thing = record(value, what, ["name", "position"], _SOUP_KEYS)
        position = _position(thing["position"], what, grid)
        if position in counters or position in pots:
            raise LayoutError(f"{what} is at {position}, where there is an object already.")
        if grid.terrain[position] == Terrain.COUNTER:
            counters[position] = _item(thing, what, menu)
        elif grid.terrain[position] == Terrain.POT and thing["name"] == "soup":
            pots[position] = _soup(thing, what, menu)
        else:
            raise LayoutError(
                f"{what} cannot lie at {position}. Put it on a counter, or a soup in a pot."
            )
    return Scene(chefs, counters, pots)


def _chef(value: object, what: str, grid: Grid, menu: Menu) -> Chef:
    player = record(value, what, ["position", "orientation"], ["held_object"])
    position = _position(player["position"], what, grid)
    if not grid.is_floor(position):
        raise LayoutError(f"{what} stands at {position}, which is not floor.")
    orientation = tuple(sequence(player["orientation"], f"the orientation of {what}"))
    if orientation not in DIRECTIONS:
        raise LayoutError(f"the orientation of {what} must be one of {DIRECTIONS}.")
    held = Item()
    if "held_object" in player:
        what = f"the held_object of {what}"
        thing = record(player["held_object"], what, ["name"], ["position", *_SOUP_KEYS])
        held = _item(thing, what, menu)
    return Chef(position, DIRECTIONS.index(orientation), held)


def _position(value: object, owner: str, grid: Grid) -> Position:
    pair = sequence(value, f"the position of {owner}")
    if len(pair) != 2:
        raise LayoutError(f"the position of {owner} must be [x, y].")
    return (
        whole_number(pair[0], f"the x of {owner}", 0, grid.width - 1),
        whole_number(pair[1], f"the y of {owner}", 0, grid.height - 1),
    )


def _item(thing: Mapping[str, Any], what: str, menu: Menu) -> Item:
    name = thing["name"]
    if not isinstance(name, str) or name not in _KINDS:
        raise LayoutError(f"{what} is named {shown(name)}. Use {', '.join(_KINDS)}.")
    if name != "soup":
        return Item(_KINDS[name])
    soup = _soup(thing, what, menu)
    if not soup.started or soup.time_left:
        raise LayoutError(
            f"{what} is an unfinished soup outside a pot. "
            f"Set its cooking_tick to {menu.times[soup.recipe]}."
        )
    return Item(Kind.SOUP, soup.recipe)


def _soup(thing: Mapping[str, Any], what: str, menu: Menu) -> Pot:
    names = [
        record(ingredient, f"an ingredient of {what}", ["name"], ["position"])["name"]
        for ingredient in sequence(thing.get("_ingredients"), f"the _ingredients of {what}")
    ]
    recipe = parse_recipe(names, what)
    tick = thing.get("cooking_tick", _NOT_STARTED)
    tick = whole_number(tick, f"the cooking_tick of {what}", _NOT_STARTED, MAX_COOK_TIME)
    if thing.get("_cooking_tick", tick) != tick:
        raise LayoutError(
            f"{what} has a _cooking_tick, which Overcooked-AI does not read. "
            "Give cooking_tick the same value."
        )
    if tick == _NOT_STARTED:
        return Pot(recipe)
    time = menu.times[recipe]
    if thing.get("cook_time", time) != time or tick > time:
        raise LayoutError(
            f"{what} cooks for {time} steps in this layout. "
            "Its cook_time must equal that, and its cooking_tick cannot be more."
        )
    return Pot(recipe, started=True, time_left=time - tick)
