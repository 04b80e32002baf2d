"""Seeds and sweeps train together, and each run is what it would be alone."""

import math

import pytest
import torch

from gpu_pz.train import Trainer, evaluate, train
from gpu_pz.train._runs import turns
from gpu_pz.train._runs.cohort import Cohort
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.runs import cohort_of, to_the_end

QUIET = {"episodes": 4, "progress": False}
OTHER_RATES = {"learning_rate": 0.02, "entropy_bonus": 0.3, "gamma": 0.5, "gae_lambda": 0.1}
OTHER_RATES |= {"clip": 0.001, "max_grad_norm": 0.001}


@pytest.fixture
def cohort_sizes(monkeypatch):
    sizes, start = [], Cohort.start

    def noting(recipes, device):
        sizes.append(len(recipes))
        return start(recipes, device)

    monkeypatch.setattr(Cohort, "start", noting)
    return sizes


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (nim(), {"critic": "central"}),
        (echo(), {}),
        (echo(continuous=True), {}),
        (survivors(), {"anneal": {"wage": (2, 0)}, "opponents": {"keeper": "random"}}),
        ("simple_tag_v4", {"policies": "shared"}),
        # An env's layout follows from its place in the batch.
        (
            "overcooked_v0",
            {"options": {"layout": ["cramped_room", "coordination_ring"], "horizon": 9}},
        ),
    ],
    ids=["central", "multi-discrete", "continuous", "annealed", "shared", "layouts"],
)
def test_a_run_on_the_cpu_is_bit_for_bit_what_it_would_be_alone(game, settings):
    settings = BRIEF | settings | {"num_envs": 7, "rollout_steps": 9, "hidden": (9, 5)}
    each = [(4, {}), (2, OTHER_RATES), (4, OTHER_RATES)]
    cohort = to_the_end(cohort_of(game, each, **settings))
    for run, (seed, own) in enumerate(each):
        alone = finished(Trainer(game, seed=seed, **settings | own))
        assert cohort.ledger.histories[run] == alone.history
        assert weights(cohort.policy(run)) == weights(alone.policy)


@pytest.mark.parametrize("name", OTHER_RATES)
def test_each_setting_of_a_run_takes_effect_in_that_run(name):
    each = [(0, {}), (0, {name: OTHER_RATES[name]}), (0, {})]
    cohort = to_the_end(cohort_of(nim(), each, **BRIEF))
    first, changed, last = (weights(cohort.policy(run)) for run in range(3))
    assert first == last != changed


@pytest.mark.parametrize("game", [nim(), echo(continuous=True)], ids=["masks", "continuous"])
def test_a_run_that_is_all_nan_changes_nothing_in_the_others(game, device):
    settings, each = BRIEF | {"device": device}, [(seed, {}) for seed in range(3)]
    clean, spoiled = (cohort_of(game, each, **settings) for _ in "ab")
    for learner in spoiled.learners:
        for tensor in filter(torch.is_floating_point, learner.state_dict().values()):
            tensor[1] = math.nan
    assert list(to_the_end(spoiled).ledger.failures) == [1]
    for run in (0, 2):
        assert spoiled.ledger.histories[run] == to_the_end(clean).ledger.histories[run]
        assert weights(spoiled.policy(run)) == weights(clean.policy(run))


