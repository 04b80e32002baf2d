import functools
import inspect
import pickle

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import gpu_pz
from gpu_pz._codegen.schema import Schema
from gpu_pz._registry import default_options, spec_of
from gpu_pz.envs import tag_continuous_v0
from gpu_pz.testing import check_env
from tests.cuda.test_sanitized_kernels import keep_launches
from tests.cuda.tools import sanitizers
from tests.cuda.tools.games import assert_same_tour, tour
from tests.cuda.tools.worker import on_emulator
from tests.originals import warpdrive
from tests.originals.warpdrive import MOTION

# Sizes are compiled in, so the tests share a few.
NEAREST = {
    "num_taggers": 4,
    "num_runners": 26,
    "use_full_observation": False,
    "num_other_agents_observed": 6,
    "num_acceleration_levels": 20,
    "num_turn_levels": 20,
}
CROWD = {**NEAREST, "num_taggers": 400, "num_runners": 3600, "num_other_agents_observed": 10}
EVERY_REWARD = {
    "edge_hit_penalty": -0.25,
    "tag_reward_for_tagger": 3.0,
    "step_penalty_for_tagger": -0.01,
    "tag_penalty_for_runner": -7.0,
    "step_reward_for_runner": 0.02,
    "end_of_game_reward_for_runner": 5.0,
    "episode_length": 25,
    "tagging_distance": 0.1,
}
OTHER_MOTION = {
    "grid_length": 6.0,
    "max_speed": 0.8,
    "skill_level_runner": 0.7,
    "skill_level_tagger": 1.3,
    "max_acceleration": 0.3,
    "min_acceleration": -0.1,
    "max_turn": 2.356,
    "min_turn": -1.0,
}

make = functools.partial(gpu_pz.make, "tag_continuous_v0", arrays="numpy", autoreset="disabled")


def motion_of(env):
    snapshot = env.snapshot()
    return {name: snapshot[name][0] for name in MOTION}


def place(env, points):
    """Puts the first agents on these points, and the rest along the far wall."""
    count = len(env.agents)
    where = np.array([*points, *((0.5 * i + 4, 10) for i in range(count - len(points)))])
    env.state["loc_x"], env.state["loc_y"] = where.T


def stand_still(env):
    return env.step(np.zeros((env.num_envs, len(env.agents), 2), int))


def assert_same_step(env, game, actions):
    warpdrive.put(game, motion_of(env))
    ts = env.step(actions)
    obs, rewards, done = warpdrive.step(game, actions[0])
    for name, values in motion_of(env).items():
        np.testing.assert_allclose(values, game.global_state[name][game.timestep], atol=2e-6)
    np.testing.assert_allclose(ts.obs[0], obs, atol=2e-6)
    np.testing.assert_allclose(ts.reward[0], rewards, atol=1e-5)
    assert ts.alive[0].tolist() == game.still_in_the_game.astype(bool).tolist()
    assert ts.done[0] == done
    return ts


def test_the_options_are_warpdrives():
    theirs = inspect.signature(warpdrive.TagContinuous).parameters
    expected = {name: parameter.default for name, parameter in theirs.items()}
    assert default_options("tag_continuous_v0") == {**expected, "env_backend": None}


@pytest.mark.parametrize("observed", [{}, NEAREST], ids=["full", "nearest"])
@pytest.mark.parametrize(
    "options",
    [
        {"episode_length": 40},
        {**EVERY_REWARD, **OTHER_MOTION},
        {**EVERY_REWARD, "tagging_distance": 0.3},
        {**EVERY_REWARD, "runner_exits_game_after_tagged": False},
    ],
    ids=["defaults", "changed", "everyone_is_tagged", "runners_stay"],
)
def test_every_step_of_an_episode_is_warpdrives(options, observed, device):
    env, game = (
        make(device=device, **options, **observed),
        warpdrive.continuous(**options, **observed),
    )
    for seed in range(3):
        ts = env.reset(seed=seed)
        game.reset()
        warpdrive.put(game, motion_of(env))
        first = warpdrive.stacked(game.generate_observation())
        np.testing.assert_allclose(ts.obs[0], first, atol=2e-6)
        while not ts.done[0]:
            ts = assert_same_step(env, game, env.sample_actions())


@pytest.mark.parametrize("seed", range(6))
def test_ties_are_broken_as_in_warpdrive(seed, device):
    """On a coarse lattice agents coincide, neighbours tie, and so do taggers."""
    options = {**NEAREST, **EVERY_REWARD, "grid_length": 8.0, "tagging_distance": 0.25}
    env, game = make(device=device, **options), warpdrive.continuous(**options)
    env.reset(seed=seed)
    game.reset()
    random = np.random.default_rng(seed)
    while game.num_runners and game.timestep < 5:
        env.state["loc_x"], env.state["loc_y"] = random.integers(9, size=(2, 30))
        assert_same_step(env, game, np.zeros((1, 30, 2), int))


