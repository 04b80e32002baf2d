"""`eval_every`, `keep_every`, `target`, `callback`, `init` and `per_env`."""

import copy
import dataclasses
import math
import runpy
import signal
from pathlib import Path

import pytest
import torch

from gpu_pz.train import Policy, Trainer, cross_play, evaluate, train
from gpu_pz.train._runs.warm_start import weights_in
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.test_checkpoints import during_update, logged, no_pictures  # noqa: F401

QUIET = {"episodes": 4, "progress": False}
HOW = QUIET | BRIEF
# Runners that learn soon stay for all 6 steps, and those that do not stay for 2.
RACE = HOW | {"total_steps": 12 * 64, "eval_every": 64, "eval_episodes": 30}
RATES = {"sweep": {"learning_rate": [0.1, 0.0]}}


def of_training(history):
    return [{k: x for k, x in row.items() if not k.startswith("eval")} for row in history]


def learned(trainer):
    states = (weights_in(learner.state_dict()) for learner in trainer._cohort.learners)
    return [{name: part.tolist() for name, part in state.items()} for state in states]


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_watching_a_run_changes_nothing_in_it(network, tmp_path):
    how = {"opponents": {"keeper": "random"}, "network": network}
    watch = {"eval_every": 150, "eval_episodes": 2, "keep_every": 100, "target": 1e9}
    (run,) = train(survivors(), out=tmp_path, **watch, **how, **HOW).runs
    alone = finished(Trainer(survivors(), **how, **BRIEF))
    assert (of_training(run.history), weights(run.policy)) == (alone.history, weights(alone.policy))
    assert [step for step, _ in logged(tmp_path / "seed_0", "eval/return/runners")] == [192, 256]
    assert [path.stem for path in run.kept] == ["step_0", "step_128", "step_256"]
    assert not run.reached_target


def test_a_callback_sees_each_run_as_it_was_after_every_update():
    seen = []

    def note(run, figures):
        seen.append((run.seed, figures, run.policy))
        assert (run.history[-1], run.settings["epochs"]) == (figures, 1)

    train(nim(), seeds=2, callback=note, **HOW)
    for seed in (0, 1):
        alone = Trainer(nim(), seed=seed, **BRIEF)
        assert [(figures, weights(policy)) for n, figures, policy in seen if n == seed] == [
            (figures, weights(alone.policy)) for figures in alone
        ]


def test_a_run_stops_at_its_target_while_its_cohort_goes_on_and_stays_stopped(tmp_path):
    quick, slow = train(survivors(), target={"runners": 4}, out=tmp_path, **RATES, **RACE).runs
    assert (quick.reached_target, slow.reached_target, len(slow.history)) == (True, False, 12)
    lows = [row["eval/return/runners"] - row["eval_margin/return/runners"] for row in quick.history]
    assert max(lows[:-1], default=0) <= 4 < lows[-1]

    alone = Trainer(survivors(), device="cpu", **quick.settings)
    assert [next(iter(alone)) for _ in lows] == of_training(quick.history)
    assert weights(quick.policy) == weights(Policy.load(quick.checkpoint)) == weights(alone.policy)
    assert quick.evaluation == evaluate(alone.policy, episodes=4, device="cpu")

    again = {"out": tmp_path, "resume": True, "device": "cpu", **QUIET}
    assert train(survivors(), **again).runs[0].history == quick.history
    lifted = train(survivors(), target=math.inf, **again).runs[0]
    assert of_training(lifted.history) == finished(alone).history


@pytest.mark.parametrize(
    ("how", "reached"),
    [
        ({"target": 2.5}, False),
        ({"target": 2.5, "opponents": {"runners": "random"}}, True),
        ({"target": {"keeper": 2.5, "runner_0": 1}}, True),
        ({"target": {"keeper": 2.5, "runner_0": 3}}, False),
    ],
)
def test_a_target_holds_for_every_team_that_learns_or_for_those_that_it_names(how, reached):
    """At random the keeper earns about 3.1, and a runner 2."""
    brief = HOW | {"total_steps": 1, "learning_rate": 0, "eval_episodes": 300}
    assert train(survivors(), **how, **brief).runs[0].reached_target == reached


