"""The particle environments are mpe2's games. Cases mix options, since each mix is a compile."""

import functools
import inspect
import pickle

import numpy as np
import pytest
from mpe2._mpe_utils.scenario import BaseScenario
from mpe2.all_modules import mpe_environments

import gpu_pz
from gpu_pz._registry import default_options
from tests.helpers import quick_only
from tests.originals.mpe import (
    assert_same,
    choose_actions,
    drop_in,
    original,
    place,
    play_both,
)

GAMES = [name.removeprefix("mpe/") for name in mpe_environments]

FULL = {"continuous_actions": True, "benchmark_data": True}
STAGED = {"curriculum": True, "terminate_on_success": True, **FULL}
STAGED_TAG = {"num_good": 2, "num_obstacles": 1, **STAGED}
STAGED_SPREAD = {"N": 2, "local_ratio": 0.2, **STAGED}
LARGE_RING = {"N": 7, "terminate_on_success": True}
SHORT_LINE = {"N": 3, "terminate_on_success": True}


def sight(agents=None, landmarks=None, radius=None, mode="compact"):
    names = ("num_agent_neighbors", "num_landmark_neighbors", "radius", "knn_mode")
    return dict(zip(names, (agents, landmarks, radius, mode), strict=True))


CROWDED_HUNT = {
    **{"num_collectors": 7, "num_deposits": 3, "num_treasures": 12, "max_cycles": 50},
    **FULL,
    **sight(None, 10, 1.5),
}
VARIANTS = {
    "tag-staged": ("simple_tag_v4", STAGED_TAG),
    "tag-no-prey": ("simple_tag_v4", {"num_good": 0, "num_adversaries": 1, "num_obstacles": 0}),
    "tag-no-adversaries": (
        "simple_tag_v4",
        {"num_good": 3, "num_adversaries": 0, **sight(radius=0.9)},
    ),
    "tag-crowd": (
        "simple_tag_v4",
        {"num_good": 4, "num_adversaries": 7, "max_cycles": 10, **sight(3, 4)},
    ),
    "tag-masked": ("simple_tag_v4", {"num_good": 2, **sight(2, 1, 1.1, "masked")}),
    "spread-staged": ("simple_spread_v4", STAGED_SPREAD),
    "spread-compact": ("simple_spread_v4", {"N": 4, **sight(2, None, 1.0)}),
    "adversary": ("simple_adversary_v3", {"N": 3, **FULL, **sight(5, 2)}),
    "push": ("simple_push_v3", {**FULL, **sight(None, 1, 1.2)}),
    "reference": ("simple_reference_v3", {"local_ratio": 0.9, **FULL}),
    "speaker-listener": ("simple_speaker_listener_v4", FULL),
    "crypto": ("simple_crypto_v3", FULL),
    "world-compact": (
        "simple_world_comm_v3",
        {"num_adversaries": 2, "num_forests": 3, **FULL, **sight(2, 4, 1.3)},
    ),
    "world-masked": (
        "simple_world_comm_v3",
        {"num_adversaries": 1, "num_obstacles": 0, "num_food": 1, **sight(1, 2, None, "masked")},
    ),
    "treasure-crowd": ("collect_treasure_v1", CROWDED_HUNT),
    "treasure-masked": (
        "collect_treasure_v1",
        {"num_collectors": 3, "num_deposits": 1, "max_cycles": 60, **sight(2, 3, None, "masked")},
    ),
    "formation": ("simple_formation_v2", LARGE_RING),
    "line": ("simple_line_v2", SHORT_LINE),
}
CASES = {**{game: (game, {}) for game in GAMES}, **VARIANTS}


@pytest.fixture(autouse=True)
def _ties_go_to_the_lower_index(monkeypatch):
    """A treasure can respawn exactly on another, and NumPy's order of ties varies with the CPU."""
    monkeypatch.setattr(np, "argsort", functools.partial(np.argsort, kind="stable"))


def both(game, options):
    return drop_in(game).parallel_env(**options), original(game, **options)


def stand_still(ours, theirs):
    actions = {agent: np.zeros_like(theirs.action_space(agent).sample()) for agent in theirs.agents}
    result = ours.step(actions)
    assert_same(result, tuple(map(dict, theirs.step(actions))))
    return result


