"""The fake GPU catches the faults that a real one would, and lets sound programs through."""

import copy
import io
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch

import gpu_pz
from tests.cuda.tools.driver import DriverError
from tests.helpers import ROOT, assert_same

pytestmark = pytest.mark.fake_gpu

FIRST, SECOND = torch.device("cuda:0"), torch.device("cuda:1")


def numbers(device=FIRST):
    return torch.arange(4.0, device=device)


def cartpoles(device="cuda", arrays="torch"):
    env = gpu_pz.make("cartpole_v1", 5, device=device, arrays=arrays)
    env.reset(seed=0)
    return env


def captured(work):
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = work()
    return graph, result


def through_a_file(tensor):
    torch.save(tensor, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()))


def cases(**named):
    return pytest.mark.parametrize("case", named.values(), ids=named)


# Devices


@cases(
    operator=lambda x: (x + 1) @ x,
    view=lambda x: x.view(2, 2).T[0],
    like=torch.zeros_like,
    new=lambda x: x.new_tensor([1]),
    cast=lambda x: x.to(torch.int8),
    host_scalar=lambda x: torch.tensor(2.0) * x,
    host_indices=lambda x: x[torch.tensor([1])],
    deepcopy=copy.deepcopy,
    file=through_a_file,
    module=lambda x: torch.nn.Linear(4, 1).to(x.device)(x),
    gradient=lambda x: torch.autograd.grad(x.requires_grad_()[1:].cpu().sum(), x)[0],
    vmap=lambda x: torch.vmap(torch.sin)(x),
)
def test_a_result_is_on_the_device_of_its_inputs(case):
    assert case(numbers(SECOND)).device == SECOND


def test_cuda_alone_means_the_current_device():
    with torch.cuda.device(SECOND):
        assert numbers("cuda").device == SECOND
    assert numbers("cuda").device == FIRST


@pytest.mark.parametrize("other", ["cpu", SECOND], ids=["host", "second"])
@cases(
    add=torch.add,
    matmul=torch.matmul,
    cat=lambda x, y: torch.cat([x, y]),
    stacked_scalars=lambda x, y: torch.stack([x[0], y[0]]),
    written_scalar=lambda x, y: y[0].add_(x[0]),
    index_select=lambda x, y: x.index_select(0, y.long()),
    indices=lambda x, y: y[x.long()],
    assignment=lambda x, y: x.__setitem__(x.long(), y),
    module=lambda x, y: torch.nn.Linear(4, 1, device=y.device)(x),
)
def test_a_planted_mix_of_devices_is_refused(case, other):
    with pytest.raises(RuntimeError, match="on the same device"):
        case(numbers(), numbers(other))


@cases(method=torch.Tensor.numpy, asarray=np.asarray)
def test_numpy_cannot_read_a_device(case):
    with pytest.raises(TypeError, match="can't convert cuda:0"):
        case(numbers())


@pytest.mark.parametrize(("drawn", "wrong"), [("cuda", "cpu"), ("cpu", "cuda")])
@cases(
    factory=lambda device, generator: torch.randperm(3, device=device, generator=generator),
    in_place=lambda device, generator: numbers(device).normal_(generator=generator),
    init=lambda device, generator: torch.nn.init.uniform_(numbers(device), generator=generator),
)
def test_a_planted_wrong_generator_is_refused(case, drawn, wrong):
    assert case(drawn, torch.Generator(drawn)).device.type == drawn
    with pytest.raises(RuntimeError, match=f"Expected a '{drawn}' device type for generator"):
        case(drawn, torch.Generator(wrong))


@pytest.mark.parametrize("other", ["cpu", SECOND], ids=["host", "second"])
def test_a_kernel_cannot_reach_a_tensor_on_another_device(fake_gpu, other):
    env, misplaced = cartpoles(), torch.zeros((5, 1), dtype=torch.int32, device=other)
    kernel, actions, out = env.kernel, env.sample_actions(), env.empty()
    (packed,) = kernel.pack(actions, out)
    words = np.frombuffer(packed.tobytes(), np.int64)
    planted = np.where(words == actions.data_ptr(), misplaced.data_ptr(), words)
    kernel.function(kernel.grid, kernel.block, (planted.view(packed.dtype),))
    with pytest.raises(DriverError, match="outside this device's memory"):
        fake_gpu.finish()


