"""The statistics and normalisation wrappers give Gymnasium's values without leaving the device."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as stock
from gymnasium.wrappers.utils import RunningMeanStd
from numpy.testing import assert_allclose, assert_array_equal

from gpu_pz import wrappers
from gpu_pz._runtime.arrays import to_host
from gpu_pz.wrappers import (
    GpuVectorEnv,
    NormalizeObservation,
    NormalizeReward,
    RecordEpisodeStatistics,
)
from tests.gpus import current
from tests.toy_games import nim, survivors
from tests.wrappers.vector_tools import NoHostReads, assert_never_overwritten

MODES = list(AutoresetMode)
SIZE = 7


@pytest.fixture(params=["torch", None], ids=["torch", "native"])
def placement(request, device):
    return {"device": device, "arrays": request.param}


def side_by_side(name, mode, placement, **arguments):
    """Our wrapper, Gymnasium's, and what both return at each step."""

    def make(**settings):
        return GpuVectorEnv(
            "cartpole_v1", SIZE, autoreset_mode=mode, max_episode_steps=14, **settings
        )

    ours = getattr(wrappers, name)(make(**placement), **arguments)
    theirs = getattr(stock, name)(make(device="cpu"), **arguments)
    ours.reset(seed=0)
    theirs.reset(seed=0)
    steps = []
    for actions in np.random.default_rng(0).integers(2, size=(60, SIZE)):
        # Gymnasium's reset clears the mask that its last step handed out.
        expected = copy.deepcopy(theirs.step(actions))
        steps.append((ours.step(actions), expected))
        if mode is AutoresetMode.DISABLED and (done := expected[2] | expected[3]).any():
            ours.reset(options={"reset_mask": done})
            theirs.reset(options={"reset_mask": done})
    return ours, theirs, steps


@pytest.mark.parametrize("buffer_length", [2, 100])
@pytest.mark.parametrize("mode", MODES)
def test_episode_statistics_are_gymnasiums(mode, placement, buffer_length):
    ours, theirs, steps = side_by_side(
        "RecordEpisodeStatistics", mode, placement, buffer_length=buffer_length
    )
    for (*_, info), (*_, expected) in steps:
        assert_array_equal(to_host(info["_episode"]), expected.get("_episode", False))
        assert_array_equal(to_host(info["episode"]["t"]) > 0, expected.get("_episode", False))
        for key in "rl":
            assert_array_equal(
                to_host(info["episode"][key]), expected.get("episode", {}).get(key, 0)
            )
    assert ours.episode_count == theirs.episode_count > 20
    assert (ours.return_queue, ours.length_queue) == (theirs.return_queue, theirs.length_queue)


def test_normalised_observations_are_gymnasiums(placement):
    ours, theirs, steps = side_by_side("NormalizeObservation", AutoresetMode.NEXT_STEP, placement)
    for (obs, *_), (expected, *_) in steps:
        assert to_host(obs).dtype == np.float32
        assert_allclose(to_host(obs), expected, atol=1e-4)
    assert ours.observation_space == theirs.observation_space


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_normalised_rewards_are_gymnasiums(mode, placement):
    for (_, reward, *_), (_, expected, *_) in side_by_side("NormalizeReward", mode, placement)[2]:
        assert to_host(reward).dtype == np.float32
        assert_allclose(to_host(reward), expected, rtol=1e-4)


def test_final_observations_are_scaled_like_the_rest():
    env = NormalizeObservation(GpuVectorEnv(nim(), autoreset_mode="same_step"))
    env.reset(seed=0)
    for move in (2, 2, 0):
        info = env.step([move, move])[4]
    stones = np.array([7, 4, 1, 7])
    assert_allclose(info["final_obs"][:, 0], (0 - stones.mean()) / stones.std(), rtol=1e-3)


def test_agents_that_left_and_envs_that_stand_still_are_not_counted():
    inner = NormalizeObservation(GpuVectorEnv(survivors(time_limit=2), 2, autoreset="disabled"))
    env = NormalizeReward(inner, gamma=0.5)
    env.reset(seed=0)
    env.step([0, 1, 0, 0, 0, 1, 1, 1])
    assert inner.obs_rms.count == pytest.approx(8 + 4, abs=1e-3)
    env.reset(options={"reset_mask": np.arange(8) == 4})
    assert inner.obs_rms.count == pytest.approx(8 + 4 + 4, abs=1e-3)
    env.step([0] * 8)
    env.step([0] * 8)
    sums = [1] * 8 + [1.5] * 3 + [1] * 4 + [1.5] * 4
    assert env.return_rms.count == pytest.approx(len(sums), abs=1e-3)
    assert env.return_rms.var == pytest.approx(np.var(sums), abs=1e-4)


def stacked(**settings):
    env = GpuVectorEnv(survivors(), 3, autoreset_mode="same_step", device="cpu", **settings)
    env = RecordEpisodeStatistics(NormalizeReward(NormalizeObservation(env)))
    env.reset(seed=0)
    return env


