"""Training and evaluation report a game's own score, each agent's return and each episode."""

import copy
import csv
import dataclasses
import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from gpu_pz import Score
from gpu_pz.train import Trainer, cross_play, evaluate, train
from gpu_pz.train._runs import curves
from gpu_pz.train._runs.measures import Totals
from gpu_pz.train._runs.tables import write_csv
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished
from tests.train.test_seats import LEAVE, STAY, always

QUIET = {"episodes": 4, "progress": False}
SHORT_ROLLOUTS = BRIEF | {"rollout_steps": 4, "total_steps": 192}


def scored(info="played", summed=False, name="moves"):
    return dataclasses.replace(survivors(), score=Score(name, info, summed))


def steady(game):
    """Episodes of 6 steps, in each of which the keeper plays 2 and the others play 0."""
    return {
        "keeper": always(2, game),
        "runner_1": always(STAY, game),
        "runner_2": always(STAY, game),
    }


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("seed", range(5))
def test_totals_are_those_of_adding_a_step_at_a_time(seed):
    rng = np.random.default_rng(seed)
    steps, env = rng.integers(1, 9), SimpleNamespace(num_envs=5, agents="ab", device="cpu")
    totals, expected = Totals(env, "gain"), np.zeros((5, 2))
    for _ in range(6):
        gain, done = rng.integers(-9, 9, (steps, 5, 2)), rng.random((steps, 5)) < 0.25
        rollout = SimpleNamespace(info={"gain": torch.tensor(gain)}, done=torch.tensor(done))
        for t, found in enumerate(totals.after(rollout)):
            expected += gain[t]
            assert found.tolist() == expected.tolist()
            expected[done[t]] = 0


def test_a_score_counts_whole_episodes_across_rollouts_and_checkpoints(device, tmp_path):
    how = SHORT_ROLLOUTS | {"opponents": steady(scored()), "device": device}
    unbroken, resumed = (Trainer(scored(), **how) for _ in "ab")
    next(iter(unbroken))
    unbroken.save(tmp_path / "early.pt")
    resumed.restore(tmp_path / "early.pt")
    for trainer in copy.deepcopy(unbroken), unbroken, resumed:
        found = [figures.get("moves/keeper") for figures in finished(trainer).history]
        assert found == [None, 12, 12, None, 12, 12]


def test_a_checkpoint_without_totals_resumes_and_scores_no_part_of_an_episode(tmp_path):
    trainer = Trainer(scored(), opponents=steady(scored()), **SHORT_ROLLOUTS)
    next(iter(trainer))
    trainer.save(tmp_path / "old.pt")
    saved = torch.load(tmp_path / "old.pt")
    del saved["memories"]
    torch.save(saved, tmp_path / "old.pt")
    trainer.restore(tmp_path / "old.pt")
    found = [(row.get("return/keeper"), row.get("moves/keeper")) for row in trainer]
    assert found[:2] == [(6, None), (6, 12)]


@pytest.mark.parametrize(
    ("info", "summed", "keeper", "runners", "first_runner"),
    [("played", False, 2, 1, 1), ("played", True, 2, 3, 3), (None, True, 1, 3, 3)],
)
def test_an_evaluation_gives_the_score(info, summed, keeper, runners, first_runner, device):
    game = scored(info, summed)
    leaver, how = always(LEAVE, game), {"opponents": {"keeper": always(2, game)}, "device": device}
    result = evaluate(leaver, episodes=3, **how)
    assert {team: own.mean for team, own in result.scores.items()} == {
        "keeper": keeper,
        "runners": runners,
    }
    assert (result.score_name, result.returns["runners"].mean) == ("moves", 1)
    assert cross_play([leaver], episodes=3, **how).mean.tolist() == [[first_runner]]


def test_an_evaluation_has_each_episode_and_is_still_plain_data():
    result = evaluate(Trainer(scored(), **BRIEF).policy, episodes=30, device="cpu")
    each = pickle.loads(pickle.dumps(result)).episodes
    assert each["moves/keeper"].mean() == result.scores["keeper"].mean
    assert each["agent_return/runner_2"].mean() == result.agent_returns["runner_2"].mean
    assert each["return/keeper"].tolist() == each["episode_length"].tolist()
    assert len(set(each["episode_length"])) > 1
    assert json.loads(json.dumps(dataclasses.asdict(result)))["unfinished"] == 0


def test_training_has_each_agents_return_where_the_teams_is_always_zero():
    figures = next(iter(Trainer(nim(), **BRIEF)))
    assert figures["return/players"] == 0
    assert figures["agent_return/player_0"] == pytest.approx(-figures["agent_return/player_1"])
    assert figures["agent_return/player_0"] != 0


