"""TorchRL's checks pass, and its rollouts hold what the native API gives for the same actions."""

import copy
import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torchrl.collectors import Collector
from torchrl.envs import (
    GymEnv,
    GymWrapper,
    InitTracker,
    PettingZooWrapper,
    RewardSum,
    StepCounter,
    TransformedEnv,
)
from torchrl.envs.utils import check_env_specs, check_marl_grouping

import gpu_pz
from gpu_pz.envs import hanabi_v5, overcooked_v0, smax_v0
from gpu_pz.wrappers import GpuVectorEnv, ParallelEnv
from gpu_pz.wrappers.torchrl import TorchRLEnv
from tests.gpus import current, require_gpu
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
    # TensorDict.to("cpu") waits for the current device alone.
    with current(device):
        check_env_specs(env, break_when_any_done="both")
    check_marl_grouping(env.group_map, env.batch.agents)
    assert (env.batch_size, env.device) == ((SIZE,), torch.device(device))


def collect(env):
    collector = Collector(env, env.rand_action, frames_per_batch=SIZE * STEPS // 2)
    batches = iter(collector)
    return torch.cat([next(batches).clone(), next(batches).clone()], dim=1)


def roll_out(env):
    torch.manual_seed(0)  # Its random actions decide when episodes end.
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


def nested_shapes(data):
    entries = data.items(include_nested=True)
    return {key: (type(value), value.shape, value.device) for key, value in entries}


@pytest.mark.parametrize("extra", [None, "own keys", "next", "flat group"])
@pytest.mark.parametrize("game", GAMES)
def test_the_quick_step_gives_what_torchrls_own_gives(game, extra):
    class Unhurried(TorchRLEnv):
        """A subclass takes none of the shortcuts."""

    name, options = GAMES[game]
    envs = [kind(name, SIZE, device="cpu", **options) for kind in (TorchRLEnv, Unhurried)]
    assert [env._is_as_declared() for env in envs] == [True, False]
    team, results = next(iter(envs[0].group_map)), []
    for env in envs:
        env.set_seed(0)
        data, steps = env.reset(), []
        for step in range(12):
            data = env.rand_action(data)
            if extra == "own keys":
                for key in ("reward", ("log", "step"), (team, "value"), (team, "info", "mine")):
                    data[key] = torch.full_like(data[team, "mask"], step, dtype=torch.int64)
            elif extra == "next":
                data["next", "memory"] = torch.full((SIZE,), step)
            elif extra == "flat group":
                data[team].batch_size = (SIZE,)
            taken, data = env.step_and_maybe_reset(data)
            steps += [taken, data.copy()]
        results.append(steps)
    for ours, theirs in zip(*results, strict=True):
        assert nested_shapes(ours) == nested_shapes(theirs)
        assert_close(ours.to_dict(), theirs.to_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("game", GAMES)
def test_no_result_shares_its_values_with_another(game):
    env = TorchRLEnv(GAMES[game][0], SIZE, device="cpu", **GAMES[game][1])
    data = env.reset()
    steps = [env.step(env.rand_action(data.copy()))["next"] for _ in range(2)]
    tensors = [tensor for step in steps for tensor in step.values(True, True)]
    for tensor in tensors:
        tensor.zero_()
    for tensor in tensors:
        assert not tensor.any()
        tensor.fill_(1)


def test_a_reward_can_be_added_to_in_place_with_a_gradient():
    env = TorchRLEnv(survivors(), SIZE, device="cpu")
    bonus = torch.ones((), requires_grad=True)
    env.step(env.rand_action(env.reset()))["next", "runners", "reward"].add_(bonus).sum().backward()
    assert bonus.grad == 3 * SIZE


def test_results_are_on_the_device_that_the_env_was_moved_to():
    data = TorchRLEnv(survivors(), SIZE, device="cpu").to("meta")._reset(None)
    assert {value.device.type for value in data.values(include_nested=True)} == {"meta"}


@pytest.mark.parametrize("game", ["cartpole", "survivors", "boxes"])
@pytest.mark.parametrize("to_gpu", [False, True])
def test_an_env_that_is_moved_plays_the_same_game(game, gpu, to_gpu):
    require_gpu("torch")
    (name, options), (home, away) = GAMES[game], ("cpu", gpu) if to_gpu else (gpu, "cpu")
    results = []
    with current(gpu):
        for device in (home, away):
            env = TorchRLEnv(name, SIZE, device=home, **options).to(device)
            env.set_seed(0)
            data = env.rollout(8, break_when_any_done=False)
            assert {x.device for x in data.values(include_nested=True)} == {torch.device(device)}
            results.append(data.to("cpu").to_dict())
    assert_close(*results, rtol=0, atol=0)


def test_a_flag_that_the_user_declares_is_filled_in():
    env = TorchRLEnv("cartpole_v1", SIZE, device="cpu")
    spec = env.full_done_spec.clone()
    spec["gave_up"] = spec["done"].clone()
    env.full_done_spec = spec
    _, following = env.step_and_maybe_reset(env.rand_action(env.reset()))
    assert following["gave_up"].tolist() == [[False]] * SIZE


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


@pytest.mark.parametrize("gather", [collect, roll_out])
@pytest.mark.parametrize("game", ["simple_tag_v4", survivors()], ids=["simple_tag", "survivors"])
def test_a_step_counter_truncates_every_group(game, gather):
    env = TransformedEnv(TorchRLEnv(game, SIZE, device="cpu"), StepCounter(3))
    check_env_specs(env)
    env.set_seed(0)
    data = gather(env)
    cut = data["next", "step_count"] == 3
    assert cut.sum() >= SIZE
    for name in env.group_map:
        group = data["next", name]
        assert_close(group["truncated"], cut[..., None].expand_as(group["truncated"]))
        assert_close(group["done"], group["truncated"] | group["terminated"])
        assert not data[name, "truncated"].any()


def test_set_truncated_reaches_every_group():
    env = TorchRLEnv("simple_tag_v4", SIZE, device="cpu")
    collector = Collector(env, env.rand_action, frames_per_batch=SIZE * 4, set_truncated=True)
    for data in (next(iter(collector)), env.rollout(4, set_truncated=True)):
        for flag in ("done", "truncated"):
            assert data["next", "adversary", flag].sum((0, 2, 3)).tolist() == [0, 0, 0, 3 * SIZE]


@pytest.mark.parametrize("game", ["cartpole", "simple_tag"])
def test_transforms_find_their_reset_keys_by_themselves(game):
    env = TorchRLEnv(GAMES[game][0], SIZE, device="cpu", **GAMES[game][1])
    data = roll_out(TransformedEnv(env, RewardSum()).append_transform(InitTracker()))
    starts = data["is_init"][..., 0]
    assert_close(starts[:, 1:], data["next", "done"][:, :-1, 0])
    first = data["next", "agent"][starts]
    assert_close(first["episode_reward"], first["reward"])


@pytest.mark.parametrize("transformed", [False, True])
def test_a_rollout_can_wait_for_every_env_to_end(transformed):
    env = TorchRLEnv("cartpole_v1", SIZE, device="cpu")
    env = TransformedEnv(env, StepCounter(400)) if transformed else env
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


@pytest.mark.parametrize("frame_skip", [1, 2])
def test_gym_env_plays_the_originals_episode(frame_skip):
    def push_left(env_id):
        env = GymEnv(env_id, frame_skip=frame_skip, categorical_action_encoding=True)
        env.set_seed(0)
        return env.rollout(50, lambda observation: torch.tensor(0))["next"]

    ours, theirs = push_left("gpu_pz:gpu_pz/CartPole-v1"), push_left("CartPole-v1")
    assert_close(ours.to_dict(), theirs.to_dict(), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("build", "key"),
    [
        (smax_v0.parallel_env, ("ally", "info", "won_battle")),
        (overcooked_v0.parallel_env, ("agent", "info", "shaped_reward")),
        (lambda: ParallelEnv(survivors()), ("runner", "info", "played")),
        (hanabi_v5.env, ("player_0", "action_mask")),
    ],
    ids=["smax", "overcooked", "survivors", "hanabi"],
)
def test_the_pettingzoo_wrapper_plays_whole_episodes_and_keeps_the_infos(build, key):
    game = build()
    game.unwrapped.max_cycles = 12
    env = PettingZooWrapper(game, use_mask=True, done_on_any=False, seed=0)
    data = roll_out(env)
    assert data["next", "done"].sum() >= 2
    assert key in data["next"].keys(include_nested=True)


def test_a_reset_clears_the_last_episodes_infos():
    env = ParallelEnv(survivors())
    first = env.reset(seed=0)[1]
    while env.agents:
        last = env.step(dict.fromkeys(env.agents, 1))[-1]
    assert all(info.keys() == first[agent].keys() for agent, info in last.items())
    assert any(np.any(info[name]) for info in last.values() for name in env.batch.spec.info)
    np.testing.assert_equal(env.reset(seed=0)[1], first)


def test_the_pettingzoo_wrapper_plays_parallel_hanabi_whose_first_infos_say_who_acts():
    game = hanabi_v5.parallel_env()
    infos = copy.deepcopy(game.reset(seed=0)[1])
    assert [info["acting"] for info in infos.values()] == [True, False]
    assert all("acting" in info and info.get("acting") is not None for info in infos.values())
    data = roll_out(PettingZooWrapper(game, use_mask=True, done_on_any=False, seed=0))
    assert data["next", "done"].any()