def test_kept_checkpoints_are_small_make_a_pool_and_are_not_taken_for_runs(tmp_path, monkeypatch):
    how = HOW | {"seeds": 2, "out": tmp_path}
    during_update(monkeypatch, 1, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(nim(), keep_every=128, **how)
    runs = train(nim(), resume=True, **how).runs
    alone = Trainer(nim(), seed=1, **BRIEF)
    stages = [weights(alone.policy), *(weights(alone.policy) for _ in alone)]
    assert [weights(Policy.load(path)) for path in runs[1].kept] == stages[::2]
    saved = torch.load(runs[1].kept[1])
    assert not saved.keys() & {"memories", "snapshots", "history"}
    assert [name for name in saved["learners"][0] if "adam" in name] == []

    for folder, size in [(tmp_path, 2), (tmp_path / "kept", 6), (tmp_path / "kept/seed_1", 3)]:
        assert cross_play(folder, nim(), episodes=1, device="cpu").mean.shape == (size, size)
    pooled = Trainer(nim(), opponents={"player_1": tmp_path / "kept"}, **BRIEF)
    assert len(pooled._cohort.recipes[0].opponents["player_1"]) == 6
    with pytest.raises(ValueError, match=r"is a kept checkpoint.*`init`"):
        alone.restore(runs[1].kept[1])
    runs[1].checkpoint.unlink()
    with pytest.raises(FileExistsError, match="another run's kept checkpoints"):
        train(nim(), resume=True, **how)


@pytest.mark.thorough
def test_the_example_of_fictitious_co_play_runs(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/fictitious_co_play.py"))
    example["main"](steps=6400, partners=2, strangers=1, episodes=2)
    scores = [line.split(": ")[1].split()[0] for line in capsys.readouterr().out.splitlines()[1:]]
    assert [float(score) >= 0 for score in scores] == [True] * 3


def test_init_gives_weights_and_statistics_but_a_new_optimiser(device, tmp_path):
    (first,) = train(survivors(), out=tmp_path, keep_every=1000, **HOW).runs
    teacher = finished(Trainer(survivors(), **BRIEF))
    for path in first.checkpoint, first.kept[-1]:
        pupil = Trainer(survivors(), init=path, seed=5, **BRIEF | {"device": device})
        assert learned(pupil) == learned(teacher)
        assert (pupil.steps, pupil._cohort.learners[0].actor_adam.steps.item()) == (0, 0)
    runners = Trainer(survivors(), init=tmp_path, opponents={"keeper": "random"}, **BRIEF)
    assert learned(runners) == learned(teacher)[1:]


def test_a_schedule_and_an_optimiser_are_not_weights():
    names = ["adam.mean", "q.mixer_adam.steps", "schedule.updates", "q.flat", "adam_like.flat"]
    assert list(weights_in(dict.fromkeys(names))) == names[3:]


def test_a_checkpoint_of_the_first_release_can_be_an_init():
    stored = Path(__file__).parents[1] / "stored" / "cartpole_format_1.pt"
    trainer = Trainer("cartpole_v1", init=stored, **BRIEF | {"hidden": 16})
    assert weights(trainer.policy) == weights(Policy.load(stored))


def test_a_resumed_folder_starts_its_new_seeds_from_the_same_init(tmp_path):
    source, how = tmp_path / "source.pt", {"out": tmp_path / "run", **HOW}
    finished(Trainer(nim(), **BRIEF)).save(source)
    train(nim(), init=source, **how)
    second = train(nim(), seeds=2, resume=True, **how).runs[1]
    assert second.history == finished(Trainer(nim(), init=source, seed=1, **BRIEF)).history
    with pytest.raises(FileExistsError, match="holds a run with init"):
        train(nim(), seed=7, **how)
    Trainer(nim(), **BRIEF).save(source)
    with pytest.raises(ValueError, match="has changed since"):
        train(nim(), seeds=3, resume=True, **how)
    source.unlink()
    assert len(train(nim(), resume=True, **how).runs) == 2


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        (nim(), {"hidden": (9,)}, r"network\.flat of shape.*hidden \(8,\), not \(9,\)"),
        (nim(), {"network": "gru"}, "network 'mlp', not 'gru'"),
        (nim(), {"critic": "central"}, "critic 'independent', not 'central'"),
        (echo(), {}, "no one learner of long. It trained players in nim"),
    ],
)
def test_an_init_that_does_not_fit_is_refused_with_the_cause(game, settings, message, tmp_path):
    Trainer(nim(), **BRIEF).save(tmp_path / "source.pt")
    with pytest.raises(ValueError, match=message):
        train(game, init=tmp_path / "source.pt", out=tmp_path / "run", **HOW | settings)
    assert not (tmp_path / "run").exists()


