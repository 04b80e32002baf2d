"""`team=` and `opponents=` take agents, trained policies and lists to draw from."""

import copy
import dataclasses
import functools
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gpu_pz
from gpu_pz import to_numpy
from gpu_pz._learning.folders import every_checkpoint
from gpu_pz.train import Trainer
from gpu_pz.wrappers import GpuVectorEnv
from gpu_pz.wrappers.sb3 import DevicePPO, SB3VecEnv
from tests.gpus import require_gpu
from tests.helpers import run_python
from tests.toy_games import echo, nim, survivors
from tests.wrappers.vector_tools import NoHostReads

AGENTS = ["keeper", "runner_0", "runner_1", "runner_2"]


def always(action):
    return functools.partial(_always, action)


def _always(action, obs):
    return (obs[:, 0] > 1e9) + action


def played(env, action=0):
    """Takes a step, and gives what every agent did in it."""
    env.step(np.full(env.num_envs, action))
    return to_numpy(env._slots.latest.info["played"])


def with_keepers(keepers, num_envs=300, **settings):
    settings.setdefault("autoreset_mode", "same_step")
    return GpuVectorEnv(survivors(3), num_envs, opponents={"keeper": keepers}, **settings)


def keepers_of(env, steps=6):
    return np.array([played(env)[:, 0] for _ in range(steps)])


@functools.cache
def trainer(network="mlp", seed=0):
    settings = {"num_envs": 8, "total_steps": 64, "network": network}
    return Trainer(survivors(3), seed=seed, device="cpu", **settings)


def policy_that(action):
    """Whose keeper always plays this."""
    policy = copy.deepcopy(trainer().policy)
    with torch.no_grad():
        policy._seats["keeper"].actor.network.flat.view(-1)[action - 3] = 100
    return policy


def sharp_gru():
    """With weights so large that its actions follow its memory."""
    policy = copy.deepcopy(trainer("gru").policy)
    with torch.no_grad():
        weights = policy._seats["keeper"].actor.network.flat
        weights.normal_(generator=torch.Generator().manual_seed(0))
    return policy


@given(
    team=st.lists(st.sampled_from(AGENTS), min_size=1, max_size=3, unique=True),
    arrays=st.sampled_from(["numpy", "torch"]),
    size=st.sampled_from([1, 3, 600]),
)
def test_any_agents_can_have_the_slots(team, arrays, size):
    def by_luck(obs):
        return (obs[:, -1] > 0.8) * 1

    env = GpuVectorEnv(survivors(), size, team=team, opponents=by_luck, arrays=arrays, device="cpu")
    native = gpu_pz.make(survivors(), size, device="cpu", autoreset="next_step")
    places = sorted(map(AGENTS.index, team))
    assert env.agents == [AGENTS[place] for place in places]
    env.reset(seed=0)
    ts = native.reset(seed=0)
    for own in np.random.default_rng(0).random((4, size, len(team))) > 0.8:
        joint = (np.column_stack([ts.obs[:, 0, 2], ts.obs[:, 1:, 1]]) > 0.8) * 1
        joint[:, places] = own
        ts = native.step(joint)
        obs, reward, *_, info = env.step(own.ravel() * 1)
        assert_array_equal(obs, ts.obs[:, places, : obs.shape[1]].reshape(obs.shape))
        assert_array_equal(reward, ts.reward[:, places].ravel())
        assert_array_equal(info["played"], ts.info["played"][:, places].ravel())
        if "keeper" in team and team[1:]:
            has_third = np.tile(np.equal(places, 0), size)
            assert_array_equal(info["action_mask"][:, 2], has_third)


@pytest.mark.parametrize(
    ("team", "opponents", "slots", "actions"),
    [
        (None, {"runner_1": always(1)}, [0, 1, 3], [0, 0, 1, 0]),
        ("runners", {"runner_0": always(1), "keeper": always(2)}, [2, 3], [2, 1, 0, 0]),
        ("keeper", {"runners": always(1), "runner_1": always(0)}, [0], [0, 1, 0, 1]),
        (["keeper", "runner_2"], {"runners": always(1)}, [0, 3], [0, 1, 1, 0]),
    ],
)
def test_an_agents_entry_comes_before_its_teams(team, opponents, slots, actions):
    env = GpuVectorEnv(survivors(), 2, team=team, opponents=opponents)
    env.reset(seed=0)
    assert env.agents == [AGENTS[place] for place in slots]
    assert_array_equal(played(env), [actions] * 2)


