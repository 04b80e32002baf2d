"""Overcooked says when a game will run, but probably not as its user means it to."""

import json
import pickle
import warnings
from pathlib import Path

import pytest

import gpu_pz
from gpu_pz.envs import overcooked_v0
from tests.helpers import ROOT, make
from tests.originals.overcooked import gridworld

pytestmark = pytest.mark.usefixtures("debug_build")

GRID = "XXPXX\nO  2O\nX1  X\nXDXSX"
THREE = ["cramped_room"] * 3
SHAPING = {"PLACEMENT_IN_POT_REW": 1, "DISH_PICKUP_REWARD": 2, "SOUP_PICKUP_REWARD": 3}


def with_entries(**entries):
    return json.dumps({"grid": GRID, **entries})


OF_2019 = with_entries(start_order_list=None, cook_time=20, num_items_for_soup=3)


def warnings_of(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*arguments, **keywords)
    return caught


def said(num_envs=1, **options):
    return [str(each.message) for each in warnings_of(make, "overcooked_v0", num_envs, **options)]


@pytest.mark.parametrize(
    ("num_envs", "first_env", "played"),
    [(2, 0, "layout[0] to layout[1]"), (2, 2, "layout[2] to layout[0]"), (1, 7, "layout[1]")],
)
def test_layouts_that_no_env_plays_are_named(num_envs, first_env, played):
    (message,) = said(num_envs, layout=THREE, first_env=first_env)
    assert f"only {played} of the 3 layouts" in message
    assert "random_layout=True" in message


@pytest.mark.parametrize(
    "build",
    [
        overcooked_v0.env,
        overcooked_v0.parallel_env,
        lambda **options: overcooked_v0.parallel_env(num_envs=2, device="cpu", **options),
        lambda **options: make(gpu_pz.spec("overcooked_v0", **options)),
    ],
)
def test_every_form_warns_once_at_the_users_own_line(build):
    (warning,) = warnings_of(build, layout=THREE)
    assert "of the 3 layouts" in str(warning.message)
    assert Path(warning.filename).is_relative_to(ROOT / "tests")
    assert not warnings_of(build, layout=THREE, random_layout=False)


@pytest.mark.parametrize(
    "arguments",
    [
        {"layout": THREE, "num_envs": 3, "first_env": 5},
        {"layout": THREE, "random_layout": True},
        {"layout": THREE, "per_env": ["next_layout"]},
        {"layout": OF_2019, "old_dynamics": True},
        {"layout": OF_2019, "old_dynamics": False},
        {"layout": GRID, "rew_shaping_params": SHAPING | {"POT_DISTANCE_REW": 0}},
    ],
)
def test_a_choice_that_was_made_is_not_questioned(arguments):
    assert said(**arguments) == []


@pytest.mark.parametrize(
    ("layout", "sign"),
    [
        (OF_2019, "In the layout, the 2019 format"),
        (["cramped_room", OF_2019, OF_2019], "In layout[1] and 1 more, the 2019 format"),
        ("WWPWW / OA AO / W   W / WBWXW", "JaxMARL's alphabet"),
        (gridworld("cramped_room", start_order_list=None), "'cramped_room', the 2019 format"),
        (gridworld("cramped_room", old_dynamics=True), "its own old_dynamics"),
    ],
    ids=["text", "list", "JaxMARL", "gridworld of 2019", "gridworld that asks"],
)
def test_a_layout_made_for_pots_that_start_themselves_names_old_dynamics(layout, sign):
    (message,) = said(3, layout=layout)
    assert sign in message
    assert "Pass old_dynamics=True" in message


def test_a_forks_keys_are_named_and_change_nothing():
    fork = {"valid_grid": GRID, "random_terrain": False, "max_num_items_for_soup": 3}
    shaping = SHAPING | {"PICKUP_TOMATO_REWARD": 1}
    (message,) = said(layout=with_entries(**fork, rew_shaping_params=shaping))
    assert all(repr(key) in message for key in [*fork, "PICKUP_TOMATO_REWARD"])
    assert "no effect: 'PICKUP_TOMATO_REWARD'." in said(rew_shaping_params=shaping)[0]
    assert "no effect: 'hook'." in said(layout=gridworld("cramped_room", hook=object()))[0]
    assert len(said(layout=with_entries(**{f"key_{i}": 0 for i in range(5000)}))[0]) < 400

    forked, clean = (
        gpu_pz.spec("overcooked_v0", layout=with_entries(**entries)).tables
        for entries in (fork, {})
    )
    assert all((forked[name] == table).all() for name, table in clean.items())


def test_a_copy_does_not_warn_again():
    with pytest.warns(UserWarning, match="2019"):
        env = make("overcooked_v0", layout=OF_2019)
    assert not warnings_of(pickle.loads, pickle.dumps(env))
