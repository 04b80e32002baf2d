"""Fresh arrays, `out=`, and the kinds of array."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
import torch

import gpu_pz
from gpu_pz._runtime.arrays import NUMPY
from gpu_pz._timestep import flatten, map_arrays
from tests.gpus import require_gpu
from tests.helpers import assert_same, make, play, poisoned
from tests.toy_games import survivors


def started(device="cpu", **arguments):
    env = make(survivors(), 5, device, **arguments)
    env.reset(seed=0)
    return env


def test_results_are_never_overwritten(device):
    env = started(device)
    first = env.step(env.sample_actions())
    kept = copy.deepcopy(first)
    play(env, 3)
    env.close()
    assert_same(first, kept)


@pytest.mark.parametrize(
    "keep",
    [
        lambda obs: obs,
        lambda obs: obs[1:][:, 0].T,
        lambda obs: obs.reshape(-1).view(np.uint8),
        lambda obs: np.ma.asarray(obs[1:]),
        lambda obs: np.frombuffer(obs[1:].data, np.uint8),
        lambda obs: np.ndarray(100, np.float32, obs),
        memoryview,
        torch.from_numpy,
        lambda obs: torch.from_dlpack(obs[5:]),
    ],
)
def test_a_large_result_is_never_overwritten_while_any_view_of_it_lives(keep):
    env = make("cartpole_v1", 20_000)
    env.reset(seed=0)
    kept, copies = [], []
    for _ in range(5):
        kept.append(keep(env.step(env.sample_actions()).obs))
        copies.append(np.asarray(kept[-1]).copy())
        env.step(env.sample_actions())
    env.close()
    for view, expected in zip(kept, copies, strict=True):
        np.testing.assert_array_equal(np.asarray(view), expected)


def test_a_large_result_that_is_dropped_gives_its_memory_to_the_next():
    env = make("cartpole_v1", 20_000)
    assert len({env.reset().obs.ctypes.data for _ in range(5)}) == 1


def test_a_buffer_takes_every_element_of_each_step(device):
    fresh, buffered = (started(device, final_obs=True, global_state=True) for _ in range(2))
    buffer = poisoned(buffered.empty(steps=8))
    assert buffered.reset(seed=1, out=buffer[0]) is buffer[0]
    expected = [fresh.reset(seed=1), *play(fresh, 7)]
    for t in range(1, 8):
        buffered.step(buffered.sample_actions(), out=buffer[t])
    for t, ts in enumerate(expected):
        assert_same(buffer[t], ts)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_used_buffer_is_written_in_its_own_memory(duplicate):
    env = started()
    original = env.step(np.zeros((5, 4)), out=env.empty())
    twin = env.step(np.zeros((5, 4)), out=duplicate(original))
    assert (original.episode_length[0], twin.episode_length[0]) == (1, 2)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda out: {"obs": out.obs[:4]}, r"out.obs must have shape \(5, 4, 3\)"),
        (lambda out: {"reward": out.reward.astype(float)}, "out.reward must be float32"),
        (lambda out: {"reward": out.reward.astype(">f4")}, "out.reward must be float32"),
        (lambda out: {"reward": np.empty((5, 8), "f4")[:, ::2]}, "contiguous"),
        (lambda out: {"done": read_only(out.done)}, "out.done is read-only"),
        (lambda out: {"done": torch.zeros(5, dtype=bool)}, "numpy array on cpu, not a torch"),
        (lambda out: {"final_obs": out.obs.copy()}, "final_obs"),
        (lambda out: {"info": {}}, "info.played"),
        (lambda out: {"reward": out.episode_return}, "overlap one another"),
    ],
)
def test_a_wrong_out_is_refused_and_changes_nothing(device, change, message):
    env = started(device)
    before, out = env.snapshot(), env.empty()
    wrong = dataclasses.replace(out, **change(out))
    for call in (lambda: env.step(np.zeros((5, 4)), out=wrong), lambda: env.reset(out=wrong)):
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    assert_same(env.snapshot(), before)


def test_an_out_that_suited_another_env_is_checked_again():
    out = started().reset(out=started().empty())
    with pytest.raises(ValueError, match="must have shape"):
        make(survivors(), 6).reset(out=out)


def test_an_array_put_into_a_used_buffers_info_is_written():
    env = started()
    out = env.reset(out=env.empty())
    out.info["played"] = np.zeros((5, 4), np.int32)
    assert env.step(np.ones((5, 4)), out=out).info["played"].all()


def test_out_may_not_overlap_the_actions():
    env = started()
    out = env.reset(out=env.empty())
    with pytest.raises(ValueError, match="overlap the actions"):
        env.step(out.reward, out=out)


def test_out_need_only_be_aligned_to_its_elements(device):
    def shifted(array):
        return np.empty(array.size + 1, array.dtype)[1:].reshape(array.shape)

    env = started(device)
    assert_same(env.reset(seed=2, out=map_arrays(shifted, env.empty())), env.reset(seed=2))


def test_torch_gives_the_same_values_as_tensors(device):
    if device != "cpu":
        require_gpu("torch")
    env = gpu_pz.make(survivors(), 5, device=torch.device(device), arrays="torch")
    env.reset(seed=0)
    for ts, expected in zip(play(env, 8), play(started(), 8), strict=True):
        assert all(str(array.device) == device for array in flatten(ts).values())
        assert_same(ts, expected)
    env.params["wage"][:] = 3
    assert env.step(env.sample_actions()).reward.max() == 3


def test_a_tensor_whose_memory_has_moved_is_still_written():
    env = gpu_pz.make(survivors(), 5, device="cpu", arrays="torch")
    out = env.reset(seed=0, out=env.empty())
    out.episode_length.share_memory_()
    assert env.step(torch.zeros(5, 4), out=out).episode_length.tolist() == [1] * 5


def test_a_numpy_arrays_address_is_the_one_that_numpy_reports():
    whole = np.arange(12).reshape(3, 4)
    arrays = [whole, whole[1:], whole.T[1], whole[:0], read_only(whole.copy()), whole[1, 1, ...]]
    expected = [array.ctypes.data for array in arrays]
    assert NUMPY.addresses(arrays) == [NUMPY.address(array) for array in arrays] == expected


def test_a_timestep_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        started().reset().obs = None
