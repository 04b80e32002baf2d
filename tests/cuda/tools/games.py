"""The games that the CUDA tests run, and a short run that reaches every part of a kernel."""

import functools
import math
from pathlib import Path

import numpy as np
from gymnasium import spaces

import gpu_pz
from benchmarks.large_worlds import benchmark_options
from gpu_pz import Field, Spec, Team
from gpu_pz._codegen.program import Program, Variant
from gpu_pz._make import make_variant
from gpu_pz._registry import BUILT_IN, spec_of
from gpu_pz._runtime.arrays import arrays_for, to_host
from gpu_pz._timestep import map_arrays
from tests import toy_games
from tests.helpers import assert_same
from tests.toy_games import large


def _warehouse(shelves=6500):
    seen = spaces.Box(0, 1000, (501,), np.int16)
    return Spec(
        name="warehouse",
        rules=Path(__file__).with_name("warehouse.cuh"),
        teams=[Team("robots", ["left", "middle", "right"], seen, spaces.Discrete(3))],
        constants={"SHELVES": shelves},
        state={"goods": Field((shelves,), np.int32)},
        scratch={"moved": Field((shelves,), np.int32)},
        cooperative=True,
    )


def painter(dtype="float32", width=5, paints=6, shared=False, backgrounds=False, cooperative=False):
    seen = spaces.Box(0, 120, (width,), np.dtype(dtype).type)
    patterns = np.random.default_rng(0).integers(100, 120, (2, 3, width))
    return Spec(
        name="painter",
        rules=Path(__file__).with_name("painter_shared.cuh" if shared else "painter.cuh"),
        teams=[Team("painters", ["left", "middle", "right"], seen, spaces.Discrete(4))],
        constants={"PAINTS": paints},
        state={"paint": Field((paints,), np.int32)},
        scratch={"stirred": Field((paints,), np.int32)},
        backgrounds=patterns if backgrounds else None,
        cooperative=cooperative,
    )


# For paths of the engine that no built-in game need take.
_TOYS = {
    "toy_workspace": _warehouse,
    "toy_crews_apart": functools.partial(painter, shared=True, cooperative=True),
    "toy_cooperative_leavers": functools.partial(toy_games.survivors, cooperative=True),
    "toy_continuous": functools.partial(toy_games.echo, continuous=True),
    "toy_arcade": large.arcade,
    "toy_mixed_spaces": functools.partial(toy_games.fair, "strict"),
}
ALL = (*BUILT_IN, *_TOYS)
LARGE_TAG, LARGE_FRAMES = "tag_of_1000", "toy_arcade_84"
# Too large or too slow for every test.
_LARGE = {
    LARGE_TAG: lambda: spec_of("tag_continuous_v0", benchmark_options(1000)),
    LARGE_FRAMES: functools.partial(large.arcade, 84),
    "toy_garden": large.garden,
    "toy_crowd": functools.partial(large.garden, gardeners=2100),
}


@functools.cache
def spec(game):
    build = (_TOYS | _LARGE).get(game)
    return build() if build else spec_of(game, {})


@functools.cache
def program(game):
    return Program(spec(game))


def make(game, num_envs, **settings):
    return gpu_pz.make(spec(game), num_envs, **settings)


def make_with_shape(launch_shape, game, num_envs):
    return make_variant(Variant(launch_shape=launch_shape), spec(game), num_envs, device="cuda")


def one_block_an_env(game):
    return program(game).tiling.cuda_lanes == 1


def upload(env, values):
    """Host values as an array of the env's own kind."""
    return arrays_for(env._settings.arrays, env.device).upload(np.asarray(values))


def off_alignment(env):
    """An `out` whose arrays each start one element into an allocation, and end with it."""
    arrays = arrays_for(env._settings.arrays, env.device)

    def shifted(array):
        dtype = np.dtype(arrays.dtype_name(array))
        return arrays.empty((math.prod(array.shape) + 1,), dtype)[1:].reshape(array.shape)

    return map_arrays(shifted, env.empty())


def tour(env, steps=3):
    """Yields (label, result) from steps in which episodes end, then from the other calls."""
    env.params["time_limit"] = max(steps - 1, 1)
    yield "reset", env.reset(seed=7)
    for step in range(steps):
        actions = env.sample_actions()
        yield f"sample {step}", {"actions": actions}
        yield f"step {step}", env.step(actions)
    every_third = upload(env, np.arange(env.num_envs) % 3 == 0)
    yield "masked reset", env.reset(mask=every_third, out=off_alignment(env))
    # Under a strict mask, only the next step's actions are known to be legal.
    length = 1 if env._spec.action_mask == "strict" else 2
    actions = np.stack([to_host(env.sample_actions())] * length)
    yield "rollout", env.rollout(upload(env, actions))
    yield "snapshot", env.snapshot()


def assert_same_tour(env, reference, steps=3, label=""):
    tours = zip(tour(env, steps), tour(reference, steps), strict=True)
    for (stage, found), (_, expected) in tours:
        assert_same(found, expected, f"{label}, {stage}")


def assert_tour_matches_the_cpu(game, num_envs, device, arrays=None, steps=3, **settings):
    with (
        make(game, num_envs, device=device, arrays=arrays, **settings) as env,
        make(game, num_envs, device="cpu", **settings) as reference,
    ):
        assert_same_tour(env, reference, steps, f"{num_envs} envs, {settings}")


def assert_last_envs_match_the_cpu(game, num_envs, compared, device):
    """Runs a large batch for three steps, with only its last few envs beside it on the CPU."""
    first = num_envs - compared
    with (
        make(game, num_envs, device=device) as env,
        make(game, compared, device="cpu", first_env=first) as reference,
    ):
        env.params["time_limit"] = reference.params["time_limit"] = 2
        out = env.reset(seed=7)
        assert_same(out[first:], reference.reset(seed=7), "reset")
        for step in range(3):
            env.step(env.sample_actions(), out)
            expected = reference.step(reference.sample_actions())
            assert_same(out[first:], expected, f"step {step}")
