"""What the PettingZoo adapters promise beyond PettingZoo's own tests."""

import copy
import dataclasses
import pickle
import sys
from types import ModuleType

import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils import aec_to_parallel, wrappers

import gpu_pz
from gpu_pz import _registry
from gpu_pz.envs import cartpole_v1, simple_tag_v4
from gpu_pz.wrappers import AECEnv, BatchedParallelEnv, ParallelEnv
from gpu_pz.wrappers._pettingzoo.dropin import drop_in
from tests.toy_games import echo, nim, survivors

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test")
STAY = {"keeper": 0, "runner_0": 0, "runner_1": 0, "runner_2": 0}


def started(env, seed=0):
    env.reset(seed=seed)
    return env


@pytest.fixture
def registry(monkeypatch):
    """Lets a test register games that no other test will see."""
    monkeypatch.setattr(_registry, "_factories", dict(_registry._factories))
    yield
    for specs in (pettingzoo.aec_registry, pettingzoo.parallel_registry):
        specs.pop("gpu_pz/nim-v0", None)


@pytest.mark.parametrize("spec", [survivors(), nim(), echo(), echo(continuous=True)])
def test_unusual_games_pass_the_api_tests(spec):
    api_test(AECEnv(spec), num_cycles=20)
    parallel_api_test(ParallelEnv(spec), num_cycles=20)


def test_an_agent_that_leaves_terminates_once_and_returns_at_reset():
    env = started(ParallelEnv(survivors()))
    observations, rewards, terminations, _, infos = env.step({**STAY, "runner_1": 1})
    assert [agent for agent in terminations if terminations[agent]] == ["runner_1"]
    assert (rewards["runner_1"], infos["runner_1"]) == (1.0, {"played": 1})
    assert [len(seen) for seen in observations.values()] == [3, 2, 2, 2]
    assert env.agents == ["keeper", "runner_0", "runner_2"]
    for results in env.step(dict.fromkeys(env.agents, 0)):
        assert list(results) == env.agents
    assert list(env.reset()[0]) == env.agents == env.possible_agents


def test_aec_retires_a_leaver_before_the_next_round():
    env, turns = started(AECEnv(survivors(time_limit=2))), []
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        turns.append((agent[-1], reward, terminated, truncated))
        env.step(None if terminated or truncated else int(agent == "runner_1"))
    assert turns == [
        *((name, 0, False, False) for name in "r012"),
        ("1", 1, True, False),
        *((name, 1, False, False) for name in "r02"),
        *((name, 1, False, True) for name in "r02"),
    ]


def test_aec_selects_whoever_is_acting_and_pays_those_who_wait():
    env, turns = started(AECEnv(nim())), []
    assert not env.metadata["is_parallelizable"]
    for action in (2, 1, 1, None, None):
        seen, reward, *_ = env.last()
        turns.append((env.agent_selection, int(seen["observation"][0]), reward))
        env.step(action)
    first, second = env.possible_agents
    assert turns == [(first, 7, 0), (second, 4, 0), (first, 2, 0), (first, 0, 1), (second, 0, -1)]
    assert not env.agents


def test_aec_moves_on_through_a_step_in_which_nobody_acts(tmp_path):
    rules = tmp_path / "pause.cuh"
    pause = "bool acting(const World& w, int agent) { return w.steps > 0 && agent > 1; }"
    rules.write_text(survivors().rules.read_text() + pause)
    spec = dataclasses.replace(survivors(), rules=rules, agents_wait=True)
    env, turns = started(AECEnv(spec)), []
    for agent in env.agent_iter(4):
        turns.append((agent, env.last()[1]))
        env.step(0)
    assert turns == [("keeper", 0), ("runner_1", 1), ("runner_2", 1), ("runner_1", 1)]


def test_a_waiting_agent_needs_no_action():
    env = started(ParallelEnv(nim()))
    env.step({"player_0": 2})
    observations, _, _, _, infos = env.step({"player_0": None, "player_1": 1})
    assert [info["acting"] for info in infos.values()] == [True, False]
    assert observations["player_0"]["action_mask"].tolist() == [1, 1, 0]
    assert infos["player_0"]["action_mask"].tolist() == [1, 1, 0]
    assert env.state().tolist() == [2, 0]


def test_an_advisory_mask_is_only_in_the_info():
    observations, infos = ParallelEnv(nim("advisory")).reset()
    assert observations["player_0"].tolist() == [7, 1]
    assert infos["player_0"]["action_mask"].dtype == np.int8


@pytest.mark.parametrize("convert", [list, np.array, torch.tensor])
def test_actions_of_different_lengths_reach_the_rules(convert):
    actions = {"long": [1, 2, 99], "short": [3, 4]}
    heard = {"long": [1, 2, 99], "short": [3, 4, 0]}
    one = started(ParallelEnv(echo())).step({a: convert(v) for a, v in actions.items()})[0]
    assert {agent: seen.tolist() for agent, seen in one.items()} == heard
    batch = started(BatchedParallelEnv(echo(), 2))
    many = batch.step({agent: convert([values] * 2) for agent, values in actions.items()})[0]
    assert {agent: seen[1].tolist() for agent, seen in many.items()} == heard


