"""Generated kitchens, random starts and padding: what a study of generalisation needs."""

import json
import pickle
import re
from collections import Counter, deque

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import gpu_pz
from gpu_pz.envs.overcooked_v0 import generate_layouts, get_state, set_state
from tests.envs.test_overcooked_parity import play_beside_the_original
from tests.helpers import assert_same, make
from tests.originals.overcooked import INTERACT, STAY, Original, OvercookedGridworld, gridworld

WAYS = [(0, -1), (0, 1), (1, 0), (-1, 0)]
ROOMY = {"inner_shape": (7, 5), "prop_empty": 0.6}
THREE = ["cramped_room", "coordination_ring", "forced_coordination"]
RANDOM = {"random_start_pos": True, "rnd_obj_prob_thresh": 0.5}


def rows_of(layout):
    return json.loads(layout)["grid"].split("\n")


def terrain_of(layout):
    return re.sub(r"\d", " ", "/".join(rows_of(layout)))


def plan_of_chef_1(layout, ingredients="OOO"):
    """Its actions for one soup, from the grid alone. The other chefs are obstacles."""
    cells = {(x, y): c for y, row in enumerate(rows_of(layout)) for x, c in enumerate(row)}
    pose, plan = (next(cell for cell in cells if cells[cell] == "1"), WAYS[0]), []

    def use(wanted):
        nonlocal pose
        paths, frontier = {pose: []}, deque([pose])
        while True:
            (x, y), (dx, dy) = pose = frontier.popleft()
            if wanted in (faced := (x + dx, y + dy), cells[faced]):
                plan.extend([*paths[pose], INTERACT])
                return faced
            for action, (dx, dy) in enumerate(WAYS):
                ahead = x + dx, y + dy
                after = ahead if cells[ahead] in " 1" else (x, y), (dx, dy)
                if after not in paths:
                    paths[after] = [*paths[pose], action]
                    frontier.append(after)

    pot = "P"
    for letter in ingredients:
        use(letter)
        pot = use(pot)
    use(pot)
    plan.extend([STAY] * 20)
    for place in ("D", pot, "S"):
        use(place)
    return plan


def scores_of_the_plans(layouts, device, ingredients="OOO"):
    plans = [plan_of_chef_1(layout, ingredients) for layout in layouts]
    env = make("overcooked_v0", len(layouts), device, layout=layouts, horizon=None)
    actions = np.full((max(map(len, plans)), *env.action_shape), STAY)
    for index, plan in enumerate(plans):
        actions[: len(plan), index, 0] = plan
    env.reset(seed=0)
    return sum(env.step(each).info["sparse_reward"].sum(axis=1) for each in actions).tolist()


def test_a_soup_is_served_in_every_generated_kitchen(device):
    layouts = [
        *generate_layouts(100),
        *generate_layouts(200, **ROOMY),
        *generate_layouts(100, inner_shape=(6, 6), prop_empty=0, prop_feats=0.5),
        *generate_layouts(50, inner_shape=(8, 3), prop_feats=1),
    ]
    assert scores_of_the_plans(layouts, device) == [20] * len(layouts)


@pytest.mark.thorough
def test_one_of_four_chefs_can_serve_what_is_ordered(device):
    menu = {"start_all_orders": [{"ingredients": ["tomato", "onion"]}], "recipe_values": [7]}
    layouts = generate_layouts(300, num_chefs=4, feature_types="POTDS", **ROOMY, **menu)
    assert scores_of_the_plans(layouts, device, "TO") == [7] * 300


def test_generated_layouts_are_files_that_the_original_opens_and_plays(tmp_path, monkeypatch):
    monkeypatch.setattr("overcooked_ai_py.utils.LAYOUTS_DIR", str(tmp_path))
    for layout in generate_layouts(30, **ROOMY, prop_feats=0.3):
        (tmp_path / "generated.layout").write_text(layout)
        game = Original("generated")
        assert isinstance(game.mdp, OvercookedGridworld)
        assert sum(game.step([action, STAY])[0][0] for action in plan_of_chef_1(layout)) == 20


@pytest.mark.thorough
def test_generated_kitchens_have_the_originals_features_when_padded(device):
    layouts = list(map(json.loads, generate_layouts(12, **ROOMY, prop_feats=0.4)))
    options = {"observation": "features", "counter_goals": "all", "outer_shape": (9, 8)}
    assert play_beside_the_original(layouts, 100, Original.features, device, **options).sum() >= 8