def test_envs_take_their_values_in_turn_in_training_evaluation_and_checkpoints(tmp_path):
    def wages(policy, **how):
        each = evaluate(policy, survivors(), device="cpu", **{"episodes": 4} | how).episodes
        return (each["return/keeper"] / each["episode_length"]).tolist()

    how = {"per_env": {"wage": [1, 2, 4]}, "seed": 1, **BRIEF}
    alone = Trainer(survivors(), **how)
    assert alone.env.params["wage"].tolist() == [1, 2, 4, 1, 2, 4, 1, 2]
    assert wages(copy.deepcopy(alone).policy) == [1, 2, 4, 1]
    run = train(survivors(), out=tmp_path, seeds=2, **QUIET, **how | {"seed": 0}).runs[1]
    assert run.history == finished(alone).history
    assert run.evaluation == evaluate(run.checkpoint, survivors(), episodes=4, device="cpu")
    assert wages(run.checkpoint) == [1, 2, 4, 1]
    assert wages(run.policy, per_env={"wage": range(8)}) == [0, 2, 4, 6]
    assert train(survivors(), out=tmp_path, resume=True, **HOW).runs[1].evaluation == run.evaluation
    with pytest.raises(ValueError, match="of a run with per_env"):
        train(survivors(), out=tmp_path, resume=True, per_env={"wage": [1, 2]}, **HOW)


def test_a_parameter_in_per_env_is_not_also_an_option():
    with pytest.raises(TypeError, match="both as an option and in per_env"):
        train("overcooked_v0", per_env={"reward_shaping": 1}, options={"reward_shaping": 0})


def test_a_parameter_in_per_env_is_not_annealed_by_the_games_advice():
    advised = dataclasses.replace(survivors(), training={"anneal": {"wage": (1, 0)}})
    assert Trainer(advised, per_env={"wage": [1, 2]}, **BRIEF).config.anneal == {}


def test_a_trainer_takes_names_alone_and_its_caller_assigns_the_values():
    trainer = Trainer(survivors(), per_env=["wage"], **BRIEF)
    trainer.env.params["wage"] = range(8)
    next(iter(trainer))
    assert trainer._cohort.rollout.after.reward[0, :, 0].tolist() == list(range(8))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"eval_every": 0}, "eval_every must be from 1"),
        ({"eval_episodes": 5}, "no effect without eval_every or target"),
        ({"eval_every": 5, "eval_episodes": 1}, "eval_episodes must be from 2"),
        ({"keep_every": 5}, "needs a folder"),
        ({"target": math.nan}, "target must be finite"),
        ({"target": {"runer": 1}}, "Did you mean"),
        ({"callback": 3}, "callback must be a function"),
        ({"init": 3}, "init must be the path"),
        ({"per_env": ["wage"]}, "needs the values of wage"),
        ({"per_env": {"wage": []}}, "needs a list of numbers"),
        ({"per_env": {"wage": ["a"]}}, "needs a list of numbers"),
        ({"per_env": {"wage": [[1, 2]]}}, r"has shape \(\), not \(2,\)"),
        ({"per_env": {"wage": range(9)}}, "9 values of wage for 8 envs"),
        ({"per_env": {"wage": [1]}, "anneal": {"wage": (1, 0)}}, "both annealed and in per_env"),
    ],
)
def test_a_bad_argument_is_refused(how, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(survivors(), **how, **HOW)
