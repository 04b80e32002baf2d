"""Layouts padded to one shape, as the tables and the state that the kernel works on."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Values
from gpu_pz.envs._overcooked.grid import check_total_cells, grid_shape
from gpu_pz.envs._overcooked.layout import (
    DIRECTIONS,
    RECIPE_CODES,
    RECIPES,
    Chef,
    Grid,
    Item,
    Kind,
    Layout,
    Position,
    Pot,
    Recipe,
    Scene,
    Terrain,
)
from gpu_pz.envs._seat import seat_in

Tables = dict[str, NDArray[Any]]
_BY_CODE = tuple(map(Recipe.from_code, range(RECIPE_CODES)))


class Kitchen:
    """One layout within the batch's shape.

    Only the counters and pots that can ever hold something get a slot in the state.
    """

    def __init__(self, layout: Layout, width: int, height: int) -> None:
        self.layout = layout
        self.grid = Grid({**_all_counters(width, height), **layout.grid.terrain}, width, height)
        self.counters = self._slots(Terrain.COUNTER, layout.start.counters)
        self.pots = self._slots(Terrain.POT, layout.start.pots)

    def cell(self, position: Position) -> int:
        return position[0] * self.grid.height + position[1]

    def terrain(self) -> NDArray[np.uint8]:
        """Indexed [x, y]."""
        rows = np.array(list(self.grid.terrain.values()), np.uint8)
        return rows.reshape(self.grid.height, self.grid.width).T

    def tables(self, num_counters: int, num_pots: int) -> Tables:
        """What the rules read."""
        start, menu, shaping = self.layout.start, self.layout.menu, self.layout.shaping
        counters, pots = (
            self._padded(self.counters, num_counters),
            self._padded(self.pots, num_pots),
        )
        slot = np.zeros(self.grid.width * self.grid.height, np.uint16)
        for places in (self.counters, self.pots):
            slot[[self.cell(place) for place in places]] = range(len(places))
        first_state = self.fields(start, num_counters, num_pots)
        return {
            "terrain": self.terrain().ravel(),
            "slot": slot,
            "counter_cell": np.array([self.cell(place) for place in counters], np.uint16),
            "pot_cell": np.array([self.cell(place) for place in pots], np.uint16),
            "soup_value": np.array([menu.rewards.get(soup, 0) for soup in _BY_CODE], np.float32),
            "cook_time": np.array([menu.times.get(soup, 0) for soup in _BY_CODE], np.uint8),
            "potting_reward": np.array(shaping.potting, np.float32),
            "dish_pickup_reward": np.array(shaping.dish_pickup, np.float32),
            "soup_pickup_reward": np.array(shaping.soup_pickup, np.float32),
            **{f"start_{name}": values for name, values in first_state.items()},
        }

    def fields(self, scene: Scene, num_counters: int, num_pots: int) -> Tables:
        """A scene, encoded as one env's state fields."""
        counters = self._padded(self.counters, num_counters)
        items = [scene.counters.get(place, Item()) for place in counters]
        soups = [scene.pots.get(place, Pot()) for place in self._padded(self.pots, num_pots)]
        put_down = {place: order for order, place in enumerate(scene.counters)}
        oldest_first = np.argsort([put_down.get(place, -1) for place in counters], kind="stable")
        return {
            "cell": np.array([self.cell(chef.position) for chef in scene.chefs], np.uint16),
            "direction": np.array([chef.direction for chef in scene.chefs], np.uint8),
            "held": np.array([chef.held.code for chef in scene.chefs], np.uint8),
            "counter_item": np.array([item.code for item in items], np.uint8),
            "counter_order": np.argsort(oldest_first).astype(np.uint16),
            "pot_recipe": np.array([soup.recipe.code for soup in soups], np.uint8),
            "pot_started": np.array([soup.started for soup in soups], np.uint8),
            "pot_time_left": np.array([soup.time_left for soup in soups], np.uint8),
        }

    def scene(self, state: Values) -> Scene:
        """One env's state fields, decoded."""

        def rows(*fields: str) -> list[tuple[Any, ...]]:
            return list(zip(*(state[field].tolist() for field in fields), strict=True))

        chefs = [
            Chef(divmod(cell, self.grid.height), direction, Item.from_code(held))
            for cell, direction, held in rows("cell", "direction", "held")
        ]
        items = map(Item.from_code, state["counter_item"].tolist())
        counters = list(zip(self.counters, items, strict=False))
        if order := state["counter_order"].tolist():
            counters = [counters[slot] for slot in np.argsort(order[: len(counters)])]
        pots = [
            Pot(Recipe.from_code(recipe), bool(started), time_left)
            for recipe, started, time_left in rows("pot_recipe", "pot_started", "pot_time_left")
        ]
        return Scene(tuple(chefs), dict(counters), dict(zip(self.pots, pots, strict=False)))

    def _padded(self, places: list[Position], count: int) -> list[Position]:
        """Spare slots lie on the floor, where no chef can use them."""
        return places + [self.layout.start.chefs[0].position] * (count - len(places))

    def _slots(self, terrain: Terrain, filled: Mapping[Position, object]) -> list[Position]:
        grid = self.layout.grid
        used = {*grid.in_reach(terrain), *filled}
        return [position for position in grid.find(terrain) if position in used]