def test_given_starts_begin_every_episode_as_in_warpdrive(device):
    x, y, direction = np.random.default_rng(0).uniform(0, 6, (3, 3))
    options = {"num_runners": 2, "use_full_observation": False, "num_other_agents_observed": 3}
    options |= {"starting_location_x": x, "starting_location_y": y, "num_turn_levels": 0}
    options["starting_directions"] = direction
    env, game = make(device=device, **options), warpdrive.continuous(**options)
    for seed in range(2):
        np.testing.assert_allclose(
            env.reset(seed=seed).obs[0], warpdrive.stacked(game.reset()), atol=1e-6
        )
        assert_same_step(env, game, env.sample_actions())


def test_starts_are_drawn_anew_for_each_episode_from_warpdrives_distribution():
    env = make(400, device="cpu")
    env.reset(seed=0)
    first = env.state["loc_x"].copy()
    env.reset()
    assert abs(np.corrcoef(first.ravel(), env.state["loc_x"].ravel())[0, 1]) < 0.06
    for name in ("loc_x", "loc_y"):
        shares = np.histogram(env.state[name], 4, (0, 10))[0] / first.size
        np.testing.assert_allclose(shares, 0.25, atol=0.03)
    quarters, counts = np.unique(env.state["direction"] / (np.pi / 2), return_counts=True)
    np.testing.assert_allclose(quarters, range(4), atol=1e-6)
    np.testing.assert_allclose(counts / first.size, 0.25, atol=0.03)


def test_a_tagged_runner_terminates_once_affects_nobody_and_returns_at_reset(device):
    env = make(device=device, step_reward_for_runner=0.5, episode_length=4)
    env.reset(seed=0)
    place(env, [(1, 1), (1, 1.05), (1.05, 1)])
    ts = stand_still(env)
    assert ts.reward[0, :4].tolist() == [2, -0.5, -0.5, 0.5]
    assert np.flatnonzero(ts.terminated[0]).tolist() == [1, 2]
    for _ in range(3):
        assert np.flatnonzero(~ts.alive[0]).tolist() == [1, 2]
        assert np.array_equal(ts.acting, ts.alive)
        ts = env.step(np.where(ts.acting[..., None], 0, [999, 999]))
        assert not ts.terminated.any()
        assert not ts.reward[0, :3].any()
    assert ts.truncated[0].tolist() == ts.alive[0].tolist()
    assert ts.reward[0, 3] == 1.5
    assert env.reset().alive.all()


def test_a_runner_tagged_on_the_last_step_terminates_and_gets_no_bonus(device):
    env = make(device=device, episode_length=1)
    env.reset(seed=0)
    place(env, [(1, 1), (1, 1)])
    ts = stand_still(env)
    assert ts.reward[0, :3].tolist() == [1, -1, 1]
    assert ts.terminated[0, :3].tolist() == [False, True, False]
    assert ts.truncated[0, :3].tolist() == [True, False, True]


def test_a_tagged_runner_leaves_pettingzoos_agents():
    env = tag_continuous_v0.parallel_env(tagging_distance=0.15)
    env.reset(seed=0)
    place(env.batch, [(1, 1), (1, 1)])
    _, _, terminated, _, _ = env.step(dict.fromkeys(env.agents, (0, 0)))
    assert [agent for agent, left in terminated.items() if left] == ["runner_0"]
    assert set(env.possible_agents) - set(env.agents) == {"runner_0"}
    parallel_api_test(env, num_cycles=200)


def test_speeds_can_differ_between_envs_and_change_while_running(device):
    env = make(3, device=device, per_env=["max_speed", "skill_level_runner"], tagging_distance=0)
    env.reset(seed=0)
    flat_out = np.tile([10, 0], (3, 11, 1))
    for speeds in ([0.1, 0.2, 0.4], [0.8, 0.0, 0.3]):
        env.params["max_speed"], env.params["skill_level_runner"] = speeds, [1, 2, 0.5]
        env.step(flat_out)
        reached = env.snapshot()["speed"]
        np.testing.assert_allclose(reached[:, 0], speeds)
        np.testing.assert_allclose(reached[:, 1], np.multiply(speeds, [1, 2, 0.5]))