# Waits

WAITS = cases(
    item=lambda x: x[0].item(),
    condition=lambda x: bool(x.any()),
    tolist=lambda x: x.tolist(),
    printing=str,
    download=lambda x: x.cpu(),
    upload=lambda x: torch.tensor([1.0], device=x.device),
    number=lambda x: x.__setitem__(0, 1.0),
    listed_indices=lambda x: x[[0, 1]],
    mask=lambda x: x[x > 1],
    nonzero=torch.nonzero,
    validation=lambda x: torch.distributions.Exponential(x.new_ones(1), validate_args=True),
    device=lambda x: torch.cuda.synchronize(),
    stream=lambda x: torch.cuda.current_stream().synchronize(),
)


@WAITS
def test_a_planted_wait_in_a_capture_is_refused(case):
    x = numbers()
    with pytest.raises(DriverError, match="during graph capture"):
        captured(lambda: case(x))


@WAITS
def test_a_wait_is_counted_at_its_line(case, fake_gpu):
    x = numbers()
    with fake_gpu.counting() as counts:
        case(x)
    (wait,) = counts.waits.elements()
    assert " at test_fake_gpu.py:" in wait


@cases(synchronize=lambda env: env.synchronize(), snapshot=lambda env: env.snapshot())
@pytest.mark.parametrize("arrays", ["torch", "cupy"])
def test_an_envs_wait_in_a_capture_is_refused(case, arrays):
    env = cartpoles(arrays=arrays)
    with pytest.raises((DriverError, RuntimeError), match="capture"):
        captured(lambda: case(env))


@cases(
    fill=lambda x: x[:2].__setitem__(slice(None), 1.0),
    masked_fill=lambda x: x.__setitem__(x > 1, 0.0),
    gather=lambda x: x[x.long()],
    where=lambda x: torch.where(x > 1, x, 0),
    one_hot=lambda x: torch.nn.functional.one_hot(x.long(), 4),
    pinned=lambda x: x.copy_(torch.ones(4, pin_memory=True), non_blocking=True),
)
def test_what_a_gpu_does_by_itself_is_no_wait(case, fake_gpu):
    x = numbers()
    with fake_gpu.counting() as counts:
        case(x)
    assert counts.launches
    assert not counts.waits


def test_torchs_own_check_for_waits_works():
    torch.cuda.set_sync_debug_mode("error")
    try:
        with pytest.raises(RuntimeError, match="synchronizing"):
            numbers().cpu()
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("ordered", [True, False])
def test_a_step_on_another_stream_is_unseen_until_it_is_waited_for(ordered):
    env, side = cartpoles(), torch.cuda.Stream()
    actions, out = env.sample_actions(), env.empty()
    out.reward.zero_()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        env.step(actions, out)
    if ordered:
        torch.cuda.current_stream().wait_stream(side)
    assert out.reward.sum() == (5 if ordered else 0)


# Graphs


def test_a_capture_runs_nothing_and_each_replay_reads_new_values():
    x = numbers()
    graph, total = captured(lambda: x.add_(1).square().sum())
    assert x.tolist() == [0, 1, 2, 3]
    assert total != 30
    for expected in (30, 54):
        graph.replay()
        assert total == expected


def test_a_graph_keeps_the_memory_and_the_numbers_that_it_was_captured_with():
    x, scale = numbers(), torch.tensor(2.0)
    graph, scaled = captured(lambda: x * scale)
    x.data = x + 100
    scale.fill_(3)
    graph.replay()
    assert scaled.tolist() == [0, 2, 4, 6]


def test_a_graph_draws_afresh_but_only_from_a_registered_generator():
    x, generator = numbers(), torch.Generator("cuda").manual_seed(0)
    with pytest.raises(RuntimeError, match="generator not in capture mode"):
        captured(lambda: x.normal_(generator=generator))
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(generator)
    with torch.cuda.graph(graph):
        drawn = torch.rand(4, device="cuda", generator=generator)
    expected = torch.Generator().manual_seed(0)
    for _ in range(2):
        graph.replay()
        assert drawn.tolist() == torch.rand(4, generator=expected).tolist()


