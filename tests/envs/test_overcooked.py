"""What Overcooked promises beyond being the original's game."""

import itertools
import json
import pickle
import re

import numpy as np
import pytest

import gpu_pz
from gpu_pz.envs import overcooked_v0
from gpu_pz.envs._overcooked.layout import RECIPES, Item, Kind, Recipe
from tests.helpers import assert_same, make, play
from tests.originals.overcooked import INTERACT, SHIPPED, STAY, Original

pytestmark = pytest.mark.usefixtures("debug_build")

NORTH, SOUTH, EAST, WEST = range(4)
PAIR = ["cramped_room", "forced_coordination"]
URGENCY = 25


def started(num_envs=1, **arguments):
    env = make("overcooked_v0", num_envs, **arguments)
    env.reset(seed=0)
    return env


def act(env, *actions):
    """The first chef takes these actions and the second stays."""
    return [env.step([[action, STAY]] * env.num_envs) for action in actions][-1]


def test_shaping_is_off_until_it_is_turned_up_while_running():
    env = started()
    pot_an_onion = (NORTH, WEST, INTERACT, EAST, NORTH, INTERACT)
    unshaped = act(env, *pot_an_onion)
    env.params["reward_shaping"] = 0.5
    shaped = act(env, *pot_an_onion[1:])
    assert unshaped.info["shaped_reward"].tolist() == shaped.info["shaped_reward"].tolist()
    assert (unshaped.reward.tolist(), shaped.reward.tolist()) == ([[0, 0]], [[1.5, 0]])


def test_urgency_follows_the_horizon_of_the_moment():
    env = started(horizon=None)
    assert not act(env, STAY).obs[..., URGENCY].any()
    env.params["time_limit"] = 42
    assert not act(env, STAY).obs[..., URGENCY].any()
    assert act(env, STAY).obs[..., URGENCY].all()


def test_a_new_episode_starts_from_a_clean_kitchen():
    env = make("overcooked_v0", 8)
    first = env.reset(seed=0)
    last = play(env, 400)[-1]
    assert last.done.all()
    np.testing.assert_array_equal(last.obs, first.obs)


def test_envs_take_a_list_of_layouts_in_turn_across_shards():
    assert started(5, layout=PAIR).state["layout"].tolist() == [0, 1, 0, 1, 0]
    assert started(2, layout=PAIR, first_env=3).state["layout"].tolist() == [1, 0]


def test_a_smaller_layout_is_padded_with_counters():
    padded = Original({"grid": "XXPXX\nO  2O\nX1  X\nXDXSX\nXXXXX"})
    np.testing.assert_array_equal(started(2, layout=PAIR).reset().obs[0], padded.lossless())


def test_an_env_moves_to_its_next_layout_when_its_episode_ends():
    env = started(3, layout=PAIR, horizon=2, per_env=["next_layout"])
    first = env.reset().obs
    env.params["next_layout"] = [1, 0, -1]
    act(env, STAY)
    assert env.state["layout"].tolist() == [0, 1, 0]
    np.testing.assert_array_equal(act(env, STAY).obs, first[[1, 0, 0]])


@pytest.mark.parametrize("observation", ["lossless", "features"])
def test_random_layout_draws_one_for_each_episode_whatever_the_shard(observation):
    options = {"layout": PAIR, "observation": observation, "horizon": 1}
    starts = started(2, **options).observe().obs
    whole = started(4, random_layout=True, **options)
    shard = started(1, random_layout=True, first_env=3, **options)
    drawn = []
    for _ in range(200):
        obs, layouts = act(whole, STAY).obs, whole.state["layout"].copy()
        np.testing.assert_array_equal(obs, starts[layouts])
        np.testing.assert_array_equal(act(shard, STAY).obs, obs[3:])
        drawn.append(layouts)
    for shares in np.mean(drawn, axis=0), np.mean(np.diff(drawn, axis=0) != 0, axis=0):
        np.testing.assert_allclose(shares, 0.5, atol=0.12)


