"""Every game's CUDA kernels, run on the emulator through real CuPy, give the CPU's bits.

Outputs and shared memory start poisoned, threads run in shuffled order, and each access is checked.
"""

import functools
import itertools

import numpy as np
import pytest

import gpu_pz
from gpu_pz._codegen.arguments import ACTION_TYPES, AUTORESET_MODES
from gpu_pz._registry import BUILT_IN
from gpu_pz._runtime.arrays import to_host
from gpu_pz._timestep import map_arrays
from gpu_pz.testing._hashes import recorded_hashes, trajectory_hash
from tests.cuda import measure
from tests.cuda.tools import emulator, games, step_traffic
from tests.cuda.tools.worker import on_emulator
from tests.helpers import GAMES_IN_3D, assert_same

SIZES = (1, 31, 33, 255, 257)
EVERYTHING = {"final_obs": True, "global_state": True}


def sizes_of(game):
    """On both sides of a block's envs, which in the 3D games are 8 or 16."""
    return (1, 7, 9, 15, 33) if game in GAMES_IN_3D else SIZES


def run_with(driver, **how):
    driver.run = functools.partial(emulator.Launch.run, **how)


@pytest.mark.parametrize("game", games.ALL)
@on_emulator
def test_the_kernels_give_the_cpus_bits(driver, game):
    """Each size, mode and order at least once. With a block to an env, no size leaves a tail."""
    sizes = (1, 2, 3, 4, 5) if games.one_block_an_env(game) else sizes_of(game)
    for case, (size, mode) in enumerate(zip(sizes, itertools.cycle(AUTORESET_MODES))):
        run_with(driver, reverse=case % 2 == 0, seed=case)
        extras = EVERYTHING if case < 3 else {}
        games.assert_tour_matches_the_cpu(game, size, "cuda", autoreset=mode, **extras)


@pytest.mark.thorough
@pytest.mark.parametrize("game", games.ALL)
@on_emulator
def test_the_kernels_give_the_cpus_bits_at_each_size_in_each_mode_and_order(driver, game):
    for case, (size, mode, reverse) in enumerate(
        itertools.product(sizes_of(game), AUTORESET_MODES, (False, True))
    ):
        run_with(driver, reverse=reverse, seed=case)
        extras = EVERYTHING if reverse else {}
        games.assert_tour_matches_the_cpu(game, size, "cuda", autoreset=mode, **extras)


@pytest.mark.parametrize("game", games.ALL)
@on_emulator
def test_the_kernels_give_the_cpus_bits_well_into_an_episode(driver, game):
    size = 2 if games.one_block_an_env(game) else 9
    games.assert_tour_matches_the_cpu(game, size, "cuda", steps=25, first_env=2**40)


@pytest.mark.thorough
@pytest.mark.parametrize("game", BUILT_IN)
@on_emulator
def test_the_kernels_play_the_recorded_game(driver, game):
    assert trajectory_hash(game, "cuda", "cupy") == recorded_hashes()[game]


@pytest.mark.parametrize("game", games.ALL)
@on_emulator
def test_a_bad_action_on_the_device_is_reported_and_leaves_its_env_as_it_was(driver, game):
    with games.make(game, 3, device="cuda") as env:
        before = map_arrays(to_host, env.reset(seed=1))
        actions = env.sample_actions().get().astype(np.float32)
        state = env.snapshot()
        agent = int(before.acting[2].argmax())
        actions[2, agent] = np.nan
        out = env.step(games.upload(env, actions))
        with pytest.raises(ValueError, match=f"nan.* agent '{env.agents[agent]}' in env 2"):
            env.synchronize()
        after = map_arrays(to_host, out)
        assert np.array_equal(after.obs[2], before.obs[2])
        assert not after.reward[2].any()
        assert after.episode_length.tolist() == [1, 1, 0]
        for name, values in env.snapshot().items():
            assert np.array_equal(values[2:], state[name][2:]), name


# Each ray and each contact reads its bodies where they lie, which takes this many times the bytes.
MOST_REQUESTED = {"escape_room_v0": 20, "hide_and_seek_v0": 10}


@pytest.mark.parametrize("game", BUILT_IN)
@on_emulator
def test_a_step_moves_little_more_than_it_must_and_warps_store_side_by_side(driver, game):
    step = step_traffic.measure(driver, game)
    assert step.total("moved") <= 1.1 * step.needed
    assert step.requested_by_the_engine() <= 2.5
    assert step.total("requested") <= MOST_REQUESTED.get(game, 2.5) * step.needed


@pytest.mark.parametrize("game", ["cartpole_v1", "toy_continuous"])
@on_emulator
def test_actions_of_every_dtype_are_read_in_place(driver, game):
    with games.make(game, 33, device="cuda") as env, games.make(game, 33, device="cpu") as cpu:
        env.reset(seed=0)
        cpu.reset(seed=0)
        for dtype in set(ACTION_TYPES) - {"bfloat16"}:
            actions = abs(cpu.sample_actions()).clip(max=1).astype(dtype)
            found = env.step(games.upload(env, actions))
            assert_same(found, cpu.step(actions), dtype)


@on_emulator
def test_parameters_and_seeds_can_differ_by_env(driver):
    results = []
    for device in ("cuda", "cpu"):
        with games.make("cartpole_v1", 257, device=device, per_env=["length", "time_limit"]) as env:
            env.params["length"] = np.linspace(0.3, 1, 257)
            env.params["time_limit"] = np.arange(257) % 3 + 1
            env.reset(seed=range(1000, 1257))
            results.append(env.rollout(np.ones((4, 257, 1), np.int8)))
    assert_same(*results)


@pytest.mark.thorough
@pytest.mark.parametrize("game", ["toy_workspace", "toy_crowd"])
@on_emulator
def test_blocks_take_turns_at_a_workspace_once_there_are_more_envs_than_blocks(driver, game):
    games.assert_last_envs_match_the_cpu(game, 1030, 10, "cuda")
    assert {launch.grid for launch in driver.launches} == {1024}


@pytest.mark.thorough
@pytest.mark.parametrize("observation", ["lossless", "features"])
@on_emulator
def test_overcooked_draws_the_cpus_layouts(driver, observation):
    layouts = ["cramped_room", "forced_coordination"]
    spec = gpu_pz.spec("overcooked_v0", layout=layouts, random_layout=True, observation=observation)
    with (
        gpu_pz.make(spec, 33, device="cuda", final_obs=True) as env,
        gpu_pz.make(spec, 33, device="cpu", final_obs=True) as reference,
    ):
        games.assert_same_tour(env, reference)


@pytest.mark.thorough
@on_emulator
def test_the_last_block_finds_its_place_past_element_2_to_the_31(driver):
    driver.run = lambda launch: launch.run(skipped=launch.grid - 1)
    games.assert_last_envs_match_the_cpu("overcooked_v0", 2**21 + 5, 5, "cuda")


@pytest.mark.thorough
@pytest.mark.parametrize("game", [*measure.HEADLINE_GAMES, "toy_cooperative_leavers"])
@on_emulator
def test_every_launch_shape_in_the_sweep_gives_the_cpus_bits(driver, game):
    for shape in measure.launch_shapes(games.spec(game)):
        with (
            games.make_with_shape(shape, game, 257) as env,
            games.make(game, 257, device="cpu") as reference,
        ):
            games.assert_same_tour(env, reference, label=str(shape))