@pytest.mark.parametrize("partner", ["random", "policy"])
def test_a_partner_in_a_game_of_turns_plays_only_legal_moves(partner):
    if partner == "policy":
        partner = Trainer(nim(), device="cpu", num_envs=4, total_steps=64).policy
    env = GpuVectorEnv(nim(), 50, team="player_1", opponents=[partner, "random"])
    _, info = env.reset(seed=0)
    rewards = []
    for _ in range(8):
        _, reward, *_, info = env.step(info["action_mask"].argmax(1))
        rewards += reward.tolist()
    assert set(rewards) == {-1, 0, 1}


@pytest.mark.parametrize("mode", ["same_step", "next_step", "disabled"])
def test_each_episode_of_each_env_draws_one_of_a_list(mode):
    env = with_keepers([always(0), always(1), policy_that(2)], 900, autoreset_mode=mode)
    env.reset(seed=0)
    first = keepers_of(env, 3)
    if mode == "next_step":
        played(env)
    elif mode == "disabled":
        env.reset(options={"reset_mask": np.ones(env.num_envs, bool)})
    second = keepers_of(env, 3)
    assert (first == first[0]).all()
    assert (second == second[0]).all()
    pairs = np.bincount(3 * first[0] + second[0], minlength=9)
    assert 65 < pairs.min() <= pairs.max() < 135


def test_a_reset_of_some_envs_leaves_the_others_their_opponents():
    env = with_keepers([always(0), always(1)])
    env.reset(seed=0)
    before = played(env)[:, 0]
    env.reset(seed=1, options={"reset_mask": np.arange(env.num_envs) < 450})
    changed = played(env)[:, 0] != before
    assert 50 < changed[:150].sum() < 100
    assert not changed[150:].any()


def test_random_can_be_among_a_list_and_two_lists_draw_apart():
    env = with_keepers(["random", always(0)])
    env.reset(seed=0)
    assert 0.4 < (keepers_of(env, 3) == 0).all(0).mean() < 0.65
    pools = {agent: [always(0), always(1)] for agent in ("runner_0", "runner_1")}
    env = GpuVectorEnv(survivors(), 400, opponents=pools)
    env.reset(seed=0)
    assert np.bincount(played(env)[:, 1:3] @ [1, 2]).min() > 70


@pytest.mark.parametrize("pooled", [False, True])
def test_a_seed_decides_the_draws_and_a_policys_noise(pooled):
    keepers = [always(0), always(1)] if pooled else trainer().policy
    env, other = with_keepers(keepers), with_keepers(keepers, arrays="torch", device="cpu")

    def episodes(env, seed):
        env.reset(seed=seed)
        return keepers_of(env).tolist()

    assert episodes(copy.deepcopy(env), None) != episodes(copy.deepcopy(env), None)
    assert episodes(env, 1) == episodes(env, 1) == episodes(other, 1) != episodes(env, 2)
    assert episodes(env, 2**70) != episodes(env, 0)
    assert episodes(env, list(range(300))) == episodes(other, torch.arange(300))
    assert episodes(env, None) == episodes(other, None) != episodes(env, None)


def test_an_envs_draws_do_not_depend_on_the_batch_around_it():
    whole, part = (with_keepers([always(0), always(1)], 40 - n, first_env=n) for n in (0, 15))
    whole.reset(seed=3)
    part.reset(seed=3)
    assert_array_equal(keepers_of(whole)[:, 15:], keepers_of(part))


@pytest.mark.parametrize("start", ["reset", "restore"])
def test_envs_draw_apart_when_the_batch_is_started_by_itself(start):
    env = with_keepers([always(0), always(1)])
    if start == "reset":
        env.batch.reset(seed=0)
        env.reset()
    else:
        other = with_keepers("random")
        other.reset(seed=0)
        env.batch.restore(other.batch.snapshot())
    assert set(played(env)[:, 0]) == {0, 1}


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_a_member_that_writes_to_its_observations_spoils_nobody_elses(arrays):
    runners_seen = []

    def scribble(obs):
        runners_seen.append(obs[0, 1].item())
        obs[:] = 0
        return obs[:, 0]

    env = with_keepers([scribble, scribble], 1, arrays=arrays, device="cpu")
    env.reset(seed=0)
    played(env)
    assert runners_seen == [3, 3]