def test_aec_keeps_its_own_copy_of_an_action():
    env, action = started(AECEnv(echo(continuous=True))), np.array([0.5, 9, -0.25], np.float32)
    env.step(action)
    action[:] = 0
    env.step(action[:2])
    assert env.observe("long").tolist() == [0.5, 2, -0.25]


BAD_ACTIONS = [2, -1, 0.5, float("nan"), 2**40, "1", None, [0, 1]]


@pytest.mark.parametrize("bad", BAD_ACTIONS)
def test_a_bad_action_names_its_agent_and_changes_nothing(bad):
    env = started(ParallelEnv(survivors()))
    with pytest.raises((ValueError, TypeError), match="runner_0"):
        env.step({**STAY, "runner_0": bad})
    assert data_equivalence(env.step(STAY), started(ParallelEnv(survivors())).step(STAY))


@pytest.mark.parametrize("bad", BAD_ACTIONS)
def test_aec_refuses_a_bad_action_in_its_own_turn(bad):
    env = started(AECEnv(survivors()))
    env.step(2)
    with pytest.raises((ValueError, TypeError), match="runner_0"):
        env.step(bad)
    assert env.agent_selection == "runner_0"
    for _ in range(3):
        env.step(0)
    assert env.infos["keeper"] == {"played": 2}


@pytest.mark.parametrize("bad", [2, 0.5, 2**32, "1", None, [0, 1]])
def test_a_batch_names_the_agent_of_a_bad_action_and_changes_nothing(bad):
    env = started(BatchedParallelEnv(survivors(), 2))
    before = env.state()
    actions = {agent: np.zeros(2, np.int32) for agent in env.agents}
    with pytest.raises((ValueError, TypeError), match="runner_0"):
        env.step({**actions, "runner_0": np.array([bad, bad])})
    np.testing.assert_array_equal(env.state(), before)


def test_aec_refuses_an_illegal_move():
    env = started(AECEnv(nim()))
    env.step(2)
    env.step(2)
    with pytest.raises(ValueError, match="not legal now"):
        env.step(1)


@pytest.mark.parametrize("form", [ParallelEnv, BatchedParallelEnv])
def test_actions_must_be_a_dict_of_the_right_agents(form):
    env, actions = started(form(survivors())), {agent: [0] for agent in STAY}
    with pytest.raises(ValueError, match="Did you mean 'keeper'"):
        env.step({**actions, "keepr": [0]})
    with pytest.raises(ValueError, match=r"'runner_0'.* no action"):
        env.step({"keeper": [0]})
    with pytest.raises(TypeError, match="dict"):
        env.step([0, 0, 0, 0])


@pytest.mark.parametrize(
    ("form", "actions"),
    [(ParallelEnv, STAY), (AECEnv, 0), (BatchedParallelEnv, {agent: [0] for agent in STAY})],
)
def test_calls_before_reset_or_after_closing_the_batch_say_what_to_do(form, actions):
    env = form(survivors())
    for call in (env.state, lambda: env.step(actions)):
        with pytest.raises(RuntimeError, match=r"Call reset\(\)"):
            call()
    started(env).batch.close()
    env.close()
    with pytest.raises(RuntimeError, match="closed"):
        env.state()


def test_stepping_past_the_end_is_harmless():
    env = started(ParallelEnv(survivors(), max_cycles=1))
    env.step(STAY)
    assert env.step({}) == ({}, {}, {}, {}, {})
    aec = started(AECEnv(nim(), max_cycles=1))
    for action in (0, None, None):
        aec.step(action)
    with pytest.warns(UserWarning, match="call reset"):
        aec.step(None)


def test_a_loop_that_never_steps_is_stopped():
    with pytest.raises(RuntimeError, match=r"Call step\(\)"):
        list(started(AECEnv(nim())).agent_iter())


@pytest.mark.parametrize("form", [ParallelEnv, BatchedParallelEnv])
def test_later_steps_leave_earlier_results_alone(form):
    env = form(nim())
    kept = [env.reset(seed=0), env.state()]
    kept += [env.step({"player_0": [2], "player_1": [0]}), env.state()]
    copies = copy.deepcopy(kept)
    env.step({"player_0": [0], "player_1": [2]})
    env.reset()
    assert data_equivalence(kept, copies, exact=True)


def test_each_agent_has_spaces_of_its_own_to_seed():
    env = simple_tag_v4.parallel_env()
    first, second = env.action_space("adversary_0"), env.action_space("adversary_1")
    first.seed(0)
    second.seed(0)
    assert [first.sample() for _ in range(20)] == [second.sample() for _ in range(20)]


def test_max_cycles_can_change_in_mid_episode():
    env = started(ParallelEnv(survivors(), max_cycles=None))
    assert env.max_cycles is None
    env.step(STAY)
    env.max_cycles = 2
    assert all(env.step(STAY)[3].values())
    with pytest.raises(ValueError, match="max_cycles"):
        env.max_cycles = 0


