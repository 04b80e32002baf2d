"""GpuVectorEnv behaves as Gymnasium's SyncVectorEnv does, with a slot for each agent."""

import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as stock
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gpu_pz
from gpu_pz._registry import BUILT_IN
from gpu_pz.wrappers import GpuVectorEnv
from gpu_pz.wrappers._shared.slots import _mask_layout
from tests.cuda.tools.worker import on_stub_driver
from tests.toy_games import echo, nim, survivors
from tests.wrappers.vector_tools import (
    LIMIT,
    NoHostReads,
    OneCartPole,
    arrays_in,
    assert_never_overwritten,
)

MODES = list(AutoresetMode)


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
@pytest.mark.parametrize("mode", MODES)
def test_each_autoreset_mode_gives_what_sync_vector_env_gives(mode, arrays):
    settings = {"autoreset_mode": mode, "max_episode_steps": LIMIT, "device": "cpu"}
    ours = gymnasium.make_vec("gpu_pz:gpu_pz/CartPole-v1", 6, arrays=arrays, **settings)
    theirs = SyncVectorEnv([lambda i=i: OneCartPole(i) for i in range(6)], autoreset_mode=mode)
    assert ours.metadata["autoreset_mode"] is ours.autoreset_mode is mode
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert_array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    endings = set()
    for actions in np.random.default_rng(0).integers(2, size=(80, 6)):
        (*result, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        for array, expected_array in zip(result, expected, strict=True):
            assert_array_equal(array, expected_array)
        done = expected[2] | expected[3]
        endings |= set(zip(expected[2], expected[3], strict=True))
        assert ("final_obs" in info) == (mode is AutoresetMode.SAME_STEP)
        if mode is AutoresetMode.SAME_STEP:
            assert_array_equal(info["_final_obs"], done)
            for slot in np.flatnonzero(done):
                assert_array_equal(info["final_obs"][slot], their_info["final_obs"][slot])
        if mode is AutoresetMode.DISABLED and done.any():
            options = {"reset_mask": done}
            assert_array_equal(ours.reset(options=options)[0], theirs.reset(options={**options})[0])
            assert "reset_mask" in options
    assert len(endings) == 4


def test_the_defaults_are_gymnasiums_own_cartpoles():
    ours, theirs = (gymnasium.make_vec(f"{prefix}CartPole-v1", 3) for prefix in ("gpu_pz/", ""))
    assert ours.metadata["autoreset_mode"] is theirs.metadata["autoreset_mode"]
    assert ours.spec.reward_threshold == theirs.spec.reward_threshold
    assert ours.batch.params["time_limit"] == theirs.spec.max_episode_steps
    assert isinstance(ours.reset(seed=0)[0], np.ndarray)


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_every_built_in_game_steps_through_make_vec_inside_its_spaces(env_id):
    (spec,) = (s for s in gymnasium.registry.values() if s.kwargs.get("id_or_spec") == env_id)
    env = gymnasium.make_vec(spec.id, 2, autoreset_mode="same_step", max_episode_steps=2)
    assert env.num_envs == 2 * len(env.batch.agents)
    env.reset(seed=0)
    for _ in range(2):
        actions = env.batch.sample_actions().reshape(env.action_space.shape)
        obs, reward, terminated, truncated, info = env.step(actions)
        assert obs in env.observation_space
    assert reward.shape == terminated.shape == truncated.shape == (env.num_envs,)
    assert all(len(array) == env.num_envs for array in arrays_in(info))
    assert {f"_{key}" for key in info if key[0] != "_"} == {key for key in info if key[0] == "_"}


def test_slots_run_through_the_agents_of_one_env_and_then_the_next(device):
    settings = {"device": device, "arrays": "numpy", "global_state": True}
    env = GpuVectorEnv("simple_tag_v4", 3, **settings)
    native = gpu_pz.make("simple_tag_v4", 3, **settings)
    env.reset(seed=0)
    native.reset(seed=0)
    actions = native.sample_actions()
    (obs, reward, _, _, info), expected = env.step(actions.ravel()), native.step(actions)
    for slot in range(12):
        assert_array_equal(obs[slot], expected.obs[divmod(slot, 4)])
        assert_array_equal(info["global_state"][slot], expected.global_state[slot // 4])
        assert reward[slot] == expected.reward[divmod(slot, 4)]


def test_an_agent_that_left_earns_nothing_and_terminates_when_its_env_ends():
    env = GpuVectorEnv(survivors(time_limit=3), autoreset_mode="same_step")
    env.reset(seed=0)
    steps = [env.step(actions) for actions in ([0, 1, 0, 0], [0, 0, 0, 0], [2, 0, 1, 0])]
    _, rewards, terminated, truncated, infos = zip(*steps, strict=True)
    assert_array_equal(rewards, [[1, 1, 1, 1], [1, 0, 1, 1], [1, 0, 1, 1]])
    assert_array_equal(terminated, [[0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0]])
    assert_array_equal(truncated, [[0, 0, 0, 0], [0, 0, 0, 0], [1, 0, 1, 1]])
    for key in ("alive", "acting"):
        assert_array_equal([info[key] for info in infos], [[1, 0, 1, 1], [1, 0, 1, 1], [1] * 4])
    assert_array_equal(infos[2]["final_info"]["played"], [2, 0, 1, 0])


def test_turns_and_legal_moves_are_in_the_info():
    env = GpuVectorEnv(nim())
    env.reset(seed=0)
    env.step([2, 0])
    info = env.step([0, 1])[4]
    assert_array_equal(info["acting"], [True, False])
    assert_array_equal(info["action_mask"], [[1, 1, 0], [1, 0, 0]])


def test_agents_with_different_actions_keep_their_own_in_the_batched_space():
    env = GpuVectorEnv(survivors(), 2)
    assert env.single_action_space == spaces.Discrete(3)
    assert env.action_space == spaces.MultiDiscrete([3, 2, 2, 2] * 2)
    assert_array_equal(env.reset(seed=0)[1]["action_mask"][:, 2], [1, 0, 0, 0] * 2)

    env = GpuVectorEnv(echo())
    assert env.single_action_space == spaces.MultiDiscrete([4, 5, 100])
    assert env.action_space == spaces.MultiDiscrete([[2, 3, 100], [4, 5, 1]])
    env.reset(seed=0)
    assert_array_equal(env.step([[1, 2, 99], [3, 4, 0]])[0], [[1, 2, 99], [3, 4, 0]])


@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=3), min_size=1, max_size=3))
def test_a_mask_keeps_its_meaning_in_the_enclosing_space(sizes):
    parts = max(map(len, sizes))
    choices = np.array([row + [0] * (parts - len(row)) for row in sizes])
    shared = [(part, k) for part, width in enumerate(choices.max(0)) for k in range(width)]
    for row, columns, exists, stand_in in zip(sizes, *_mask_layout(choices), strict=True):
        own = [(part, k) for part, size in enumerate(row) for k in range(size)]
        assert [own[column] for column in columns[exists]] == own
        assert [shared[at] for at in np.flatnonzero(exists)] == own
        missing = [(part, 0) for part in range(len(row), parts)]
        assert [shared[at] for at in np.flatnonzero(stand_in)] == missing


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_a_team_plays_against_a_policy_that_sees_its_own_observations(arrays):
    def chase(obs):
        assert obs.shape == (15, 16)
        return 1 + (obs[:, 2] > 0) * 1

    env = GpuVectorEnv("simple_tag_v4", 5, team="agent", opponents=chase, arrays=arrays)
    native = gpu_pz.make("simple_tag_v4", 5, device="cpu")
    assert (env.num_envs, env.single_observation_space.shape) == (5, (14,))
    env.reset(seed=0)
    ts = native.reset(seed=0)
    for actions in np.random.default_rng(0).integers(5, size=(10, 5)):
        ts = native.step(np.column_stack([1 + (ts.obs[:, :3, 2] > 0), actions]))
        obs, reward, *_ = env.step(actions)
        assert_array_equal(obs.tolist(), ts.obs[:, 3, :14])
        assert_array_equal(reward.tolist(), ts.reward[:, 3])


