"""`device="cuda"` drives real CuPy as it should. The stub runs work only once the host waits."""

import dataclasses

import numpy as np
import pytest

from gpu_pz._backends import nvrtc
from gpu_pz._timestep import flatten
from tests.cuda import test_hardware
from tests.cuda.tools import games, machine_code
from tests.cuda.tools.stub_envs import GAME, effects, started, torch_on
from tests.cuda.tools.worker import on_stub_driver


@machine_code.needs_disassembler
@on_stub_driver
def test_cupy_loads_the_very_code_that_the_compile_tests_read(driver):
    # A source that no other test has loaded.
    source = started(driver, per_env=["tau"])[0].kernel.source
    (loaded,) = {cubin + b"\0" for cubin, text in driver.sources.items() if text == source}
    ours = nvrtc.compile_source(source, machine_code.ARCHITECTURE).cubin
    assert machine_code.listing(loaded, "gpz_step") == machine_code.listing(ours, "gpz_step")


@on_stub_driver
def test_a_step_with_out_is_one_launch_and_nothing_else(driver):
    env, actions, out = started(driver)
    env.step(actions, out)
    assert effects(driver) == ["launchKernel"]


@on_stub_driver
def test_a_step_without_out_only_allocates_its_results_besides(driver):
    env, actions, _ = started(driver)
    result = env.step(actions)
    assert effects(driver) == ["malloc"] * len(flatten(result)) + ["launchKernel"]


@on_stub_driver
def test_sampling_masked_resets_and_rollouts_are_one_launch_each(driver):
    env, actions, out = started(driver)
    mask, buffer = games.upload(env, np.ones(33, bool)), env.empty(steps=4)
    plan = games.upload(env, np.zeros((4, 33, 1), np.int64))
    driver.forget()
    env.sample_actions(actions)
    env.reset(mask=mask, out=out)
    env.rollout(plan, buffer)
    assert effects(driver) == ["launchKernel"] * 3


@pytest.mark.parametrize("size", [1, 128, 129])
@on_stub_driver
def test_the_launch_covers_the_batch_and_carries_the_callers_addresses(driver, size):
    env, actions, out = started(driver, size)
    env.step(actions, out)
    (launch,) = driver.launches
    lanes = env._program.tiling.cuda_lanes
    assert (launch.grid - 1) * lanes < size <= launch.grid * lanes
    assert ((launch.grid,), (launch.block,)) == (env.kernel.grid, env.kernel.block)
    (args,) = np.frombuffer(launch.args, env._program.arguments.dtype)
    assert (args["num_envs"], args["actions"]) == (size, actions.data.ptr)
    assert all(args[name] == array.data.ptr for name, array in flatten(out).items())


@on_stub_driver
def test_the_current_stream_is_read_at_each_launch(driver):
    import cupy

    env, actions, out = started(driver)
    streams = [cupy.cuda.Stream(), cupy.cuda.Stream.null, cupy.cuda.Stream()]
    for stream in streams:
        with stream:
            env.step(actions, out)
    assert [launch.stream for launch in driver.launches] == [stream.ptr for stream in streams]


@on_stub_driver
def test_a_bad_action_is_raised_once_by_the_first_call_that_can_see_it(driver):
    import cupy

    env, good, out = started(driver)
    for value in (2, -5):
        bad = games.upload(env, np.where(np.arange(33) == 32, value, 0)[:, None])
        env.step(bad, out)
        env.step(good, out)  # The device has not got there yet.
        cupy.cuda.Device().synchronize()
        with pytest.raises(ValueError, match=f"Bad action {value} .* in env 32"):
            env.step(good, out)
        env.step(good, out)
        env.synchronize()


@on_stub_driver
def test_misaligned_actions_never_reach_the_kernel(driver):
    env, actions, out = started(driver)
    shifted = games.upload(env, np.zeros(actions.nbytes + 1, np.uint8))[1:].view(np.int32)
    with pytest.raises(ValueError, match="starts between"):
        env.step(shifted.reshape(33, 1), out)
    with pytest.raises(ValueError, match="aligned"):
        env.step(actions, dataclasses.replace(out, episode_length=shifted))
    assert not driver.launches


@on_stub_driver
def test_a_torch_env_launches_on_torchs_stream_and_orders_cupys_around_it(driver):
    import cupy

    torchs = cupy.cuda.Stream(non_blocking=True)
    with (
        torch_on(driver, torchs),
        games.make(GAME, 33, device="cuda", arrays="torch") as env,
        cupy.cuda.Stream(non_blocking=True) as cupys,
    ):
        env.reset(seed=0)
        assert {launch.stream for launch in driver.launches} == {torchs.ptr}
        actions = games.upload(started(driver)[0], np.full((33, 1), 9))
        actions.data.memset_async(0, actions.nbytes)  # Good only once CuPy's stream has run.
        driver.forget()
        out = env.step(actions)
        assert not driver.waits
        cupys.synchronize()  # Before CuPy may reuse the actions, the step must have run.
        assert out.episode_length.tolist() == [1] * 33


@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        ("test_a_step_takes_its_turn_on_a_side_stream", ["cupy"]),
        ("test_a_captured_step_replays_with_new_actions_and_parameters", ["cupy"]),
        ("test_the_public_kernel_takes_a_step", []),
        ("test_65537_envs_give_the_cpus_bits", [GAME]),
    ],
)
@on_stub_driver
def test_the_hardware_tests_pass_in_rehearsal(driver, test, arguments):
    getattr(test_hardware, test)("cuda:1", *arguments)
    assert driver.launches