@pytest.mark.parametrize("game", GAMES)
def test_options_have_the_originals_names_and_defaults(game):
    parameters = inspect.signature(mpe_environments[f"mpe/{game}"].raw_env).parameters
    expected = {name: p.default for name, p in parameters.items() if name != "render_mode"}
    assert default_options(game) == expected


@pytest.mark.parametrize(
    ("game", "options"), quick_only(CASES, *GAMES, "tag-staged", "spread-staged")
)
def test_a_seed_gives_the_originals_episodes(game, options):
    ours, theirs = both(game, options)
    assert ours.possible_agents == theirs.possible_agents
    assert ours.state_space == theirs.state_space
    assert ours.metadata["name"] == theirs.metadata["name"]
    for agent in theirs.possible_agents:
        assert ours.observation_space(agent) == theirs.observation_space(agent)
        assert ours.action_space(agent) == theirs.action_space(agent)
    for seed, purpose in [(0, 0.8), (None, 0.0), (1, 0.0), (2, 0.5)]:
        play_both(ours, theirs, seed, purpose)


def _state_of(world):
    """Our state fields, read from one of the original's worlds."""
    agents, index = world.agents, world.landmarks.index
    state = {
        "position": [body.state.p_pos for body in world.entities],
        "velocity": [agent.state.p_vel for agent in agents],
        "speech": [agent.state.c for agent in agents if not agent.silent],
    }
    if goals := [index(a.goal_b) for a in agents if getattr(a, "_goal_b", None)]:
        state["goal"] = np.squeeze(goals[::-1])
    elif hasattr(agents[0], "goal_a"):
        state["goal"] = state["message"] = index(agents[0].goal_a)
    if hasattr(agents[-1], "key"):
        state["key"] = agents[-1].key.argmax()
    if hasattr(agents[0], "holding"):
        state["holding"] = [-1 if a.holding is None else a.holding for a in agents if a.collector]
        state["treasure_type"] = [treasure.type for treasure in world.landmarks]
        state["collected"] = [not treasure.alive for treasure in world.landmarks]
    return state


@pytest.mark.parametrize("game", GAMES)
def test_each_env_of_a_batch_steps_as_the_original_does(game, device):
    theirs, rng = original(game), np.random.default_rng(0)
    states, actions, expected = [], [], []
    for seed in range(3):
        theirs.reset(seed=seed)
        while theirs.agents:
            states.append({k: np.array(v) for k, v in _state_of(theirs.unwrapped.world).items()})
            actions.append(choose_actions(theirs, rng))
            expected.append(theirs.step(actions[-1]))
            if np.any(states[-1].get("collected")):  # A batch draws other places to respawn in.
                del states[-1], actions[-1], expected[-1]

    env = gpu_pz.make(game, len(states), device=device, arrays="numpy")
    env.reset(seed=0)
    for name in env.state:
        env.state[name] = np.array([state[name] for state in states])
    result = env.step(np.array([list(chosen.values()) for chosen in actions]))
    for row, (observations, rewards, *_) in enumerate(expected):
        np.testing.assert_allclose(result.reward[row], list(rewards.values()), atol=1e-5)
        for padded, observation in zip(result.obs[row], observations.values(), strict=True):
            padding = (0, len(padded) - len(observation))
            np.testing.assert_allclose(padded, np.pad(observation, padding), atol=1e-5)


def test_tags_are_scored_and_counted():
    ours, theirs = both("simple_tag_v4", STAGED_TAG)
    steps = [step for seed in range(4) for step in play_both(ours, theirs, seed, purpose=1)]
    tags = [sum(info["benchmark_data"] for info in infos.values()) for *_, infos in steps]
    assert [rewards["adversary_0"] for _, rewards, *_ in steps] == [10 * n for n in tags]
    assert max(tags) > 0


@pytest.mark.parametrize(("x", "penalty"), [(0.85, 0), (0.95, 0.5), (-1.5, np.e), (4, 10)])
def test_prey_pay_for_straying(x, penalty):
    ours, theirs = both("simple_tag_v4", {})
    ours.reset(seed=0), theirs.reset(seed=0)
    place(ours, theirs, [(-0.5, 5), (0, 5), (0.5, 5), (x, 0)])
    assert stand_still(ours, theirs)[1]["agent_0"] == pytest.approx(-penalty, abs=1e-5)


