"""TorchRL's checks pass, and its rollouts hold what the native API gives for the same actions."""

import math

import pytest
import torch
from torch.testing import assert_close
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper, RewardSum, TransformedEnv
from torchrl.envs.utils import check_env_specs, check_marl_grouping

import gpu_pz
from gpu_pz.wrappers import GpuVectorEnv
from gpu_pz.wrappers.torchrl import TorchRLEnv
from tests.toy_games import echo, nim, survivors
from tests.wrappers.vector_tools import NoHostReads

SIZE, STEPS = 5, 30
GAMES = {
    "cartpole": ("cartpole_v1", {"max_episode_steps": 14}),
    "simple_tag": ("simple_tag_v4", {"max_cycles": 7, "global_state": True}),
    "overcooked": ("overcooked_v0", {"horizon": 7}),
    "survivors": (survivors(time_limit=4), {}),
    "nim": (nim(), {"global_state": True}),
    "multi-discrete": (echo(), {}),
    "boxes": (echo(continuous=True), {}),
}


@pytest.mark.parametrize("game", GAMES)
def test_check_env_specs_passes(game, device):
    env = TorchRLEnv(GAMES[game][0], SIZE, device=device, **GAMES[game][1])
    check_env_specs(env, break_when_any_done="both")
    check_marl_grouping(env.group_map, env.batch.agents)
    assert (env.batch_size, env.device) == ((SIZE,), torch.device(device))


def collect(env):
    collector = Collector(env, env.rand_action, frames_per_batch=SIZE * STEPS // 2)
    batches = iter(collector)
    return torch.cat([next(batches).clone(), next(batches).clone()], dim=1)


def roll_out(env):
    return env.rollout(STEPS, break_when_any_done=False)


def joint_actions(native, step):
    actions = torch.zeros(native.sample_actions().shape)
    for team, agents in native.teams.items():
        for index, agent in enumerate(agents):
            own = step[team, "action"][:, index]
            actions[:, native.agents.index(agent)][tuple(map(slice, own.shape))] = own
    return actions


def assert_holds(actual, padded):
    assert_close(actual, padded[tuple(map(slice, actual.shape))], rtol=0, atol=0)


@pytest.mark.parametrize("gather", [collect, roll_out])
@pytest.mark.parametrize("game", GAMES)
def test_rollouts_hold_the_native_values(game, gather):
    name, options = GAMES[game]
    env = TorchRLEnv(name, SIZE, device="cpu", **options)
    native = gpu_pz.make(name, SIZE, device="cpu", arrays="torch", final_obs=True, **options)
    env.set_seed(4)
    data, before = gather(env), native.reset(seed=4)
    assert data["next", "done"].sum() >= SIZE
    for step in data.unbind(1):
        after = native.step(joint_actions(native, step))
        assert_holds(step["next", "done"][:, 0], after.done)
        assert not step["done"].any()
        if before.global_state is not None:
            assert_holds(step["state"], before.global_state)
            assert_holds(step["next", "state"], after.final_global_state)
        for team, agents in native.teams.items():
            members = [native.agents.index(agent) for agent in agents]
            now, then = step[team], step["next", team]
            assert_holds(now["observation"], before.obs[:, members])
            assert_holds(now["mask"], before.acting[:, members])
            assert_holds(now["alive"], before.alive[:, members])
            if before.action_mask is not None:
                assert_holds(now["action_mask"], before.action_mask[:, members])
            assert_holds(then["observation"], after.final_obs[:, members])
            assert_holds(then["reward"][..., 0], after.reward[:, members])
            assert_holds(then["truncated"][..., 0], after.truncated[:, members])
            ends_again = after.done[:, None] & ~before.alive
            assert_holds(then["terminated"][..., 0], (after.terminated | ends_again)[:, members])
            for key, values in after.info.items():
                assert_holds(then["info", key], values[:, members])
        before = after


def test_an_agent_leaving_does_not_start_a_new_trajectory():
    env = TorchRLEnv(survivors(), SIZE, device="cpu")
    env.set_seed(0)
    data = collect(env)
    changes = data["collector", "traj_ids"].diff(dim=1) != 0
    assert_close(changes, data["next", "done"][:, :-1, 0])


def test_reward_sum_gives_each_agents_return():
    keys = {"in_keys": [("runners", "reward")], "reset_keys": ["_reset"]}
    env = TransformedEnv(TorchRLEnv(survivors(), SIZE, device="cpu"), RewardSum(**keys))
    env.set_seed(0)
    data = roll_out(env)
    total = torch.zeros(SIZE, 3, 1)
    for step in data["next"].unbind(1):
        total += step["runners", "reward"]
        assert_close(step["runners", "episode_reward"], total)
        total *= ~step["done"][..., None]


def test_a_rollout_can_wait_for_every_env_to_end():
    env = TorchRLEnv("cartpole_v1", SIZE, device="cpu")
    env.set_seed(0)
    done = env.rollout(500, break_when_any_done=False, break_when_all_done=True)["next", "done"]
    assert done[:, -1].all()
    assert 0 < done[:, -2].sum() < SIZE
    step = env.rand_action(env.reset()).set("_step", torch.arange(SIZE) > 0)
    with pytest.raises(ValueError, match="only envs whose episode has ended"):
        env.step(step)


def test_a_step_never_reads_a_tensor_on_the_host():
    env = TorchRLEnv(survivors(), SIZE, device="cpu")
    step = env.rand_action(env.reset())
    with NoHostReads():
        env.step(step)
    assert (step["next", "keeper", "observation"][..., 0] == 1).all()


def test_bad_input_is_refused_by_name():
    with pytest.raises(ValueError, match="TorchRL needs arrays='torch'"):
        TorchRLEnv("cartpole_v1", arrays="numpy")
    env = TorchRLEnv(survivors(), SIZE, device="cpu")
    step = env.rand_action(env.reset())
    with pytest.raises(ValueError, match=r"\('keeper', 'action'\) must have shape \(5, 1\)"):
        env.step(step.set(("keeper", "action"), torch.zeros(SIZE, 1, 3)))
    with pytest.raises(ValueError, match=r"Bad action 0\.5 for agent 'keeper'"):
        env.step(step.set(("keeper", "action"), torch.full((SIZE, 1), 0.5)))


def test_torchrls_own_gym_wrapper_finds_the_final_observations_of_gpu_vector_env():
    env = GymWrapper(GpuVectorEnv("cartpole_v1", SIZE, autoreset_mode="same_step"))
    env.set_seed(0)
    after = env.rollout(60, break_when_any_done=False)["next"]
    fallen = after["observation"][..., 2].abs() > math.radians(12)
    assert fallen.any()
    assert_close(after["terminated"][..., 0], fallen)
