"""The example of two levels of government is the game that it says, and both levels learn."""

import re
import runpy
import sys

import numpy as np
import pytest

import gpu_pz
from gpu_pz import _registry
from gpu_pz._cli.playing.match import Match
from gpu_pz.testing import check_env
from tests.helpers import ROOT

SCRIPT = ROOT / "examples" / "epidemic.py"


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(_registry, "_factories", dict(_registry._factories))


@pytest.fixture
def example():
    return runpy.run_path(str(SCRIPT))


def actions_of(env, stringency, subsidy):
    actions = np.zeros(env.action_shape, np.float32)
    actions[:, :-1, 0], actions[:, -1] = stringency, subsidy
    return actions


@pytest.mark.thorough
def test_the_rules_masks_and_observations_match_the_reference(example):
    def reference(world, actions):
        after = example["reference"](world, actions)
        levels, kind, week = after["stringency"], world["kind"], world["steps"]
        mask = (after["cooldown"][:, None] == 0) | (levels[:, None] == np.arange(5))
        shares = {name: after[name] for name in ("susceptible", "infected")}
        local = shares | {"stringency": levels, "cooldown": after["cooldown"], "week": [week] * 51}
        local |= {"contacts": world["strain"] * world["contacts"], "beds": world["beds"]}
        local |= {"subsidy": after["subsidy"][kind]}
        regions = [{name: values[at] for name, values in local.items()} for at in range(51)]
        planner = {
            name: np.bincount(kind, world["population"] * values)
            for name, values in (shares | {"closed": levels / 4}).items()
        }
        return after | {
            "obs": [*regions, planner | {"week": week}],
            "action_mask": np.vstack([mask, np.zeros(5, bool)]),
        }

    assert check_env(example["spec"](), reference, steps=51, cuda=False)["reference"] == "passed"


def test_a_region_keeps_to_its_choice_and_the_planner_decides_every_four_weeks(example):
    with gpu_pz.make("epidemic", device="cpu") as env:
        steps = [env.reset(seed=0)] + [env.step(actions_of(env, 2, week / 10)) for week in range(6)]
        assert [step.action_mask[0, 0].sum() for step in steps] == [5, 1, 1, 1, 5, 5, 5]
        assert np.flatnonzero([step.acting[0, -1] for step in steps]).tolist() == [0, 4]
        assert env.state["subsidy"][0] == pytest.approx([0.4, 0.4])


def test_the_best_constant_stringency_is_no_extreme_and_rises_with_the_subsidy(example):
    def mean_return(stringency, subsidy):
        env.reset(seed=0)
        for _ in range(52):
            step = env.step(actions_of(env, stringency, subsidy))
        return step.episode_return[:, :-1].mean()

    with gpu_pz.make("epidemic", 32, device="cpu") as env:
        best = [np.argmax([mean_return(level, paid) for level in range(5)]) for paid in (0, 0.75)]
    assert best == [1, 3]


@pytest.mark.thorough
def test_each_level_learns_to_beat_random_play_and_its_best_constant(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), "--steps", "150000", "--episodes", "100"])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    printed = capsys.readouterr().out
    rows = re.findall(r"^(\w+ \w+ ?\w*).*?(-\S+) ± \S+ +(-\S+) ±", printed, re.MULTILINE)
    regions, planner = ({row[0].strip(): float(row[at]) for row in rows} for at in (1, 2))
    assert regions["Both trained"] > regions["Best constant stringency"] + 2
    assert regions["Best constant stringency"] > regions["Random regions"]
    assert planner["Both trained"] > planner["Best constant subsidies"] + 0.2
    assert planner["Best constant subsidies"] > planner["Random planner"]
    assert planner["Both trained"] > planner["No subsidies"] + 1
    assert "no model of real policy" in printed


@pytest.mark.thorough
def test_play_shows_a_lone_regions_move_without_the_padding(example):
    with gpu_pz.make("epidemic", num_regions=1, device="cpu") as env:
        match = Match(env, "planner", lambda _: actions_of(env, 3, 0), seed=0)
        match.step([0.5, 0.5])
        match.step()
    assert match.lone_move == ("region_0", 3)
