"""TorchRL gets a Composite for a Dict, and each group's own kind of action."""

import pickle

import pytest
import torch
from torchrl.data import Binary, Bounded, Categorical, Composite
from torchrl.envs.utils import check_env_specs

from gpu_pz import to_numpy
from gpu_pz.wrappers.torchrl import TorchRLEnv
from tests.helpers import make
from tests.toy_games import fair, pantry, signpost
from tests.wrappers.spaces.games import GAMES, assert_equal

pytestmark = pytest.mark.usefixtures("debug_build")
every_game = pytest.mark.parametrize("game", GAMES)


@every_game
@pytest.mark.parametrize("flat", [False, True], ids=["declared", "flat, as for BenchMARL"])
def test_the_specs_pass_torchrls_check(game, flat):
    env = TorchRLEnv(GAMES[game](), 3, device="cpu", global_state=True)
    if flat:
        env._flatten_observations()
    check_env_specs(env)
    data = env.rollout(7, break_when_any_done=False)
    for step in data.unbind(1):
        assert env.full_observation_spec.is_in(step.select(*env.observation_keys))
        assert env.full_action_spec.is_in(step.select(*env.action_keys))
    for team, agents in env.group_map.items() if flat else ():
        assert (
            data[team, "observation"].shape[3:] == env.batch.flat_observation_space(agents[0]).shape
        )


def test_each_space_has_its_own_kind_of_spec():
    env = TorchRLEnv(pantry(), 3, device="cpu")
    seen = env.full_observation_spec["cooks", "observation"]
    assert (type(seen), seen.shape) == (Composite, (3, 2))
    assert [type(seen[name]) for name in ("recipe", "cook")] == [Binary, Categorical]
    assert type(env.full_action_spec["cooks", "action"]) is Binary
    sign = TorchRLEnv(signpost(), 3, device="cpu").full_observation_spec["agent", "observation"]
    assert isinstance(sign, Bounded)
    assert (sign.shape, sign.low.min(), sign.high.max()) == ((3, 1), 10, 13)


@every_game
def test_a_rollout_holds_what_the_game_gives(game, device):
    env, native = (
        TorchRLEnv(GAMES[game](), 3, device=device),
        make(GAMES[game](), 3, final_obs=True),
    )
    env.set_seed(0)
    before = native.reset(seed=0)
    for step in env.rollout(7, break_when_any_done=False).unbind(1):
        joint = native.sample_actions()
        for team, agents in native.teams.items():
            own = to_numpy(step[team, "action"]).reshape(3, len(agents), -1)
            joint.reshape(3, len(native.agents), -1)[:, native.team_slice(team), : own.shape[2]] = (
                own
            )
        after = native.step(joint)
        for team, (agent, *_) in native.teams.items():
            place = native.team_slice(team)
            for found, obs in [(step, before.obs), (step["next"], after.final_obs)]:
                seen, expected = (
                    found[team, "observation"],
                    native.as_observation(agent, obs[:, place]),
                )
                if isinstance(expected, dict):  # Stacking does not keep the order of keys.
                    seen = {name: seen[name] for name in expected}
                assert_equal(seen, expected)
            assert_equal(step["next", team, "reward"][..., 0], after.reward[:, place])
        before = after


def test_only_choices_have_a_mask():
    data = TorchRLEnv(fair("strict"), 1, device="cpu").reset()
    assert data["guessers", "action_mask"].tolist() == [[[1, 1, 0]] * 2]
    assert data["ringer", "action_mask"].tolist() == [[[1, 1, 1, 1, 0, 1]]]
    assert ("thrower", "action_mask") not in data.keys(True)


def test_the_shortcuts_keep_a_callers_entries_beside_a_dicts_parts():
    quick, plain = (TorchRLEnv(fair(), 3, device="cpu") for _ in range(2))
    plain.__class__ = type("Unhurried", (TorchRLEnv,), {})
    results = []
    for env in (quick, plain):
        env.set_seed(0)
        data = env.rand_action(env.reset())
        data["thrower", "observation", "mine"] = torch.ones(3, 1)
        taken, following = env.step_and_maybe_reset(data)
        following["guessers", "observation", "later"] = torch.ones(3, 2)
        results.append([taken.to_dict(), following.to_dict()])
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("flat", [False, True])
def test_a_pickled_env_goes_on_alike(flat):
    env = TorchRLEnv(fair(), 3, device="cpu")
    if flat:
        env._flatten_observations()
    data = env.rand_action(env.reset())
    twin = pickle.loads(pickle.dumps(env))
    results = [each.step(data.clone()).to_dict() for each in (env, twin)]
    torch.testing.assert_close(*results, rtol=0, atol=0)