def test_a_run_that_diverges_is_reported_and_the_others_finish(tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.experiment.draw_curves", lambda *_: None)
    how = {"sweep": {"learning_rate": [1e30, 0.01]}, "out": tmp_path, **QUIET, **BRIEF}
    with pytest.warns(RuntimeWarning, match=r"rate=1e\+30, seed 0\). The loss of players is not"):
        results = train(nim(), **how)
    (run,), (failure,) = results.runs, results.failures
    assert (run.settings["learning_rate"], failure.settings["learning_rate"]) == (0.01, 1e30)
    assert run.history == finished(Trainer(nim(), learning_rate=0.01, **BRIEF)).history
    assert torch.load(tmp_path / "learning_rate=1e+30/seed_0/checkpoint.pt")["steps"] == 0
    with pytest.raises(RuntimeError, match="loss of players is not finite"):
        train(nim(), seeds=2, learning_rate=1e30, **QUIET, **BRIEF)


def test_a_sweep_trains_every_combination_and_groups_those_of_one_shape(cohort_sizes):
    sweep = {"clip": (0.1, 0.3), "hidden": [4, (5, 6)]}
    settings = {name: value for name, value in BRIEF.items() if name != "hidden"}
    results = train(nim(), seed=3, seeds=2, sweep=sweep, **QUIET, **settings)
    assert cohort_sizes == [4, 4]
    assert [(run.settings["clip"], run.settings["hidden"], run.seed) for run in results.runs] == [
        (clip, hidden, seed) for clip in (0.1, 0.3) for hidden in [(4,), (5, 6)] for seed in (3, 4)
    ]
    run = results.runs[6]
    alone = finished(Trainer(nim(), seed=run.seed, device="cpu", **run.settings))
    assert (run.history, weights(run.policy)) == (alone.history, weights(alone.policy))


def test_more_runs_than_fit_in_memory_go_in_even_turns(cohort_sizes, monkeypatch):
    together = train(nim(), seeds=5, **QUIET, **BRIEF)
    alone = Trainer(nim(), **BRIEF)
    one = turns.bytes_of_a_run(alone.config, alone.env)
    for room, expected in [(4, [3, 2]), (0.1, [1] * 5)]:
        cohort_sizes.clear()
        monkeypatch.setattr(turns, "free_memory", lambda _, room=room: room * one / 0.59)
        in_turns = train(nim(), seeds=5, **QUIET, **BRIEF)
        assert cohort_sizes == expected
        assert [run.history for run in in_turns.runs] == [run.history for run in together.runs]


def test_networks_too_large_for_the_fused_passes_take_the_cpu_one_at_a_time(cohort_sizes):
    train(nim(), seeds=2, **QUIET, **BRIEF | {"hidden": (800, 800), "total_steps": 1})
    assert cohort_sizes == [1, 1]


@pytest.mark.parametrize("episodes", [20, 40])
@pytest.mark.parametrize(
    ("game", "opponents"),
    [(survivors(), {"keeper": "random"}), (echo(continuous=True), {}), (nim(), {})],
    ids=["random opponent", "continuous", "masks"],
)
def test_runs_that_are_scored_together_get_the_scores_that_each_would_alone(
    game, opponents, episodes
):
    how = BRIEF | {"opponents": opponents, "learning_rate": 0.1, "progress": False}
    runs = train(game, seeds=3, episodes=episodes, **how).runs
    for run in runs:
        assert run.evaluation == evaluate(run.policy, episodes=episodes, device="cpu")


def test_figures_wait_on_the_device_for_any_number_of_updates(monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.figures.Ledger.MOST_PENDING", 3)
    late = to_the_end(cohort_of(nim(), [(0, {})], **BRIEF))
    assert late.ledger.histories == [finished(Trainer(nim(), **BRIEF)).history]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ([0.1], "sweep must be like"),
        ({"clp": [0.1]}, "Did you mean 'clip'"),
        ({"clip": 0.1}, "needs a list of values for clip"),
        ({"clip": []}, "needs a list of values for clip"),
        ({"critic": "central"}, "needs a list of values for critic"),
        ({"gamma": [0.5, 2]}, "gamma must be from 0 to 1"),
        ({"gamma": [1, 1.0]}, "a value of gamma twice"),
        ({"epochs": [1, 2]}, "epochs is given both as a setting and in the sweep"),
        ({"clip": range(1000), "gamma": range(1000)}, "1,000,000 runs"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_trains(sweep, message, cohort_sizes):
    with pytest.raises((TypeError, ValueError), match=message):
        train(nim(), sweep=sweep, **BRIEF)
    assert cohort_sizes == []
