"""The life of an episode: limits, the three autoreset modes, totals and a changing cast."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import assert_same, make, play
from tests.toy_games import nim, survivors

STAY, ALL_LEAVE = [0, 0, 0, 0], [0, 1, 1, 1]
MODES = ["same_step", "next_step", "disabled"]


def started(device, num_envs=1, time_limit=6, last_step="both", cooperative=False, **arguments):
    env = make(survivors(time_limit, last_step, cooperative), num_envs, device, **arguments)
    env.reset(seed=0)
    return env


def test_a_reset_reports_an_empty_episode(device):
    ts = started(device, 3).reset()
    assert ts.alive.all()
    assert ts.acting.all()
    for array in (ts.reward, ts.terminated, ts.truncated, ts.done, ts.episode_return):
        assert not array.any()
    assert not ts.episode_length.any()
    assert (ts.action_mask, ts.global_state, ts.final_obs) == (None, None, None)


def test_a_resets_final_observations_are_the_old_ones_or_at_first_its_own(device):
    env = make(survivors(6, "both", False), 70, device, final_obs=True, global_state=True)
    first = env.reset(seed=0)
    assert first.obs.any()
    np.testing.assert_array_equal(first.final_obs, first.obs)
    np.testing.assert_array_equal(first.final_global_state, first.global_state)
    last, again = env.step([[0, 1, 0, 0]] * 70), env.reset(seed=0)
    np.testing.assert_array_equal(again.final_obs, last.obs)
    np.testing.assert_array_equal(again.obs, first.obs)
    assert not (again.terminated | again.truncated).any()


def test_same_step_gives_the_new_observation_and_the_old_totals(device):
    env = started(device, time_limit=2, final_obs=True)
    env.step([STAY])
    ts = env.step([STAY])
    assert ts.done[0]
    assert ts.truncated.all()
    assert not ts.terminated.any()
    assert ts.acting.all()
    assert (ts.obs[0, 0, 0], ts.final_obs[0, 0, 0]) == (0, 2)
    assert (ts.episode_length[0], ts.episode_return[0, 0]) == (2, 2)
    assert env.step([STAY]).episode_length[0] == 1


def test_next_step_spends_a_step_on_the_reset_and_ignores_its_actions(device):
    env = started(device, time_limit=1, autoreset="next_step")
    last = env.step([STAY])
    assert last.done[0]
    assert last.obs[0, 0, 0] == 1
    assert not last.acting.any()
    first = env.step([[99] * 4])
    assert first.obs[0, 0, 0] == 0
    assert first.acting.all()
    for array in (first.reward, first.truncated, first.done, first.episode_return):
        assert not array.any()


def test_with_autoreset_disabled_a_finished_env_stands_still(device):
    env = started(device, 2, autoreset="disabled")
    last = env.step([ALL_LEAVE, STAY])
    after = env.step([STAY, STAY])
    np.testing.assert_array_equal(after.obs[0], last.obs[0])
    for array in (after.reward, after.terminated, after.done):
        assert not array[0].any()
    assert after.episode_length.tolist() == [1, 2]


def test_a_masked_reset_leaves_the_others_alone(device):
    env = started(device, 3)
    before = env.step([STAY] * 3)
    ts = env.reset(mask=np.array([False, True, False]))
    np.testing.assert_array_equal(ts.obs[[0, 2]], before.obs[[0, 2]])
    assert ts.episode_length.tolist() == [1, 0, 1]
    assert env.step([STAY] * 3).episode_return[:, 0].tolist() == [2, 1, 2]


@pytest.mark.parametrize(
    ("last_step", "flags"),
    [("both", (True, True)), ("terminated", (True, False)), ("truncated", (False, True))],
)
def test_the_spec_decides_the_flags_of_an_end_on_the_last_step(device, last_step, flags):
    ts = started(device, time_limit=1, last_step=last_step).step([ALL_LEAVE])
    assert (ts.terminated[0, 0], ts.truncated[0, 0]) == flags


def test_the_time_limit_can_change_while_running(device):
    env = started(device, 2, time_limit=None, per_env=["time_limit"])
    assert not any(env.step([STAY] * 2).done.any() for _ in range(10))
    env.params["time_limit"] = [11, 12]
    assert env.step([STAY] * 2).done.tolist() == [True, False]


def test_an_agent_that_leaves_terminates_once_and_returns_at_the_reset(device):
    env = started(device, time_limit=3)
    left = env.step([[0, 1, 0, 0]])
    assert left.terminated[0].tolist() == [False, True, False, False]
    assert left.alive[0].tolist() == left.acting[0].tolist() == [True, False, True, True]
    assert left.reward[0, 1] == 1
    gone = env.step([[0, 99, 0, 0]])
    assert (gone.reward[0, 1], gone.terminated[0, 1], gone.info["played"][0, 1]) == (0, False, 0)
    last = env.step([STAY])
    assert last.truncated[0].tolist() == [True, False, True, True]
    assert last.episode_return[0].tolist() == [3, 1, 3, 3]
    assert last.alive.all()


def test_a_waiting_agent_earns_and_has_a_mask_that_is_not_empty(device):
    env = make(nim(), 1, device, autoreset="disabled")
    ts = env.reset(seed=0)
    assert ts.acting[0].tolist() == [True, False]
    assert ts.action_mask[0].tolist() == [[True] * 3, [True, False, False]]
    env.step([[2, -5]])
    assert env.step([[7, 2]]).action_mask[0, 0].tolist() == [True, False, False]
    assert env.step([[0, 0]]).reward[0].tolist() == [1, -1]


def test_the_global_state_joins_observations_without_their_padding(device):
    ts = started(device, 5, time_limit=1, global_state=True, final_obs=True).step([STAY] * 5)
    for state, obs in [(ts.global_state, ts.obs), (ts.final_global_state, ts.final_obs)]:
        joined = np.concatenate([obs[:, 0], obs[:, 1:, :2].reshape(5, 6)], axis=1)
        np.testing.assert_array_equal(state, joined)
        assert not obs[:, 1:, 2].any()


def test_a_game_can_write_its_own_global_state(device):
    env = make(nim(), 1, device, global_state=True)
    env.reset()
    assert env.step([[1, 0]]).global_state.tolist() == [[5.0, 1.0]]


@pytest.mark.parametrize("mode", MODES)
def test_a_block_to_an_env_plays_the_same_as_a_thread_to_an_env(device, mode):
    alone, together = (
        play(started(device, 70, cooperative=cooperative, autoreset=mode, final_obs=True), 12)
        for cooperative in (False, True)
    )
    for left, right in zip(alone, together, strict=True):
        assert_same(left, right)


@given(mode=st.sampled_from(MODES), size=st.integers(1, 140), seed=st.integers(0, 2**70))
def test_totals_are_the_sums_of_what_the_steps_reported(device, mode, size, seed):
    env = started(device, size, time_limit=3, autoreset=mode)
    acting = env.reset(seed=seed).acting.any(axis=1)
    returns, lengths = np.zeros((size, 4)), np.zeros(size)
    for ts in play(env, 9):
        returns += ts.reward
        lengths += acting
        np.testing.assert_array_equal(ts.episode_return, returns)
        np.testing.assert_array_equal(ts.episode_length, lengths)
        np.testing.assert_array_equal(ts.done, (ts.terminated | ts.truncated)[:, 0])
        if mode != "disabled":
            returns[ts.done], lengths[ts.done] = 0, 0
        acting = ts.acting.any(axis=1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", [survivors(), nim(), "simple_tag_v4"])
def test_a_rollout_equals_its_steps(device, game, mode):
    stepped, rolled = (
        make(game, 70, device, autoreset=mode, final_obs=True, global_state=True) for _ in range(2)
    )
    stepped.reset(seed=3)
    rolled.reset(seed=3)
    actions, expected = [], []
    for _ in range(30):
        actions.append(stepped.sample_actions())
        expected.append(stepped.step(actions[-1]))
        rolled.sample_actions()
    result = rolled.rollout(np.stack(actions))
    for t, ts in enumerate(expected):
        assert_same(result[t], ts)
    assert_same(rolled.snapshot(), stepped.snapshot())