def test_a_crowd_has_only_its_least_and_greatest_returns(monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.measures._MOST_AGENTS_NAMED", 3)
    how = {"opponents": {"runners": always(STAY), "runner_1": always(LEAVE)}}
    figures = next(iter(Trainer(survivors(), **how, **BRIEF)))
    assert {name: x for name, x in figures.items() if "_return/" in name} == {
        "min_return/runners": 1,
        "max_return/runners": 6,
    }


@pytest.mark.parametrize("name", ["return", "entropy"])
def test_a_score_may_not_hide_another_figure(name):
    with pytest.raises(ValueError, match=f"{name}/keeper is already a figure"):
        Trainer(scored(name=name), **BRIEF)


@pytest.mark.thorough
def test_overcookeds_score_is_its_unshaped_return():
    policy = Trainer("overcooked_v0", options={"old_dynamics": True}, **BRIEF).policy
    plain, shaped = (
        evaluate(policy, options={"reward_shaping": x}, episodes=60, device="cpu") for x in (0, 1)
    )
    assert shaped.returns["agent"].mean > plain.returns["agent"].mean > 0
    assert shaped.scores == plain.scores == plain.returns


def test_a_folder_has_the_settings_and_tables_of_every_call_that_shares_it(tmp_path, monkeypatch):
    how = {"out": tmp_path, "sweep": {"clip": [0.1, 0.3]}, **QUIET, **BRIEF}
    with monkeypatch.context() as patch:
        patch.setattr("gpu_pz.train._runs.experiment.draw_curves", lambda *_: None)
        runs = train(scored(), seed=1, **how).runs
    runs += train(scored(), **how).runs
    runs.sort(key=lambda run: (run.settings["clip"], run.seed))
    settings = json.loads((tmp_path / "settings.json").read_text())
    assert (settings["environment"], settings["settings"]["hidden"]) == ("survivors", [8])
    assert settings["runs"] == [{"clip": run.settings["clip"], "seed": run.seed} for run in runs]
    results = rows_of(tmp_path / "results.csv")
    assert [(float(row["moves/keeper"]), float(row["margin/moves/keeper"])) for row in results] == [
        dataclasses.astuple(run.evaluation.scores["keeper"]) for run in runs
    ]
    assert [{k: float(x) for k, x in row.items()} for row in rows_of(tmp_path / "history.csv")] == [
        {**label, **figures}
        for label, run in zip(settings["runs"], runs, strict=True)
        for figures in run.history
    ]
    assert Image.open(tmp_path / "curves.png").size == (1000, 350)


def test_no_text_in_a_table_is_a_formula(tmp_path):
    write_csv(tmp_path / "t.csv", [{"=a": "@b", "c": -1.5}, {"c": "é,\n"}])
    assert rows_of(tmp_path / "t.csv") == [{"'=a": "'@b", "c": "-1.5"}, {"'=a": "", "c": "é,\n"}]


def test_a_curves_band_is_the_error_over_seeds_that_end_at_different_steps():
    histories = {
        ("", 0): [{"steps": n, "return/a": n} for n in (1, 2, 4)],
        ("", 1): [{"steps": 1}, {"steps": 2, "return/a": 0}, {"steps": 3, "return/a": 1}],
    }
    ((panel,),) = curves.rows_of_panels(histories, "return", ["a"]).values()
    steps, mean, margin = curves.mean_of(panel[""])
    assert (steps.tolist(), mean.tolist()) == ([2, 3, 4], [1, 2, 2.5])
    assert margin == pytest.approx([1, 1, 1.5])


def test_a_long_curve_of_training_is_averaged_down_to_a_hundred_points():
    histories = {("", 0): [{"steps": n, "return/a": n % 2} for n in range(1000)]}
    ((panel,),) = curves.rows_of_panels(histories, "return", ["a"]).values()
    steps, mean, _ = curves.mean_of(panel[""])
    assert (steps.tolist(), mean.tolist()) == ([4.5 + 10 * n for n in range(100)], [0.5] * 100)


@pytest.mark.filterwarnings("error")
def test_evaluations_that_nobody_asked_for_bring_no_cautions(tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.experiment.draw_curves", lambda *_: None)
    game = dataclasses.replace(echo(), cautions=lambda env: ["Too few"] * (env.num_envs < 4))
    how = QUIET | BRIEF | {"rollout_steps": 1, "num_envs": 20, "total_steps": 600}
    (run,) = train(game, out=tmp_path, **how).runs
    assert "eval/return/long" in run.history[-1]
    with pytest.raises(UserWarning, match="Too few"):
        train(game, eval_every=300, eval_episodes=3, **how)


@pytest.mark.thorough
def test_a_run_whose_episodes_all_end_together_is_evaluated_for_its_curve(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "gpu_pz.train._runs.experiment.draw_curves",
        lambda path, title, *rest: drawn.append(curves.rows_of_panels(*rest)),
    )
    how = QUIET | BRIEF | {"rollout_steps": 1, "num_envs": 20, "total_steps": 600}
    (run,) = train(echo(), out=tmp_path / "together", **how).runs
    assert sum("return/long" in figures for figures in run.history) == 3
    assert {when: len(row[0][""][0].steps) for when, row in drawn[0].items()} == {"evaluation": 20}
    assert train(echo(), **how).runs[0].history == finished(Trainer(echo(), **run.settings)).history

    train(echo(), out=tmp_path / "often", **how | {"rollout_steps": 10, "num_envs": 2})
    assert list(drawn[1]) == ["training"]
