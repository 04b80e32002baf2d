"""The vector wrappers make few launches and never wait, and their kernels give the CPU's bits."""

import re
from unittest import mock

import numpy as np
import pytest

from gpu_pz import wrappers
from gpu_pz._backends import nvrtc
from gpu_pz._runtime.arrays import to_host
from gpu_pz._statistics import (
    DiscountedReturns,
    EpisodeLog,
    Launcher,
    RunningMoments,
    program,
    standardise,
)
from gpu_pz.wrappers._shared.slot_env import SlotEnv
from tests.cuda.test_sanitized_kernels import keep_launches
from tests.cuda.tools import sanitizers
from tests.cuda.tools.worker import on_emulator, on_stub_driver
from tests.helpers import assert_same

KERNELS = {
    "NormalizeObservation": ["sum_rows", "merge_sums", "standardise"],
    "NormalizeReward": ["sum_returns", "merge_sums", "scale_rewards"],
    "RecordEpisodeStatistics": ["report_episodes", "keep_episodes"],
}


def wrapped(names, device):
    env = wrappers.GpuVectorEnv("cartpole_v1", 33, device=device, max_episode_steps=3)
    for name in names:
        env = getattr(wrappers, name)(env)
    env.reset(seed=0)
    return env, Launcher.of(env.batch).full((33,), 1, "int32")


@pytest.mark.parametrize("name", KERNELS)
@on_emulator
def test_a_wrapper_adds_at_most_three_launches_and_no_wait_or_copy(driver, name):
    import cupy

    calls = []
    for names in ([], [name]):
        env, actions = wrapped(names, "cuda:1")
        env.unwrapped.batch.synchronize()
        with cupy.cuda.Device(1):
            stream = cupy.cuda.Stream()
            stream.use()
        driver.forget()
        env.step(actions)
        calls.append([call for call in driver.calls if re.match("mem|launch|.*Sync", call)])
        launches = driver.launches
        with cupy.cuda.Device(1):
            stream.synchronize()
            cupy.cuda.Stream.null.use()
    assert calls[1] == calls[0] + ["launchKernel"] * len(KERNELS[name])
    assert [launch.name for launch in launches] == [f"gpz_{k}" for k in ["step", *KERNELS[name]]]
    assert {(launch.device, launch.stream) for launch in launches} == {(1, stream.ptr)}
    assert driver.device == 0


@on_emulator
def test_final_observations_take_no_launch_of_their_own(driver):
    def endings(self, timestep, extras, done):
        return {"final_obs": self._slots.observations(timestep.final_obs)}

    env = wrappers.GpuVectorEnv("cartpole_v1", 33, device="cuda", autoreset_mode="same_step")
    env = wrappers.NormalizeObservation(env)
    env.reset(seed=0)
    actions = Launcher.of(env.batch).full((33,), 1, "int32")
    driver.forget()
    # The adapter joins the two flags with a kernel of CuPy's, which the stub cannot run.
    with (
        mock.patch.object(wrappers.GpuVectorEnv, "_endings", endings),
        mock.patch.object(SlotEnv, "flags", return_value=(False, False)),
    ):
        obs, *_, info = env.step(actions)
    assert len(driver.launches) == 1 + 3
    assert_same({"obs": info["final_obs"]}, {"obs": obs})


@on_emulator
def test_the_stacked_wrappers_give_the_cpus_bits(driver):
    def results(device):
        env, actions = wrapped(KERNELS, device)
        for _ in range(8):
            obs, reward, _, _, info = env.step(actions)
            yield {"obs": obs, "reward": reward, "done": info["_episode"]}
            yield {key: info["episode"][key] for key in "rl"}
        yield {"queue": np.array(env.return_queue), "sums": env.env.accumulated_reward}

    for found, expected in zip(results("cuda"), results("cpu"), strict=True):
        assert_same(found, expected)


def tour(launcher, rows, columns, dtype="float32", in_place=False):
    """Yields the results of every kernel, for a table of this shape and for as many slots."""
    random, upload = np.random.default_rng(0), launcher.arrays.upload

    def flags():
        return upload(random.random(rows) < 0.4)

    def table(*shape):
        return upload((100 + 20 * random.normal(size=shape)).astype(dtype))

    moments, of_returns = RunningMoments(launcher, (columns,)), RunningMoments(launcher, ())
    returns, log = DiscountedReturns.start(launcher, rows), EpisodeLog.start(launcher, rows, 50)
    moments.in_place = of_returns.in_place = returns.in_place = in_place
    for counted in (None, flags()):
        moments.update(table(rows, columns), counted, launcher=launcher)
        yield {"mean": moments.mean, "var": moments.var, "count": moments.count}
        tables = table(rows, columns), table(rows, columns)
        yield dict(enumerate(standardise(moments, launcher, 1e-8, *tables, overwrite=in_place)))
    if columns > 1:
        return
    for autoreset, restarted in [
        ("next_step", None),
        ("same_step", flags()),
        ("disabled", flags()),
    ]:
        returns.restart(launcher, restarted, flags())
        step = table(rows), (flags(), flags(), flags())
        settings = {"gamma": 0.9, "epsilon": 1e-8, "autoreset": autoreset, "update": True}
        scaled = returns.scale(launcher, of_returns, *step, **settings)
        yield {"scaled": scaled, "sums": returns.sums, "playing": returns.playing}
        lengths = upload(random.integers(3, size=rows, dtype=np.int32))
        totals, done = log.record(launcher, flags(), flags(), step[0], lengths)
        yield {"r": totals["r"], "l": totals["l"], "done": done, "count": log.count}
        yield {key: log.rings[key] for key in "rl"}


