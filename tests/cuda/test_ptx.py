"""What NVIDIA's compiler makes of the kernels gives the CPU's bits, and keeps its threads busy."""

import functools

import numpy as np
import pytest

import gpu_pz
from gpu_pz._backends import nvrtc
from gpu_pz._registry import BUILT_IN
from tests.cuda.test_planted_bugs import toy_launch
from tests.cuda.tools import games, step_work
from tests.cuda.tools.emulator import KernelError
from tests.cuda.tools.ptx import blocks, phases, reading
from tests.cuda.tools.worker import on_emulator
from tests.engine.test_maths import CALCULATOR, EXTREMES, ZEROS_AND_OTHERS
from tests.helpers import assert_same

pytestmark = pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")


def run_toy(body):
    """Runs `body` on 64 threads. Returns the words at `x`, and the step's `Work`."""
    source = f"""
        struct Args {{ int* x; }};
        extern "C" __global__ void toy(const Args args) {{
          int* x = args.x;
          const int t = threadIdx.x;
          {body}
        }}"""
    launch, (memory,) = toy_launch(source, [256], block=64)
    memory.view(np.int32)[:] = range(64)
    ptx = step_work.binary(source).ptx
    stretches = blocks.run(launch, ptx)
    return memory.view(np.int32), phases.by_phase(reading.read(ptx, "toy"), stretches)["step"]


@pytest.mark.parametrize(("working", "warps"), [(64, 2), (32, 1), (8, 1)])
def test_idle_threads_are_counted_as_idle(working, warps):
    loop = "for (int i = 0; i < 300; ++i) x[t] = x[t] * x[t] % 1009;"
    found, work = run_toy(f"if (t < {working}) {loop}")
    assert found.tolist() == [pow(t, 2**300, 1009) if t < working else t for t in range(64)]
    assert work.busy == pytest.approx(working / 64, abs=0.01)
    assert work.warps / work.longest == pytest.approx(warps, abs=0.01)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("x[t + 1] = 0;", "outside any buffer"),
        ("*(int*)((char*)x + 2) = t;", "misaligned"),
        ("if (x[t] < 40) __syncthreads();", "only some"),
        ("if (x[t] < 3) __syncwarp(15);", "does not name"),
    ],
)
def test_planted_faults_are_refused(body, complaint):
    with pytest.raises(KernelError, match=complaint):
        run_toy(body)


@on_emulator
def test_min_and_max_choose_the_same_zero_on_both_devices(driver):
    driver.run = step_work.run_as_ptx
    results = []
    for device in ("cuda", "cpu"):
        with gpu_pz.make(CALCULATOR, len(ZEROS_AND_OTHERS), device=device, arrays="numpy") as env:
            env.reset(seed=0)
            obs = env.step(ZEROS_AND_OTHERS.reshape(-1, 1, 1)).obs
            results.append({"bits": obs[:, 0, EXTREMES].view(np.uint32)})
    assert_same(*results)


@pytest.mark.thorough
@pytest.mark.parametrize("game", BUILT_IN)
@on_emulator
def test_the_ptx_gives_the_cpus_bits(driver, game):
    driver.run = step_work.run_as_ptx
    games.assert_tour_matches_the_cpu(game, 5, "cuda", steps=2, global_state=True)


@functools.cache
def measured(driver, game):
    return step_work.measure(driver, games.spec(game), games.program(game).tiling.cuda_lanes)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("game", "phase", "least"),
    [("smax_v0", "rules", 0.6), ("smax_v0", "observe", 0.45), ("hanabi_v5", "observe", 0.7)],
)
@on_emulator
def test_threads_share_the_long_phases(driver, game, phase, least):
    assert measured(driver, game).phases[phase].busy >= least


@pytest.mark.thorough
@on_emulator
def test_a_large_worlds_search_is_short_and_stays_in_registers(driver):
    step = measured(driver, games.LARGE_TAG)
    assert step.resources.spilled_bytes == step.resources.stack_bytes == 0
    searching = [phases.inlined_from("nearest", one.callers) for one in step.kernel.instructions]
    assert 500_000 < phases.work(step.stretches, np.array(searching)).threads < 1_250_000
