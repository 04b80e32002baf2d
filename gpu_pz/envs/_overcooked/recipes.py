"""Works out what each soup pays and how long it cooks, from a layout's entries."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from gpu_pz.envs._overcooked.layout import MAX_COOK_TIME, POT_CAPACITY, RECIPES, Menu, Recipe
from gpu_pz.envs._overcooked.values import (
    LayoutError,
    integer,
    number,
    record,
    sequence,
    shown,
)

_DEFAULT_VALUE_AND_TIME = 20
_DEFAULT_BONUS = 2

_Amount = TypeVar("_Amount", float, int)


class _Keys(NamedTuple):
    """The three ways to give an amount: for all recipes, for each order, or by ingredient."""

    for_all: str
    by_order: str
    by_onion: str
    by_tomato: str


_VALUE_KEYS = _Keys("delivery_reward", "recipe_values", "onion_value", "tomato_value")
_TIME_KEYS = _Keys("cook_time", "recipe_times", "onion_time", "tomato_time")
MENU_KEYS = ("start_all_orders", "start_bonus_orders", "order_bonus", *_VALUE_KEYS, *_TIME_KEYS)


def parse_menu(entries: Mapping[str, Any], start_state: Mapping[str, Any] | None) -> Menu:
    listed = _orders(entries, "start_all_orders")
    values = _amounts(entries, _VALUE_KEYS, listed, number)
    times = _amounts(entries, _TIME_KEYS, listed, _cook_time)
    multiplier = entries.get("order_bonus", _DEFAULT_BONUS)
    if multiplier != math.inf:  # as in the original's tutorial_3
        multiplier = number(multiplier, "order_bonus")

    # As in the original, a start state brings its own orders.
    source, prefix = (entries, "start_") if start_state is None else (start_state, "")
    ordered, bonus = parse_orders(source, prefix)
    for recipe in sorted(bonus):
        if recipe not in ordered:
            raise LayoutError(
                f"{prefix}bonus_orders has a soup of {_described(recipe)}, "
                f"which is not in {prefix}all_orders. Add it there."
            )
        if multiplier == math.inf and min(values.values()) <= 0:
            raise LayoutError("with an infinite order_bonus, every soup must be worth more than 0.")
        values[recipe] *= multiplier
    rewards = {recipe: values[recipe] if recipe in ordered else 0 for recipe in RECIPES}
    return Menu(rewards, times, ordered, bonus)


def parse_orders(
    entries: Mapping[str, Any], prefix: str
) -> tuple[frozenset[Recipe], frozenset[Recipe]]:
    """All the orders, and those with a bonus."""
    ordered = _orders(entries, f"{prefix}all_orders") or RECIPES
    return frozenset(ordered), frozenset(_orders(entries, f"{prefix}bonus_orders"))


def parse_recipe(ingredients: Sequence[object], what: str) -> Recipe:
    for ingredient in ingredients:
        if ingredient not in ("onion", "tomato"):
            raise LayoutError(f"{what} has {shown(ingredient)}. Use 'onion' and 'tomato'.")
    if not 1 <= len(ingredients) <= POT_CAPACITY:
        raise LayoutError(
            f"{what} has {len(ingredients)} ingredients; a soup takes 1 to {POT_CAPACITY}."
        )
    return Recipe(ingredients.count("onion"), ingredients.count("tomato"))


def _orders(entries: Mapping[str, Any], key: str) -> list[Recipe]:
    recipes = []
    for index, order in enumerate(sequence(entries.get(key, []), key)):
        what = f"{key}[{index}]"
        ingredients = record(order, what, ["ingredients"])["ingredients"]
        recipe = parse_recipe(sequence(ingredients, f"{what}'s ingredients"), what)
        if recipe in recipes:
            raise LayoutError(f"{what} repeats the soup of {_described(recipe)}. Remove it.")
        recipes.append(recipe)
    return recipes


def _amounts(
    entries: Mapping[str, Any],
    keys: _Keys,
    orders: list[Recipe],
    checked: Callable[[object, str], _Amount],
) -> dict[Recipe, _Amount]:
    """The value or the time of every recipe."""

    def nonzero(key: str) -> _Amount:
        amount = checked(entries[key], key)
        if amount == 0:
            raise LayoutError(
                f"{key} is 0, which Overcooked-AI takes for the default of "
                f"{_DEFAULT_VALUE_AND_TIME}. Leave it out, or give zeros in {keys.by_order}."
            )
        return amount

    amounts: dict[Recipe, _Amount] = dict.fromkeys(RECIPES, _DEFAULT_VALUE_AND_TIME)
    given = [key for key in keys if key in entries]
    if given == [keys.for_all]:
        amounts = dict.fromkeys(RECIPES, nonzero(keys.for_all))
    elif given == [keys.by_order]:
        listed = sequence(entries[keys.by_order], keys.by_order)
        if len(listed) != len(orders):
            raise LayoutError(
                f"{keys.by_order} has {len(listed)} entries and start_all_orders has "
                f"{len(orders)}. Give one for each order."
            )
        for index, recipe in enumerate(orders):
            amounts[recipe] = checked(listed[index], f"{keys.by_order}[{index}]")
    elif given == [keys.by_onion, keys.by_tomato]:
        onion, tomato = nonzero(keys.by_onion), nonzero(keys.by_tomato)
        for recipe in RECIPES:
            what = f"the sum of {keys.by_onion} and {keys.by_tomato} for {_described(recipe)}"
            amounts[recipe] = checked(recipe.onions * onion + recipe.tomatoes * tomato, what)
    elif given:
        raise LayoutError(
            f"it has {' and '.join(given)}. Give only {keys.for_all}, only {keys.by_order}, "
            f"or both {keys.by_onion} and {keys.by_tomato}."
        )
    return amounts


def _cook_time(value: object, what: str) -> int:
    return integer(value, what, 0, MAX_COOK_TIME)


def _described(recipe: Recipe) -> str:
    return ", ".join(recipe.ingredients)