def test_a_module_gets_the_mask_that_its_forward_asks_for():
    class TakesMost(torch.nn.Module):
        def forward(self, obs, action_mask=None):
            self.mask = action_mask
            return (action_mask * torch.arange(1, action_mask.shape[1] + 1)).argmax(1)

    module = TakesMost()
    env = GpuVectorEnv(nim(), 2, team="player_1", opponents=module, arrays="torch", device="cpu")
    env.reset(seed=0)
    legal = env.batch.observe().action_mask[:, 0]
    env.step(torch.zeros(2))
    assert module.mask.equal(legal)


def test_opponents_that_were_seated_in_inference_mode_play_outside_it():
    pool, envs = [sharp_gru(), always(1)], []
    for inference in (False, True):
        with torch.inference_mode(inference):
            envs.append(with_keepers(pool, 20, arrays="torch", device="cpu"))
            envs[-1].reset(seed=0)
            played(envs[-1])
    assert_array_equal(*map(keepers_of, envs))


def test_a_list_can_play_continuous_actions():
    pool = [lambda obs, k=k: np.full((len(obs), 2), k) for k in (0.25, 1)]
    env = GpuVectorEnv(echo(continuous=True), 50, opponents={"short": pool})
    env.reset(seed=0)
    env.step(np.zeros((50, 3)))
    assert set(map(tuple, env.batch.state["heard"][:, 1, :2])) == {(0.25, 0.25), (1, 1)}


def test_checkpoints_and_folders_play_as_their_policies_do(tmp_path):
    paths = [tmp_path / f"seed_{seed}" / "checkpoint.pt" for seed in (2, 10)]
    for seed, path in enumerate(paths):
        path.parent.mkdir()
        trainer(seed=seed).save(path)

    def episodes(keepers):
        env = with_keepers(keepers)
        env.reset(seed=0)
        return keepers_of(env).tolist()

    first, second = trainer().policy, trainer(seed=1).policy
    assert episodes(first) == episodes(str(paths[0])) == episodes(paths[0].parent)
    assert episodes([first, second]) == episodes(tmp_path) != episodes(first)
    assert episodes([first, second, always(1)]) == episodes([tmp_path, always(1)])


