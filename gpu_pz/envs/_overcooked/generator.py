"""Random kitchens, each of which can serve a soup."""

from __future__ import annotations

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from gpu_pz.envs._overcooked.grid import MAX_CHEFS, check_total_cells, grid_shape
from gpu_pz.envs._overcooked.recipes import MENU_KEYS, parse_menu
from gpu_pz.envs._overcooked.sources import THREE_ONIONS
from gpu_pz.envs._overcooked.values import LayoutError, plain, record
from gpu_pz.options import real_number, whole_number

_STATIONS = "POTDS"
# The search gives up after this many attempts in a row that bring nothing new.
_PATIENCE = 1000


def generate_layouts(
    count: int,
    *,
    seed: int = 0,
    first: int = 0,
    inner_shape: Sequence[int] = (5, 4),
    prop_empty: float = 0.95,
    prop_feats: float = 0.1,
    feature_types: Sequence[str] = "PODS",
    num_chefs: int = 2,
    **menu: Any,
) -> list[str]:
    """`count` layouts as text, from number `first` on in the sequence that the rest describe.

    No two of a sequence have the same terrain. In each, the floor is in one piece, and chef 1 can
    cook and serve an ordered soup while the others stand still.

    Args:
        inner_shape: The width and the height, with the border.
        prop_empty: More than this share of the cells inside the border is floor, or all of them.
        prop_feats: At least this share of the counters that touch the floor become stations.
        feature_types: The letters of the stations. A kitchen has at least one of each.
        menu: A layout's keys for orders, values and times. By default, only three onions pay.
    """
    count, first = whole_number("count", count, low=1), whole_number("first", first)
    width, height = grid_shape("inner_shape", inner_shape)
    check_total_cells(first + count, width, height)
    stations = _checked_stations(feature_types)
    entries = _checked_menu(menu, stations)
    builder = _Builder(width, height, whole_number("seed", seed, high=2**64 - 1))
    grids = builder.grids(
        real_number("prop_empty", prop_empty, 0, 1),
        real_number("prop_feats", prop_feats, 0, 1),
        stations,
        whole_number("num_chefs", num_chefs, 1, MAX_CHEFS),
    )
    found = list(islice(grids, first + count))
    if len(found) < first + count:
        raise LayoutError(
            f"Only {len(found):,} different kitchens of {width} x {height} were found in which a "
            f"soup can be served, and {first + count:,} are needed. Enlarge inner_shape."
        )
    return [json.dumps({"grid": grid, **entries}) for grid in found[first:]]


def _checked_stations(feature_types: Any) -> str:
    letters = list(feature_types) if isinstance(feature_types, str | list | tuple) else []
    known = all(letter in list(_STATIONS) for letter in letters)
    if not (known and set("PDS") <= set(letters) and len(set(letters)) == len(letters)):
        raise LayoutError(
            "feature_types must have P (pot), D (dishes) and S (serving), with O (onions), "
            f"T (tomatoes) or both, once each, not {feature_types!r}."
        )
    return "".join(letters)


def _checked_menu(given: dict[str, Any], stations: str) -> dict[str, Any]:
    known = [*(generate_layouts.__kwdefaults__ or ()), *MENU_KEYS]
    entries = {"start_all_orders": THREE_ONIONS}
    entries |= record(plain(given), "the generator's arguments", (), known)
    if not any(
        reward > 0 and all(name[0].upper() in stations for name in recipe.ingredients)
        for recipe, reward in parse_menu(entries, None).rewards.items()
    ):
        raise LayoutError(
            f"No soup that pays can be made from the feature_types {stations!r}. "
            "Add O or T, or change start_all_orders."
        )
    return entries


class _Builder:
    """Cells are numbered row by row, and a set of them is the bits of an int."""

    def __init__(self, width: int, height: int, seed: int) -> None:
        self._width, self._size = width, width * height
        self._inside = [y * width + x for y in range(1, height - 1) for x in range(1, width - 1)]
        # Python promises the same numbers in every version from this method alone.
        self._random = random.Random(seed).random

    def grids(
        self, prop_empty: float, prop_feats: float, stations: str, num_chefs: int
    ) -> Iterator[str]:
        seen: set[str] = set()
        failures = 0
        while failures < _PATIENCE:
            floor = self._dig(max(num_chefs, int(prop_empty * len(self._inside)) + 1))
            placed = self._furnish(_bits(floor), prop_feats, stations)
            cells = dict.fromkeys(range(self._size), "X") | dict.fromkeys(floor, " ") | placed
            terrain, chefs = "".join(cells.values()), self._shuffled(floor)[:num_chefs]
            reach = self._beside(self._grown(1 << chefs[0], _bits(floor) & ~_bits(chefs[1:])))
            usable = {letter for cell, letter in placed.items() if reach >> cell & 1}
            if terrain in seen or len(usable) < len(stations) or len(chefs) < num_chefs:
                failures += 1
                continue
            seen.add(terrain)
            failures = 0
            text = "".join((cells | {cell: str(n) for n, cell in enumerate(chefs, 1)}).values())
            yield "\n".join(text[at : at + self._width] for at in range(0, self._size, self._width))

    def _dig(self, least: int) -> list[int]:
        """Cells in a random order, until there are enough and they all join up."""
        order = self._shuffled(self._inside)
        count, floor, room = least, _bits(order[:least]), 1 << order[0]
        while (room := self._grown(room, floor)) != floor:
            floor |= 1 << order[count]
            count += 1
        return order[:count]

    def _furnish(self, floor: int, share: float, stations: str) -> dict[int, str]:
        """One station of each kind, and then any."""
        edge = self._beside(floor) & ~floor
        places = self._shuffled(cell for cell in range(self._size) if edge >> cell & 1)
        placed = dict(zip(places, stations, strict=False))
        while len(placed) / len(places) < share:
            placed[places[len(placed)]] = stations[int(self._random() * len(stations))]
        return placed

    def _grown(self, room: int, floor: int) -> int:
        while (larger := room | self._beside(room) & floor) != room:
            room = larger
        return room

    def _beside(self, cells: int) -> int:
        return cells << 1 | cells >> 1 | cells << self._width | cells >> self._width

    def _shuffled(self, cells: Iterable[int]) -> list[int]:
        return sorted(cells, key=lambda _: self._random())


def _bits(cells: Iterable[int]) -> int:
    return sum(1 << cell for cell in cells)
