"""Reads and writes the dict of Overcooked-AI's `OvercookedState.to_dict()`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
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
    Recipe,
    Scene,
    Terrain,
)
from gpu_pz.envs._overcooked.recipes import parse_recipe
from gpu_pz.envs._overcooked.values import LayoutError, integer, record, sequence, shown

_KINDS = {"onion": Kind.ONION, "tomato": Kind.TOMATO, "dish": Kind.DISH, "soup": Kind.SOUP}
_NOT_STARTED = -1
# The original writes the last three and works them out again on reading.
_SOUP_KEYS = (
    *("_ingredients", "cooking_tick", "_cooking_tick", "cook_time"),
    *("is_cooking", "is_ready", "is_idle"),
)


def state_entries(value: object, name: str) -> dict[str, Any]:
    return record(value, name, ["players"], ("objects", "all_orders", "bonus_orders", "timestep"))


def parse_scene(
    entries: Mapping[str, Any], name: str, grid: Grid, menu: Menu, num_chefs: int
) -> Scene:
    players = sequence(entries["players"], f"{name}'s players")
    if len(players) != num_chefs:
        raise LayoutError(f"{name} has {len(players)} players, but the grid has {num_chefs}.")
    chefs = tuple(
        _chef(player, f"{name}'s players[{index}]", grid, menu)
        for index, player in enumerate(players)
    )
    if len({chef.position for chef in chefs}) < num_chefs:
        raise LayoutError(f"{name} has two players on one cell. Move one.")

    counters: dict[Position, Item] = {}
    pots: dict[Position, Pot] = {}
    for index, value in enumerate(sequence(entries.get("objects", []), f"{name}'s objects")):
        what = f"{name}'s objects[{index}]"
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
        integer(pair[0], f"the x of {owner}", 0, grid.width - 1),
        integer(pair[1], f"the y of {owner}", 0, grid.height - 1),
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
    tick = integer(tick, f"the cooking_tick of {what}", _NOT_STARTED, MAX_COOK_TIME)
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


def written_state(scene: Scene, menu: Menu, timestep: int) -> dict[str, Any]:
    players = [
        {
            "position": chef.position,
            "orientation": DIRECTIONS[chef.direction],
            "held_object": _written_item(chef.held, chef.position, menu),
        }
        for chef in scene.chefs
    ]
    items = [_written_item(item, place, menu) for place, item in scene.counters.items()]
    soups = [
        _written_soup(pot, place, menu) for place, pot in scene.pots.items() if any(pot.recipe)
    ]
    return {
        "players": players,
        "objects": [*filter(None, items), *soups],
        "bonus_orders": _written_orders(menu.bonus),
        "all_orders": _written_orders(menu.ordered),
        "timestep": timestep,
    }


def _written_item(item: Item, position: Position, menu: Menu) -> dict[str, Any] | None:
    if item.kind == Kind.SOUP:
        return _written_soup(Pot(item.recipe, started=True), position, menu)
    return {"name": item.kind.name.lower(), "position": position} if item.kind else None


def _written_soup(soup: Pot, position: Position, menu: Menu) -> dict[str, Any]:
    time = menu.times[soup.recipe] if soup.started else _NOT_STARTED
    return {
        "name": "soup",
        "position": position,
        "_ingredients": [{"name": name, "position": position} for name in soup.recipe.ingredients],
        "cooking_tick": time - soup.time_left,
        "is_cooking": soup.time_left > 0,
        "is_ready": soup.started and soup.time_left == 0,
        "is_idle": not soup.started,
        "cook_time": time,
        "_cooking_tick": time - soup.time_left,
    }


def _written_orders(recipes: Iterable[Recipe]) -> list[dict[str, Any]]:
    """The original sorts mixed soups last."""
    in_order = sorted(recipes, key=lambda recipe: (all(recipe), recipe.code))
    return [{"ingredients": recipe.ingredients} for recipe in in_order]
