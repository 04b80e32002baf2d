"""examples/connect_four.py is PettingZoo's connect_four_v3."""

import collections
import runpy
from unittest import mock

import numpy as np
import pytest
from pettingzoo.classic.connect_four import connect_four as original
from pettingzoo.test import api_test

from gpu_pz import _registry
from gpu_pz.testing import check_env, compare
from tests.helpers import ROOT


@pytest.fixture(scope="module")
def example():
    with mock.patch.object(_registry, "_factories", dict(_registry._factories)):
        yield runpy.run_path(str(ROOT / "examples" / "connect_four.py"))


class Counting(original.raw_env):
    """Counts its endings by the first player's reward, and by how many columns are open."""

    def __init__(self):
        super().__init__()
        self.endings = collections.Counter()

    def step(self, action):
        super().step(action)
        if action is not None and self.terminations["player_0"]:
            self.endings[self.rewards["player_0"], self.board[:7].count(0)] += 1


def reluctant(rng):
    """A policy that wins only when it must, so that boards fill up."""

    def wins(column, observation):
        own = observation[..., 0].astype(bool)
        own[5 - observation[:, column].sum(), column] = True
        padded = np.pad(own, 3)
        return any(
            np.all([np.roll(padded, (i * down, i * right), (0, 1)) for i in range(4)], 0).any()
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        )

    def policy(seen, agent):
        columns = rng.permutation(np.flatnonzero(seen["action_mask"]))
        return next((c for c in columns if not wins(c, seen["observation"])), None)

    return policy


def test_random_games_are_the_originals(example):
    summary = compare(example["env"](), original.env(), episodes=50, tolerance=0)
    assert (summary["ended"], summary["skipped"]) == (50, [])


def test_so_are_draws_and_wins_on_a_board_that_is_full_or_nearly(example):
    theirs = Counting()
    compare(example["spec"](), theirs, episodes=30, policy=reluctant(np.random.default_rng(0)))
    assert {(0, 0), (-1, 0), (1, 1), (-1, 1)} <= theirs.endings.keys()


def test_so_are_games_that_an_illegal_move_ends(example, caplog):
    rng = np.random.default_rng(0)
    compare(example["env"](), original.env(), policy=lambda *_: rng.choice([0, 6]))
    assert "Illegal move" in caplog.text


def test_a_start_that_is_copied_decides_who_is_selected(example):
    class SecondBegins(original.raw_env):
        def reset(self, seed=None, options=None):
            super().reset()
            self.agent_selection = self._agent_selector.next()

    def copy_turn(theirs, env):
        env.state["turn"][0] = theirs.agents.index(theirs.agent_selection)

    with pytest.raises(AssertionError, match="at the reset: agent_selection"):
        compare(example["env"](), SecondBegins())
    for every in (False, True):
        how = {"episodes": 3, "sync": copy_turn, "sync_every_step": every}
        assert compare(example["env"](), SecondBegins(), **how)["ended"] == 3


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoo_accepts_it(example):
    api_test(example["env"](), num_cycles=100)


@pytest.mark.thorough
def test_it_is_a_sound_environment(example):
    assert check_env(example["spec"]())["scratch and order"] == "passed"


@pytest.mark.thorough
def test_it_runs_as_a_script(example, capsys):
    example["main"]()
    assert "200 games are the original's" in capsys.readouterr().out
