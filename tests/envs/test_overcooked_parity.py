"""Whole episodes beside Overcooked-AI. Layouts share a batch, as each shape costs a compile."""

import ast
import copy
import itertools
from unittest import mock

import numpy as np
import pytest

from gpu_pz.envs._overcooked.sources import CLASSIC
from tests.helpers import make
from tests.originals.overcooked import SHIPPED, Original, ScriptedChefs

NOT_FOR_TWO = ("cramped_room_single", "multiplayer_schelling")
FOR_TWO = [name for name in SHIPPED if name not in (*NOT_FOR_TWO, "tutorial_3")]
SOUPS = [
    list(soup)
    for size in (1, 2, 3)
    for soup in itertools.combinations_with_replacement(["onion", "tomato"], size)
]
OTHERS_CHANNELS = [1, 6, 7, 8, 9]


def shipped(*names):
    return [ast.literal_eval(SHIPPED[name].read_text()) for name in names]


def random_kitchen(seed, chefs=2):
    """Obstacles, walled-off rooms, odd recipes, and things lying about from the start."""
    random = np.random.default_rng(seed)
    width, height = random.integers(5, 8, 2).tolist()
    grid = random.choice(list("XXXXXPOTDS"), (width, height))
    grid[1:-1, 1:-1][random.random((width - 2, height - 2)) < 0.8] = " "
    cells = random.permutation(list(np.ndindex(width, height))).tolist()
    inside = [[x, y] for x, y in cells if 0 < x < width - 1 and 0 < y < height - 1]
    border = [cell for cell in cells if cell not in inside]
    for (x, y), symbol in zip(inside[:chefs] + border, "1234"[:chefs] + "PPOTDS", strict=False):
        grid[x, y] = symbol

    orders = [{"ingredients": SOUPS[i]} for i in random.permutation(len(SOUPS))[:6]]
    times = random.integers(0, 9, len(orders)).tolist()

    def thing(position, name=None, finished=True):
        name = name or str(random.choice(["onion", "tomato", "dish", "soup"]))
        if name != "soup":
            return {"name": name, "position": position}
        order = random.integers(len(orders))
        inside = [thing(position, name) for name in orders[order]["ingredients"]]
        tick = times[order] if finished else int(random.integers(-1, times[order] + 1))
        return {"name": name, "position": position, "_ingredients": inside, "cooking_tick": tick}

    objects = [thing([x, y]) for x, y in cells if grid[x, y] == "X" and random.random() < 0.25]
    objects += [thing([x, y], "soup", False) for x, y in cells if grid[x, y] == "P"][1:]
    players = [
        {"position": cell, "orientation": [1, 0], "held_object": thing(cell)}
        for cell in inside[:chefs]
    ]
    start = {"players": players, "objects": objects, "all_orders": orders[1:]}
    return {
        "grid": "\n".join(map("".join, grid.T)),
        "start_all_orders": orders,
        "recipe_times": times,
        "recipe_values": (random.integers(0, 40, len(orders)) / 2).tolist(),
        "order_bonus": 1.5,
        "rew_shaping_params": {
            "PLACEMENT_IN_POT_REW": 1,
            "DISH_PICKUP_REWARD": 2.5,
            "SOUP_PICKUP_REWARD": 7,
        },
        "start_state": {**start, "bonus_orders": orders[1:3]},
    }


def lossless_for_any_number(game):
    """The original encodes pairs only. Laid over each other, a chef's pairs give our encoding."""
    whole, views = game.state, []
    with mock.patch.object(game.mdp, "num_players", 2):
        for me in whole.players:
            shadow = type(me)(me.position, me.orientation)
            pairs = []
            for other in whole.players:
                game.state = copy.copy(whole)
                game.state.players = (me, shadow if other is me else other)
                pairs.append(game.lossless()[0])
                pairs[-1][..., OTHERS_CHANNELS] *= other is not me
            views.append(np.max(pairs, axis=0))
    game.state = whole
    return np.array(views)


