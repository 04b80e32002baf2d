"""`make`, the registry, parameters, and the errors that users meet first."""

import dataclasses
import sys

import numpy as np
import pytest
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Team, _registry
from gpu_pz._backends import devices
from gpu_pz._codegen.program import Program
from tests.helpers import assert_same, make, run_python
from tests.toy_games import survivors


def test_importing_the_package_imports_no_heavy_library():
    heavy = {"cupy", "torch", "stable_baselines3", "PIL"}
    code = f"import sys, gpu_pz, gpu_pz.wrappers; print({heavy} & set(sys.modules))"
    assert run_python(code).strip() == "set()"


def test_an_env_describes_its_agents():
    env = make("simple_tag_v4", 3)
    assert (env.num_envs, env.device) == (3, "cpu")
    assert env.agents == [*env.teams["adversary"], *env.teams["agent"]]
    assert env.observation_space("agent_0").shape == (14,)
    assert env.action_space("agent_0") == spaces.Discrete(5)
    with pytest.raises(ValueError, match="Did you mean 'agent_0'"):
        env.action_space("agent0")


@pytest.mark.parametrize(
    ("game", "arguments", "message"),
    [
        ("CartPole-v1", {}, "Did you mean 'cartpole_v1'"),
        ("simple_tag_v4", {"num_adversarys": 2}, "Did you mean 'num_adversaries'"),
        ("simple_tag_v4", {"num_good": 1.5}, "num_good must be a whole number"),
        ("cartpole_v1", {"sutton_barto_reward": "no"}, "True or False"),
        ("cartpole_v1", {"num_envs": 0}, "num_envs must be from 1"),
        ("cartpole_v1", {"num_envs": 10**12}, "1,073,741,824"),
        ("cartpole_v1", {"device": "gpu"}, "device must be"),
        ("cartpole_v1", {"device": "cpu", "arrays": "cupy"}, "live on a GPU"),
        ("cartpole_v1", {"arrays": "jax"}, "Known: numpy, cupy, torch"),
        ("cartpole_v1", {"autoreset": "samestep"}, "Did you mean 'same_step'"),
        ("cartpole_v1", {"per_env": ["gravty"]}, "Did you mean 'gravity'"),
        ("cartpole_v1", {"max_episode_steps": 1, "options": {"max_episode_steps": 2}}, "both"),
        (survivors(), {"wage": 2}, "takes no options"),
    ],
)
def test_a_bad_argument_is_named(game, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gpu_pz.make(game, **arguments)


def test_more_than_memory_holds_is_refused_with_the_figure():
    with pytest.raises(MemoryError, match=r"1,000,000,000 envs would take [\d,.]+ GB"):
        make("simple_tag_v4", 10**9, num_adversaries=100)
    with pytest.raises(MemoryError, match="1,000,000,000 steps of 1,000 envs"):
        make("cartpole_v1", 1000).empty(steps=10**9)


def test_without_cupy_cuda_is_an_error_and_auto_warns_if_there_is_a_driver(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(RuntimeError, match=r"CuPy cannot be imported.*cuda12"):
        gpu_pz.make("cartpole_v1", device="cuda")
    monkeypatch.setattr(devices, "_driver_is_installed", lambda: True)
    with pytest.warns(UserWarning, match="is using the CPU: CuPy cannot be imported"):
        assert gpu_pz.make("cartpole_v1").device == "cpu"


def test_without_a_gpu_cuda_is_an_error_that_says_so():
    code = """
        import gpu_pz
        try:
            gpu_pz.make("cartpole_v1", device="cuda")
        except RuntimeError as error:
            print(error)
    """
    assert "CuPy finds no usable GPU" in run_python(code, CUDA_VISIBLE_DEVICES="")


def test_options_reach_a_registered_game_even_under_a_name_that_make_uses(monkeypatch):
    monkeypatch.setattr(_registry, "_factories", dict(_registry._factories))
    gpu_pz.register("mine_v0", lambda device=1: survivors(time_limit=device))
    assert "mine_v0" in gpu_pz.list_envs()
    assert make("mine_v0", options={"device": 9}).params["time_limit"][0] == 9


def test_an_env_must_be_reset_first_and_cannot_be_used_once_closed(device):
    env = make("cartpole_v1", 1, device)
    calls = [lambda: env.step([[0]]), env.sample_actions, env.snapshot, env.render]
    for call in [*calls, lambda: env.reset(mask=[True])]:
        with pytest.raises(RuntimeError, match=r"Call reset\(\) before"):
            call()
    env.reset()
    env.close()
    env.close()
    for call in [*calls, env.reset, env.empty]:
        with pytest.raises(RuntimeError, match="closed"):
            call()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mask": [0, 1]}, "array of bools"),
        ({"mask": [True]}, r"shape \(2,\)"),
        ({"options": {"lo": 0}}, "Did you mean 'low'"),
        ({"options": {"low": 1, "high": 0}}, "must not be above"),
        ({"options": {"low": 0}, "out": ()}, "must be a TimeStep"),
    ],
)
def test_a_bad_reset_changes_nothing(device, arguments, message):
    env = make("cartpole_v1", 2, device)
    env.reset(seed=0)
    before = env.snapshot()
    with pytest.raises((TypeError, ValueError), match=message):
        env.reset(**arguments)
    assert_same(env.snapshot(), before)


