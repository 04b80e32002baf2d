import ast
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_pz.envs._overcooked.grid import MAX_SIDE
from gpu_pz.envs._overcooked.layout import DIRECTIONS, RECIPES
from gpu_pz.envs._overcooked.reader import parse_layout, read_layout
from gpu_pz.envs._overcooked.sources import CLASSIC, MAX_BYTES
from gpu_pz.envs._overcooked.values import LayoutError
from tests.originals import overcooked as original

GRID = "XXPXX\nO  2T\nX1  X\nXDXSX"
JAXMARL_GRID = "WWPWW\nOA AO\nW   W\nWBWXW"
TEXT = '''{
    "grid": """XXPXX
               O  2T
               X1  X
               XDXSX""",
    "start_all_orders": [{"ingredients": ["onion", "tomato"]}],
    "recipe_values": [7.5],
    "cook_time": 9,
    "rew_shaping_params": None,
}
'''
ENTRIES = ast.literal_eval(TEXT)
ONION = {"ingredients": ["onion"]}


def read(source):
    return read_layout(source)[0]


def with_entries(**entries):
    return json.dumps({"grid": GRID, **entries})


def with_start(*objects, first=None, **entries):
    players = [{"position": [x, 1], "orientation": [0, 1]} for x in (1, 2)]
    players[0].update(first or {})
    return with_entries(start_state={"players": players, "objects": objects, **entries})


def soup(position, **entries):
    return {"name": "soup", "position": position, "_ingredients": [{"name": "onion"}], **entries}


def room(width, height):
    inside = ["X" + " " * (width - 2) + "X"] * (height - 3)
    return "\n".join(
        ["XPODS".ljust(width, "X"), "X12".ljust(width - 1) + "X", *inside, "X" * width]
    )


@pytest.mark.parametrize("name", original.SHIPPED)
def test_a_shipped_layout_means_what_it_means_in_the_original(name):
    layout, game = read(name), original.Original(name)
    assert layout == read(original.SHIPPED[name]) == read(original.gridworld(name))
    game.use_own_recipes()
    for (x, y), terrain in layout.grid.terrain.items():
        assert " PXOTDS"[terrain] == game.mdp.terrain_mtx[y][x]
    assert (layout.grid.width, layout.grid.height) == game.mdp.shape
    poses = tuple((chef.position, DIRECTIONS[chef.direction]) for chef in layout.start.chefs)
    assert poses == game.state.players_pos_and_or
    for recipe in RECIPES:
        theirs = original.Recipe(["onion"] * recipe.onions + ["tomato"] * recipe.tomatoes)
        assert layout.menu.rewards[recipe] == game.mdp.get_recipe_value(game.state, theirs)
        assert layout.menu.times[recipe] == theirs.time


@pytest.mark.parametrize("name", CLASSIC)
def test_a_classic_name_is_the_originals_file_of_that_name(name):
    assert read(name) == read(original.SHIPPED[name])


SAME_AS_TEXT = {
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "BOM": "\ufeff" + TEXT,
    "tabs": TEXT.replace("    ", "\t"),
    "trailing blanks": TEXT.replace("\n", " \t\n"),
    "indented": "\n\n   " + TEXT.replace("\n", "\n   "),
    "comments": "# Café {draft}\n" + TEXT.replace("9,", "9,  # quick") + "# end",
    "comments in the grid": TEXT.replace("XXPXX", "# the pot\nXXPXX  # north"),
    "blank lines around the grid": TEXT.replace('"""X', '"""\n\nX').replace('X"""', 'X\n\n  """'),
    "single quotes": repr(ENTRIES),
    "JSON": json.dumps(ENTRIES, indent=2),
    "JSON with comments": "// {new}\n" + json.dumps(ENTRIES, indent=2).replace("9,", "9, // quick"),
    "no-break spaces": TEXT.replace(" ", "\xa0"),
    "JSON with rows": json.dumps({**ENTRIES, "grid": GRID.split("\n"), "cook_time": 9.0}),
    "keys of 2019": repr({**ENTRIES, "start_order_list": None, "num_items_for_soup": 3}),
}


