"""What a kitchen is made of. The numbers of the enums are those of overcooked.cuh."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

Position = tuple[int, int]
"""(x, y), with y downwards."""

POT_CAPACITY = 3
MAX_COOK_TIME = 255  # what a cell of the observation can hold

DIRECTIONS: tuple[Position, ...] = ((0, -1), (0, 1), (1, 0), (-1, 0))
"""North, south, east and west, in the order of the actions."""


class Terrain(IntEnum):
    FLOOR = 0
    POT = 1
    COUNTER = 2
    ONIONS = 3
    TOMATOES = 4
    DISHES = 5
    SERVING = 6


class Kind(IntEnum):
    NOTHING = 0
    ONION = 1
    TOMATO = 2
    DISH = 3
    SOUP = 4


class Recipe(NamedTuple):
    onions: int = 0
    tomatoes: int = 0

    @property
    def code(self) -> int:
        return self.onions + (POT_CAPACITY + 1) * self.tomatoes

    @property
    def ingredients(self) -> tuple[str, ...]:
        return ("onion",) * self.onions + ("tomato",) * self.tomatoes

    @classmethod
    def from_code(cls, code: int) -> Recipe:
        tomatoes, onions = divmod(code, POT_CAPACITY + 1)
        return cls(onions, tomatoes)


RECIPE_CODES = (POT_CAPACITY + 1) ** 2
RECIPES = tuple(
    recipe
    for recipe in map(Recipe.from_code, range(RECIPE_CODES))
    if 1 <= sum(recipe) <= POT_CAPACITY
)


class Item(NamedTuple):
    """What a hand or a counter holds. A soup here is cooked and in its dish."""

    kind: Kind = Kind.NOTHING
    recipe: Recipe = Recipe()

    @property
    def code(self) -> int:
        return self.kind + self.recipe.code

    @classmethod
    def from_code(cls, code: int) -> Item:
        kind = Kind(min(code, Kind.SOUP))
        return cls(kind, Recipe.from_code(code - kind))


class Pot(NamedTuple):
    recipe: Recipe = Recipe()
    started: bool = False
    time_left: int = 0


class Chef(NamedTuple):
    position: Position
    direction: int = 0
    held: Item = Item()


@dataclass(frozen=True)
class Scene:
    """Everything in a kitchen that changes."""

    chefs: tuple[Chef, ...]
    counters: Mapping[Position, Item]
    """In the order in which the items were put down."""
    pots: Mapping[Position, Pot]


@dataclass(frozen=True)
class Grid:
    terrain: Mapping[Position, Terrain]
    """Row by row: the order in which the original settles ties."""
    width: int
    height: int

    def find(self, terrain: Terrain) -> list[Position]:
        return [position for position, here in self.terrain.items() if here == terrain]

    def is_floor(self, position: Position) -> bool:
        return self.terrain.get(position) == Terrain.FLOOR

    def in_reach(self, terrain: Terrain) -> list[Position]:
        """The cells of one terrain that can be faced from the floor."""
        faced = {(x + dx, y + dy) for x, y in self.find(Terrain.FLOOR) for dx, dy in DIRECTIONS}
        return [position for position in self.find(terrain) if position in faced]


@dataclass(frozen=True)
class Menu:
    """What each of the nine recipes pays (0 unless it is ordered) and how long it cooks."""

    rewards: Mapping[Recipe, float]
    times: Mapping[Recipe, int]
    ordered: frozenset[Recipe]
    bonus: frozenset[Recipe]


class Shaping(NamedTuple):
    """The shaped rewards."""

    potting: float = 3
    dish_pickup: float = 3
    soup_pickup: float = 5


@dataclass(frozen=True)
class Layout:
    grid: Grid
    menu: Menu
    shaping: Shaping
    start: Scene
    # For warnings.
    origin: str = field(default="the layout", compare=False)
    sign_of_old_dynamics: str | None = field(default=None, compare=False)
    ignored_keys: tuple[str, ...] = field(default=(), compare=False)
