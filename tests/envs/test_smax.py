"""SMAX's rules, on staged battles. `make parity` compares whole ones with JaxMARL's."""

import dataclasses

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test

import gpu_pz
from gpu_pz._codegen.program import Variant
from gpu_pz._make import make_variant
from gpu_pz._registry import spec_of
from gpu_pz._timestep import flatten
from gpu_pz.envs import smax_v0

NORTH, EAST, SOUTH, WEST, STOP, ATTACK = range(6)
MARINE_HEALTH, MARINE_SHOT, MARINE_STRIDE = 45, 9, 3.15 / 2
APART = [(3, 3), (3, 16), (3, 29), (29, 3), (29, 16), (29, 29)]
DEBUG = Variant(debug=True)


def staged(places=None, health=None, num_envs=1, device="cpu", **options):
    """Three marines a side, of whom those not in `places` see nobody."""
    settings = {"autoreset": "disabled", "global_state": True, "arrays": "numpy", "device": device}
    env = gpu_pz.make("smax_v0", num_envs, map_name="3m", **settings, **options)
    env.reset(seed=0)
    snapshot = env.snapshot()
    snapshot["position"][:] = APART
    for field, values in [("position", places), ("health", health)]:
        for unit, value in (values or {}).items():
            snapshot[field][:, unit] = value
    return env, env.restore(snapshot)


def step(env, orders=None):
    """Those with no order stop."""
    actions = np.full((env.num_envs, len(env.agents)), STOP)
    for unit, action in (orders or {}).items():
        actions[:, unit] = action
    return env.step(actions)


@pytest.mark.parametrize(
    ("map_name", "sizes"),
    [("3m", (75, 72, 8)), ("2s3z", (127, 120, 10)), ("27m_vs_30m", (738, 684, 35))],
)
def test_observations_world_states_and_actions_have_the_originals_sizes(map_name, sizes):
    spec = spec_of("smax_v0", {"map_name": map_name})
    allies = spec.teams[0]
    assert (
        *allies.observation_space.shape,
        *spec.global_state.shape,
        allies.action_space.n,
    ) == sizes


def test_a_step_is_half_a_second_of_walking(device):
    env, _ = staged(device=device)
    step(env, {0: NORTH, 1: EAST, 2: SOUTH, 3: WEST})
    ways = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (0, 0), (0, 0)])
    np.testing.assert_allclose(env.snapshot()["position"][0], APART + ways * MARINE_STRIDE, 1e-5)


def test_a_shot_rewards_the_whole_team_dead_or_alive_and_enemies_count_backwards(device):
    env, ts = staged({0: (14, 16), 3: (18, 16)}, {2: 0}, device=device)
    assert ts.action_mask[0, 0].tolist() == [1, 1, 1, 1, 1, 1, 0, 0]
    assert ts.action_mask[0, 3].tolist() == [1, 1, 1, 1, 1, 0, 0, 1]
    assert ts.action_mask[0, 2].tolist() == [0, 0, 0, 0, 1, 0, 0, 0]
    ts = step(env, {0: ATTACK, 3: ATTACK + 2, 1: ATTACK + 1})
    assert env.snapshot()["health"][0].tolist() == [36, 45, 0, 36, 45, 45]
    assert ts.reward[0] == pytest.approx([MARINE_SHOT / MARINE_HEALTH / 3] * 6, abs=1e-6)
    assert ts.alive.all()
    assert ts.acting[0].tolist() == [1, 1, 0, 1, 1, 1]
    assert not ts.terminated.any()
    assert not ts.obs[0, 2].any()


def test_cooldowns_vary_from_a_tick_less_to_two_ticks_more():
    env, _ = staged({0: (14, 16), 3: (18, 16)}, num_envs=4000)
    step(env, {0: ATTACK})
    ticks = (env.state["cooldown"][:, 0] - 0.61) * 16 + 7
    shares = np.linspace(0, 1, 7)
    assert np.quantile(ticks, shares) == pytest.approx(-1 + 3 * shares, abs=0.08)


@pytest.mark.parametrize(
    ("options", "orders", "rewards", "winners"),
    [
        ({}, {0: ATTACK}, (1 + 1 / 15, 0), [1, 0]),
        ({}, {0: ATTACK, 3: ATTACK + 2}, (1 / 15, 1 / 15), [0, 0]),
        ({"use_self_play_reward": True, "won_battle_bonus": 2}, {3: ATTACK + 2}, (-2, 2), [0, 1]),
        ({"use_self_play_reward": True}, {0: ATTACK, 3: ATTACK + 2}, (0, 0), [0, 0]),
    ],
    ids=["win", "draw", "zero-sum loss", "zero-sum draw"],
)
def test_the_last_shot_ends_the_battle_for_everybody(options, orders, rewards, winners):
    health = dict(enumerate([MARINE_SHOT, 0, 0] * 2))
    env, _ = staged({0: (14, 16), 3: (18, 16)}, health, **options)
    ts = step(env, orders)
    assert ts.terminated.all()
    assert ts.reward[0] == pytest.approx(np.repeat(rewards, 3), abs=1e-6)
    assert ts.info["won_battle"][0].tolist() == np.repeat(winners, 3).tolist()