def play_beside_the_original(layouts, horizon, expected_obs, device="cpu", **options):
    """Compares every output of every step, and returns the soups that each layout was paid for."""
    sources = [repr(layout) for layout in layouts]
    env = make(
        "overcooked_v0",
        len(layouts),
        device,
        autoreset="disabled",
        layout=sources,
        horizon=horizon,
        reward_shaping=0.5,
        **options,
    )
    options.pop("observation", None)
    options.pop("outer_shape", None)
    first, games = env.reset(seed=0), []
    for index, layout in enumerate(layouts):
        game = Original(layout, horizon=horizon, **options)
        chefs, steps, start = ScriptedChefs(game, seed=index), [], expected_obs(game)
        for _ in range(horizon):
            actions = chefs.act()
            steps.append((actions, *game.step(actions), expected_obs(game)))
        games.append((start, *map(np.array, zip(*steps, strict=True))))

    ours = env.rollout(np.stack([actions for _, actions, *_ in games], axis=1))
    for index, (start, _, sparse, shaped, obs) in enumerate(games):
        unpadded, where = tuple(map(slice, start.shape)), sources[index]
        np.testing.assert_array_equal(first.obs[index][unpadded], start, where)
        np.testing.assert_array_equal(ours.obs[(slice(None), index, *unpadded)], obs, where)
        np.testing.assert_array_equal(ours.info["sparse_reward"][:, index], sparse, where)
        np.testing.assert_array_equal(ours.info["shaped_reward"][:, index], shaped, where)
        reward = sparse.sum(axis=1, keepdims=True) + 0.5 * shaped
        np.testing.assert_array_equal(ours.reward[:, index], reward, where)
    assert all(env.observation_space("agent_0").contains(obs) for obs in ours.obs[-1, :, 0])
    assert ours.truncated[-1].all()
    assert not ours.truncated[:-1].any()
    assert not ours.terminated.any()
    return np.count_nonzero(ours.info["sparse_reward"], axis=(0, 2))


def test_the_default_game_is_cramped_room(device):
    assert play_beside_the_original(shipped("cramped_room"), 400, Original.lossless, device) >= 4


def test_shipped_and_random_kitchens_for_two_play_as_in_the_original(device):
    layouts = shipped(*FOR_TWO) + [random_kitchen(seed) for seed in range(16)]
    served = play_beside_the_original(layouts, 120, Original.lossless, device)
    assert np.count_nonzero(served) >= 40  # the largest kitchens need longer for a soup


def test_the_old_dynamics_start_full_pots_and_no_others(device):
    layouts = shipped(*CLASSIC) + [random_kitchen(seed) for seed in range(8)]
    served = play_beside_the_original(layouts, 150, Original.lossless, device, old_dynamics=True)
    assert served[: len(CLASSIC)].all()
    assert served[len(CLASSIC) :].sum() >= 10


@pytest.mark.usefixtures("debug_build")
@pytest.mark.parametrize(
    ("chefs", "names"), [(1, ["cramped_room_single"]), (3, []), (4, ["multiplayer_schelling"])]
)
def test_other_numbers_of_chefs_play_as_in_the_original(chefs, names, device):
    layouts = shipped(*names) + [random_kitchen(seed, chefs) for seed in range(2)]
    assert play_beside_the_original(layouts, 100, lossless_for_any_number, device).sum() >= 4


@pytest.mark.parametrize("counter_goals", [pytest.param((), marks=pytest.mark.thorough), "all"])
def test_the_features_are_the_originals(counter_goals, device):
    layouts = shipped(*CLASSIC, "counter_circuit") + [random_kitchen(seed) for seed in range(8)]
    served = play_beside_the_original(
        layouts, 120, Original.features, device, observation="features", counter_goals=counter_goals
    )
    assert served.sum() >= 20


@pytest.mark.usefixtures("debug_build")
def test_the_features_take_more_chefs_more_pots_and_chosen_counters(device):
    layout = {"grid": "XXPXPXX\nO 1 2 T\nX XPX X\nD  3  S\nXXXXXXX", "cook_time": 5}
    options = {"num_pots": 4, "counter_goals": [(2, 2), (4, 2), (3, 4)]}
    served = play_beside_the_original(
        [layout], 300, Original.features, device, observation="features", **options
    )
    assert served >= 4