def test_parameters_and_state_are_live_views(device):
    env = make(survivors(), 3, device, per_env=["wage"])
    env.reset(seed=0)
    wage, gone = env.params["wage"], env.state["gone"]
    assert (wage.shape, env.params["time_limit"].shape, gone.shape) == ((3,), (1,), (3, 4))
    wage[1] = 5
    gone[2, 3] = True
    ts = env.step([[0, 1, 0, 0], [0] * 4, [0] * 4])
    assert ts.reward[:, 3].tolist() == [1, 5, 0]
    assert bool(gone[0, 1])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("gravty", 1, "Did you mean 'gravity'"),
        ("gravity", np.nan, "is nan"),
        ("gravity", [1, 2], r"per_env=\['gravity'\]"),
        ("gravity", "9.8", "takes numbers"),
        ("length", -1, "from 1e-06"),
        ("time_limit", 2.5, "int32"),
        ("time_limit", np.float32(2**31), "int32"),
        ("gravity", 1e39, "float32"),
    ],
)
def test_assigning_a_parameter_is_checked(name, value, message):
    env = make("cartpole_v1", 2)
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        env.params[name] = value


@pytest.mark.parametrize("bound", [0.1, 0.7])
def test_a_parameter_may_be_set_to_its_own_bounds(bound):
    env = make(dataclasses.replace(survivors(), params={"wage": gpu_pz.Param(0.5, 0.1, 0.7)}))
    env.params["wage"] = bound
    assert env.params["wage"] == np.float32(bound)


BOX = spaces.Box(0, 1, (2,))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": {"x; evil()": Field()}}, "cannot name a field"),
        ({"constants": {"N": "1; evil()"}}, "N must be a number"),
        ({"state": {"reward": Field()}}, "already has a member named 'reward'"),
        ({"tables": {"wage": [1]}}, "already has a member named 'wage'"),
        ({"teams": []}, "at least one agent"),
        ({"teams": [Team("t", ["a", "a"], BOX, BOX)]}, "Two agents are named 'a'"),
        ({"teams": [Team("t", "a", BOX, spaces.Tuple([BOX]))]}, "An action space must be"),
        ({"teams": [Team("t", "a", BOX, spaces.Discrete(2, start=1))]}, "start at 0"),
        ({"state": {"huge": Field((2**15, 2**15))}}, "the limit is 1,073,741,824"),
        ({"agents_leave": False}, "agents_leave=True in the Spec go together"),
        ({"agents_wait": True}, "agents_wait=True in the Spec go together"),
    ],
)
def test_a_bad_spec_is_refused_with_the_cause(change, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        make(dataclasses.replace(survivors(), **change))


def test_a_tile_of_huge_observations_stays_within_32_bit_indices():
    view = spaces.Box(0, 1, (2**21,), np.uint8)
    team = Team("all", [f"agent_{i}" for i in range(40)], view, spaces.Discrete(2))
    tiling = Program(dataclasses.replace(survivors(), teams=[team])).tiling
    assert max(tiling.cuda_lanes, tiling.cpu_lanes) * 40 * 2**21 < 2**31
