"""PettingZoo's three forms give and take each agent's own spaces."""

import copy
import pickle
import sys

import numpy as np
import pettingzoo.test as official
import pytest
import torch
from gymnasium.vector.utils import batch_space

import gpu_pz
from gpu_pz.wrappers import AECEnv, BatchedParallelEnv, ParallelEnv
from tests.helpers import make
from tests.toy_games import fair, pantry, signpost
from tests.wrappers.spaces.games import GAMES, assert_equal, heard, on_host

pytestmark = [
    pytest.mark.usefixtures("debug_build"),
    pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test"),
]
every_game = pytest.mark.parametrize("game", GAMES)
FAIR_PLAY = {"guesser_0": 1, "guesser_1": 0, "thrower": [0.25, 7], "ringer": [1, 0, 1]}
FAIR_HEARD = [[1, 0, 0], [0, 0, 0], [0.25, 2, 0], [1, 0, 1]]


def own_actions(env, joint):
    """[N, ...] for each agent, in its space's dtype."""
    columns = joint.reshape(len(joint), len(env.possible_agents), -1).swapaxes(0, 1)
    return {
        agent: own[:, : np.prod(space.shape, dtype=int)]
        .reshape(-1, *space.shape)
        .astype(space.dtype)
        for (agent, space), own in zip(env.action_spaces.items(), columns, strict=True)
    }


def without_mask(observation):
    return observation.get("observation", observation) if type(observation) is dict else observation


@every_game
def test_pettingzoos_own_tests_pass(game, monkeypatch):
    if game not in ("pantry", "signpost"):
        # Its advice on style compares each array with the first agent's, and fails on a dict.
        module = sys.modules[official.api_test.__module__]
        advise = module.test_observation
        monkeypatch.setattr(
            module, "test_observation", lambda seen, _, name: advise(seen, seen, name)
        )
    official.api_test(AECEnv(GAMES[game]()), num_cycles=10)
    official.parallel_api_test(ParallelEnv(GAMES[game]()), num_cycles=5)


@every_game
def test_one_env_gives_what_the_game_gives(game):
    env, native = ParallelEnv(GAMES[game]()), gpu_pz.make_single(GAMES[game]())
    history = [(env.reset(seed=0)[0], native.reset(seed=0))]
    while env.agents:
        joint = native.sample_actions()
        actions = {agent: own[0] for agent, own in own_actions(env, joint).items()}
        history.append((env.step(actions)[0], native.step(joint)))
    for observations, ts in history:
        for (agent, seen), row in zip(observations.items(), ts.obs[0], strict=True):
            assert env.observation_space(agent).contains(seen)
            assert_equal(without_mask(seen), native.as_observation(agent, row))


@every_game
@pytest.mark.parametrize("arrays", [None, "torch"])
def test_a_batch_gives_what_the_game_gives(game, arrays, device):
    env = BatchedParallelEnv(GAMES[game](), 3, device=device, arrays=arrays, final_obs=True)
    native = make(GAMES[game](), 3, final_obs=True, global_state=True)
    env.reset(seed=0), native.reset(seed=0)
    for _ in range(6):
        joint = native.sample_actions()
        actions = {agent: env.batch.asarray(own) for agent, own in own_actions(env, joint).items()}
        (observations, *_, infos), ts = env.step(actions), native.step(joint)
        assert_equal(env.state(), ts.global_state)
        for index, (agent, seen) in enumerate(observations.items()):
            assert batch_space(env.observation_space(agent), 3).contains(on_host(seen))
            assert_equal(without_mask(seen), native.as_observation(agent, ts.obs[:, index]))
            final = native.as_observation(agent, ts.final_obs[:, index])
            assert_equal(infos[agent]["final_obs"], final)


def test_discrete_values_are_scalars_and_a_batchs_parts_are_views():
    assert type(ParallelEnv(signpost()).reset()[0]["agent"]) is np.int64
    assert type(ParallelEnv(pantry()).reset()[0]["cook_1"]["cook"]) is np.int64
    env = BatchedParallelEnv(pantry(), 3, device="cpu")
    assert np.shares_memory(env.reset()[0]["cook_1"]["shelf"], env._latest.obs)


@pytest.mark.parametrize("form", [ParallelEnv, BatchedParallelEnv])
def test_a_strict_mask_lies_beside_a_dict_and_a_box_team_has_none(form):
    observations, infos = form(fair("strict")).reset(seed=0)
    assert list(observations["guesser_0"]["observation"]) == ["prize", "last"]
    assert observations["guesser_0"]["action_mask"].ravel().tolist() == [1, 1, 0]
    assert observations["ringer"]["action_mask"].ravel().tolist() == [2, 2, 1]
    assert list(observations["thrower"]) == ["last", "prize"]
    assert ["action_mask" in info for info in infos.values()] == [True, True, False, True]


def test_the_aec_form_checks_each_action_as_its_own_kind():
    env = AECEnv(fair("strict"))
    env.reset(seed=0)
    wrong = {"guesser_0": 2, "guesser_1": 0.5, "thrower": [np.nan, 0], "ringer": [1, 1, 0]}
    for agent, action in FAIR_PLAY.items():
        with pytest.raises(ValueError, match=f"Bad action .* for agent '{agent}'"):
            env.step(wrong[agent])
        env.step(action)
    assert heard(env)[0].tolist() == FAIR_HEARD


def test_a_batch_joins_lists_and_columns_of_different_kinds():
    env = BatchedParallelEnv(fair(), 2, device="cpu")
    env.reset(seed=0)
    actions = {agent: [action] * 2 for agent, action in FAIR_PLAY.items()}
    env.step(actions | {"guesser_0": [[1], [1]]})
    assert heard(env).tolist() == [FAIR_HEARD] * 2
    with pytest.raises(ValueError, match=r"'guesser_1' must have shape \(2,\)"):
        env.step(actions | {"guesser_1": np.zeros((2, 3))})


def test_half_floats_do_not_round_another_teams_choices():
    env = BatchedParallelEnv(fair(), 1, device="cpu", arrays="torch")
    env.reset(seed=0)
    actions = {agent: torch.tensor([action]) for agent, action in FAIR_PLAY.items()}
    with pytest.raises(ValueError, match="Bad action 257"):
        env.step(
            actions | {"guesser_0": torch.tensor([257]), "thrower": torch.ones(1, 2).bfloat16()}
        )


def test_each_agents_dict_is_seeded_apart():
    first, second = ParallelEnv(pantry()).observation_spaces.values()
    first.seed(0), second.seed(0)
    assert_equal(first.sample(), second.sample())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_go_on_alike(clone):
    columns = {agent: [action] for agent, action in FAIR_PLAY.items()}
    for form, actions in [(ParallelEnv, FAIR_PLAY), (BatchedParallelEnv, columns)]:
        env = form(fair("strict"))
        env.reset(seed=0)
        twin = clone(env)
        assert_equal(twin.step(actions)[0], env.step(actions)[0])
