"""Torch can move a tensor's memory, and autograd must hear of whatever a kernel overwrites."""

import multiprocessing
import threading

import pytest
import torch

import gpu_pz
from gpu_pz._timestep import flatten
from gpu_pz.wrappers import GpuVectorEnv, NormalizeObservation
from tests.gpus import require_gpu
from tests.helpers import assert_same, play

OVERWRITTEN = "modified by an inplace operation"


def started(device="cpu"):
    if device != "cpu":
        require_gpu("torch")
    env = gpu_pz.make("cartpole_v1", 8, device=device, arrays="torch")
    env.reset(seed=0)
    return env


def assert_same_future(left, right):
    for a, b in zip(play(left, 30), play(right, 30), strict=True):
        assert_same(a, b)
    assert_same(left.snapshot(), right.snapshot())


def through_a_pipe(tensor):
    receiver, sender = multiprocessing.Pipe()
    with receiver, sender:
        sender.send(tensor)
        return receiver.recv()


@pytest.mark.parametrize("share", [through_a_pipe, torch.Tensor.share_memory_])
def test_state_and_parameters_stay_live_in_shared_memory(share):
    env, twin = started(), started()
    held = {**env.state, **env.params}
    shared = {name: share(view) for name, view in held.items()}
    for views in (shared, {**twin.state, **twin.params}):
        views["theta"][:] = 0.1
        views["gravity"][:] = 3.0
    assert_same_future(env, twin)
    assert torch.equal(held["x"], twin.state["x"])
    assert torch.equal(shared["x"], twin.state["x"])


@pytest.fixture
def another_thread():
    stop = threading.Event()
    threading.Thread(target=stop.wait, daemon=True).start()
    yield
    stop.set()


def test_a_write_to_a_view_that_was_stepped_and_then_shared_takes_effect(another_thread):
    env, twin = started(), started()
    theta = env.state["theta"]
    assert_same_future(env, twin)
    theta.share_memory_()[:] = twin.state["theta"][:] = 0.1
    assert_same_future(env, twin)


@pytest.mark.parametrize("look", [lambda env: env.snapshot(), lambda env: env.state["x"], id])
def test_a_step_is_not_lost_to_a_queue_that_moves_the_state_meanwhile(another_thread, look):
    """A queue's thread copies the values, and only then gives the tensor its new memory."""
    env, twin = started(), started()
    x = env.state["x"]
    copied = x.clone()
    assert_same_future(env, twin)
    x.share_memory_().numpy()[:] = copied
    look(env)
    assert_same_future(env, twin)


@pytest.mark.parametrize(
    "resize", [lambda x: x.resize_(10**6), lambda x: x.untyped_storage().resize_(0)]
)
def test_the_states_memory_cannot_be_resized_on_the_cpu(resize):
    env = started()
    with pytest.raises(RuntimeError, match="not resizable"):
        resize(env.state["x"])
    assert_same_future(env, started())


@pytest.mark.real_gpu(reason="the stub driver does not hear of a storage that is resized")
def test_the_state_of_torch_on_a_gpu_is_followed_as_it_grows_and_missed_if_it_shrinks(gpu):
    env = started(gpu)
    env.synchronize()
    env.state["x"].untyped_storage().resize_(10**6)
    assert_same_future(env, started())
    env.state["x"].untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="x is lost"):
        env.reset()


@pytest.mark.parametrize(
    "point_elsewhere",
    [lambda x: x.set_(torch.ones(3)), lambda x: setattr(x, "data", torch.ones(3))],
)
def test_a_view_that_is_pointed_elsewhere_leaves_the_env_alone(point_elsewhere):
    env = started()
    for view in (env.state["x"], env.params["gravity"]):
        point_elsewhere(view)
    assert_same_future(env, started())


MOVES = {
    "pipe": through_a_pipe,
    "set_": lambda tensor: tensor.set_(torch.zeros_like(tensor)),
    "data": lambda tensor: setattr(tensor, "data", torch.zeros_like(tensor)),
    "resize_": lambda tensor: (shape := tensor.shape, tensor.resize_(10**5).resize_(shape)),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("row", [False, True])
def test_out_and_the_actions_are_found_wherever_they_have_moved(move, row):
    env, twin = started(), started()
    whole, actions = env.empty(3 if row else None), torch.ones(8, 1)
    for _ in range(2):
        env.step(actions, out=whole[1] if row else whole)
        assert torch.equal(whole.obs[1] if row else whole.obs, twin.step(actions.clone()).obs)
        for tensor in (whole.obs, actions):
            MOVES[move](tensor)


def test_a_buffers_rows_follow_an_array_that_is_put_into_its_info():
    buffer = started().empty(2)
    assert buffer[1].info == {}
    buffer.info["count"] = torch.arange(2)
    assert buffer[1].info["count"] == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda obs: obs.untyped_storage().resize_(0), "out.obs has lost its memory"),
        (lambda obs: obs.untyped_storage().resize_(100), "out.obs has lost its memory"),
        (lambda obs: obs.set_().resize_(1, 1, 4), "out.obs must have shape"),
        (lambda obs: obs.transpose_(0, 2), "out.obs must have shape"),
    ],
)
def test_a_used_out_that_no_longer_fits_is_refused(spoil, message):
    env = started()
    out = env.step(env.sample_actions(), out=env.empty())
    spoil(out.obs)
    with pytest.raises(ValueError, match=message):
        env.step(env.sample_actions(), out=out)