@pytest.mark.parametrize(("deadly", "health"), [(True, 0), (False, MARINE_HEALTH)])
def test_a_wall_stops_a_unit_and_may_kill_it(deadly, health):
    env, _ = staged({0: (1, 10)}, walls_cause_death=deadly)
    step(env, {0: WEST})
    assert env.state["position"][0, 0].tolist() == [0, 10]
    assert env.state["health"][0, 0] == health


def test_the_living_push_each_other_apart_and_walk_over_the_dead():
    env, _ = staged({0: (16, 16), 1: (16.25, 16), 2: (16, 16.1)}, {2: 0})
    step(env)
    wanted = [(15.75, 16), (16.5, 16), (16, 16.1)]
    np.testing.assert_allclose(env.state["position"][0, :3], wanted, atol=1e-4)


def test_an_episode_is_one_step_longer_than_max_steps_as_in_the_original():
    env, _ = staged(max_steps=3)
    assert [step(env).truncated.all() for _ in range(4)] == [False, False, False, True]


@pytest.mark.parametrize("see_enemy_actions", [True, False])
def test_a_unit_sees_those_in_sight_with_its_own_team_first(see_enemy_actions):
    env, _ = staged({0: (16, 16), 3: (16, 20.5 - MARINE_STRIDE)}, {3: 9})
    env.params["see_enemy_actions"] = see_enemy_actions
    ts = step(env, {3: NORTH})
    marine, others = [1, 0, 0, 0, 0, 0], np.zeros((2, 5, 13))
    others[0, 2] = [0.2, 0, 0.5, 0, see_enemy_actions, 0, 0, *marine]
    others[1, 4] = [1, 0, -0.5, 0, 0, 0, 0, *marine]
    np.testing.assert_allclose(ts.obs[0, [0, 3], :-10].reshape(2, 5, 13), others, atol=1e-6)
    assert ts.obs[0, 0, -10:].tolist() == [1, 0.5, 0.5, 0, *marine]
    assert ts.global_state[0, :10].tolist() == [1, 16, 16, -0.5, *marine]
    assert ts.global_state[0, 60:].tolist() == [0, 0, 0, 1, 1, 1, *[0] * 6]


def test_the_scripted_enemy_shoots_the_closest_and_keeps_to_it():
    env, _ = staged({0: (13, 16), 1: (16, 12), 3: (16, 16)}, heuristic_enemy=True)
    assert env.agents == ["ally_0", "ally_1", "ally_2"]
    step(env)
    env.state["position"][0, 1] = (16, 15)
    step(env)
    assert env.state["health"][0, 0] < MARINE_HEALTH == env.state["health"][0, 1]


def test_the_scripted_enemy_can_shoot_at_random():
    places = {0: (13, 16), 1: (16, 12), 3: (16, 16)}
    env, _ = staged(places, num_envs=4000, heuristic_enemy=True, attack_mode="random")
    step(env)
    hurt = env.state["health"][:, :3] < MARINE_HEALTH
    assert hurt.mean(axis=0) == pytest.approx([0.5, 0.5, 0], abs=0.03)


def test_the_scripted_enemy_chases_any_unit_that_it_sees_and_otherwise_crosses_the_map():
    places = {0: (13, 16), 1: (16, 9), 3: (16, 16)}
    env, _ = staged(places, num_envs=4000, heuristic_enemy=True, enemy_shoots=False)
    step(env)
    assert env.state["heading"][:, 3].mean(axis=0) == pytest.approx([-0.5, -0.5], abs=0.03)
    assert (env.state["heading"][:, 4] == (-1, 0)).all()


def test_the_scripted_enemy_beats_random_play():
    env = gpu_pz.make("smax_v0", 200, device="cpu", map_name="3m", heuristic_enemy=True)
    env.reset(seed=0)
    steps = [env.step(env.sample_actions()) for _ in range(50)]
    assert sum(ts.terminated[:, 0].sum() for ts in steps) > 200
    assert sum(ts.info["won_battle"][:, 0].sum() for ts in steps) < 5


def test_smacv2_starts_mirror_the_types_and_either_mirror_or_surround():
    env = gpu_pz.make("smax_v0", 4000, device="cpu", map_name="smacv2_5_units")
    env.reset(seed=0)
    types, places = env.state["unit_type"], env.state["position"]
    assert (types[:, :5] == types[:, 5:]).all()
    assert np.bincount(types.ravel()) / types.size == pytest.approx([1 / 6] * 6, abs=0.01)
    mirrored = np.abs(places[:, :5] * (-1, 1) + (32, 0) - places[:, 5:]).max(axis=(1, 2)) < 1e-3
    central = np.abs(places - 16).max(axis=2) < 3
    shares = [share.mean() for share in (mirrored, central[:, :5].all(1), central[:, 5:].all(1))]
    assert shares == pytest.approx([0.5, 0.25, 0.25], abs=0.03)


