"""Large worlds on the emulator: the CPU's bits, no races, busy threads and few bytes."""

import dataclasses
import re

import numpy as np
import pytest

import gpu_pz
from gpu_pz._codegen.program import Program, Variant
from gpu_pz._make import make_variant
from tests.cuda.test_sanitized_kernels import keep_launches, launches_of
from tests.cuda.tools import games, sanitizers, step_traffic, step_work
from tests.cuda.tools.emulator import KernelError
from tests.cuda.tools.worker import on_emulator
from tests.engine.test_large_worlds import assert_messages_work_in_place
from tests.toy_games import large

pytestmark = pytest.mark.thorough

# Each with the envs that a block then takes, and whether its tile is in the workspace.
LAYOUTS = {
    "frames too long to stage": (lambda: large.arcade(84), 32, False),
    "a block follows one env up": (lambda: _with_scratch(large.arcade(), 2**21), 1, False),
    "in place unasked": (large.garden, 128, False),
    "a crowd in the workspace": (lambda: games.spec("toy_crowd"), 1, True),
    "crews": (lambda: _all_in_place(games.painter(paints=700, cooperative=True)), 32, False),
}


def _with_scratch(spec, size):
    return dataclasses.replace(spec, scratch={**spec.scratch, "spare": gpu_pz.Field((size,))})


def _all_in_place(spec):
    def moved(fields):
        return {name: dataclasses.replace(field, in_place=True) for name, field in fields.items()}

    return dataclasses.replace(spec, state=moved(spec.state), scratch=moved(spec.scratch))


@pytest.mark.parametrize("layout", LAYOUTS)
@on_emulator
def test_each_layout_gives_the_cpus_bits_with_no_race(driver, layout):
    build, lanes, in_workspace = LAYOUTS[layout]
    tiling = Program(spec := build()).tiling
    assert (tiling.cuda_lanes, tiling.workspace_tile_bytes > 0) == (lanes, in_workspace)
    with (
        gpu_pz.make(spec, lanes + 2, device="cuda", final_obs=True) as env,
        gpu_pz.make(spec, lanes + 2, device="cpu", final_obs=True) as reference,
    ):
        launches = keep_launches(driver)
        games.assert_same_tour(env, reference)
    sanitizers.replay(launches[:5], "tsan")


@pytest.mark.parametrize(
    "sound",
    [
        r"barrier\(\);(\s+run_in_crews<EACH_CREW>)",
        r"(clear_in_place\(g, lane, seeded\(lane\)\); \}\);)\s+barrier\(\);",
    ],
    ids=["before following up", "after clearing"],
)
@on_emulator
def test_a_missing_barrier_is_found(driver, sound):
    launches = launches_of(driver, "toy_arcade")
    source, changes = re.subn(sound, r"\1", launches[0].source)
    assert changes == 1
    with pytest.raises(KernelError, match="data race"):
        sanitizers.replay([dataclasses.replace(one, source=source) for one in launches], "tsan")


@on_emulator
def test_a_step_moves_only_what_it_touches_of_a_field_in_place(driver):
    step = step_traffic.measure(driver, "toy_garden")
    assert 0 < step.arrays["stored water"].moved / step.num_envs <= 4 * 32


@on_emulator
def test_a_warp_runs_the_rules_and_a_block_draws_and_stores_side_by_side(driver):
    work = step_work.measure(driver, games.spec(games.LARGE_FRAMES), 32)
    assert work.resources.spilled_bytes == work.resources.stack_bytes == 0
    assert work.phases["follow-up"].busy >= 0.9
    assert work.phases["observe"].busy >= 0.9
    rules = work.phases["rules"]
    assert rules.threads / rules.warps >= 16
    frames = step_traffic.measure(driver, games.LARGE_FRAMES).arrays["obs"]
    # Zeros and then values, in runs of 32 bytes that need not start at a sector.
    assert frames.requested <= 3 * 32 * np.prod((4, 84, 84))


@pytest.mark.parametrize(
    ("shape", "autoreset"),
    [
        ({}, "next_step"),
        ({"threads": 32}, "same_step"),
        ({"threads": 256, "lanes": 4}, "disabled"),
        ({"threads": 64, "lanes": 1}, "next_step"),
    ],
    ids=str,
)
@on_emulator
def test_every_hook_and_a_bad_action_meet_no_race_in_place(driver, shape, autoreset):
    settings = {"autoreset": autoreset, "final_obs": autoreset == "same_step", "global_state": True}
    variant = Variant(launch_shape=shape)
    size = Program(spec := large.kiln(), variant=variant).tiling.cuda_lanes + 3
    with (
        make_variant(variant, spec, size, device="cuda", **settings) as env,
        gpu_pz.make(spec, size, device="cpu", **settings) as reference,
    ):
        launches = keep_launches(driver)
        games.assert_same_tour(env, reference, steps=4)
        env.reset()
        before, actions = env.snapshot(), np.ones((size, 2), np.int32)
        actions[1, 0] = 3
        env.step(games.upload(env, actions))
        with pytest.raises(ValueError, match="Bad action 3"):
            env.synchronize()
        assert all(
            (values[1:2] == before[key][1:2]).all() for key, values in env.snapshot().items()
        )
    sanitizers.replay(launches, "tsan")


@pytest.mark.parametrize("shape", [{}, {"lanes": 1}], ids=str)
@on_emulator
def test_printf_and_assert_work_beside_fields_in_place(driver, shape):
    variant = Variant(launch_shape=shape)
    assert_messages_work_in_place(
        make_variant(variant, large.kiln(), 40, device="cuda", arrays="numpy")
    )
