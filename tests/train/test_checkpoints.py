import dataclasses
import itertools
import signal

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gpu_pz.train import Policy, Trainer, evaluate, train
from gpu_pz.train._runs.cohort import Cohort
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights

QUIET = {"episodes": 4, "progress": False}


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """They take longer than the training. The command's tests look at one."""
    monkeypatch.setattr("gpu_pz.train._runs.experiment.draw_curves", lambda *_: None)


@pytest.fixture
def checkpoint(tmp_path):
    finished(Trainer(survivors(), **BRIEF)).save(tmp_path / "checkpoint.pt")
    return tmp_path / "checkpoint.pt"


def during_update(monkeypatch, number, action):
    update, calls = Cohort.advance, itertools.count(1)

    def interrupted(trainer):
        if next(calls) == number:
            action()
        return update(trainer)

    monkeypatch.setattr(Cohort, "advance", interrupted)


def logged(folder, name):
    events = EventAccumulator(str(folder)).Reload()
    return [(event.step, event.value) for event in events.Scalars(name)]


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (nim(), {"critic": "central"}),
        (echo(continuous=True), {}),
        (survivors(), {"anneal": {"wage": (2, 0)}, "opponents": {"runners": "random"}}),
        ("simple_tag_v4", {"policies": "shared"}),
    ],
    ids=["central", "continuous", "annealed", "shared"],
)
def test_a_restored_run_ends_exactly_as_an_unbroken_one(game, settings, tmp_path):
    unbroken, resumed = (Trainer(game, **BRIEF, **settings) for _ in "ab")
    next(iter(unbroken))
    unbroken.save(tmp_path / "early.pt")
    resumed.restore(tmp_path / "early.pt")
    assert finished(resumed).history == finished(unbroken).history
    assert weights(resumed.policy) == weights(unbroken.policy)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_it_resumes_without_being_told_its_settings(
    stop, checkpoint, tmp_path, monkeypatch
):
    how = {"seeds": 3, "opponents": {"runners": checkpoint}, **QUIET, **BRIEF}
    unbroken, out, handler = train(survivors(), **how), tmp_path / "run", signal.getsignal(stop)
    monkeypatch.setattr("gpu_pz.train._runs.turns.most_at_once", lambda *_: 1)
    during_update(monkeypatch, 6, lambda: signal.raise_signal(stop))
    with pytest.raises(KeyboardInterrupt, match=r"after 128 steps, saved in .*seed_1"):
        train(survivors(), out=out, **how)
    assert signal.getsignal(stop) == handler

    checkpoint.unlink()
    resumed = train(survivors(), out=out, resume=True, device="cpu", **QUIET)
    for found, expected in zip(resumed.runs, unbroken.runs, strict=True):
        assert (found.history, found.evaluation) == (expected.history, expected.evaluation)
        assert weights(Policy.load(found.checkpoint)) == weights(expected.policy)


def test_a_crashed_run_resumes_from_its_last_timed_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.loop._SECONDS_BETWEEN_CHECKPOINTS", -1)
    during_update(monkeypatch, 3, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(nim(), out=tmp_path, **QUIET, **BRIEF)
    assert torch.load(tmp_path / "seed_0/checkpoint.pt")["steps"] == 128
    history = train(nim(), out=tmp_path, resume=True, **QUIET, **BRIEF).runs[0].history
    assert history == finished(Trainer(nim(), **BRIEF)).history
    expected = [(row["steps"], pytest.approx(row["episode_length"])) for row in history]
    assert logged(tmp_path / "seed_0", "episode_length") == expected


def test_a_finished_run_can_be_lengthened_but_not_otherwise_changed_or_overwritten(tmp_path):
    how = {"out": tmp_path, **QUIET, **BRIEF}
    with pytest.raises(FileNotFoundError, match="no run to resume"):
        train(nim(), resume=True, **how)
    path = train(nim(), **how).runs[0].checkpoint
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="already holds a run"):
        train(nim(), **how)
    with pytest.raises(ValueError, match=r"with gamma 0\.99, not 0\.5"):
        train(nim(), resume=True, gamma=0.5, **how)
    with pytest.raises(ValueError, match="with environment 'nim', not 'echo'"):
        train(echo(), resume=True, **how)
    assert path.read_bytes() == before
    longer = train(nim(), resume=True, **how | {"total_steps": 320})
    assert [row["steps"] for row in longer.runs[0].history] == [64, 128, 192, 256, 320]