def saving(tensor):
    """A loss whose gradient needs `tensor` as it is now."""
    weight = torch.ones(tensor.shape, device=tensor.device, requires_grad=True)
    return (weight * tensor).sum()


def assert_overwrites(tensors, call):
    losses = [saving(tensor) for tensor in tensors]
    call()
    for loss in losses:
        with pytest.raises(RuntimeError, match=OVERWRITTEN):
            loss.backward()


def test_autograd_in_torch_notices_that_out_was_overwritten(device):
    env = started(device)
    actions, out, buffer = env.sample_actions(), env.empty(), env.empty(2)
    for _ in range(2):  # The second time, the checks of `out` are remembered.
        assert_overwrites(flatten(out).values(), lambda: env.step(actions, out=out))
        assert_overwrites([out.obs[2:]], lambda: env.reset(out=out))
        assert_overwrites([buffer.obs, buffer[1].obs], lambda: env.step(actions, out=buffer[1]))
        assert_overwrites([buffer[0].obs], lambda: env.rollout(torch.stack([actions] * 2), buffer))
        assert_overwrites([actions], lambda: env.sample_actions(out=actions))


@pytest.mark.parametrize("start", ["reset", "copy"])
def test_gradients_pass_through_the_rows_of_a_buffer_that_is_filled_in_order(start):
    env = started()
    actions, buffer = env.sample_actions(), env.empty(5)
    env.reset(out=buffer[4])
    for _ in range(3):
        env.reset(out=buffer[0]) if start == "reset" else buffer.obs[0].copy_(buffer.obs[4])
        weight, loss = torch.ones((), requires_grad=True), 0
        for t in range(4):
            loss += (weight * buffer[t].obs).sum() + (weight * buffer.obs[t]).sum()
            env.step(actions, out=buffer[t + 1])
        loss.backward()
        torch.testing.assert_close(weight.grad, 2 * buffer.obs[:4].sum())


@pytest.mark.parametrize("row", range(5))
def test_autograd_notices_a_write_to_any_row_of_a_full_buffer(row):
    env = started()
    actions, buffer = env.sample_actions(), env.empty(5)
    for t in range(5):
        env.step(actions, out=buffer[t])
    assert_overwrites([buffer.obs, buffer[row].reward], lambda: env.step(actions, out=buffer[row]))


@pytest.mark.parametrize(
    "change",
    [
        lambda env: env.step(env.sample_actions()),
        lambda env: env.rollout(env.sample_actions()[None]),
        lambda env: env.reset(),
        lambda env: env.restore(env.snapshot()),
        lambda env: env.copy_state(0, 1),
        lambda env: env.state.__setitem__("x", 0.0),
    ],
)
def test_autograd_in_torch_notices_that_the_state_was_overwritten(device, change):
    env = started(device)
    assert_overwrites([env.state["x"]], lambda: change(env))


def test_autograd_allows_what_was_left_alone():
    env = started()
    ts, actions = env.observe(), env.sample_actions()
    loss = saving(env.state["x"])
    env.observe(), env.sample_actions(), env.snapshot(), env.finished
    loss.backward()
    loss = saving(ts.obs) + saving(actions) + saving(env.params["gravity"])
    env.step(actions, out=env.empty())
    loss.backward()


def test_an_env_made_in_inference_mode_works_in_and_out_of_it():
    with torch.inference_mode():
        env = started()
        out = env.reset(seed=0, out=env.empty())
        x = env.state["x"]
    assert_overwrites([env.state["x"]], lambda: env.step(env.sample_actions(), out=out))
    assert torch.equal(x, out.obs[:, 0, 0])


def test_autograd_notices_moments_that_are_updated_in_place():
    env = NormalizeObservation(GpuVectorEnv("cartpole_v1", 8, device="cpu", arrays="torch"))
    env.reset(seed=0)
    env.obs_rms.in_place = True
    assert_overwrites([env.obs_rms.mean, env.obs_rms.var], lambda: env.step(torch.zeros(8)))