def test_pictures_and_saved_files_follow_the_drawn_layout(tmp_path):
    env, fixed = started(8, layout=PAIR, horizon=3, random_layout=True), started(2, layout=PAIR)
    drawn = env.state["layout"].tolist()
    for layout in (0, 1):
        index = max(i for i in range(8) if drawn[i] == layout != i % 2)
        np.testing.assert_array_equal(env.render(index), fixed.render(layout))
    env.save(tmp_path / "run.npz")
    assert_same(play(gpu_pz.load(tmp_path / "run.npz", "cpu"), 20)[-1], play(env, 20)[-1])


def test_one_env_draws_its_layouts_from_its_seed():
    env = overcooked_v0.parallel_env(layout=PAIR, random_layout=True)

    def drawn(seed):
        env.reset(seed=seed)
        return env.batch.state["layout"].item()

    assert [drawn(1), *map(drawn, [None] * 19)] == np.random.default_rng(1).integers(
        2, size=20
    ).tolist()


def test_an_infinite_bonus_is_paid_and_can_be_saved():
    env = started(layout="tutorial_3")
    env.state["held"][0, 0] = Item(Kind.SOUP, Recipe(onions=1, tomatoes=2)).code
    assert act(env, EAST, INTERACT).reward.tolist() == [[np.inf, np.inf]]
    copy = pickle.loads(pickle.dumps(env))
    np.testing.assert_array_equal(copy.render(), env.render())
    assert act(copy, STAY).episode_return.tolist() == [[np.inf, np.inf]]


def test_a_saved_or_pickled_batch_outlives_its_layout_file(tmp_path):
    path = tmp_path / "mine.layout"
    path.write_text(SHIPPED["forced_coordination"].read_text())
    env = started(4, layout=["cramped_room", path])
    play(env, 200)
    env.save(tmp_path / "run.npz")
    path.unlink()
    copies = gpu_pz.load(tmp_path / "run.npz", "cpu"), pickle.loads(pickle.dumps(env))
    expected = play(env, 50)[-1]
    for other in copies:
        assert_same(play(other, 50)[-1], expected)


@pytest.mark.parametrize(
    ("field", "values", "complaint"),
    [
        ("cell", [6, 9], "a chef off the floor"),
        ("cell", [6, 6], "two chefs on one cell"),
        ("held", [Kind.SOUP, 0], "a soup that is no recipe"),
        ("pot_recipe", [15, 0], "a pot that holds no recipe"),
        ("pot_started", [True, False], "a pot that holds no recipe"),
        ("pot_time_left", [1, 0], "a pot with more time left"),
        ("pot_recipe", [0, 1], "a soup in a pot that its layout lacks"),
        ("counter_item", Kind.DISH, "an item on a counter that its layout lacks"),
    ],
)
def test_a_snapshot_of_an_impossible_kitchen_is_refused(field, values, complaint):
    env = started(3, layout=PAIR)
    snapshot = env.snapshot()
    snapshot[field][2] = values
    with pytest.raises(ValueError, match=f"Env 2 has {complaint}"):
        env.restore(snapshot)


@pytest.mark.parametrize("options", [{}, {"observation": "features", "counter_goals": "all"}])
def test_no_state_within_the_declared_bounds_leads_outside_them(options):
    env, random = started(256, layout=PAIR, **options), np.random.default_rng(0)
    bounds = {
        name: (field.low or 0, field.high or (1 if field.dtype == bool else 255))
        for name, field in env._spec.state.items()
    }
    for name, (low, high) in bounds.items():
        env.state[name] = random.integers(low, high + 1, env.state[name].shape)
    for _ in range(30):
        play(env, 1)
        for name, (low, high) in bounds.items():
            assert ((low <= env.state[name]) & (env.state[name] <= high)).all(), name
    assert len({env.render(index).shape for index in range(6)}) == 1


@pytest.mark.parametrize("options", [{}, {"observation": "features", "counter_goals": "all"}])
def test_asking_for_final_observations_changes_none(options):
    plain, both = (started(2, layout=PAIR, final_obs=on, **options) for on in (False, True))
    np.testing.assert_array_equal(act(both, EAST).final_obs, act(plain, EAST).obs)


