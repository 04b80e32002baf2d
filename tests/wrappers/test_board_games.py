"""A `board_game`'s AEC form shows all that PettingZoo's own board games show, at every turn."""

import copy
import dataclasses

import numpy as np
import pytest
from pettingzoo.classic.tictactoe import tictactoe
from pettingzoo.test import api_test
from pettingzoo.utils.wrappers import TerminateIllegalWrapper

import gpu_pz
from gpu_pz.wrappers import AECEnv, BatchedParallelEnv, ParallelEnv
from tests.toy_games import nim
from tests.toy_games.tic_tac_toe import tic_tac_toe

# The second player wins, and only square 0 is left.
ONLY_ZERO_LEFT = [1, 2, 3, 5, 4, 7, 6, 8]
DRAW = [0, 1, 2, 4, 3, 5, 7, 6, 8]


def all_that_shows(env):
    seen = {
        agent: {key: (part.dtype, part.tolist()) for key, part in env.observe(agent).items()}
        for agent in env.possible_agents
    }
    names = "agents agent_selection rewards _cumulative_rewards terminations truncations infos"
    return {name: getattr(env.unwrapped, name) for name in names.split()} | seen


def play_both(ours, theirs, choose):
    ours.reset()
    theirs.reset()
    while theirs.agents:
        assert all_that_shows(ours) == all_that_shows(theirs)
        observation, _, terminated, truncated, _ = theirs.last()
        action = None if terminated or truncated else choose(observation["action_mask"])
        ours.step(action)
        theirs.step(action)
    assert all_that_shows(ours) == all_that_shows(theirs)


def after(moves, env):
    env.reset()
    for move in moves:
        env.step(move)
    return env


def test_random_games_are_the_originals():
    ours, theirs, rng = AECEnv(tic_tac_toe()), tictactoe.raw_env(), np.random.default_rng(0)
    for _ in range(200):
        play_both(ours, theirs, lambda mask: rng.choice(np.flatnonzero(mask)))


@pytest.mark.parametrize(("moves", "mask"), [(ONLY_ZERO_LEFT, [1] + [0] * 8), (DRAW, [0] * 9)])
def test_a_last_mask_of_action_0_is_told_from_an_empty_one(moves, mask):
    ours, theirs = after(moves, AECEnv(tic_tac_toe())), after(moves, tictactoe.raw_env())
    assert all(ours.terminations.values())
    assert ours.last()[0]["action_mask"].tolist() == mask
    assert all_that_shows(ours) == all_that_shows(theirs)


def test_an_illegal_move_ends_the_game_as_in_the_original_once_wrapped():
    ours, theirs = TerminateIllegalWrapper(AECEnv(tic_tac_toe()), -1), tictactoe.env()
    rng = np.random.default_rng(0)
    for _ in range(100):
        play_both(ours, theirs, lambda mask: rng.integers(9))


def test_unwrapped_an_illegal_move_is_refused_and_the_turn_stays():
    env = after([4], AECEnv(tic_tac_toe()))
    with pytest.raises(ValueError, match="player_2"):
        env.step(4)
    assert all_that_shows(env) == all_that_shows(after([4], tictactoe.raw_env()))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoo_accepts_it():
    api_test(AECEnv(tic_tac_toe()), num_cycles=50)


def test_the_time_limit_too_passes_the_turn_on():
    env = after([4, 0, 8], AECEnv(tic_tac_toe(), max_cycles=3))
    observation, _, terminated, truncated, _ = env.last()
    assert (env.agent_selection, terminated, truncated) == ("player_2", False, True)
    assert observation["action_mask"].sum() == 6


def test_a_copy_ends_as_the_game_does():
    env = after(DRAW, AECEnv(tic_tac_toe()))
    assert all_that_shows(copy.deepcopy(env)) == all_that_shows(env)


def test_without_the_flag_the_last_turns_begin_with_the_first_player():
    env = after(DRAW, AECEnv(tic_tac_toe(board_game=False)))
    assert env.agent_selection == "player_1"
    assert env.last()[0]["action_mask"].tolist() == [1] + [0] * 8
    assert env.infos["player_1"].keys() == {"acting", "action_mask"}


@pytest.mark.thorough
def test_the_other_forms_keep_an_action_to_sample():
    spec, stand_in = dataclasses.replace(nim(), board_game=True), [1, 0, 0]
    assert gpu_pz.make_single(spec).reset(seed=0).action_mask[0, 1].tolist() == stand_in
    assert ParallelEnv(spec).reset()[0]["player_1"]["action_mask"].tolist() == stand_in
    assert BatchedParallelEnv(spec).reset()[0]["player_1"]["action_mask"].tolist() == [stand_in]
    assert after([], AECEnv(spec)).observe("player_1")["action_mask"].tolist() == [0, 0, 0]


def test_only_one_env_ends_with_an_empty_mask():
    batch = gpu_pz.make(tic_tac_toe(), device="cpu", autoreset="disabled")
    for env, last in ((batch, [1] + [0] * 8), (gpu_pz.make_single(tic_tac_toe()), [0] * 9)):
        env.reset(seed=0)
        ts = [env.step([[move, move]]) for move in DRAW][-1]
        assert ts.action_mask.tolist() == env.observe().action_mask.tolist() == [[last, last]]


@pytest.mark.thorough
def test_a_mask_that_only_advises_stays_in_the_infos():
    env = after([0], AECEnv(dataclasses.replace(nim("advisory"), board_game=True)))
    masks = [{key: mask.tolist() for key, mask in info.items()} for info in env.infos.values()]
    assert masks == [{"action_mask": [0, 0, 0]}, {"action_mask": [1, 1, 1]}]
