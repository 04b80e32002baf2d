"""What only a GPU shows. `test_stub_driver.py` rehearses the CuPy cases where there is none."""

import contextlib

import pytest

from gpu_pz._codegen.schema import total_bytes
from gpu_pz._registry import BUILT_IN
from gpu_pz._runtime.arrays import arrays_for
from gpu_pz._timestep import flatten
from gpu_pz.testing._hashes import recorded_hashes, trajectory_hash
from tests.cuda.tools import games
from tests.gpus import require_gpu
from tests.helpers import assert_same

GAME, SIZE = "simple_tag_v4", 257


@pytest.fixture(params=["cupy", "torch"])
def arrays(request, gpu):
    require_gpu(request.param)
    return request.param


@contextlib.contextmanager
def side_stream(arrays, gpu):
    """Makes current a stream that does not wait for the default one."""
    library = arrays_for(arrays, gpu)
    cuda = library.xp.cuda
    if arrays == "torch":
        with cuda.device(gpu), cuda.stream(stream := cuda.Stream()):
            yield stream
    else:
        with library.guard(), cuda.Stream(non_blocking=True) as stream:
            yield stream


def capture(arrays, gpu, stream, work):
    """Records `work` as a CUDA graph, and returns the call that replays it."""
    if arrays == "torch":
        cuda = arrays_for(arrays, gpu).xp.cuda
        with cuda.graph(graph := cuda.CUDAGraph(), stream=stream):
            work()
        return graph.replay
    stream.begin_capture()
    work()
    return stream.end_capture().launch


def copy(arrays, gpu, destination, source):
    if arrays == "torch":
        destination.copy_(source)
    else:
        arrays_for(arrays, gpu).xp.copyto(destination, source)


@contextlib.contextmanager
def twins(gpu, arrays):
    """One batch on the GPU and the same on the CPU, both reset."""
    with (
        games.make(GAME, SIZE, device=gpu, arrays=arrays) as env,
        games.make(GAME, SIZE, device="cpu") as reference,
    ):
        env.reset(seed=0)
        reference.reset(seed=0)
        yield env, reference


def late_actions(gpu, arrays, values):
    """Actions that the current stream writes only after milliseconds of other work.

    Also returns what must stay alive until then.
    """
    library = arrays_for(arrays, gpu)
    actions, source = library.upload(values * 0), library.upload(values)
    slow = games.make("cartpole_v1", 1, device=gpu, arrays=arrays)
    pushes = library.upload(values[:1, :1].repeat(2000, axis=0)[..., None] * 0)
    slow.reset(seed=0)
    busy = slow.rollout(pushes)
    copy(arrays, gpu, actions, source)
    return actions, (source, slow, pushes, busy)


@pytest.mark.parametrize("game", BUILT_IN)
def test_device_arrays_play_the_recorded_game(gpu, arrays, game):
    assert trajectory_hash(game, gpu, arrays) == recorded_hashes()[game]


@pytest.mark.parametrize("game", games.ALL)
def test_every_call_gives_the_cpus_bits(gpu, game):
    for size, mode in [(1, "disabled"), (255, "next_step"), (257, "same_step")]:
        settings = {"autoreset": mode, "final_obs": True, "global_state": True}
        games.assert_tour_matches_the_cpu(game, size, gpu, **settings)


def test_torch_tensors_are_written_in_place_with_no_copy(gpu):
    require_gpu("torch")
    import cupy
    import torch

    with twins(gpu, "torch") as (env, reference):
        out, actions = env.empty(), env.sample_actions().long()
        addresses = [tensor.data_ptr() for tensor in flatten(out).values()]

        def allocations():
            made_by_torch = torch.cuda.memory_stats(gpu)["allocation.all.allocated"]
            with cupy.cuda.Device(torch.device(gpu).index):
                return made_by_torch, cupy.get_default_memory_pool().total_bytes()

        before = allocations()
        assert env.step(actions, out) is out
        assert allocations() == before
        assert [tensor.data_ptr() for tensor in flatten(out).values()] == addresses
        assert {tensor.device for tensor in flatten(out).values()} == {torch.device(gpu)}
        expected = reference.step(reference.sample_actions())
        assert_same(out, expected)


def test_a_step_takes_its_turn_on_a_side_stream(gpu, arrays):
    with side_stream(arrays, gpu), twins(gpu, arrays) as (env, reference):
        values = reference.sample_actions()
        actions, _kept = late_actions(gpu, arrays, values)
        found = env.step(actions)
        assert_same(found, reference.step(values))


def test_a_step_waits_for_actions_from_the_other_librarys_stream(gpu, arrays):
    other = "cupy" if arrays == "torch" else "torch"
    require_gpu(other)
    with twins(gpu, arrays) as (env, reference), side_stream(other, gpu):
        values = reference.sample_actions()
        actions, _kept = late_actions(gpu, other, values)
        found = env.step(actions)
        assert_same(found, reference.step(values))


def test_a_captured_step_replays_with_new_actions_and_parameters(gpu, arrays):
    with side_stream(arrays, gpu) as stream, twins(gpu, arrays) as (env, reference):
        out, actions = env.empty(), games.upload(env, reference.sample_actions())
        env.sample_actions()
        env.synchronize()
        replay = capture(arrays, gpu, stream, lambda: env.step(env.sample_actions(actions), out))
        env.params["time_limit"] = reference.params["time_limit"] = 3
        for step in range(8):
            replay()
            expected = reference.step(reference.sample_actions())
            assert_same(out, expected, f"replay {step}")


def test_the_public_kernel_takes_a_step(gpu):
    with twins(gpu, "cupy") as (env, reference), arrays_for("cupy", gpu).guard():
        kernel, out, actions = env.kernel, env.empty(), env.sample_actions()
        kernel.function(kernel.grid, kernel.block, kernel.pack(actions, out))
        expected = reference.step(reference.sample_actions())
        assert_same(out, expected)


def bytes_an_env(game, gpu, num_envs):
    """Skips the test unless the batch fits with room to spare."""
    schema = games.program(game).schema
    stored = [item.field for item in schema.stored if item.per_env]
    size = total_bytes([*schema.outputs(False, False).values(), *stored])
    library = arrays_for("cupy", gpu)
    with library.guard():
        library.xp.get_default_memory_pool().free_all_blocks()
        if num_envs * size > 0.7 * library.xp.cuda.runtime.memGetInfo()[0]:
            pytest.skip(f"needs {num_envs * size / 1e9:.1f} GB of free GPU memory")
    return size


@pytest.mark.parametrize("game", games.ALL)
def test_65537_envs_give_the_cpus_bits(gpu, game):
    compared = min(65_537, 2**26 // bytes_an_env(game, gpu, 65_537))
    games.assert_last_envs_match_the_cpu(game, 65_537, compared, gpu)


@pytest.mark.parametrize("game", ["overcooked_v0", "simple_tag_v4"])
def test_the_last_env_lies_past_element_2_to_the_31(gpu, game):
    schema = games.program(game).schema
    num_envs = 2**31 // schema.per_agent(schema.observation).size + 2
    bytes_an_env(game, gpu, num_envs)
    games.assert_last_envs_match_the_cpu(game, num_envs, 33, gpu)