def test_the_largest_kitchen_can_be_crossed():
    rows = ["XPODS".ljust(32, "X"), "X1".ljust(31) + "X", *["X".ljust(31) + "X"] * 29, "X" * 32]
    env = started(layout="\n".join(rows))
    obs = env.rollout([[[EAST]]] * 35 + [[[SOUTH]]] * 35).obs[-1, 0, 0]
    assert np.argwhere(obs[..., 0]).tolist() == [[30, 30]]


def test_a_lone_chef_with_no_counter_or_pot_in_reach_has_features():
    env = started(layout="PDX\nO1S\nXTX", observation="features", num_pots=0, counter_goals="all")
    facing_north_with_a_dish = [1, 0, 0, 0, 0, 0, 1, 0]
    onion_tomato_dish_soup = [-1, 0, 0, 1, 0, 0, 0, 0, 0, 0]
    hatch_counter_walls_position = [1, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    assert env.step([[INTERACT]]).obs[0, 0].tolist() == (
        facing_north_with_a_dish + onion_tomato_dish_soup + hatch_counter_walls_position
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"layout": []}, "The list of layouts is empty"),
        ({"layout": 3}, "A layout is a name, the path of a .layout file, a grid as text or an"),
        ({"layout": ["XXPXX", "O 12O", "XDXSX"]}, "a grid as one string with a line for each row"),
        ({"layout": ["cramped_room", "XXPXX\nO12O\nXDXSX"]}, "layout[1]: Cannot use the layout"),
        ({"layout": ["cramped_room", SHIPPED["cramped_room_single"]]}, "layout[1] has 1 chefs"),
        ({"layout": ["cramped_room"] * 10**6}, "20,000,000 cells; the limit is 524,288"),
        ({"random_layout": "yes"}, "random_layout must be True or False"),
        ({"rew_shaping_params": 3}, "rew_shaping_params must be a dict, not 3"),
        ({"rew_shaping_params": {"PLACEMENT_IN_POT_REW": 1}}, "needs the key 'DISH_PICKUP_REWARD'"),
        ({"rew_shaping_params": {"PLACEMENT_IN_POT_RWE": 1}}, "Unknown key in rew_shaping_params"),
        ({"horizon": 0}, "horizon must be from 1"),
        ({"old_dynamics": "no"}, "old_dynamics must be True or False"),
        ({"reward_shaping": float("nan")}, "reward_shaping must be finite"),
        ({"observation": "feature"}, "Did you mean 'features'?"),
        ({"num_pots": 3}, "no effect without observation='features'"),
        ({"counter_goals": "all"}, "no effect without observation='features'"),
        ({"counter_goals": True}, "no effect without observation='features'"),
        ({"observation": "features", "num_pots": -1}, "num_pots must be from 0"),
        ({"observation": "features", "counter_goals": True}, "must be 'all' or a list of (x, y)"),
        ({"observation": "features", "counter_goals": [(1, 1)]}, "(1, 1), which is not a counter"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(options, complaint):
    with pytest.raises((TypeError, ValueError), match=re.escape(complaint)):
        make("overcooked_v0", **options)


def assert_all_differ(frames):
    for first, second in itertools.combinations(frames, 2):
        assert (np.abs(first.astype(int) - second).max(axis=2) > 40).sum() >= 20


def frames_with(env, field, values):
    for value in values:
        env.state[field][0, 0] = value
        yield env.render()


@pytest.mark.parametrize("field", ["held", "counter_item"])
def test_the_picture_tells_every_item_apart(field):
    items = [*range(Kind.SOUP), *(Item(Kind.SOUP, recipe).code for recipe in RECIPES)]
    assert_all_differ(frames_with(started(), field, items))


def test_the_picture_shows_the_way_a_chef_faces_and_how_far_a_soup_is():
    env = started()
    assert_all_differ(frames_with(env, "direction", range(4)))
    filling = list(frames_with(env, "pot_recipe", range(4)))
    env.state["pot_started"] = True
    assert_all_differ([*filling, *frames_with(env, "pot_time_left", [19, 18, 10, 1, 0])])


def test_the_picture_shows_what_is_ordered():
    grid = "XXPXX\nO  2O\nX1  X\nXDXSX"
    layouts = ["cramped_room", grid, json.dumps({"grid": grid, "delivery_reward": 1234.5})]
    assert_all_differ(started(layout=layout).render() for layout in layouts)