@pytest.mark.parametrize("form", SAME_AS_TEXT)
def test_a_layout_reads_the_same_however_it_was_saved(form, tmp_path):
    path = tmp_path / "kitchen.layout"
    path.write_bytes(SAME_AS_TEXT[form].encode())
    layout = read(TEXT)
    assert layout.menu.rewards[1, 1] == 7.5
    assert read(path) == read(str(path)) == read(SAME_AS_TEXT[form]) == layout


def test_a_bare_grid_orders_every_soup_as_in_the_original(tmp_path):
    path = tmp_path / "kitchen.txt"
    path.write_text(f"# A {{small}} kitchen\n\n{GRID}\n\n")
    assert read(path) == read(GRID)
    assert read(GRID).menu.rewards == read(GRID).menu.times == dict.fromkeys(RECIPES, 20)


@pytest.mark.parametrize(
    "drawn",
    [
        JAXMARL_GRID,
        f"\n{JAXMARL_GRID}\n",
        "WWPWW / OA AO / W   W / WBWXW",
        "XXPXX/O1 2O/X   X/XDXSX",
    ],
)
def test_jaxmarls_letters_and_rows_on_one_line_draw_the_same_cramped_room(drawn):
    layout, classic = read(drawn), read("cramped_room")
    assert layout.grid == classic.grid
    assert [chef.position for chef in layout.start.chefs] == [(1, 1), (3, 1)]
    assert (layout.menu == classic.menu) == ("W" in drawn)
    assert read(read_layout(drawn)[1]) == layout


def test_a_path_may_start_at_home_and_a_file_comes_before_a_shipped_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bottleneck").write_text(TEXT)
    assert read("~/bottleneck") == read(Path("~/bottleneck")) == read("bottleneck") == read(TEXT)


def test_without_the_package_a_shipped_name_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "overcooked_ai_py", None)
    with pytest.raises(LayoutError, match="not installed: pip install --no-deps overcooked-ai"):
        read("bottleneck")
    with pytest.raises(LayoutError, match="Did you mean 'counter_circuit_o_1order'"):
        read("counter_circuit")


def test_a_gridworld_brings_its_own_settings_whichever_was_made_last():
    changes = {"start_all_orders": [ONION], "start_bonus_orders": [ONION], "order_bonus": 3}
    mdp = original.gridworld("cramped_room", cook_time=np.int64(4), delivery_reward=7, **changes)
    with_soup = original.gridworld("tutorial_1")
    original.gridworld("long_cook_time")
    mdp.start_player_positions = mdp.start_player_positions[::-1]
    grid = "XXPXX\nO  1O\nX2  X\nXDXSX"
    assert read(mdp) == read(with_entries(grid=grid, cook_time=4, delivery_reward=7, **changes))
    assert read(with_soup) == read("tutorial_1")
    del mdp.recipe_config
    with pytest.raises(LayoutError, match="Give the path of its"):
        read(mdp)


