"""The instructions of one step of a game, counted by running NVRTC's PTX on the stub driver."""

import functools
from dataclasses import dataclass

import gpu_pz
from gpu_pz._backends import nvrtc
from gpu_pz._runtime.arrays import to_host
from gpu_pz._timestep import map_arrays
from tests.helpers import assert_same

from . import machine_code
from .ptx import blocks, phases, reading

# Far enough into random play for episodes to be at different stages.
_STEPS_BEFORE = 17


@functools.cache
def binary(source):
    return nvrtc.compile_source(source, machine_code.ARCHITECTURE, "--generate-line-info")


def run_as_ptx(launch):
    """For `driver.run`."""
    return blocks.run(launch, binary(launch.source).ptx)


@dataclass(frozen=True)
class StepWork:
    num_envs: int
    resources: nvrtc.Resources
    kernel: reading.Kernel
    stretches: list

    @functools.cached_property
    def phases(self):
        return phases.by_phase(self.kernel, self.stretches)


def measure(driver, spec, num_envs):
    """The CPU plays up to the step, and takes it too: a count of a wrong step would be no use."""
    with (
        gpu_pz.make(spec, num_envs, device="cpu") as reference,
        gpu_pz.make(spec, num_envs, device="cuda") as env,
    ):
        reference.reset(seed=0)
        for _ in range(_STEPS_BEFORE):
            reference.step(reference.sample_actions())
        actions = reference.sample_actions()
        env.restore(reference.snapshot())
        env.synchronize()

        counted = {}
        driver.run = lambda launch: counted.update({launch.name: run_as_ptx(launch)})
        found = map_arrays(to_host, env.step(actions))
        driver.finish()
        assert_same(found, reference.step(actions), "the step")
        assert_same(env.snapshot(), reference.snapshot(), "the state")
        driver.forget()
        built = binary(env.kernel.source)
    kernel = reading.read(built.ptx, "gpz_step")
    return StepWork(num_envs, built.kernels["gpz_step"], kernel, counted["gpz_step"])
