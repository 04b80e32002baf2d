"""Gymnasium's adapters give and take values of the declared spaces."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.utils import RunningMeanStd
from numpy.testing import assert_allclose, assert_array_equal

from gpu_pz import Field, Spec, Team, to_numpy
from gpu_pz.train import Trainer
from gpu_pz.wrappers import (
    GpuVectorEnv,
    NormalizeObservation,
    NormalizeReward,
    RecordEpisodeStatistics,
)
from gpu_pz.wrappers._gymnasium.env import GymnasiumEnv
from tests.helpers import make
from tests.toy_games import fair, pantry, signpost
from tests.wrappers.spaces.games import GAMES, SEATS, assert_equal, by_slot, heard, medley, on_host

pytestmark = pytest.mark.usefixtures("debug_build")
either_library = pytest.mark.parametrize("tensors", [False, True], ids=["plain", "torch"])


def on(device, tensors):
    return {"device": device, "arrays": "torch" if tensors else None}


@pytest.fixture(scope="module")
def lamps(tmp_path_factory):
    """One agent with no chance sets three lamps. The first must be on and the second off."""
    rules = tmp_path_factory.mktemp("lamps") / "lamps.cuh"
    rules.write_text("""
        void reset(World&) {}
        bool step(World& w) {
          for (int i = 0; i < 3; ++i) w.lit[i] = w.action[0][i];
          return w.lit[2];
        }
        bool legal(const World&, int, int action) { return action != 0 && action != 3; }
        void observe(const World& w, int, Obs obs) {
          for (int i = 0; i < 3; ++i) obs.lit[i] = w.lit[i];
          obs.turn = w.steps - 1;
          obs.glow = 0.5f * w.steps;
        }
    """)
    seen = spaces.Dict(
        turn=spaces.Discrete(5, start=-1), lit=spaces.MultiBinary(3), glow=spaces.Box(0, 9, ())
    )
    team = Team("agent", ["agent"], seen, spaces.MultiBinary(3))
    state = {"lit": Field((3,), np.int8)}
    return Spec(
        name="lamps", rules=rules, teams=[team], state=state, time_limit=3, action_mask="advisory"
    )


@pytest.mark.filterwarnings("error", "ignore:.*alternative render modes")
def test_one_env_passes_gymnasiums_check_and_can_be_flattened(lamps):
    for spec, size in [(signpost(), 4), (lamps, 9)]:
        check_env(GymnasiumEnv(spec))
        env = wrappers.FlattenObservation(GymnasiumEnv(spec))
        assert env.reset(seed=0)[0].shape == env.step(env.action_space.sample())[0].shape == (size,)


def test_one_envs_discrete_observation_is_a_scalar_that_can_key_a_table():
    env = GymnasiumEnv(signpost())
    sign, _ = env.reset(seed=0)
    for _ in range(4):
        assert type(sign) is np.int64
        sign, reward, *_ = env.step({10: 0, 11: 1, 12: 2, 13: 3}[sign])
        assert reward == 1


def test_a_multi_binary_mask_is_in_the_form_that_sample_takes(lamps):
    env = GymnasiumEnv(lamps)
    mask = env.reset(seed=0)[1]["action_mask"]
    assert mask.tolist() == [1, 0, 2]
    env.action_space.seed(0)
    assert {tuple(env.action_space.sample(mask)) for _ in range(30)} == {(1, 0, 0), (1, 0, 1)}


@pytest.mark.thorough
def test_so_is_the_mask_of_a_table_of_choices():
    rules = """
        void reset(World&) {}
        bool step(World&) { return false; }
        bool legal(const World&, int, int action) { return action % 3 == 1; }
        void observe(const World&, int, Obs) {}
    """
    team = Team("agent", ["agent"], spaces.Discrete(2), spaces.MultiDiscrete([[2, 3], [3, 3]]))
    env = GymnasiumEnv(Spec(name="table", rules=rules, teams=[team], action_mask="strict"))
    action = env.action_space.sample(env.reset()[1]["action_mask"])
    assert action.tolist() == [[1, 2], [2, 2]]
    env.step(action)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_batch_of_dicts_is_what_sync_vector_env_gives(lamps, mode):
    ours = GpuVectorEnv(lamps, 6, autoreset_mode=mode, device="cpu")
    theirs = SyncVectorEnv([lambda: GymnasiumEnv(lamps)] * 6, autoreset_mode=mode)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    ours.action_space.seed(0)
    for _ in range(8):
        actions = ours.action_space.sample()
        (obs, _, *flags, info), (expected, _, *their_flags, their_info) = (
            env.step(actions) for env in (ours, theirs)
        )
        assert_equal(obs, expected)
        assert_array_equal(flags, their_flags)
        ended = flags[0] | flags[1]
        for slot in np.flatnonzero(ended) if mode is AutoresetMode.SAME_STEP else ():
            final = {name: part[slot] for name, part in info["final_obs"].items()}
            assert_equal(final, their_info["final_obs"][slot])
        if mode is AutoresetMode.DISABLED and ended.any():
            assert_equal(*(env.reset(options={"reset_mask": ended})[0] for env in (ours, theirs)))


@either_library
@pytest.mark.parametrize(("game", "team"), SEATS)
def test_slots_see_what_the_game_gives_in_their_own_space(game, team, device, tensors):
    settings = {"team": team, "autoreset_mode": "same_step", **on(device, tensors)}
    env, native = GpuVectorEnv(GAMES[game](), 3, **settings), make(GAMES[game](), 3, final_obs=True)
    agent, place = env.agents[0], native.team_slice(team)
    assert env.single_observation_space == native.observation_space(agent)
    assert env.single_action_space == native.action_space(agent)
    assert_equal(env.reset(seed=0)[0], by_slot(native, team, native.reset(seed=0).obs))
    env.action_space.seed(0)
    for _ in range(6):
        actions, joint = env.action_space.sample(), native.sample_actions()
        own = actions.reshape(3, len(env.agents), -1)
        joint.reshape(3, len(native.agents), -1)[:, place, : own.shape[2]] = own
        (obs, reward, *_, info), ts = env.step(actions), native.step(joint)
        assert env.observation_space.contains(on_host(obs))
        assert_equal(obs, by_slot(native, team, ts.obs))
        assert_equal(info["final_obs"], by_slot(native, team, ts.final_obs))
        assert_equal(reward, ts.reward[:, place].ravel())


def test_a_dicts_parts_are_views_of_the_steps_array():
    env = GpuVectorEnv(pantry(), 3, device="cpu")
    obs, _ = env.reset(seed=0)
    assert all(np.shares_memory(obs[name], env._slots.latest.obs) for name in ("shelf", "steps"))


def test_gymnasiums_own_vector_wrappers_take_dicts():
    env = wrappers.vector.FlattenObservation(GpuVectorEnv(pantry(), 3, device="cpu"))
    assert env.reset(seed=0)[0].shape == env.step(env.action_space.sample())[0].shape == (6, 12)
    env = wrappers.vector.DictInfoToList(GpuVectorEnv(pantry(), 3, autoreset_mode="same_step"))
    env.reset(seed=0)
    infos = [env.step(env.action_space.sample())[4][1] for _ in range(5)]
    assert ["final_obs" in info for info in infos] == [False] * 4 + [True]
    assert (infos[4]["final_obs"]["steps"], infos[4]["final_obs"]["cook"]) == (5, 1)


@pytest.mark.parametrize(
    ("team", "complaint"),
    [
        (None, "one observation space, but 'guessers' has Dict.* and 'thrower' has Dict"),
        (["guesser_1", "ringer"], "one observation space, .* and 'ringer' has Box"),
    ],
)
def test_teams_whose_observations_cannot_be_one_are_told_to_pass_team(team, complaint):
    with pytest.raises(ValueError, match=f"{complaint}.*Pass team="):
        GpuVectorEnv(fair(), 2, team=team, device="cpu")


@pytest.mark.thorough
def test_a_box_of_actions_shares_no_slots_with_choices(tmp_path):
    (rules := tmp_path / "idle.cuh").write_text("""
        void reset(World&) {}
        bool step(World& w) { w.reward[1] = w.action[1]; return false; }
        void observe(const World&, int, Obs) {}
    """)
    seen = spaces.Discrete(2)
    kinds = {"chooser": spaces.Discrete(2), "slider": spaces.Box(-1, 1, ())}
    spec = Spec(name="idle", rules=rules, teams=[Team(k, [k], seen, v) for k, v in kinds.items()])
    with pytest.raises(ValueError, match=r"one action space.*'slider' has Box.*Pass team="):
        GpuVectorEnv(spec, 2, device="cpu")
    env = GpuVectorEnv(spec, 2, team="slider", device="cpu")
    env.reset(seed=0)
    assert env.step([0.25, -3])[1].tolist() == [0.25, -1]


@pytest.mark.thorough
def test_dicts_in_different_orders_share_no_slots():
    chooser, pair, *others = (spec := medley()).teams
    backwards = spaces.Dict(list(reversed(pair.observation_space.spaces.items())))
    teams = [chooser, dataclasses.replace(pair, observation_space=backwards), *others]
    with pytest.raises(ValueError, match="Pass team="):
        GpuVectorEnv(dataclasses.replace(spec, teams=teams), team=["chooser", "pair"], device="cpu")


def test_choices_of_different_kinds_share_a_multi_discrete(device):
    env = GpuVectorEnv(medley(), 2, team=["chooser", "pair", "bits"], device=device, arrays="numpy")
    assert env.single_action_space == spaces.MultiDiscrete([3, 4, 2])
    obs, info = env.reset(seed=0)
    assert obs["picture"][:, 0, :, 0].argmax(1).tolist() == [0, 1, 2] * 2
    assert info["action_mask"][:3].tolist() == [
        [1, 1, 1, 1, 0, 0, 0, 1, 0],
        [1, 1, 0, 1, 1, 1, 1, 1, 0],
        [1, 1, 0, 1, 1, 0, 0, 1, 1],
    ]
    env.step(largest := env.action_space.nvec - 1)
    assert heard(env)[1, :3].tolist() == largest[:3].tolist() == [[2, 0, 0], [1, 3, 0], [1, 1, 1]]


@either_library
def test_functions_get_their_teams_values_and_masks_and_give_its_actions(device, tensors):
    def guess(obs, action_mask):
        assert to_numpy(action_mask).tolist() == [[True, True, False]] * 8
        return obs["prize"]

    def throw(obs, action_mask):
        assert action_mask is None
        return np.tile(to_numpy(obs["prize"]), 2) / 4

    opponents = {"guessers": [guess, guess], "thrower": [throw, throw]}
    env = GpuVectorEnv(fair("strict"), 4, opponents=opponents, **on(device, tensors))
    obs, info = env.reset(seed=0)
    assert to_numpy(info["action_mask"]).tolist() == [[1, 1, 1, 1, 0, 1]] * 4
    env.step(np.ones((4, 3), bool))
    for prize, actions in zip(to_numpy(obs)[:, 0], heard(env).tolist(), strict=True):
        assert actions == [[prize, 0, 0], [prize, 0, 0], [prize / 4, prize / 4, 0], [1, 1, 1]]


def test_a_box_team_has_no_mask_and_a_choice_beside_it_is_still_checked():
    env = GpuVectorEnv(fair("strict"), 2, team="thrower", device="cpu")
    assert "action_mask" not in env.reset(seed=0)[1]
    env = GpuVectorEnv(fair(), 2, team="guesser_1", device="cpu")
    env.reset(seed=0)
    for bad in (0.5, 1 + 1e-12, 3, 2**40):
        with pytest.raises(ValueError, match=r"'guesser_1'.*whole number"):
            env.step([0, bad])


@either_library
def test_a_dicts_boxes_are_normalised_and_its_choices_are_left_alone(device, tensors):
    settings = {"autoreset_mode": "same_step", **on(device, tensors)}
    raw, bare = (GpuVectorEnv(pantry(), 4, **settings) for _ in range(2))
    scaler = NormalizeObservation(bare)
    env = RecordEpisodeStatistics(NormalizeReward(scaler))
    moments = {"shelf": RunningMeanStd(shape=(2, 3)), "steps": RunningMeanStd()}

    def check(found, given, update=True):
        found, given = on_host(found), on_host(given)
        assert env.observation_space.contains(found)
        for name, own in moments.items():
            if update:
                own.update(given[name])
            expected = (given.pop(name) - own.mean) / np.sqrt(own.var + 1e-8)
            assert_allclose(found.pop(name), expected, atol=1e-4)
        assert_equal(found, given)

    check(env.reset(seed=0)[0], raw.reset(seed=0)[0])
    raw.action_space.seed(0)
    for _ in range(6):
        actions = raw.action_space.sample()
        (obs, *_, info), (given, *_, raw_info) = env.step(actions), raw.step(actions)
        check(obs, given)
        check(info["final_obs"], raw_info["final_obs"], update=False)
    check(scaler.observations(given), given, update=False)
    assert (scaler.obs_rms.mean.shape, env.episode_count) == ((7,), 8)


def test_a_dict_with_no_box_cannot_be_normalised():
    env = wrappers.vector.FilterObservation(GpuVectorEnv(pantry(), device="cpu"), ["cook"])
    with pytest.raises(ValueError, match="Only a Dict's Boxes are normalised"):
        NormalizeObservation(env)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_go_on_alike(clone, lamps):
    for env in (
        NormalizeObservation(GpuVectorEnv(fair(), 3, team="guessers")),
        GymnasiumEnv(lamps),
    ):
        env.reset(seed=0)
        twin, actions = clone(env), env.action_space.sample()
        assert_equal(twin.step(actions)[0], env.step(actions)[0])


@pytest.mark.thorough
def test_a_trained_policy_plays_each_kind_of_seat():
    policy = Trainer(fair(), num_envs=4, device="cpu").policy
    env = GpuVectorEnv(fair(), 64, team="guesser_1", opponents=policy, device="cpu")
    env.reset(seed=0)
    env.step(np.full(64, 2))
    guesser, learner, thrower, ringer = heard(env).swapaxes(0, 1)
    assert (set(guesser[:, 0]), set(learner[:, 0]), set(ringer.ravel())) == ({0, 1, 2}, {2}, {0, 1})
    assert not guesser[:, 1:].any()
    assert (thrower[:, :2] % 1).any(axis=0).all()