BROKEN = [
    (GRID.replace("X1  X", "X1 X"), "row 3 of the grid, 'X1 X', is 4 wide, but row 1 is 5"),
    (GRID.replace("O  2T", "O Q2T"), "row 2 of the grid, 'O Q2T', has 'Q' in column 3"),
    (GRID.replace("O  2T", "O\t2T"), "has a tab in column 2"),
    (GRID.replace("X", "#"), "row 1 of the grid, '##P##', has '#' in column 1"),
    (GRID.replace("XDXSX", "XD SX"), "row 4 of the grid, 'XD SX', is open to the outside"),
    (GRID.replace("X1  X", "1   X"), "row 3 of the grid, '1   X', is open to the outside"),
    (GRID.replace("2", "1"), "row 3 of the grid has a second chef 1"),
    (GRID.replace("2", "3"), "no chef 2"),
    (GRID.replace("2", "5"), "row 2 of the grid has chef 5; the limit is 4"),
    (GRID.replace("2", " ").replace("1", " "), "no chef 1"),
    (GRID.replace("P", "X"), "no pot"),
    (GRID.replace("O", "X").replace("T", "X"), "no onion or tomato dispenser"),
    ("\n\n", "the grid is empty"),
    (room(MAX_SIDE + 1, 5), "33 wide and 5 high; the limit is 32"),
    (TEXT[:-3], "line 1: '{' was never closed"),
    (TEXT.replace('"cook_time": 9', '"cook_time": 9, "cook_time": 8'), "line 8: 'cook_time' is"),
    (TEXT.replace("9", "3 * 3"), "line 8: '3 * 3' is code"),
    (TEXT.replace("9", "9 // 3"), "line 8: '9 // 3' is code"),
    (with_entries(cook_tiem=3), "Did you mean 'cook_time'?"),
    (with_entries(cook_time="3"), "cook_time must be a number from 0 to 255, not '3'"),
    (with_entries(cook_time=256), "cook_time must be a number from 0 to 255, not 256"),
    (with_entries(cook_time=2.5), "cook_time must be a whole number"),
    (with_entries(onion_time=100, tomato_time=1), "for onion, onion, onion must be a number"),
    (with_entries(delivery_reward=0), "delivery_reward is 0, which Overcooked-AI takes for"),
    (with_entries(order_bonus=float("nan")), "'NaN' is code"),
    (with_entries(delivery_reward=float("inf")), "to 1,000,000,000, not inf"),
    (TEXT.replace("9", "float('9')"), "is code"),
    (
        with_entries(order_bonus=float("inf"), delivery_reward=-1, start_bonus_orders=[ONION]),
        "every soup must be worth more than 0",
    ),
    (with_entries(Cook_Time=3), "Did you mean 'cook_time'?"),
    (
        JAXMARL_GRID.replace("B", "D"),
        "mixes Overcooked-AI's D with JaxMARL's A, W, and is ambiguous",
    ),
    (GRID.replace("1", "A"), "X is a counter in the first and a serving hatch in the second"),
    (JAXMARL_GRID.replace("AO", "A1"), "an ingredient of OvercookedV2"),
    (JAXMARL_GRID.replace("AO", "AR"), "has 'R' in column 5. A grid is made of W (counter)"),
    (JAXMARL_GRID.replace("X", "W"), "no serving hatch (X)"),
    (JAXMARL_GRID.replace("A", " "), "has 0 chefs (A)"),
    (JAXMARL_GRID.replace(" ", "A"), "has 6 chefs (A)"),
    (JAXMARL_GRID.replace("W   W", "A   W"), "is open to the outside"),
    (with_entries(onion_value=3), "or both onion_value and tomato_value"),
    (with_entries(cook_time=3, recipe_times=[]), "it has cook_time and recipe_times"),
    (with_entries(recipe_values=[3]), "recipe_values has 1 entries and start_all_orders has 0"),
    (with_entries(start_all_orders=[ONION, ONION]), "start_all_orders[1] repeats"),
    (with_entries(start_all_orders=[{"ingredients": ["leek"]}]), "has 'leek'"),
    (with_entries(start_all_orders=[{"ingredients": ["onion"] * 4}]), "has 4 ingredients"),
    (with_entries(**{**ENTRIES, "start_bonus_orders": [ONION]}), "not in start_all_orders"),
    (with_entries(num_items_for_soup=2), "A pot always takes 3"),
    (with_entries(old_dynamics=True), "as an option"),
    (with_entries(rew_shaping_params={}), "needs the key 'PLACEMENT_IN_POT_REW'"),
    (with_start(timestep=5), "timestep must be 0"),
    (with_start(players=[]), "has 0 players, but the grid has 2"),
    (with_start(first={"position": [2, 1]}), "two players on one cell"),
    (with_start(first={"position": [0, 1]}), "stands at (0, 1), which is not floor"),
    (with_start(first={"position": [9, 1]}), "the x of start_state's players[0] must be"),
    (with_start(first={"orientation": [1, 1]}), "the orientation of"),
    (with_start({"name": "dish", "position": [2, 0]}), "cannot lie at (2, 0)"),
    (with_start(soup([2, 0]), soup([2, 0])), "there is an object already"),
    (with_start(soup([1, 0], cooking_tick=3)), "unfinished soup outside a pot"),
    (with_start(soup([2, 0], _cooking_tick=3)), "Give cooking_tick the same value"),
    (with_start(soup([2, 0], cooking_tick=3, cook_time=7)), "cooks for 20 steps"),
    ("cramped_rom", "Did you mean 'cramped_room'?"),
    ("botleneck", "Did you mean 'bottleneck'?"),
    ("missing/kitchen.layout", "neither a file nor a known name"),
]