def on_host(results):
    return [{key: np.array(to_host(array), ndmin=1) for key, array in r.items()} for r in results]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((1, 1), "float32"),
        ((8200, 1), "float32"),
        ((2800, 3), "float32"),
        ((33, 129), "float32"),
        ((70, 300), "uint8"),
    ],
    ids=str,
)
@on_emulator
def test_every_kernel_gives_the_cpus_bits_in_any_order_of_blocks(driver, shape, dtype):
    expected = on_host(tour(Launcher("numpy", "cpu"), *shape, dtype))
    for reverse in (False, True):
        for in_place in (False, True):
            driver.run = lambda launch, reverse=reverse: launch.run(reverse=reverse, seed=reverse)
            found = on_host(tour(Launcher("cupy", "cuda:0"), *shape, dtype, in_place))
            for ours, theirs in zip(found, expected, strict=True):
                assert_same(ours, theirs)


def test_a_large_batch_gives_the_cpus_bits_on_a_gpu(gpu):
    for shape in [(100_003, 1), (3001, 45)]:
        found, expected = (
            on_host(tour(Launcher(*place), *shape)) for place in [("cupy", gpu), ("numpy", "cpu")]
        )
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, theirs)


@on_stub_driver
def test_moments_assigned_from_the_host_are_uploaded_once(driver):
    env, actions = wrapped(["NormalizeObservation"], "cuda")
    env.obs_rms.mean, env.update_running_mean = np.ones(4, np.float32), False
    env.step(actions)
    driver.forget()
    obs = env.step(actions)[0]
    assert (len(driver.launches), driver.waits) == (2, [])
    assert (obs.get() < 0).all()


@on_stub_driver
def test_a_cupy_graph_writes_to_no_memory_that_the_pool_gives_out_again(driver):
    import cupy

    layers = ["NormalizeObservation", "NormalizeReward", "RecordEpisodeStatistics"]
    upload = Launcher("cupy", "cuda:0").arrays.upload
    with (
        cupy.cuda.using_allocator(cupy.cuda.MemoryPool().malloc),
        cupy.cuda.Stream(non_blocking=True) as stream,
    ):
        env, actions = wrapped(layers, "cuda")
        # The stub allows no allocation during a capture, so this stocks the pool.
        results = [env.step(actions) for _ in range(4)]
        results.clear()
        stream.begin_capture()
        env.step(actions)
        graph = stream.end_capture()
        env.step(actions)
        mine = [upload(np.full(size, 7.0)) for size in (8, 100) for _ in range(60)]
        graph.launch()
        assert all((array.get() == 7).all() for array in mine)


@pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")
@pytest.mark.parametrize("kernel", [next(iter(kernels)) for kernels in program._FAMILIES.values()])
def test_nvrtc_builds_them_with_no_local_memory_and_no_atomics(kernel):
    built = nvrtc.compile_source(program.source(kernel, "float32"))
    assert {(r.spilled_bytes, r.stack_bytes) for r in built.kernels.values()} == {(0, 0)}
    assert not re.findall(r"\b(?:atom|red|fma)\.|\.approx", built.ptx)


@pytest.mark.thorough
@pytest.mark.parametrize("sanitizer", sanitizers.SANITIZERS)
@on_emulator
def test_the_sanitizers_find_nothing(driver, sanitizer):
    launches = keep_launches(driver)
    for shape in [(8200, 1), (90, 3), (3, 300)]:
        on_host(tour(Launcher("cupy", "cuda:0"), *shape, in_place=True))
    # tests/train/test_on_a_gpu.py takes the trainer's.
    names = program.ARGUMENTS.keys() - {*program._FAMILIES["runs"], *program._FAMILIES["heads"]}
    assert {launch.name for launch in launches} == {f"gpz_{name}" for name in names}
    for source in {launch.source for launch in launches}:
        sanitizers.replay([launch for launch in launches if launch.source == source], sanitizer)