@pytest.mark.usefixtures("debug_build")
def test_conic_observations_sort_two_units_into_each_section_and_continuous_actions_aim():
    places = {1: (16, 16), 0: (17, 17), 2: (18, 16.1), 3: (19, 16.1), 4: (20, 16.1), 5: (15.9, 12)}
    env, ts = staged(places, observation_type="conic", action_type="continuous")
    seen = ts.obs[0, 1, :-10].reshape(32, 2, 13)
    assert np.argwhere(seen[..., 0]).tolist() == [[7, 0], [16, 0], [16, 1]]
    assert seen[16, :, 1] * 9 == pytest.approx([2, 3])

    actions = np.tile([0, 1, 0, 0.0], (1, 6, 1))
    actions[0, :2] = [(0, 1, 0.5, 0.25), (1, 0, 1, 0.75)]
    env.step(actions)
    assert env.state["position"][0, 0] == pytest.approx((17, 17 + MARINE_STRIDE / 2))
    assert env.state["attack"][0].tolist() == [0, ATTACK + 2, 0, 0, 0, 0]


def test_a_large_battle_is_the_same_whichever_way_its_units_are_shared_out():
    spec = spec_of("smax_v0", {"map_name": "10m_vs_11m", "heuristic_enemy": True})
    assert spec.cooperative
    together = make_variant(Variant(debug=True, backwards=True), spec, 2, device="cpu")
    alone = make_variant(DEBUG, dataclasses.replace(spec, cooperative=False), 2, device="cpu")
    together.reset(seed=0)
    alone.reset(seed=0)
    ends = 0
    for _ in range(30):
        actions = alone.sample_actions()
        ts = alone.step(actions)
        np.testing.assert_equal(flatten(together.step(actions)), flatten(ts))
        ends += ts.done.sum()
    assert ends


def test_no_state_within_the_fields_bounds_indexes_outside_an_array():
    options = {"map_name": "10m_vs_11m", "heuristic_enemy": True}
    spec = dataclasses.replace(spec_of("smax_v0", options), cooperative=False)
    env, rng = make_variant(DEBUG, spec, 50, device="cpu"), np.random.default_rng(0)
    env.reset(seed=0)
    for name, field in spec.state.items():
        low, high = field.low or 0, 9 if field.high is None else field.high
        env.state[name] = rng.integers(low, high + 1, env.state[name].shape)
    env.state["position"][::2] *= np.float32(3e37)
    assert np.isfinite(env.step(env.sample_actions()).reward).all()


def test_a_custom_scenario_survives_saving(tmp_path):
    scenario = {"unit_types": np.array([1, 4, 5] * 2), "num_allies": 3, "num_enemies": 3}
    scenario |= {"smacv2_position_generation": False, "smacv2_unit_type_generation": False}
    env = gpu_pz.make("smax_v0", device="cpu", scenario=scenario, unit_type_health=np.arange(1, 7))
    env.reset(seed=0)
    env.save(tmp_path / "battle.npz")
    loaded = gpu_pz.load(tmp_path / "battle.npz", device="cpu")
    loaded.reset()
    assert loaded.state["health"][0].tolist() == [2, 5, 6] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map_name": "2s3Z"}, "Did you mean '2s3z'"),
        ({"map_name": "3m", "num_allies": 4}, "num_allies=4 contradicts 3m"),
        ({"map_name": "3m", "smacv2_position_generation": True}, "contradicts 3m"),
        ({"scenario": "3m"}, "use map_name"),
        ({"num_enemies": 0}, "num_enemies must be from 1 to 500"),
        ({"num_allies": 10**9}, "num_allies must be from 1 to 500"),
        ({"attack_mode": "random"}, "without heuristic_enemy=True"),
        ({"unit_type_health": [1, 2]}, "a number for each of 6"),
        ({"unit_type_health": [0] * 6}, "unit_type_health must be from"),
        ({"unit_type_names": "marine"}, "unit_type_names must be a list"),
        ({"map_name": "2s3z", "unit_type_names": ["marine"]}, "type must be from 0 to 0"),
        ({"map_width": float("nan")}, "map_width must be finite"),
    ],
)
def test_impossible_battles_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gpu_pz.make("smax_v0", **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_drop_in_passes_pettingzoos_own_tests():
    parallel_api_test(smax_v0.parallel_env(map_name="3m", heuristic_enemy=True), num_cycles=100)
    api_test(smax_v0.env(map_name="3m", heuristic_enemy=True), num_cycles=100)


def test_the_picture_shows_a_shot():
    env, _ = staged({0: (14, 16), 3: (18, 16)})
    between = np.s_[318:322, 315:325]
    before = env.render()[between]
    step(env, {0: ATTACK})
    assert (env.render()[between] != before).any()