@pytest.mark.parametrize(("source", "cause"), BROKEN, ids=[cause for _, cause in BROKEN])
def test_a_broken_layout_is_refused_with_the_cause(source, cause):
    with pytest.raises(LayoutError, match=re.escape(cause)):
        read(source)


def test_nothing_in_a_layout_is_run(tmp_path):
    trace = tmp_path / "trace"
    with pytest.raises(LayoutError, match="is code"):
        read(TEXT.replace("9", f"open({str(trace)!r}, 'w')"))
    assert not trace.exists()


@pytest.mark.parametrize(
    "value",
    ["[" * 50_000, "-" * 100_000 + "1", "1+" * 100_000 + "1", "9" * 50_000, "0x" + "f" * 50_000],
    ids=["brackets", "signs", "sums", "digits", "hex digits"],
)
def test_text_that_strains_the_parser_is_refused_in_a_few_words(value):
    with pytest.raises(LayoutError) as caught:
        read(TEXT.replace("9", value))
    assert len(str(caught.value)) < 400


def test_a_file_that_is_too_large_or_not_text_is_refused(tmp_path):
    path = tmp_path / "kitchen.layout"
    path.write_bytes(TEXT.encode().ljust(MAX_BYTES))
    assert read(path) == read(TEXT)
    os.truncate(path, 1 << 32)
    with pytest.raises(LayoutError, match="4,294,967,296 bytes; the limit is 262,144"):
        read(path)
    path.write_text(TEXT, encoding="utf-16")
    with pytest.raises(LayoutError, match="Save it as UTF-8"):
        read(path)
    with pytest.raises(LayoutError, match="neither a file"):
        read(tmp_path)


def reads_or_is_refused(text):
    try:
        layout = parse_layout(text)
    except LayoutError:
        return
    assert all(layout.grid.is_floor(chef.position) for chef in layout.start.chefs)
    assert all(type(time) is int and 0 <= time <= 255 for time in layout.menu.times.values())


RICH = original.SHIPPED["tutorial_1"].read_text()
fuzz = settings(derandomize=True, deadline=None, max_examples=300)
scraps = st.text(max_size=4) | st.text("XPO 12\n\t\"'{}[],:#-\\\0\ud800", max_size=4)
plain_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 300) | st.floats() | st.sampled_from(["soup", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("name"), inner),
    max_leaves=4,
)


def places(value):
    """Every (container, key) within a nest of dicts and lists."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@fuzz
@given(st.sampled_from([GRID, JAXMARL_GRID, TEXT, RICH]), st.data())
def test_damaged_text_is_read_or_refused_and_never_crashes(text, data):
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        text = text[:start] + data.draw(scraps) + text[start + data.draw(st.integers(0, 4)) :]
    reads_or_is_refused(text)


@fuzz
@given(st.data(), plain_values)
def test_any_value_in_any_place_is_read_or_refused_and_never_crashes(data, value):
    entries = ast.literal_eval(RICH)
    everywhere = list(places(entries))
    container, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
    container[key] = value
    reads_or_is_refused(repr(entries))