def test_reset_uses_the_options_it_knows_and_passes_over_others():
    observations, _ = cartpole_v1.parallel_env().reset(options={"low": 1, "high": 1, "other": ""})
    assert observations["agent_0"].tolist() == [1, 1, 1, 1]


def test_a_specs_default_seed_seeds_the_first_reset():
    env = ParallelEnv(dataclasses.replace(survivors(), default_seed=7))
    first = env.reset()
    assert not data_equivalence(first, env.reset())
    assert data_equivalence(first, env.reset(seed=np.int64(7)))


def test_a_one_env_batch_can_be_pickled_alone():
    batch = pickle.loads(pickle.dumps(ParallelEnv(survivors()).batch))
    assert batch.reset().obs[0, 0, 2] > 0


@pytest.mark.parametrize("setting", [{"num_envs": 2}, {"device": "cuda"}, {"arrays": "torch"}])
def test_one_env_points_to_the_batch_for_what_it_cannot_do(setting):
    with pytest.raises(ValueError, match="BatchedParallelEnv"):
        simple_tag_v4.env(**setting)


def test_pettingzoos_own_conversion_agrees_with_the_parallel_form():
    converted, direct = started(aec_to_parallel(AECEnv(survivors()))), ParallelEnv(survivors())
    direct.reset(seed=0)
    while direct.agents:
        actions = {agent: int(agent == "runner_0") for agent in direct.agents}
        assert data_equivalence([*map(dict, converted.step(actions))], [*direct.step(actions)])
    assert not converted.agents


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_a_batch_says_who_takes_part_and_what_an_episode_came_to(device, arrays):
    env = started(BatchedParallelEnv(survivors(), 2, device=device, arrays=arrays, final_obs=True))
    actions = {agent: [1, int(agent == "runner_0")] for agent in env.agents}
    observations, _, terminations, _, infos = env.step(actions)
    runner = infos["runner_0"]
    assert env.agents == env.possible_agents
    assert terminations["runner_1"].tolist() == runner["done"].tolist() == [True, False]
    assert runner["alive"].tolist() == runner["acting"].tolist() == [True, False]
    assert runner["episode_return"].tolist() == runner["episode_length"].tolist() == [1, 1]
    assert runner["final_obs"].shape == observations["runner_0"].shape == (2, 2)
    assert (runner["final_obs"][0, 0], observations["runner_0"][0, 0]) == (1, 0)


def test_a_batchs_values_are_views_of_one_array():
    observations, _ = simple_tag_v4.parallel_env(num_envs=5, device="cpu").reset()
    assert {seen.base.shape for seen in observations.values()} == {(5, 4, 16)}


def test_a_batch_has_what_skrl_needs(device):
    env = BatchedParallelEnv(nim(), 3, device=device, arrays="torch")
    env.reset(seed=0)
    assert (env.num_envs, torch.device(env.device)) == (3, torch.device(device))
    assert list(env.observation_spaces) == list(env.action_spaces) == env.agents
    observations = env.step(dict.fromkeys(env.agents, torch.full((3, 1), 2.0, device=device)))[0]
    assert env.state().tolist() == [[4, 1]] * 3
    assert observations["player_1"]["action_mask"].dtype == torch.int8


def test_a_batch_resets_only_the_envs_in_reset_mask():
    env = started(BatchedParallelEnv(survivors(), 2))
    env.step({agent: [0, 0] for agent in env.agents})
    observations, _ = env.reset(options={"reset_mask": np.array([False, True])})
    assert observations["keeper"][:, 0].tolist() == [1, 0]


def test_a_users_game_is_registered_with_pettingzoo(registry):
    for env_id in ("nim_v0", "nim_v0", "not an id there"):
        gpu_pz.register(env_id, nim)
    assert pettingzoo.make("parallel", "gpu_pz/nim_v0", max_cycles=3).max_cycles == 3
    assert isinstance(pettingzoo.make("aec", "gpu_pz/nim_v0"), AECEnv)


class Stones:
    @property
    def stones(self):
        return self.batch.state["stones"].tolist()


def test_a_drop_in_has_its_games_methods_in_every_form_and_after_pickling(registry, monkeypatch):
    gpu_pz.register("nim_v0", nim)
    module = ModuleType("nim_v0")
    monkeypatch.setitem(sys.modules, "nim_v0", module)
    module.env, module.parallel_env, module.raw_env = drop_in(
        "nim_v0", methods=Stones, wrap=wrappers.OrderEnforcingWrapper
    )
    assert isinstance(module.env(), wrappers.OrderEnforcingWrapper)
    assert pickle.loads(pickle.dumps(module.parallel_env)) is module.parallel_env
    for env in (module.raw_env(), module.parallel_env(), module.parallel_env(num_envs=1)):
        assert pickle.loads(pickle.dumps(started(env))).stones == [7]


def test_aec_clips_a_finite_action_however_large():
    env = started(AECEnv(echo(continuous=True)))
    env.step(np.array([1e300, -1e300, 0]))
    env.step(np.zeros(2))
    assert env.observe("long").tolist() == [2, -1, 0]