def test_prey_feed_and_hide_in_forests():
    ours, theirs = both("simple_world_comm_v3", {})
    ours.reset(seed=0), theirs.reset(seed=0)
    adversaries = [(0, 0.8), (0.3, 0.8), (-0.7, 0.2), (0.5, 0)]
    prey, forests = [(-0.5, 0), (0, -0.7)], [(-0.5, 0), (0.5, 0)]
    place(ours, theirs, [*adversaries, *prey, (2, 2), (0, -0.72), (3, 3), *forests])
    observations, rewards, *_ = stand_still(ours, theirs)
    sees_first_prey = [bool(observations[a][20:22].any()) for a in ours.agents[:4]]
    assert sees_first_prey == [True, False, True, False]
    assert rewards["agent_1"] == pytest.approx(2 - 0.05 * 0.02)


def test_treasures_are_collected_delivered_and_respawned():
    ours, theirs = both("collect_treasure_v1", CROWDED_HUNT)
    infos = [step[-1] for seed in (3, None) for step in play_both(ours, theirs, seed, purpose=0.9)]
    loads = np.array(
        [[info[f"collector_{i}"]["benchmark_data"][0] for i in range(7)] for info in infos]
    )
    holds = np.not_equal(loads[:50], None).astype(int)
    assert set(loads.flat) == {None, 0, 1, 2}
    assert (np.diff(holds, axis=0) == -1).sum() >= 3
    assert min(info["deposit_0"]["benchmark_data"][1] for info in infos) < 12


def test_the_first_collector_takes_a_treasure_and_may_deliver_it_at_once():
    ours, theirs = both("collect_treasure_v1", {})
    ours.reset(seed=0), theirs.reset(seed=0)
    kind = theirs.unwrapped.world.landmarks[0].type
    deposits = np.roll([(0, 0.1), (0.9, 0.8)], kind, axis=0)
    far = [(-0.9, 0.2 * i + 0.01 * i * i) for i in range(9)]
    place(ours, theirs, [(0.04, 0), (0.01, 0), *far[:4], *deposits, (0, 0.02), *far[4:]])
    rewards = stand_still(ours, theirs)[1]
    assert ours.batch.state["holding"].tolist() == [[-1] * 6]
    assert round(rewards["deposit_0"]) == 10
    assert round(rewards["collector_1"]) == 10 - 5
    stand_still(ours, theirs)
    assert not ours.batch.state["collected"].any()


def test_with_every_treasure_collected_an_empty_collector_pays_nothing():
    ours, theirs = both("collect_treasure_v1", {})
    ours.reset(seed=0), theirs.reset(seed=0)
    ours.batch.params["respawn_prob"] = 0
    ours.batch.state["collected"] = True
    for treasure in theirs.unwrapped.world.landmarks:
        treasure.alive, treasure.respawn_prob = False, 0
    place(ours, theirs, [(0.3 * i + 0.01 * i * i, 0) for i in range(8)])
    observations, rewards, *_ = stand_still(ours, theirs)
    assert rewards["collector_0"] == 0
    assert not observations["collector_0"][-24:].any()


def test_a_copy_respawns_treasures_where_its_source_does():
    ours = drop_in("collect_treasure_v1").parallel_env()
    ours.reset(seed=0)
    ours.batch.state["collected"] = True
    twin, still = pickle.loads(pickle.dumps(ours)), dict.fromkeys(ours.agents, 0)
    np.testing.assert_equal(twin.step(still), ours.step(still))
    np.testing.assert_equal(twin.reset(), ours.reset())


def _solved(game, world):
    """Positions for the first bodies, with which the game is won."""
    landmarks = np.array([landmark.state.p_pos for landmark in world.landmarks])
    if game.startswith("simple_tag"):
        return [(-0.5, 0), (0.5, 0), (0, 0.8), (-0.5, 0.1), (0.5, 0.1)]
    if game.startswith("simple_spread"):
        return landmarks[::-1] + 0.05
    if game.startswith("simple_line"):
        return np.linspace(*landmarks, 3)[[1, 2, 0]] + 0.02
    angles = 1 + np.array([3, 0, 6, 1, 5, 2, 4]) * 2 * np.pi / 7
    return landmarks + 0.52 * np.stack([np.cos(angles), np.sin(angles)], 1)