def test_4000_agents_see_and_tag_whom_comparing_every_pair_would(device):
    env = make(2, device=device, **CROWD, grid_length=120.0, tagging_distance=0.01)
    ts = env.reset(seed=0)
    for _ in range(4):
        seen = ts.alive[1]
        ts = env.step(env.sample_actions())
    x, y = (env.snapshot()[name][1] for name in ("loc_x", "loc_y"))
    gaps = np.sqrt((x - x[:, None]) ** 2 + (y - y[:, None]) ** 2)
    tagged = seen[400:] & (gaps[400:, :400].min(axis=1) < np.float32(0.01) * np.float32(120))
    assert 50 < tagged.sum() < (~seen).sum()
    assert np.array_equal(ts.terminated[1, 400:], tagged)
    tags = np.bincount(gaps[400:, :400].argmin(axis=1)[tagged], minlength=400)
    assert np.array_equal(ts.reward[1, :400], tags)

    gaps[:, ~seen] = np.inf
    np.fill_diagonal(gaps, np.inf)
    some = np.flatnonzero(seen)[::5]
    nearest = np.argsort(gaps[some], axis=1, kind="stable")[:, :10]
    offsets = np.hstack([x[nearest] - x[some, None], y[nearest] - y[some, None]])
    np.testing.assert_allclose(ts.obs[1, some, :20], offsets / (120 * 2**0.5), atol=1e-7)
    assert not ts.obs[1, ~seen].any()


@pytest.mark.parametrize("runners", [26, 1100], ids=["shared_memory", "workspace"])
@on_emulator
def test_the_emulated_kernels_find_the_cpus_neighbours(driver, runners):
    options = {**NEAREST, **EVERY_REWARD, "num_runners": runners, "final_obs": True}
    env, on_cpu = (
        gpu_pz.make("tag_continuous_v0", 2, device=d, **options) for d in ("cuda", "cpu")
    )
    assert_same_tour(env, on_cpu)


@pytest.mark.thorough
@pytest.mark.parametrize("sanitizer", sanitizers.SANITIZERS)
@on_emulator
def test_the_neighbour_search_has_no_race_or_overrun(driver, sanitizer):
    env = gpu_pz.make("tag_continuous_v0", device="cuda", **NEAREST, **EVERY_REWARD)
    launches = keep_launches(driver)
    list(tour(env))
    sanitizers.replay(launches, sanitizer)


def test_4000_agents_may_have_full_observations():
    spec = spec_of("tag_continuous_v0", {"num_taggers": 400, "num_runners": 3600})
    assert Schema(spec).observation.shape == (7 * 3999 + 1,)


@pytest.mark.parametrize(
    ("options", "steps"),
    [(NEAREST, 40), pytest.param(CROWD, 4, marks=pytest.mark.thorough)],
    ids=["30", "4000"],
)
def test_nearest_observations_pass_check_env(options, steps):
    spec = spec_of("tag_continuous_v0", {**options, "tagging_distance": 0.01})
    assert check_env(spec, steps=steps, cuda=options is CROWD)["scratch and order"] == "passed"


def test_the_seed_option_seeds_only_the_first_unseeded_reset():
    env, seeded = make(2, device="cpu", seed=7), make(2, device="cpu")
    first = env.reset().obs
    assert np.array_equal(first, seeded.reset(seed=7).obs)
    assert np.array_equal(env.reset().obs, seeded.reset().obs)
    assert not np.array_equal(first, make(2, device="cpu", seed=7).reset(seed=8).obs)


def test_a_pickled_env_draws_the_same_picture():
    env = make(device="cpu")
    env.reset(seed=0)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).render(), env.render())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env_backend": "numba"}, 'Pass device="cuda"'),
        ({"env_backend": "cpu"}, 'Pass device="cpu"'),
        ({"num_runners": 0}, "num_runners must be from 1"),
        ({"num_runners": 10**9}, "num_runners must be from 1 to 30,000"),
        ({"num_runners": 30_000}, "at most 6,000 agents.*use_full_observation=False"),
        ({"num_other_agents_observed": 12}, "must be from 0 to 11"),
        ({"grid_length": 0}, "grid_length"),
        ({"tagging_distance": 1.5}, "tagging_distance must be from 0 to 1"),
        ({"tag_penalty_for_runner": 1}, "tag_penalty_for_runner"),
        ({"max_turn": float("nan")}, "max_turn must be finite"),
        ({"seed": -1}, "seed"),
        ({"starting_location_x": [0] * 11}, "Give both"),
        ({"starting_directions": [0] * 10}, "list of 11 numbers"),
        ({"starting_directions": [0] * 10 + ["north"]}, r"starting_directions\[10\]"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**options)
