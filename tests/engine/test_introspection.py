"""What an adapter or a learner can ask of an env."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import gpu_pz
from tests.helpers import assert_same, make, play
from tests.toy_games import echo, nim, survivors


def test_a_registered_games_spec_and_options_need_no_env():
    assert gpu_pz.spec("cartpole_v1", max_episode_steps=7).time_limit == 7
    assert gpu_pz.default_options("cartpole_v1")["max_episode_steps"] == 500
    with pytest.raises(TypeError, match="Did you mean 'max_episode_steps'"):
        gpu_pz.spec("cartpole_v1", max_steps=7)
    with pytest.raises(ValueError, match="Did you mean 'cartpole_v1'"):
        gpu_pz.spec("cartpole")


def test_an_env_tells_how_it_was_made(device):
    env = make("cartpole_v1", 3, device, per_env="length", max_episode_steps=7)
    assert (env.spec.time_limit, env.options) == (7, {"max_episode_steps": 7})
    assert env.settings.device == gpu_pz.resolve_device(device) == env.device
    assert env.settings.per_env == ("length",)
    twin = gpu_pz.make(env.spec, **dataclasses.asdict(env.settings))
    assert_same(twin.reset(seed=1), env.reset(seed=1))


def test_what_it_tells_cannot_be_assigned():
    env = make("cartpole_v1")
    for name in ("spec", "settings", "options", "xp", "action_shape", "started", "finished"):
        with pytest.raises(AttributeError):
            setattr(env, name, getattr(env, name))
    with pytest.raises(AttributeError):
        env.settings.autoreset = "disabled"
    with pytest.raises(TypeError):
        env.options["max_episode_steps"] = 3


@pytest.mark.parametrize("game", [survivors, nim, echo])
def test_the_shapes_are_those_of_the_arrays(game):
    env = make(game(), 5, global_state=True)
    assert env.reset(seed=0).global_state[0] in env.global_state_space
    assert env.sample_actions().shape == env.action_shape
    assert {team: env.agents[env.team_slice(team)] for team in env.teams} == env.teams
    with pytest.raises(ValueError, match="Unknown team 'nobody'"):
        env.team_slice("nobody")


@pytest.mark.parametrize("autoreset", ["same_step", "next_step", "disabled"])
def test_observing_gives_the_last_decision_and_changes_nothing(autoreset, device):
    env = make(survivors(), 20, device, autoreset=autoreset, global_state=True)
    env.reset(seed=0)
    for _ in range(9):
        last, before = env.step(env.sample_actions()), env.snapshot()
        now = env.observe()
        for name in ("obs", "alive", "acting", "global_state"):
            np.testing.assert_array_equal(getattr(now, name), getattr(last, name))
        assert not any(array.any() for array in (now.reward, now.terminated, now.done))
        assert_same(env.snapshot(), before)


def test_it_is_started_from_a_reset_until_it_is_closed():
    env = make(nim())
    assert not env.started
    with pytest.raises(RuntimeError, match=r"Call reset\(\) before observe"):
        env.observe()
    env.reset()
    assert env.started
    env.close()
    assert not env.started


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_the_finished_envs_are_those_that_wait_for_a_reset(arrays, device):
    env = gpu_pz.make(survivors(), 50, device=device, arrays=arrays, autoreset="disabled")
    env.reset(seed=0)
    first, second = play(env, 2)
    ended = (first.done | second.done).tolist()
    env.finished[...] = True
    assert env.finished.tolist() == ended
    assert 0 < sum(ended) < 50
    env.reset(mask=env.finished)
    assert not env.finished.any()


@pytest.mark.parametrize("xp", [np, torch])
def test_any_array_becomes_one_like_the_results_and_comes_back(xp, device):
    env = gpu_pz.make(nim(), device=device, arrays=xp.__name__)
    own, rows = env.reset().obs, [[1, 2], [3, 4]]
    assert env.xp is xp
    assert env.asarray(own) is own
    for given_rows in (rows, np.array([[1, 3], [2, 4]]).T, torch.tensor(rows)):
        array = env.asarray(given_rows)
        assert (type(array), array.device, array.dtype) == (type(own), own.device, xp.int64)
        np.testing.assert_array_equal(gpu_pz.to_numpy(array), np.array(rows), strict=True)
    with pytest.raises(ValueError, match=r"weights must have shape \(4,\), not \(2, 2\)"):
        env.asarray(rows, (4,), name="weights")
    with pytest.raises(TypeError, match="values must be an array of integers or floats"):
        env.asarray(["1"])


def advice(call, *arguments):
    try:
        call(*arguments)
    except ValueError as error:
        return str(error).rpartition(". ")[2]
    return None


NUMBERS = st.integers(-1, 5) | st.sampled_from([0.5, 99, 100, 2**40, 1e300, math.inf, math.nan])
GAMES = {
    "parts": echo(),
    "box": echo(continuous=True),
    "strict": nim(),
    "advisory": nim("advisory"),
}


@pytest.mark.parametrize("game", GAMES)
@given(st.lists(NUMBERS | st.integers(0, 2), min_size=3, max_size=3), st.integers(0, 1))
def test_checking_an_action_agrees_with_the_kernel(game, numbers, index):
    env = make(GAMES[game])
    env.reset(seed=0)
    if "stones" in env.state:
        env.state["stones"], env.state["turn"] = 2, index
    agent, masks = env.agents[index], env.observe().action_mask
    action = numbers[: math.prod(env.action_space(agent).shape)]
    actions = np.zeros(env.action_shape)
    actions.reshape(2, -1)[index, : len(action)] = action
    ahead = advice(env.check_action, agent, action, None if masks is None else masks[0, index])
    assert ahead == advice(env.step, actions)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("player_2", 0), "Unknown agent"),
        (("player_0", "0"), "made of numbers"),
        (("player_0", [0, 0]), "size 1, not 2"),
        (("player_0", 0, [[True] * 3]), "row of 3"),
    ],
)
def test_checking_refuses_what_is_no_action(arguments, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        make(nim()).check_action(*arguments)