def test_a_folder_stands_for_its_runs_or_else_for_those_kept(tmp_path):
    runs = ("seed_2", "seed_10", "gamma=0.9/seed_0")
    names = [f"{run}/checkpoint.pt" for run in runs]
    names += [f"kept/{run}/step_{steps}.pt" for run in runs for steps in (90, 100)]
    for path in (tmp_path / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for folder, count in [(".", 3), ("kept", 6), ("kept/seed_2", 2)]:
        assert len(every_checkpoint(tmp_path / folder)) == count


@pytest.mark.parametrize("settings", [{"policies": "agent"}, {"algorithm": "dqn"}], ids=str)
def test_a_policy_plays_each_seat_as_it_plays_that_agent(settings):
    policy = Trainer(survivors(3), device="cpu", num_envs=8, total_steps=64, **settings).policy
    with torch.no_grad():
        for seed, actor in enumerate(policy._actors):
            actor.network.flat.normal_(0, 30, generator=torch.Generator().manual_seed(seed))
    env = GpuVectorEnv(survivors(3), 30, team="runner_1", opponents=policy)
    env.reset(seed=0)
    obs, actions = env._slots.latest.obs, played(env)
    for place in (0, 1, 3):
        width = env.batch.observation_space(AGENTS[place]).shape[0]
        best = [policy.act(AGENTS[place], row[:width], greedy=True) for row in obs[:, place]]
        assert np.mean(actions[:, place] == best) > 0.9


def test_a_policy_is_copied_when_it_is_seated():
    policy = policy_that(2)
    env = with_keepers(policy)
    with torch.no_grad():
        policy._seats["keeper"].actor.network.flat.zero_()
    env.reset(seed=0)
    assert (keepers_of(env) == 2).all()


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
def test_a_gru_remembers_its_episode_alone_whatever_steps_were_refused(mode):
    policy = sharp_gru()
    env = with_keepers(policy, 4, autoreset_mode=mode)
    env.reset(seed=0)
    memories = [{} for _ in range(4)]
    for step in range(9):
        ts = env._slots.latest
        with pytest.raises(ValueError, match="Bad action"):
            env.step(np.full(12, 7))
        if step == 1:
            env.reset(options={"reset_mask": np.arange(12) < 3})
            ts = env._slots.latest
        played(env)
        (post,) = env._slots._opponents._policies[0]._player.posts
        for i, memory in enumerate(memories):
            if ts.done[i] or ts.episode_length[i] == 0:
                memory.clear()
            if ts.acting[i, 0]:
                policy.act("keeper", ts.obs[i, 0], memory=memory)
                torch.testing.assert_close(post.memory[i], memory["keeper"][0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_with_the_same_draws_and_memories(copier):
    env = with_keepers([sharp_gru(), always(1), "random"], team=["runner_0", "runner_2"])
    env.reset(seed=0)
    played(env)
    assert b"wrappers._shared" not in pickle.dumps(env)
    twin = copier(env)
    assert_array_equal(keepers_of(twin), keepers_of(env))


def test_a_step_with_a_pool_never_reads_a_tensor_on_the_host():
    env = with_keepers([always(1), always(2), "random"], arrays="torch", device="cpu")
    env.reset(seed=0)
    with NoHostReads():
        reward = env.step(torch.zeros(env.num_envs))[1]
    assert (reward == 1).all()


@pytest.mark.parametrize("arrays", ["numpy", "cupy", "torch"])
def test_on_a_gpu_the_same_members_are_drawn(gpu, arrays):
    require_gpu("torch")
    opponents = {"keeper": [always(0), policy_that(1), policy_that(2)], "runner_1": always(0)}
    results = []
    for how in ({"device": "cpu"}, {"device": gpu, "arrays": arrays}):
        env = GpuVectorEnv(survivors(3), 20, opponents=opponents, autoreset="same_step", **how)
        env.reset(seed=0)
        results.append(keepers_of(env))
    assert_array_equal(*results)


def test_sb3_trains_in_one_seat_beside_a_pool():
    spec = dataclasses.replace(survivors(3), cooperative=True)
    env = SB3VecEnv(spec, 4, team="runner_1", opponents=[trainer().policy, "random"])
    model = DevicePPO("MlpPolicy", env, n_steps=8, batch_size=32, n_epochs=1, seed=0).learn(32)
    assert (env.num_envs, env.agents) == (4, ["runner_1"])
    assert len(model.ep_info_buffer) >= 8


def test_functions_and_lists_need_no_torch():
    code = """
        import sys
        from gpu_pz.wrappers import GpuVectorEnv
        from tests.toy_games import survivors
        pool = ["random", lambda obs: obs[:, 0] < 0]
        env = GpuVectorEnv(survivors(), 2, team="runner_1", opponents=pool, device="cpu")
        env.reset(seed=0)
        print(env.step([0, 0])[1], "torch" in sys.modules)
    """
    assert run_python(code).strip() == "[1. 1.] False"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"team": "runer_0"}, "Did you mean 'runner_0'"),
        ({"team": []}, "team is an empty list"),
        ({"team": [["keeper"]]}, "team or agent"),
        ({"opponents": {"runer_0": "random"}}, "Unknown opposing team or agent"),
        ({"opponents": {"keeper": None, "runners": None}}, "would play every agent"),
        ({"team": "runner_0", "opponents": {"runner_0": None}}, "both team and opponents"),
        ({"team": ["keeper", "runners"], "opponents": "random"}, "Nobody is left"),
        ({"team": "runners", "opponents": {"runners": None, "runner_0": None}}, "no agent for"),
        ({"opponents": {"runner_0": []}}, "list of opponents for 'runner_0' is empty"),
        ({"opponents": {"keeper": [["random"]]}}, "opponents must be"),
        ({"opponents": {"keeper": 3}}, "opponents must be .* not 3"),
        ({"opponents": {"keeper": "runs/none"}}, "no file or folder 'runs/none'"),
        ({"opponents": {"keeper": __file__}}, "not a checkpoint"),
    ],
)
def test_bad_seats_are_refused_by_name(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        GpuVectorEnv(survivors(), **settings)


def test_a_policy_for_another_game_is_refused_at_once():
    with pytest.raises(ValueError, match="plays none of this game's teams"):
        GpuVectorEnv(nim(), team="player_0", opponents=trainer().policy)
