"""The examples run, and show what they say that they show."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from pettingzoo.test import api_test, parallel_api_test

import gpu_pz
from gpu_pz import _registry
from gpu_pz._runtime.arrays import to_host
from gpu_pz.testing import check_env
from gpu_pz.wrappers import AECEnv, BatchedParallelEnv, GpuVectorEnv, ParallelEnv
from tests.gpus import require_gpu

EXAMPLES = Path(__file__).parents[1] / "examples"
# What the manager asks for, step by step.
ROTA = [3, 0, 4, 2, 2, 1, 4]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.setattr(_registry, "_factories", dict(_registry._factories))
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.fixture
def workforce(example):
    return example("workforce")["spec"]()


def on_duty(count):
    return [agent <= count for agent in range(5)]


def test_the_workforce_is_a_sound_environment(workforce):
    assert check_env(workforce, steps=30)["scratch and order"] == "passed"


def test_the_workforce_grows_and_shrinks_over_a_day(example, capsys):
    example("workforce")["main"]()
    counts = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()[1:]]
    assert max(counts) > 2 + max(counts[0], counts[-1])


def test_workers_off_duty_stay_alive_earn_nothing_and_are_not_listened_to(workforce, device):
    env = gpu_pz.make(workforce, 8, device=device, arrays="numpy")
    ts = env.reset(seed=0)
    for count in ROTA * 3:
        was_acting = ts.acting
        ts = env.step(np.where(was_acting, [count, 0, 0, 0, 0], 99))
        assert (ts.acting == on_duty(count)).all()
        assert ts.alive.all()
        assert not ts.terminated.any()
        assert not ts.reward[~was_acting].any()
    assert ts.episode_return[:, 1:].any()


def test_the_parallel_api_asks_only_those_on_duty(workforce):
    env = ParallelEnv(workforce)
    _, infos = env.reset(seed=0)
    for count in ROTA:
        actions = {agent: 0 for agent in env.agents if infos[agent]["acting"]}
        *_, infos = env.step({**actions, "manager": count})
        assert [infos[agent]["acting"] for agent in env.agents] == on_duty(count)
    parallel_api_test(env, num_cycles=100)


def test_the_aec_api_selects_only_those_on_duty(workforce):
    env = AECEnv(workforce)
    env.reset(seed=0)
    for before, count in zip([1, *ROTA], ROTA, strict=False):
        for agent in env.possible_agents[: before + 1]:
            assert env.agent_selection == agent
            env.step(count if agent == "manager" else 0)
    api_test(env, num_cycles=100)


def test_the_batched_parallel_api_says_who_is_on_duty_in_each_env(workforce):
    env = BatchedParallelEnv(workforce, 2)
    env.reset(seed=0)
    for count in ROTA:
        actions = {agent: np.zeros(2, int) for agent in env.agents}
        *_, infos = env.step({**actions, "manager": np.array([count, 4 - count])})
        acting = np.stack([infos[agent]["acting"] for agent in env.agents], axis=1)
        assert acting.tolist() == [on_duty(count), on_duty(4 - count)]


def test_gymnasium_says_which_slots_are_on_duty(workforce):
    env = GpuVectorEnv(workforce, 2)
    env.reset(seed=0)
    for count in ROTA:
        *_, info = env.step(np.array([count, 0, 0, 0, 0] * 2))
        assert info["acting"].tolist() == on_duty(count) * 2
        assert info["alive"].all()


def test_sb3_says_which_slots_are_on_duty(workforce):
    from gpu_pz.wrappers.sb3 import SB3VecEnv

    env = SB3VecEnv(workforce, 2)
    env.reset()
    for count in ROTA:
        _, _, dones, infos = env.step(np.array([count, 0, 0, 0, 0] * 2))
        assert [info["acting"] for info in infos] == on_duty(count) * 2
        assert not dones.any()


def test_torchrl_masks_the_workers_who_are_off_duty(workforce):
    from gpu_pz.wrappers.torchrl import TorchRLEnv

    env = TorchRLEnv(workforce, 2, device="cpu")
    data = env.reset()
    for count in ROTA:
        data = env.rand_action(data)
        data["manager", "action"] = torch.full((2, 1), count)
        data = env.step_mdp(env.step(data))
        assert data["worker", "mask"].tolist() == [on_duty(count)[1:]] * 2
        assert data["worker", "alive"].all()


def test_bare_launches_play_the_game_that_step_plays(example, device):
    launched = example("raw_kernel")["main"](device, num_envs=70, steps=40)
    env = gpu_pz.make("cartpole_v1", 70, device="cpu")
    ts = env.reset(seed=0)
    for _ in range(40):
        ts = env.step((ts.obs[..., 2] + 0.5 * ts.obs[..., 3] > 0).astype(int))
    assert np.array_equal(to_host(launched.obs), ts.obs)
    assert (to_host(launched.episode_length) == 40).all()


def test_the_step_to_be_captured_keeps_its_results_at_the_same_addresses(example):
    player = example("cuda_graph")["Player"]("cpu", 64)
    addresses = player.ts.obs.data_ptr(), player.episodes.data_ptr()
    for _ in range(40):
        player.step()
    assert (player.ts.obs.data_ptr(), player.episodes.data_ptr()) == addresses
    assert player.episodes > 32


def test_the_graph_example_says_that_it_needs_a_gpu(example, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="needs an NVIDIA GPU"):
        example("cuda_graph")["main"]()


def test_each_replay_of_the_graph_takes_one_step(example, capsys):
    require_gpu("torch")
    module = example("cuda_graph")
    player = module["Player"]("cuda", 256)
    replay = module["capture"](player.step)
    player.env.reset(seed=1, out=player.ts)
    # No pole falls this soon.
    for steps in range(1, 6):
        replay()
        assert (player.ts.episode_length == steps).all()
    module["main"](num_envs=256, steps=50)
    assert "From a graph" in capsys.readouterr().out
