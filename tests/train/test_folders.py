"""A folder holds one experiment, and knows which runs a resumed call means."""

import dataclasses
import shutil
import signal
import zipfile
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

import gpu_pz
from gpu_pz.envs._overcooked import reader
from gpu_pz.envs._overcooked import spec as overcooked
from gpu_pz.train import Policy, Trainer, evaluate, train
from gpu_pz.train._algorithms.config import Config
from tests.toy_games import echo, nim, survivors
from tests.train.brief import BRIEF, finished, weights
from tests.train.test_checkpoints import during_update

QUIET = {"episodes": 2, "progress": False}


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """The runs in each picture, which is not drawn."""
    keys = []
    draw = "gpu_pz.train._runs.experiment.draw_curves"
    monkeypatch.setattr(draw, lambda path, title, histories, *_: keys.append(list(histories)))
    return keys


@pytest.fixture
def start(tmp_path):
    return lambda game=None, **how: train(game or nim(), out=tmp_path, **QUIET | BRIEF | how)


@pytest.fixture
def resume(tmp_path):
    return lambda game=None, **how: train(
        game or nim(), out=tmp_path, resume=True, device="cpu", **QUIET | how
    )


def seeds_of(results):
    return [run.seed for run in results.runs]


@pytest.mark.parametrize(
    ("told", "expected"),
    [
        ({}, [5, 6, 7]),
        ({"seed": 5}, [5, 6, 7]),
        ({"seed": 6}, [6]),
        ({"seeds": 1}, [5]),
        ({"seeds": 4}, [5, 6, 7, 8]),
        ({"seed": 6, "seeds": 2}, [6, 7]),
        ({"seed": 0}, [0]),
    ],
)
def test_a_resumed_call_takes_from_the_folder_the_seeds_that_it_is_not_told(
    told, expected, start, resume
):
    start(seed=5, seeds=3, gamma=0.5)
    results = resume(total_steps=320, **told)
    assert seeds_of(results) == expected
    assert {(run.settings["gamma"], len(run.history)) for run in results.runs} == {(0.5, 5)}


def test_any_part_of_a_stopped_sweep_resumes_to_the_unbroken_runs(start, resume, monkeypatch):
    how = {"seeds": 2, "sweep": {"clip": [0.01, 0.3], "critic": ["independent", "central"]}}
    unbroken = train(nim(), **how, **QUIET, **BRIEF).runs
    during_update(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt):
        start(**how)
    (one,) = resume(seed=1, sweep={"critic": ["independent"], "clip": [0.3]}).runs
    assert one.checkpoint.parts[-3:-1] == ("clip=0.3,critic=independent", "seed_1")
    assert one.history == unbroken[5].history
    for found, expected in zip(resume().runs, unbroken, strict=True):
        assert (found.settings, found.history) == (expected.settings, expected.history)
        assert weights(found.policy) == weights(expected.policy)


def test_a_job_array_shares_a_folder_and_its_picture(start, resume, drawn):
    for seed in (1, 0, 3):
        start(seed=seed)
    assert drawn[-1] == [("", 0), ("", 1), ("", 3)]
    with pytest.raises(FileExistsError, match=r"already holds a run \(seed 3\)"):
        start(seed=2, seeds=2)
    assert seeds_of(resume(seed=1)) == [1]
    assert seeds_of(resume()) == [0, 1, 3]


def test_a_job_array_may_share_out_a_sweep(start, resume):
    for clip in (0.1, 0.3):
        start(sweep={"clip": [clip]})
    assert [run.settings["clip"] for run in resume().runs] == [0.1, 0.3]


@pytest.mark.parametrize("resuming", [False, True])
@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"game": echo()}, "environment 'survivors', not 'echo'"),
        ({"gamma": 0.5}, r"gamma 0\.99, not 0\.5"),
        ({"opponents": {"keeper": "random"}}, "opponents"),
    ],
)
def test_an_unused_seed_lets_no_other_experiment_into_the_folder(
    other, message, resuming, start, tmp_path
):
    start(survivors())
    with pytest.raises(FileExistsError, match=f"already holds a run with {message}"):
        start(**{"game": survivors(), **other}, seed=1, resume=resuming)
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["seed_0"]