def learner(device, **settings):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
    optimiser = torch.optim.Adam(model.to(device).parameters(), 0.1, fused=True, **settings)
    inputs = numbers(device).expand(3, 4)

    def learn():
        optimiser.zero_grad()
        model(inputs)[:, 0].square().mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimiser.step()

    learn()
    return model, learn


@pytest.mark.filterwarnings("ignore:This instance was constructed with capturable=True")
def test_a_captured_update_learns_as_the_cpu_does():
    (model, learn), (expected, learn_on_the_cpu) = learner("cuda", capturable=True), learner("cpu")
    graph, _ = captured(learn)
    for _ in range(3):
        graph.replay()
        learn_on_the_cpu()
    torch.testing.assert_close(model.cpu().state_dict(), expected.state_dict(), atol=0, rtol=0)


def test_an_optimiser_that_is_not_capturable_says_so():
    with pytest.raises(RuntimeError, match="capturable is False"):
        captured(learner("cuda")[1])


def test_one_graph_holds_the_launches_of_torch_and_of_an_env(fake_gpu):
    env, reference = cartpoles(), cartpoles("cpu")
    out, expected = env.step(env.sample_actions()), reference.step(reference.sample_actions())
    with fake_gpu.counting() as capturing:
        graph, _ = captured(lambda: env.step((out.obs[..., 2] > 0).int(), out))
    with fake_gpu.counting() as counts:
        for _ in range(3):
            graph.replay()
            expected = reference.step((expected.obs[..., 2] > 0).int())
    assert not capturing.launches
    assert counts.replays == [Counter(gt=1, _to_copy=1, gpz_step=1)] * 3
    assert (counts.launches, counts.waits) == ({}, {})
    assert_same(out, expected)


def test_views_and_allocations_are_not_launches(fake_gpu):
    env, x = cartpoles(), numbers()
    with fake_gpu.counting() as counts:
        env.step(env.sample_actions())
        torch.empty_like(x).view(2, 2).T.unsqueeze_(0).zero_()
    assert counts.launches == Counter(gpz_sample=1, gpz_step=1, zero_=1)
    assert (counts.replays, counts.waits) == ([], {})


# CuPy


@pytest.mark.parametrize(("to_cupy", "to_torch"), [("from_dlpack",) * 2, ("asarray", "as_tensor")])
def test_the_two_libraries_share_memory(to_cupy, to_torch):
    import cupy

    x = numbers()
    array = getattr(cupy, to_cupy)(x[1:])
    back = getattr(torch, to_torch)(array).add_(1)
    assert (back.device, back.data_ptr()) == (FIRST, x[1:].data_ptr())
    assert array.get().tolist() == [2, 3, 4]


@cases(
    ufunc=lambda xp, x: xp.where(x > 3, x[:, 1:2] * 3, -x),
    copy=lambda xp, x: x.T.astype(np.int64, order="C"),
    fill=lambda xp, x: xp.full_like(x, 2),
    any=lambda xp, x: (x > 9).any(),
    rows=lambda xp, x: x.sum(1),
    columns=lambda xp, x: x.max(0),
)
def test_cupys_own_kernels_give_numpys_values(case):
    import cupy

    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    assert case(cupy, cupy.asarray(values)).tolist() == case(np, values).tolist()


# The plugin

SUITE = """
import pytest

@pytest.mark.parametrize("device", ["cuda:0"])
def test_sound(device): pass

def test_skipped(): pytest.skip("no reason to")

@pytest.mark.real_gpu(reason="it needs a card")
def test_excused(): assert False

@pytest.mark.real_gpu
def test_unexplained(): assert False
"""


def test_a_run_says_that_it_is_fake_and_leaves_out_only_what_has_a_reason(tmp_path):
    (suite := tmp_path / "test_suite.py").write_text(SUITE)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "tests.cuda.tools.fake_gpu.plugin",
        "-v",
        suite,
    ]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.stdout.count("FAKE GPU") == 2
    for line in ("sound[fake-cuda:0] PASSED", "skipped FAILED", "unexplained FAILED"):
        assert line in run.stdout
    assert "2 failed, 1 passed, 1 deselected" in run.stdout
    assert run.returncode == 1