def test_a_seed_gives_one_sequence_with_no_repeats():
    layouts = generate_layouts(600, seed=3)
    assert len(set(map(terrain_of, layouts))) == 600
    assert generate_layouts(100, seed=3, first=500) == layouts[500:]
    assert generate_layouts(5, seed=4) != layouts[:5]
    # Published splits depend on this.
    [hundredth] = generate_layouts(1, first=99, **ROOMY)
    assert rows_of(hundredth) == ["XXXXDXX", "O  X  X", "X 2X 1X", "S     X", "XXXPXXX"]


@pytest.mark.parametrize(("prop_empty", "prop_feats"), [(0.4, 0), (0.7, 0.5), (1, 1)])
def test_the_shares_of_floor_and_of_stations_are_kept(prop_empty, prop_feats):
    floors = set()
    for layout in generate_layouts(
        60, inner_shape=(7, 6), prop_empty=prop_empty, prop_feats=prop_feats
    ):
        grid = np.array([list(row) for row in terrain_of(layout).split("/")])
        floor = grid == " "
        edge = sum(np.roll(floor, way, (0, 1)) for way in WAYS).astype(bool) & ~floor
        assert grid.shape == (6, 7)
        assert (~floor & (grid != "X")).sum() == max(4, np.ceil(prop_feats * edge.sum()))
        floors.add(floor.sum())
    assert min(floors) in {0.4: (9, 10), 0.7: (15,), 1: (20,)}[prop_empty]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"count": 0}, "count must be from 1"),
        ({"count": 10**9}, "20,000,000,000 cells; the limit is 524,288"),
        ({"first": 10**6}, "the limit is 524,288"),
        ({"inner_shape": (3, 3)}, "Only 0 different kitchens of 3 x 3"),
        ({"inner_shape": (3, 3), "num_chefs": 1, "count": 25}, "Only 24 different kitchens"),
        ({"inner_shape": 5}, "inner_shape must be (width, height)"),
        ({"inner_shape": (5, 33)}, "The height of inner_shape must be from 3 to 32"),
        ({"prop_empty": 95}, "prop_empty must be from 0 to 1"),
        ({"num_chefs": 5}, "num_chefs must be from 1 to 4"),
        ({"seed": -1}, "seed must be from 0"),
        ({"feature_types": "POD"}, "feature_types must have"),
        ({"feature_types": "PODSX"}, "feature_types must have"),
        ({"feature_types": "PTDS"}, "No soup that pays can be made"),
        ({"recipe_values": [0]}, "No soup that pays can be made"),
        ({"prop_emtpy": 0.5}, "Did you mean 'prop_empty'?"),
    ],
)
def test_a_bad_request_for_layouts_is_refused_with_the_cause(arguments, complaint):
    with pytest.raises((TypeError, ValueError), match=re.escape(complaint)):
        gpu_pz.spec("overcooked_v0", layout={"count": 3, **arguments})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"outer_shape": (5, 3)}, "5 x 3, which is too small for the layout cramped_room"),
        ({"outer_shape": (5, 4), "layout": THREE}, "too small for layout[1], of 5 x 5"),
        ({"outer_shape": "9x5"}, "outer_shape must be (width, height)"),
        ({"outer_shape": (32, 32), "layout": THREE * 200}, "the limit is 524,288"),
        ({"random_start_pos": "yes"}, "random_start_pos must be True or False"),
        ({"rnd_obj_prob_thresh": 1.5}, "rnd_obj_prob_thresh must be from 0 to 1"),
        ({"random_start_pos": True, "layout": "tutorial_1"}, "has a start_state"),
        ({"rnd_obj_prob_thresh": 0.1, "layout": "tutorial_1"}, "has a start_state"),
    ],
)
def test_a_bad_shape_or_start_is_refused_with_the_cause(options, complaint):
    with pytest.raises((TypeError, ValueError), match=re.escape(complaint)):
        gpu_pz.spec("overcooked_v0", **options)


def traits(state):
    """What is drawn at a start, in parts that are small enough to count."""

    def thing(it):
        soup = it and it["name"] == "soup"
        inside = [part["name"] for part in it["_ingredients"]] if soup else None
        return str(it and (str(it["name"]), inside, it.get("cooking_tick")))

    chefs, lying = state["players"], {it["position"]: thing(it) for it in state["objects"]}
    return {
        "places": tuple((chef["position"], chef["orientation"]) for chef in chefs),
        **{f"hand {i}": thing(chef["held_object"]) for i, chef in enumerate(chefs)},
        "pot": lying.get((3, 0)),
        "other pot": lying.get((4, 1)),
        "filled": (frozenset(lying), *(chef["held_object"] is None for chef in chefs)),
    }


@pytest.fixture
def scattered(device):
    """Cramped Room has fewer pots, floor cells and rows than its neighbour."""
    layouts = ["forced_coordination", "cramped_room"]
    return make("overcooked_v0", 6000, device, layout=layouts, outer_shape=(6, 5), **RANDOM)


