"""Finds the text of a layout that is given as a name, a path or Overcooked-AI's own object."""

from __future__ import annotations

import importlib.util
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from gpu_pz.envs._overcooked.layout import DIRECTIONS
from gpu_pz.envs._overcooked.values import LayoutError, plain, shown
from gpu_pz.options import unknown_name

MAX_BYTES = 256 * 1024

# The kitchens of Carroll et al. (2019), under the names that Overcooked-AI gives them.
CLASSIC = {
    "cramped_room": ["XXPXX", "O  2O", "X1  X", "XDXSX"],
    "asymmetric_advantages": ["XXXXXXXXX", "O XSXOX S", "X   P 1 X", "X2  P   X", "XXXDXDXXX"],
    "coordination_ring": ["XXXPX", "X 1 P", "D2X X", "O   X", "XOSXX"],
    "forced_coordination": ["XXXPX", "O X1P", "O2X X", "D X X", "XXXSX"],
    "counter_circuit_o_1order": ["XXXPPXXX", "X  2   X", "D XXXX S", "X  1   X", "XXXOOXXX"],
}
THREE_ONIONS = [{"ingredients": ["onion"] * 3}]

_ROWS_ON_ONE_LINE = re.compile(r"[A-Z0-9 ]+(/[A-Z0-9 ]+){2,}")


class Source(NamedTuple):
    origin: str
    """What a message calls it."""
    text: str
    saved: str
    """A name or text that gives it again, with no file and no other package."""
    asks_for_old_dynamics: bool = False


def find_source(given: object) -> Source:
    if hasattr(given, "terrain_mtx"):
        return _of_gridworld(given)
    if isinstance(given, str) and given in CLASSIC:
        text = json.dumps({"grid": CLASSIC[given], "start_all_orders": THREE_ONIONS})
        return Source(f"the layout {given}", text, given)
    if isinstance(given, str) and _is_text(given):
        return Source("the layout", given, given)
    if not isinstance(given, str | os.PathLike):
        raise TypeError(
            "A layout is a name, the path of a .layout file, a grid as text or an "
            f"OvercookedGridworld, not {shown(given)}. For random ones, give {{'count': 100}}."
        )
    name = os.fspath(given)
    if os.path.isfile(path := os.path.expanduser(name)):
        text = _read_file(path)
    elif _ROWS_ON_ONE_LINE.fullmatch(name):
        name, text = shown(name), name.replace("/", "\n")
    else:
        text = _read_file(_shipped_file(name))
    return Source(f"the layout {name}", text, text)


def _is_text(source: str) -> bool:
    return len(source.splitlines()) > 1 or '"grid"' in source or "'grid'" in source


def _shipped_file(name: str) -> str:
    # Importing the package would take the old `gym`, which its files do not need.
    package = importlib.util.find_spec("overcooked_ai_py")
    folders = (package and package.submodule_search_locations) or []
    shipped = {
        path.stem: str(path)
        for folder in folders
        for path in sorted(Path(folder, "data", "layouts").glob("*.layout"))
    }
    if name in shipped:
        return shipped[name]
    missing = (
        " Overcooked-AI's other names are read from its package, which is not installed: "
        "pip install --no-deps overcooked-ai."
    )
    raise LayoutError(
        f"{unknown_name('layout', name[:500], CLASSIC | shipped)} It is neither a file nor a known "
        "name. Give a name, the path of a .layout file, or a grid as one string with a line for "
        f"each row.{'' if package else missing}"
    )


def _read_file(path: str) -> str:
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


def _of_gridworld(mdp: Any) -> Source:
    if not hasattr(mdp, "recipe_config"):
        raise LayoutError(
            "This OvercookedGridworld is from before Overcooked-AI had recipes. "
            "Give the path of its .layout file instead."
        )
    rows = [list(row) for row in mdp.terrain_mtx]
    for chef, (x, y) in enumerate(mdp.start_player_positions, 1):
        rows[y][x] = str(chef)
    # It keeps here every keyword that it has no attribute for.
    keywords = dict(mdp.recipe_config)
    old_dynamics = keywords.pop("old_dynamics", getattr(mdp, "old_dynamics", False))
    entries = {
        "grid": ["".join(row) for row in rows],
        "start_all_orders": keywords.pop("all_orders"),
        **keywords,
        "order_bonus": mdp.order_bonus,
        "rew_shaping_params": mdp.reward_shaping_params,
        "start_state": _start_of(mdp),
    }
    text = json.dumps(plain(entries))
    return Source(f"the gridworld {shown(mdp.layout_name)}", text, text, bool(old_dynamics))


def _start_of(mdp: Any) -> dict[str, Any]:
    if mdp.start_state is None:
        return {
            "players": [
                {"position": position, "orientation": DIRECTIONS[0]}
                for position in mdp.start_player_positions
            ],
            # They may come from a set, and the text must be the same in every process.
            "all_orders": sorted(plain(mdp.start_all_orders), key=str),
            "bonus_orders": mdp.start_bonus_orders,
        }
    state: dict[str, Any] = mdp.start_state.to_dict()
    for thing in (*state["objects"], *(player["held_object"] for player in state["players"])):
        if thing:
            # The original takes it from whichever gridworld was made last.
            thing.pop("cook_time", None)
    return state
