"""Observations of every size reach memory whole, however many threads share a row or an env."""

import pytest

import gpu_pz
from gpu_pz._codegen.program import Program
from tests.cuda.tools import games
from tests.cuda.tools.worker import on_emulator

SHAPES = {
    "padded rows": ("int64", 4, {}),
    "bytes at every alignment": ("uint8", 37, {"shared": True}),
    "few rows on the stage": ("int16", 1501, {"shared": True}),
    "shared rows in place": ("float32", 6001, {"shared": True}),
    "staged backgrounds": ("int16", 333, {"backgrounds": True}),
    "shared rows over backgrounds": ("uint8", 3001, {"backgrounds": True, "shared": True}),
    "backgrounds in place": ("float32", 2001, {"backgrounds": True}),
}


@pytest.mark.thorough
@pytest.mark.parametrize("shape", SHAPES)
@on_emulator
def test_each_way_to_write_rows_gives_what_one_cpu_thread_writes(driver, shape):
    dtype, width, options = SHAPES[shape]
    plain = games.painter(dtype, width, **options | {"shared": False})
    with (
        gpu_pz.make(games.painter(dtype, width, **options), 37, device="cuda") as env,
        gpu_pz.make(plain, 37, device="cpu") as reference,
    ):
        games.assert_same_tour(env, reference)


@pytest.mark.thorough
@pytest.mark.parametrize(("paints", "envs_a_block"), [(100, 16), (200, 8), (500, 4), (700, 1)])
@on_emulator
def test_crews_of_every_size_give_the_cpus_bits(driver, paints, envs_a_block):
    spec = games.painter(paints=paints, cooperative=True)
    assert Program(spec).tiling.cuda_lanes == envs_a_block
    with (
        gpu_pz.make(spec, 19, device="cuda") as env,
        gpu_pz.make(spec, 19, device="cpu") as reference,
    ):
        games.assert_same_tour(env, reference, steps=5)