def test_random_starts_have_the_originals_distribution(scattered):
    scattered.reset(seed=0)
    ours = list(map(traits, get_state(scattered, range(0, 6000, 2))))
    np.random.seed(0)  # noqa: NPY002
    draw = gridworld("forced_coordination").get_random_start_state_fn(**RANDOM)
    theirs = [traits(draw().to_dict()) for _ in ours]
    for trait in ours[0]:
        found, expected = (Counter(each[trait] for each in side) for side in (ours, theirs))
        assert found.keys() == expected.keys(), trait
        table = [(found[value], expected[value]) for value in found]
        assert chi2_contingency(table).pvalue > 1e-3, trait


def test_each_episode_has_a_new_start_that_is_a_state_of_the_game(scattered, tmp_path):
    first = scattered.reset(seed=0)
    assert (scattered.reset().obs != first.obs).any(axis=(1, 2, 3, 4)).mean() > 0.95
    np.testing.assert_array_equal(scattered.reset(seed=0).obs, first.obs)
    np.testing.assert_array_equal(set_state(scattered, get_state(scattered, 1), 1).obs, first.obs)
    scattered.save(tmp_path / "saved.npz")
    copies = gpu_pz.load(tmp_path / "saved.npz", "cpu"), pickle.loads(pickle.dumps(scattered))
    expected = scattered.reset()
    for copy in copies:
        assert_same(copy.reset(), expected)


def test_the_chance_of_objects_can_change_while_running(scattered):
    for chance, pots in [(0, [0, 0]), (1, [2, 1])]:
        scattered.params["rnd_obj_prob_thresh"] = chance
        scattered.reset()
        state = scattered.snapshot()
        assert ((state["held"] > 0) == chance).all()
        assert state["pot_started"].sum(axis=1).tolist() == pots * 3000


@pytest.mark.thorough
@pytest.mark.usefixtures("debug_build")
@pytest.mark.parametrize("option", RANDOM)
def test_each_random_option_changes_only_its_own_part(option):
    env = make("overcooked_v0", 200, layout="XXPXXX\nO1234S\nXXDXXX", **{option: RANDOM[option]})
    env.reset(seed=0)
    env.restore(state := env.snapshot())
    moves = option == "random_start_pos"
    assert len(np.unique(state["cell"], axis=0)) == (24 if moves else 1)
    assert state["held"].any() == state["pot_recipe"].any() == (not moves)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("observation", "layout"), [("lossless", "cramped_room"), ("features", {"count": 3, **ROOMY})]
)
def test_a_policy_of_three_layouts_is_scored_on_others(observation, layout, tmp_path):
    from gpu_pz.train import evaluate, train

    options = {"layout": THREE, "outer_shape": (7, 5), "observation": observation, "horizon": 9}
    brief = {"total_steps": 96, "num_envs": 6, "rollout_steps": 8, "hidden": (4,), "episodes": 3}
    train("overcooked_v0", options=options, out=tmp_path, device="cpu", progress=False, **brief)
    assert evaluate(tmp_path, options={"layout": layout}, episodes=3, device="cpu").length.mean == 9


@pytest.mark.thorough
def test_a_layout_looks_the_same_alone_as_among_others(scattered, device):
    alone = make("overcooked_v0", 2, device, layout="cramped_room", outer_shape=(6, 5))
    scattered.reset(seed=0)
    alone.reset(seed=0)
    set_state(alone, get_state(scattered, 1), 1)
    for _ in range(30):
        actions = scattered.sample_actions()
        np.testing.assert_array_equal(
            alone.step(actions[:2]).obs[1], scattered.step(actions).obs[1]
        )


@pytest.mark.thorough
def test_ten_thousand_layouts_share_a_batch_and_are_saved_as_text(device):
    request = {"count": 10_000, **ROOMY}
    env = make("overcooked_v0", 10_000, device, layout=request, observation="features")
    layouts = json.loads(json.dumps(dict(env.options)))["layout"]
    assert layouts == generate_layouts(**request)
    env.reset(seed=0)
    sample = range(99, 10_000, 100)
    plans = [plan_of_chef_1(layouts[index]) for index in sample]
    actions = np.full((max(map(len, plans)), *env.action_shape), STAY, np.int8)
    for index, plan in zip(sample, plans, strict=True):
        actions[: len(plan), index, 0] = plan
    for each in actions:
        last = env.step(each)
    assert np.flatnonzero(last.episode_return[:, 0] == 20).tolist() == list(sample)
    game = Original(json.loads(layouts[-1]))
    for each in actions[:, -1]:
        game.step(each)
    np.testing.assert_array_equal(last.obs[-1], game.features())
