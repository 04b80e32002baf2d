"""Atari's kernels build, give the CPU's bits on the emulator, and have no races."""

import pytest

import gpu_pz
from gpu_pz._backends import nvrtc
from gpu_pz._codegen.program import Program
from tests.cuda.test_sanitized_kernels import keep_launches
from tests.cuda.tools import games, sanitizers, step_work
from tests.cuda.tools.worker import on_emulator
from tests.helpers import assert_same

pytestmark = pytest.mark.thorough

SPEC = {"game": "ms_pacman", "repeat_action_probability": 0.25, "noop_max": 5}


@pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")
def test_it_builds_with_no_doubles_and_a_warp_of_envs_in_a_block():
    program = Program(gpu_pz.spec("atari_v0", **SPEC))
    assert program.tiling.cuda_lanes == 32
    assert not nvrtc.compile_source(program.source).double_instructions


@on_emulator
def test_the_kernels_give_the_cpus_bits_in_one_launch_a_step(driver):
    spec = gpu_pz.spec("atari_v0", **SPEC)
    with (
        gpu_pz.make(spec, 3, device="cuda", final_obs=True) as env,
        gpu_pz.make(spec, 3, device="cpu", final_obs=True) as reference,
    ):
        games.assert_same_tour(env, reference, steps=12)
        launches = keep_launches(driver)
        for _ in range(2):
            actions = reference.sample_actions()
            assert_same(env.step(games.upload(env, actions)), reference.step(actions))
    assert [launch.name for launch in launches] == ["gpz_step"] * 2
    for sanitizer in sanitizers.SANITIZERS:
        sanitizers.replay(launches, sanitizer)


@on_emulator
def test_a_frames_ptx_gives_the_cpus_bits(driver):
    """The interpreter refuses a call, so this also shows that a step's frames are inlined."""
    work = step_work.measure(driver, gpu_pz.spec("atari_v0", frameskip=1, **SPEC), 3)
    assert work.phases["rules"].threads


def test_a_gpu_gives_the_cpus_bits(gpu):
    spec = gpu_pz.spec("atari_v0", **SPEC)
    with gpu_pz.make(spec, 70, device=gpu) as env, gpu_pz.make(spec, 70, device="cpu") as reference:
        games.assert_same_tour(env, reference, steps=100)
