"""The kernels of Atari for several players build, and give the CPU's bits on the emulator."""

import pytest

import gpu_pz
from gpu_pz._backends import nvrtc
from gpu_pz._codegen.program import Program
from tests.cuda.tools import games
from tests.cuda.tools.worker import on_emulator

pytestmark = pytest.mark.thorough

SPEC = {"obs_type": "stack", "frameskip": 4, "max_cycles": 5}


@pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")
def test_grey_screens_build_with_no_doubles():
    program = Program(gpu_pz.spec("pong_v3", obs_type="grayscale_image"))
    assert not nvrtc.compile_source(program.source).double_instructions


@on_emulator
def test_the_kernels_give_the_cpus_bits(driver):
    spec = gpu_pz.spec("surround_v2", **SPEC)
    with gpu_pz.make(spec, 3, device="cuda") as env, gpu_pz.make(spec, 3, device="cpu") as cpu:
        games.assert_same_tour(env, cpu, steps=8)


def test_a_gpu_gives_the_cpus_bits(gpu):
    spec = gpu_pz.spec("warlords_v3", **SPEC)
    with gpu_pz.make(spec, 70, device=gpu) as env, gpu_pz.make(spec, 70, device="cpu") as cpu:
        games.assert_same_tour(env, cpu, steps=40)