@functools.lru_cache(maxsize=1)
def _all_counters(width: int, height: int) -> Mapping[Position, Terrain]:
    return {(x, y): Terrain.COUNTER for y in range(height) for x in range(width)}


class Kitchens:
    """The layouts of a batch. Smaller ones are padded with counters, to the east and south."""

    def __init__(self, layouts: Sequence[Layout], outer_shape: Any = None) -> None:
        self.width, self.height = _padded_shape(layouts, outer_shape)
        self.each = [Kitchen(layout, self.width, self.height) for layout in layouts]
        self.num_chefs = len(layouts[0].start.chefs)
        self.num_counters = max(1, *(len(kitchen.counters) for kitchen in self.each))
        self.num_pots = max(1, *(len(kitchen.pots) for kitchen in self.each))

    @functools.cached_property
    def tables(self) -> Tables:
        """Each kitchen's, behind a leading axis of layouts."""
        each = [kitchen.tables(self.num_counters, self.num_pots) for kitchen in self.each]
        return {name: np.array([tables[name] for tables in each]) for name in each[0]}

    def terrain(self) -> NDArray[np.uint8]:
        """Indexed [layout, x, y]."""
        return self.tables["terrain"].reshape(-1, self.width, self.height)

    def state_fields(self, with_counter_order: bool) -> dict[str, Field]:
        chefs, counters, pots = (self.num_chefs,), (self.num_counters,), (self.num_pots,)
        last_item = Kind.SOUP + RECIPE_CODES - 1
        # Within these bounds a cell's four neighbours are in the tables too.
        first_cell, last_cell = self.height + 1, (self.width - 1) * self.height - 2
        return {
            "layout": Field((), np.uint16, high=len(self.each) - 1),
            "cell": Field(chefs, np.uint16, first_cell, last_cell),
            "direction": Field(chefs, np.uint8, high=len(DIRECTIONS) - 1),
            "held": Field(chefs, np.uint8, high=last_item),
            "counter_item": Field(counters, np.uint8, high=last_item),
            "counter_order": Field(
                counters if with_counter_order else (0,), np.uint16, high=self.num_counters - 1
            ),
            "pot_recipe": Field(pots, np.uint8, high=RECIPE_CODES - 1),
            "pot_started": Field(pots, bool),
            "pot_time_left": Field(pots, np.uint8),
        }

    def check_state(self, state: Values) -> None:
        tables, layout = self.tables, state["layout"][:, None]
        terrain = tables["terrain"]
        recipe, started, lying = state["pot_recipe"], state["pot_started"], state["counter_item"]
        items = np.concatenate([state["held"], lying], axis=1)
        soups = [soup.code for soup in RECIPES]
        spare_counters = terrain[layout, tables["counter_cell"][layout[:, 0]]] == Terrain.FLOOR
        spare_pots = terrain[layout, tables["pot_cell"][layout[:, 0]]] == Terrain.FLOOR
        most_time = started * tables["cook_time"][layout, recipe]
        faults = {
            "a chef off the floor": terrain[layout, state["cell"]] != Terrain.FLOOR,
            "two chefs on one cell": np.diff(np.sort(state["cell"])) == 0,
            "a soup that is no recipe": (items >= Kind.SOUP) & ~np.isin(items - Kind.SOUP, soups),
            "a pot that holds no recipe": ((recipe != 0) | started) & ~np.isin(recipe, soups),
            "a pot with more time left than it can have": state["pot_time_left"] > most_time,
            "an item on a counter that its layout lacks": spare_counters & (lying != Kind.NOTHING),
            "a soup in a pot that its layout lacks": spare_pots & (recipe != 0),
        }
        for fault, where in faults.items():
            if where.any():
                raise ValueError(f"Env {np.argwhere(where)[0, 0]} has {fault}")

    def draw(self, state: Values) -> NDArray[np.uint8]:
        from gpu_pz.envs._overcooked.drawing import draw  # Pillow is optional

        kitchen = self.each[state["layout"]]
        size, caption = (self.width, self.height), f"step {state['steps']}"
        return draw(kitchen.layout, kitchen.scene(state), size, caption, seat_in(state))


def _padded_shape(layouts: Sequence[Layout], outer_shape: Any) -> tuple[int, int]:
    grids = [layout.grid for layout in layouts]
    if outer_shape is None:
        return max(grid.width for grid in grids), max(grid.height for grid in grids)
    width, height = grid_shape("outer_shape", outer_shape)
    check_total_cells(len(layouts), width, height)
    for layout, grid in zip(layouts, grids, strict=True):
        if grid.width > width or grid.height > height:
            raise ValueError(
                f"outer_shape is {width} x {height}, which is too small for {layout.origin}, of "
                f"{grid.width} x {grid.height}."
            )
    return width, height