def test_frozen_statistics_stay_as_they_are():
    env = stacked().env
    env.update_running_mean = env.env.update_running_mean = False
    counts = env.return_rms.count, env.env.obs_rms.count
    env.step([0] * 12)
    env.reset()
    assert (env.return_rms.count, env.env.obs_rms.count) == counts


def test_results_are_never_overwritten():
    env = stacked()
    assert_never_overwritten(lambda: env.step(env.action_space.sample()))


def test_tensors_are_never_read_on_the_host():
    env = stacked(arrays="torch")
    with NoHostReads():
        for _ in range(6):
            env.step(torch.zeros(12))
        env.reset(options={"reset_mask": torch.arange(12) == 0})
    assert list(env.return_queue) == [6] * 12


def test_another_vector_env_is_pointed_to_gymnasiums_wrappers():
    with pytest.raises(TypeError, match=r"gymnasium\.wrappers\.vector"):
        NormalizeReward(gymnasium.make_vec("CartPole-v1"))


def cartpoles(*layers, **settings):
    env = GpuVectorEnv("cartpole_v1", SIZE, max_episode_steps=5, **{"device": "cpu", **settings})
    for layer in layers:
        env = layer(env)
    env.reset(seed=0)
    return env


def played(env, steps=12):
    """The observations and rewards of some steps, on the host."""
    results = [env.step(np.arange(SIZE) % 2) for _ in range(steps)]
    return [np.stack([to_host(result[i]) for result in results]) for i in (0, 1)]


def assert_play_alike(env, other, **tolerance):
    for ours, theirs in zip(played(env), played(other), strict=True):
        assert_allclose(ours, theirs, **{"rtol": 0, **tolerance})


class Changed(gymnasium.vector.VectorWrapper):
    """Changes the observations and rewards, and keeps what it handed on."""

    def __init__(self, env, change):
        super().__init__(env)
        self.change, self.handed_on = change, []

    def reset(self, **arguments):
        obs, info = self.env.reset(**arguments)
        return self.change(obs), info

    def step(self, actions):
        obs, reward, *rest = self.env.step(actions)
        self.handed_on.append(self.change(obs))
        return self.handed_on[-1], self.change(reward), *rest


def normalised_after(change, **settings):
    layers = (lambda env: Changed(env, change), NormalizeObservation, NormalizeReward)
    return cartpoles(*layers, RecordEpisodeStatistics, **settings)