def test_a_run_does_not_resume_against_another_opponent(checkpoint, tmp_path):
    how = {"out": tmp_path / "run", **QUIET, **BRIEF}
    train(survivors(), opponents={"runners": checkpoint}, **how)
    train(survivors(), opponents={"runners": checkpoint}, resume=True, **how)
    for other in ("random", Trainer(survivors(), **BRIEF).policy):
        with pytest.raises(ValueError, match="of a run with opponents"):
            train(survivors(), opponents={"runners": other}, resume=True, **how)


def test_a_checkpoint_keeps_a_layout_whose_file_has_gone(tmp_path):
    layout = tmp_path / "mine.layout"
    layout.write_text('{"grid": "XXPXX\\nO  2O\\nX1  X\\nXDXSX"}')
    how = {"out": tmp_path / "run", **QUIET, **BRIEF}
    results = train("overcooked_v0", options={"layout": layout, "horizon": 9}, **how)
    train("overcooked_v0", options={"layout": layout}, resume=True, **how)
    layout.unlink()
    assert evaluate(tmp_path / "run", episodes=4) == results.runs[0].evaluation


def test_a_failed_save_leaves_the_old_checkpoint(checkpoint, monkeypatch):
    def fill_the_disk(contents, file):
        file.write(b"half")
        raise OSError("No space left on device")

    before = checkpoint.read_bytes()
    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        Trainer(nim(), **BRIEF).save(checkpoint)
    assert [path.read_bytes() for path in checkpoint.parent.iterdir()] == [before]


def test_a_state_that_the_game_refuses_is_not_called_a_damaged_file(checkpoint):
    def refuse(state):
        raise ValueError("Nobody is left")

    trainer = Trainer(dataclasses.replace(survivors(), check_state=refuse), **BRIEF)
    with pytest.raises(ValueError, match=r"checkpoint\.pt cannot be resumed: Nobody is left"):
        trainer.restore(checkpoint)


def test_loading_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    torch.save({"gpu_pz.checkpoint": 1, "policy": Touch()}, tmp_path / "code.pt")
    with pytest.raises(ValueError, match="not a checkpoint"):
        Policy.load(tmp_path / "code.pt")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("kept", [0, 10, 1000, -10])
def test_a_cut_off_checkpoint_is_named_as_such(checkpoint, kept):
    checkpoint.write_bytes(checkpoint.read_bytes()[:kept])
    with pytest.raises(ValueError, match="cut off or damaged"):
        Policy.load(checkpoint)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"gpu_pz.checkpoint": 3}, "format 3, from a newer gpu_pz"),
        ({"gpu_pz.checkpoint": 1}, "not a checkpoint"),
        ({"weight": torch.zeros(2)}, "not a checkpoint"),
    ],
)
def test_other_torch_files_are_refused(contents, message, tmp_path):
    torch.save(contents, tmp_path / "other.pt")
    with pytest.raises(ValueError, match=message):
        Policy.load(tmp_path / "other.pt")


def test_a_checkpoint_of_an_unregistered_game_asks_for_it(checkpoint):
    with pytest.raises(ValueError, match="survivors, which is not registered"):
        evaluate(checkpoint)
    assert evaluate(checkpoint, survivors(time_limit=1), episodes=3).length.mean == 1


def test_a_checkpoint_resumes_and_plays_on_another_device(gpu, tmp_path):
    for first, second in [(gpu, "cpu"), ("cpu", gpu)]:
        trainer = Trainer(nim(), **BRIEF | {"device": first})
        next(iter(trainer))
        trainer.save(tmp_path / "moved.pt")
        moved = Trainer(nim(), **BRIEF | {"device": second})
        moved.restore(tmp_path / "moved.pt")
        assert weights(moved.policy) == weights(trainer.policy)
        assert len(finished(moved).history) == 4
        assert evaluate(moved.policy, episodes=10, device=first).unfinished == 0