WINNABLE = [
    ("simple_tag_v4", STAGED_TAG),
    ("simple_spread_v4", STAGED_SPREAD),
    ("simple_formation_v2", LARGE_RING),
    ("simple_line_v2", SHORT_LINE),
]


@pytest.mark.parametrize("max_cycles", [1, 25])
@pytest.mark.parametrize(("game", "options"), WINNABLE)
def test_success_terminates_even_on_the_last_step(game, options, max_cycles):
    ours, theirs = both(game, {**options, "max_cycles": max_cycles})
    ours.reset(seed=0), theirs.reset(seed=0)
    place(ours, theirs, _solved(game, theirs.unwrapped.world))
    _, _, terminated, truncated, _ = stand_still(ours, theirs)
    assert all(terminated.values())
    assert not any(truncated.values())


@pytest.mark.parametrize(("game", "options"), WINNABLE)
def test_one_agent_out_of_place_is_no_success(game, options):
    ours, theirs = both(game, options)
    ours.reset(seed=0), theirs.reset(seed=0)
    place(ours, theirs, [(3, 3), *_solved(game, theirs.unwrapped.world)[1:]])
    assert not any(stand_still(ours, theirs)[2].values())


def test_the_version_before_reports_a_last_step_success_as_truncation():
    ours = drop_in("simple_line_v1").parallel_env(max_cycles=1, **SHORT_LINE)
    ours.reset(seed=0)
    positions = ours.batch.state["position"][0]
    positions[:3] = np.linspace(*positions[3:], 3)
    _, rewards, terminated, truncated, _ = ours.step(dict.fromkeys(ours.agents, 0))
    assert rewards["agent_0"] == pytest.approx(0, abs=1e-6)
    assert all(truncated.values())
    assert not any(terminated.values())


@pytest.mark.parametrize(("game", "options"), [*WINNABLE[:2], ("simple_tag_v4", {})])
def test_the_curriculum_follows_the_originals(game, options, monkeypatch):
    # This property drops every write, which keeps the original in its first stage.
    monkeypatch.delattr(BaseScenario, "curriculum_stage")
    ours, theirs = both(game, options)
    rng = np.random.default_rng(0)
    advance = ("advance_curriculum",)
    for method, *stage in [
        advance,
        advance,
        advance,
        *(("set_curriculum_stage", n) for n in (-4, 9, 0)),
    ]:
        ours.reset(seed=3), theirs.reset(seed=3)
        for env in (ours, theirs):
            getattr(env.unwrapped, method)(*stage)
        assert ours.unwrapped.curriculum_stage == theirs.unwrapped.curriculum_stage
        # The episode under way, with a collision in it, and then the next.
        place(ours, theirs, [(0, 0), (0.1, 0)])
        actions = choose_actions(theirs, rng)
        assert_same(ours.step(actions)[:2], tuple(map(dict, theirs.step(actions)[:2])))
        play_both(ours, theirs, seed=3)


@pytest.mark.parametrize("game", ["simple_tag_v4", "simple_world_comm_v3", "collect_treasure_v1"])
def test_the_aec_form_takes_the_originals_turns(game):
    ours, theirs = drop_in(game).env(), mpe_environments[f"mpe/{game}"].env()
    ours.reset(seed=5), theirs.reset(seed=5)
    rng = np.random.default_rng(0)
    for agent in theirs.agent_iter():
        assert ours.agent_selection == agent
        observation, reward, *rest = theirs.last()
        assert_same(ours.last(), (observation, float(reward), *rest))
        action = None if any(rest[:2]) else int(rng.integers(theirs.action_space(agent).n))
        ours.step(action), theirs.step(action)
    assert not ours.agents


def test_large_matchings_are_the_best_ones():
    ours, theirs = both("simple_formation_v2", LARGE_RING)
    rng = np.random.default_rng(0)
    for seed in range(60):
        ours.reset(seed=seed), theirs.reset(seed=seed)
        place(ours, theirs, rng.normal(0, 0.2 + seed / 40, (7, 2)))
        stand_still(ours, theirs)