@pytest.mark.parametrize(
    ("arrays", "change"),
    [
        ("numpy", np.asfortranarray),
        ("numpy", lambda array: array.repeat(2, -1)[..., ::2]),
        ("numpy", lambda array: array.astype(">f4")),
        ("numpy", lambda array: np.broadcast_to(array, array.shape)),
        ("numpy", lambda array: array.astype(np.float64)),
        ("numpy", torch.from_numpy),
        ("torch", lambda tensor: tensor.repeat_interleave(2, -1)[..., ::2]),
        ("torch", torch.Tensor.numpy),
    ],
    ids=["fortran", "strided", "swapped", "read-only", "double", "tensor", "view", "array"],
)
def test_a_wrapper_below_may_change_the_layout_dtype_or_library(arrays, change):
    plain = normalised_after(lambda array: array)
    assert_play_alike(normalised_after(change, arrays=arrays), plain, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_are_read_as_their_values(dtype):
    halves = normalised_after(lambda tensor: tensor.to(dtype), arrays="torch")
    assert_play_alike(halves, normalised_after(lambda t: t.to(dtype).float(), arrays="torch"))


def test_observations_that_another_wrapper_or_the_opponents_have_seen_are_left_alone():
    env = cartpoles(lambda env: Changed(env, lambda array: array), NormalizeObservation)
    played(env)
    assert_array_equal(env.env.handed_on, played(cartpoles())[0])

    def seen_by_opponents(layer):
        seen = []

        def watch(obs):
            seen.append(obs.copy())
            return np.zeros(len(obs), int)

        # With one env, a team's observations are a view of the batch's.
        env = layer(GpuVectorEnv("simple_tag_v4", team="agent", opponents=watch, device="cpu"))
        env.reset(seed=0)
        for _ in range(3):
            env.step([1])
        return seen, env.unwrapped._slots.latest.obs

    normalised, plain = map(seen_by_opponents, (NormalizeObservation, lambda env: env))
    np.testing.assert_equal(normalised, plain)


def test_a_subclass_decides_how_observations_are_scaled():
    class Clipped(NormalizeObservation):
        def observations(self, obs):
            return super().observations(obs).clip(-0.5, 0.5)

    ours, plain = (
        cartpoles(layer, autoreset_mode="same_step").step([0] * SIZE)
        for layer in (Clipped, NormalizeObservation)
    )
    assert_array_equal(ours[0], plain[0].clip(-0.5, 0.5))
    assert_array_equal(ours[4]["final_obs"], plain[4]["final_obs"].clip(-0.5, 0.5))


def test_observations_of_any_leading_shape_can_be_scaled_and_keep_their_gradient():
    env = cartpoles(NormalizeObservation, arrays="torch")
    scale = (env.obs_rms.var + env.epsilon) ** -0.5
    for shape in [(4,), (0, 4), (2, 3, 4)]:
        raw = torch.ones(shape)
        assert_allclose(env.observations(raw), (raw - env.obs_rms.mean) * scale, rtol=1e-6)
        assert (raw == 1).all()
    raw = torch.ones(4, requires_grad=True)
    env.observations(raw).sum().backward()
    assert_allclose(raw.grad, scale, rtol=1e-6)
    with pytest.raises(ValueError, match=r"running mean must have shape \(3,\), not \(4,\)"):
        env.observations(torch.ones(2, 3))


def test_statistics_that_were_read_keep_their_values(placement):
    env = cartpoles(NormalizeObservation, NormalizeReward, **placement)
    played(env, 2)
    held = [env.accumulated_reward, *vars(env.return_rms).values(), env.env.obs_rms.mean]
    copies = [to_host(array).copy() for array in held]
    played(env, 2)
    np.testing.assert_equal(list(map(to_host, held)), copies)


@pytest.mark.parametrize("how", ["whole", "by member", "as lists", "in place"])
def test_assigned_statistics_take_effect(placement, how):
    source, env = (cartpoles(NormalizeObservation, NormalizeReward, **placement) for _ in "ab")
    played(source, 4)
    for each in (source, env):
        each.update_running_mean = each.env.update_running_mean = False
        each.reset(seed=1)
        each.update_running_mean = each.env.update_running_mean = True
    for ours, theirs, name in [(env, source, "return_rms"), (env.env, source.env, "obs_rms")]:
        moments, wanted = getattr(ours, name), getattr(theirs, name)
        if how == "whole":
            setattr(ours, name, copy.deepcopy(wanted))
        for member in ("mean", "var", "count") * (how != "whole"):
            value = getattr(wanted, member)
            if how == "in place" and value.ndim:
                with current(placement["device"]):
                    getattr(moments, member)[...] = value
            else:
                setattr(moments, member, value.tolist() if how == "as lists" else value)
    assert_play_alike(env, source)


def test_gymnasiums_own_moments_can_be_assigned_and_frozen(placement):
    env = cartpoles(NormalizeObservation, **placement)
    env.obs_rms, env.update_running_mean = RunningMeanStd(shape=(4,), dtype=np.float32), False
    env.obs_rms.mean += 1
    env.obs_rms.var *= 4
    assert_allclose(played(env)[0], (played(cartpoles())[0] - 1) / 2, rtol=1e-6)
    assert type(env.obs_rms.mean) is np.ndarray


def test_an_assigned_sum_of_rewards_and_discount_take_effect(placement):
    env = cartpoles(NormalizeReward, **placement)
    env.accumulated_reward, env.gamma = np.arange(SIZE), 0.5
    played(env, 1)
    assert_array_equal(to_host(env.accumulated_reward), np.arange(SIZE) / 2 + 1)
    env.accumulated_reward = np.zeros(3)
    with pytest.raises(ValueError, match=r"accumulated rewards must have shape \(7,\)"):
        played(env, 1)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(placement, clone):
    env = cartpoles(NormalizeObservation, NormalizeReward, RecordEpisodeStatistics, **placement)
    played(env, 8)
    twin = clone(env)
    assert_play_alike(env, twin)
    assert twin.length_queue == env.length_queue
    assert twin.episode_count == env.episode_count == 3 * SIZE


def test_each_slot_of_a_team_is_given_its_envs_length(placement):
    env = GpuVectorEnv("simple_tag_v4", 49, team="adversary", max_episode_steps=3, **placement)
    env = RecordEpisodeStatistics(env, buffer_length=1000)
    env.reset(seed=0)
    actions, late = np.zeros(49 * 3, int), np.arange(49).repeat(3) % 2 == 1
    env.step(actions)
    env.reset(options={"reset_mask": late})
    lengths = [to_host(env.step(actions)[4]["episode"]["l"]) for _ in range(3)]
    assert_array_equal(lengths, [0 * late, 3 * ~late, 3 * late])
    assert list(env.length_queue) == [3] * 49 * 3


def test_a_captured_step_adds_to_the_statistics_at_each_replay(gpu):
    layers = (NormalizeObservation, NormalizeReward, RecordEpisodeStatistics)
    env = cartpoles(*layers, device=gpu, arrays="torch", autoreset_mode="same_step")
    reference = cartpoles(*layers, autoreset_mode="same_step")
    actions = torch.arange(SIZE, device=gpu) % 2
    env.step(actions)
    with torch.cuda.device(gpu), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        obs, reward, *_ = env.step(actions)
    for _ in range(11):
        graph.replay()
    for ours, theirs in zip((obs, reward), played(reference, 12), strict=True):
        assert_array_equal(to_host(ours), theirs[-1])
    assert (env.episode_count, env.length_queue) == (2 * SIZE, reference.length_queue)