def test_random_opponents_play_every_action_and_follow_the_seed():
    env = GpuVectorEnv(survivors(), 200, team="keeper")

    def runners_left(seed):
        env.reset(seed=seed)
        return env.step(np.zeros(200, int))[0][:, 1].tolist()

    assert runners_left(1) == runners_left(1) != runners_left(2)
    assert set(runners_left(1)) == {0, 1, 2, 3}


def test_an_opponent_that_asks_for_a_mask_gets_its_own():
    spec = nim()
    teams = [dataclasses.replace(spec.teams[0], name=f"{i}", agents=[f"{i}"]) for i in range(2)]
    greedy = {"1": lambda obs, action_mask: action_mask.sum(1) - 1}
    env = GpuVectorEnv(dataclasses.replace(spec, teams=teams), team="0", opponents=greedy)
    env.reset(seed=0)
    steps = [env.step([0]) for _ in range(4)]
    assert [step[0][0, 0] for step in steps] == [6, 3, 2, 0]
    assert steps[-1][1] == -1


@pytest.mark.parametrize("team", [None, "runners"])
@pytest.mark.parametrize("action", [0.5, np.nan, 2, -1, 2**32])
def test_a_bad_action_is_refused_and_the_game_does_not_move(team, action):
    env = GpuVectorEnv(survivors(), team=team)
    env.reset(seed=0)
    with pytest.raises(ValueError, match=r"Bad action .* 'runner_2' in env 0"):
        env.step([0] * (env.num_envs - 1) + [action])
    assert_array_equal(env.step([0] * env.num_envs)[0][:, 0], 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"team": "runner"}, "Did you mean 'runners'"),
        ({"opponents": "random"}, "Pass team="),
        ({"team": "keeper", "opponents": "greedy"}, "opponents must be"),
        ({"team": "keeper", "opponents": {"keeper": "random"}}, "Unknown opposing team"),
        ({"autoreset_mode": "same"}, "Unknown autoreset mode"),
        ({"autoreset_mode": AutoresetMode.DISABLED, "autoreset": "same_step"}, "disagree"),
        ({"max_episode_steps": 0}, "max_episode_steps must be"),
        ({"render_index": 1}, "render_index must be"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        GpuVectorEnv(survivors(), **settings)


@pytest.mark.parametrize("team", [None, "runners"])
def test_bad_calls_are_refused_in_terms_of_slots(team):
    env = GpuVectorEnv(survivors(), 2, team=team)
    with pytest.raises(RuntimeError, match="reset"):
        env.step([0] * env.num_envs)
    env.reset(seed=0)
    with pytest.raises(ValueError, match=rf"shape \({env.num_envs},\), not \(2,\)"):
        env.step([0, 0])
    with pytest.raises(TypeError, match="reset_mask must hold bools"):
        env.reset(options={"reset_mask": np.ones(env.num_envs, int)})


def test_an_env_is_reset_whole_and_takes_its_first_slots_seed():
    env = GpuVectorEnv(survivors(), 2)
    by_env = env.reset(seed=[5, 9])[0]
    assert_array_equal(env.reset(seed=list(range(5, 13)))[0], by_env)
    env.step([0] * 8)
    obs, _ = env.reset(options={"reset_mask": np.arange(8) == 6})
    assert_array_equal(obs[:, 0], [1, 1, 1, 1, 0, 0, 0, 0])


@pytest.mark.parametrize("team", [None, "runners"])
def test_results_are_never_overwritten(team):
    env = GpuVectorEnv(survivors(), 4, autoreset_mode="same_step", team=team, global_state=True)
    env.reset(seed=0)
    assert_never_overwritten(lambda: env.step(env.action_space.sample()))


def test_a_pickled_env_goes_on_as_the_original_does():
    env = GpuVectorEnv(survivors(), 4, team="keeper")
    env.reset(seed=0)
    copy = pickle.loads(pickle.dumps(env))
    assert_array_equal(copy.step([0] * 4)[0], env.step([0] * 4)[0])


def test_gymnasiums_wrappers_take_the_info():
    env = GpuVectorEnv(survivors(time_limit=1), 2, autoreset_mode="same_step")
    listed = stock.DictInfoToList(stock.RecordEpisodeStatistics(env))
    listed.reset(seed=0)
    infos = listed.step(np.zeros(8, int))[4]
    assert [(info["episode"]["r"], info["final_obs"][0]) for info in infos] == [(1, 1)] * 8


def test_gymnasium_records_a_video_of_the_chosen_env(tmp_path):
    env = GpuVectorEnv("overcooked_v0", 300, render_mode="rgb_array", render_index=7)
    recorder = stock.RecordVideo(env, str(tmp_path), record_first_only=True, video_length=2)
    recorder.reset(seed=0)
    for _ in range(3):
        recorder.step(env.action_space.sample())
    assert_array_equal(env.render()[0], env.batch.render(7))
    recorder.close()
    assert len(list(tmp_path.glob("*.mp4"))) == 1


def test_render_gives_each_slot_its_envs_frame_up_to_a_limit():
    env = GpuVectorEnv("overcooked_v0", 2, render_mode="rgb_array")
    env.reset(seed=0)
    env.step([0, 1, 2, 3])
    assert_array_equal(env.render(), [env.batch.render(index) for index in (0, 0, 1, 1)])
    with pytest.raises(ValueError, match="render_index="):
        GpuVectorEnv("overcooked_v0", 257, render_mode="rgb_array").render()


@pytest.mark.parametrize("team", [None, "runners"])
def test_tensors_are_never_read_on_the_host(team):
    settings = {"arrays": "torch", "device": "cpu", "global_state": True, "team": team}
    env = GpuVectorEnv(survivors(), 3, autoreset_mode="same_step", **settings)
    env.reset(seed=0)
    with NoHostReads():
        result = env.step(torch.zeros(env.num_envs))
        env.reset(options={"reset_mask": result[2]})
    assert all(isinstance(array, torch.Tensor) for array in arrays_in(result))


@on_stub_driver
def test_a_step_on_cuda_is_one_launch_with_no_wait(driver):
    import cupy

    env, on_cpu = (GpuVectorEnv("cartpole_v1", 5, device=device) for device in ("cuda:1", "cpu"))
    env.reset(seed=0)
    on_cpu.reset(seed=0)
    actions = env.batch.sample_actions().reshape(5)
    driver.forget()
    obs, _, _, _, info = env.step(actions)
    assert (len(driver.launches), driver.waits) == (1, [])
    assert isinstance(obs, cupy.ndarray)
    assert_array_equal(obs.get(), on_cpu.step(actions.get())[0])
    assert (info["_alive"].device.id, info["_alive"].get().tolist()) == (1, [True] * 5)