def test_a_trainers_own_checkpoint_is_resumed_where_it_lies(resume, tmp_path):
    finished(Trainer(nim(), seed=9, **BRIEF)).save(tmp_path / "checkpoint.pt")
    (run,) = resume(total_steps=320).runs
    assert (run.seed, len(run.history), run.checkpoint) == (9, 5, tmp_path / "checkpoint.pt")


@pytest.mark.parametrize("name", ["best", "seed_0_backup"])
def test_a_copy_of_a_run_is_neither_resumed_nor_drawn(name, start, resume, tmp_path, monkeypatch):
    path = start().runs[0].checkpoint
    copy, before = shutil.copytree(path.parent, tmp_path / name), path.read_bytes()
    lengths = []
    monkeypatch.setattr(
        "gpu_pz.train._runs.experiment.draw_curves",
        lambda path, title, histories, *_: lengths.append(list(map(len, histories.values()))),
    )
    assert resume(total_steps=320).runs[0].checkpoint == path
    assert (copy / path.name).read_bytes() == before
    start(seed=1)
    assert lengths == [[5], [5, 4]]


@pytest.mark.parametrize(("folder", "place"), [("~/run", "home/run"), ("~old", "~old")])
def test_every_path_may_begin_with_a_tilde(folder, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for resuming in (False, True):
        (run,) = train(survivors(), out=folder, resume=resuming, **QUIET, **BRIEF).runs
        assert run.checkpoint.samefile(tmp_path / place / "seed_0/checkpoint.pt")
    assert weights(Policy.load(folder)) == weights(run.policy)
    assert evaluate(folder, survivors(), episodes=2, device="cpu") == run.evaluation
    trainer = Trainer(survivors(), opponents={"runners": folder}, **BRIEF)
    trainer.save(f"{folder}/own.pt")
    finished(trainer).restore(f"{folder}/own.pt")
    assert trainer.steps == 0


def test_a_folder_of_the_first_release_resumes_whole(resume, tmp_path):
    (tmp_path / "seed_0").mkdir()
    stored = Path(__file__).parents[1] / "stored" / "cartpole_format_1.pt"
    shutil.copy(stored, tmp_path / "seed_0/checkpoint.pt")
    (run,) = resume("cartpole_v1", total_steps=163_841).runs
    assert (len(run.history), run.settings["hidden"]) == (81, (16,))
    assert run.evaluation.length.mean > 200


def test_a_setting_that_is_newer_than_a_checkpoint_does_not_block_it(start, resume):
    path = start().runs[0].checkpoint
    saved = torch.load(path)
    del saved["settings"]["clip"]
    torch.save(saved, path)
    advised = dataclasses.replace(nim(), training={"clip": 0.5})
    Trainer(advised, **BRIEF).restore(path)
    assert resume(advised).runs[0].settings["clip"] == Config().clip


def test_an_option_that_is_newly_recommended_or_spelled_out_does_not_block_a_run(
    start, resume, monkeypatch
):
    def advised(time_limit=6):
        return dataclasses.replace(survivors(time_limit), training={"options": {"time_limit": 3}})

    monkeypatch.setitem(gpu_pz._registry._factories, "own", survivors)
    start("own")
    monkeypatch.setitem(gpu_pz._registry._factories, "own", advised)
    assert resume("own").runs[0].policy.options == {}
    resume("own", options={"time_limit": 6})
    with pytest.raises(ValueError, match=r"options {'time_limit': 6}, not {'time_limit': 5}"):
        resume("own", options={"time_limit": 5})


def test_an_option_may_need_one_that_the_game_recommends(debug_build):
    options = Trainer("overcooked_v0", options={"num_pots": 1}, **BRIEF).policy.options
    assert (
        options.items()
        >= {"num_pots": 1, "observation": "features", "counter_goals": "all"}.items()
    )
    with pytest.raises(ValueError, match="no effect without observation='features'"):
        Trainer("overcooked_v0", options={"num_pots": 1, "observation": "lossless"}, **BRIEF)
    with pytest.raises(ValueError, match="num_pots must be from"):
        Trainer("overcooked_v0", options={"num_pots": -1}, **BRIEF)


def test_a_game_is_built_once_for_each_round_of_advice_and_its_layouts_are_read_once(monkeypatch):
    tables = Mock(wraps=overcooked.features)
    parse = Mock(wraps=reader.parse_layout)
    monkeypatch.setattr(overcooked, "features", tables)
    monkeypatch.setattr(reader, "parse_layout", parse)
    # Cramped Room in a text that no other test holds.
    layout = "{'grid': ['XXPXX', 'O  2O', 'X1  X', 'XDXSX'], 'layout_name': 'counted'}"
    options = {"layout": layout, "horizon": 4}
    train("overcooked_v0", options=options, seeds=2, eval_every=64, **QUIET, **BRIEF)
    assert (tables.call_count, parse.call_count) == (2, 1)


def test_the_env_of_a_registered_game_knows_its_options(monkeypatch):
    monkeypatch.setitem(gpu_pz._registry._factories, "survivors", survivors)
    env = Trainer("survivors", options={"time_limit": 5}, **BRIEF).env
    assert env.options == {"time_limit": 5}


def test_a_refusal_cuts_a_long_option_short(start, resume, tmp_path, monkeypatch):
    monkeypatch.setitem(gpu_pz._registry._factories, "own", lambda levels: survivors())
    start("own", options={"levels": ["x" * 500] * 500})
    with pytest.raises(ValueError, match=r"of a run with options {'levels': ") as resuming:
        resume("own", options={"levels": ["y" * 500] * 500})
    with pytest.raises(ValueError, match=r"in own with options {'levels': ") as starting:
        Trainer(echo(), init=tmp_path, **BRIEF)
    assert max(len(str(resuming.value)), len(str(starting.value))) < 1200


def test_a_built_in_specs_options_are_kept_in_its_checkpoint(start, resume, tmp_path):
    start(gpu_pz.spec("simple_tag_v4", max_cycles=3))
    assert Policy.load(tmp_path).options == {"max_cycles": 3}
    assert evaluate(tmp_path, episodes=2, device="cpu").length.mean == 3
    resume(gpu_pz.spec("simple_tag_v4", max_cycles=3))
    resume("simple_tag_v4")
    with pytest.raises(ValueError, match="of a run with options"):
        resume(gpu_pz.spec("simple_tag_v4", max_cycles=4))


@pytest.mark.filterwarnings("error")
def test_an_edited_spec_is_not_taken_for_the_built_in_game(start, resume, tmp_path):
    edited = dataclasses.replace(gpu_pz.spec("cartpole_v1"), time_limit=3)
    start(edited)
    policy = Policy.load(tmp_path)
    with pytest.raises(ValueError, match=r"edited Spec of cartpole_v1.*env="):
        policy.make_env()
    assert evaluate(policy, edited, episodes=4).length.mean == 3
    with pytest.raises(ValueError, match="edited_spec True, not False"):
        resume("cartpole_v1")
    resume(edited)


def test_a_spec_is_cautioned_only_about_the_batch_that_trains():
    kitchens = gpu_pz.spec("overcooked_v0", layout=["cramped_room", "coordination_ring"])
    assert len(Trainer(kitchens, **BRIEF).policy.options["layout"]) == 2


def test_a_checkpoint_with_one_wrong_bit_in_its_weights_is_refused(start):
    run = start().runs[0]
    flat = run.policy._seats["players"].actor.network.flat
    data = bytearray(run.checkpoint.read_bytes())
    data[data.index(flat.numpy().tobytes())] ^= 1
    run.checkpoint.write_bytes(data)
    assert zipfile.is_zipfile(run.checkpoint)
    with pytest.raises(ValueError, match="cut off or damaged"):
        Policy.load(run.checkpoint)
