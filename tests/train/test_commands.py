import csv
import dataclasses
import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gpu_pz
from gpu_pz import _registry
from gpu_pz._cli import main
from gpu_pz.train._runs.cohort import Cohort
from tests.toy_games import fair

BRIEF = "--steps 1e3 -n 16 --ppo hidden=8,8 --ppo rollout_steps=25 --episodes 20 --device cpu"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        monkeypatch.setattr(sys, "argv", ["gpu-pz", *command.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run


def test_train_reports_each_seed_and_leaves_what_eval_and_render_take(run):
    printed = run(
        f"train simple_tag_v4 {BRIEF} --seeds 2 --critic central --set max_cycles=5 --json"
    )
    report = json.loads(printed.out)
    assert "2 runs: 1,200 steps, return adversary" in printed.err
    first, second = (one["returns"]["agent"]["mean"] for one in report["runs"])
    expected = {"mean": (first + second) / 2, "margin": 12.706 * abs(first - second) / 2}
    assert report["returns"]["agent"] == pytest.approx(expected, rel=1e-4)
    folder = Path("runs/simple_tag_v4")
    assert Image.open(folder / "curves.png").size == (1000, 350)
    assert len(list(folder.glob("seed_?/events.out.tfevents.*"))) == 2

    scored = json.loads(run(f"eval {folder}/seed_1 --episodes 20 --device cpu --json").out)
    assert scored["returns"] == report["runs"][1]["returns"]
    shown = run(
        f"eval {folder}/seed_0 --greedy --opponent agent={folder}/seed_1 --set max_cycles=3"
    )
    assert "3.00 ± 0.00" in shown.out
    assert "holds 2 checkpoints. Name one" in run(f"render {folder}", 1).err
    both = json.loads(run(f"eval {folder} --episodes 20 --device cpu --json").out)
    assert [one["scores"] for one in both["runs"]] == [one["returns"] for one in report["runs"]]
    assert [mean["scores"] for mean in both["means"]] == [report["returns"]]

    shown = run(f"crossplay {folder} --episodes 20 --device cpu -o table").out
    assert shown.splitlines()[1].split() == ["seed_0", "seed_1"]
    with open("table/crossplay.csv") as file:
        rows = list(csv.DictReader(file))
    assert [Path(row["others"]).parent.name for row in rows] == ["seed_0", "seed_1"] * 2
    assert f"{float(rows[1]['mean']):.2f}" == shown.splitlines()[2].split()[2]
    assert Image.open("table/crossplay.png").size == (520, 420)
    cells = json.loads(run(f"crossplay {folder}/seed_1 --episodes 1 --json").out)
    assert (len(cells["mean"]), cells["margin"]) == (1, None)
    pools = [f"{folder}", f"{folder}/seed_0,{folder}/seed_1"]
    drawn = {run(f"eval {folder}/seed_0 --opponent adversary_1={pool}").out for pool in pools}
    assert len(drawn) == 1

    assert "Wrote 5 steps" in run(f"render {folder}/seed_0/checkpoint.pt").out
    run(f"render {folder}/seed_0 --opponent adversary=random -o other.gif")
    assert Path("simple_tag_v4.gif").read_bytes() != Path("other.gif").read_bytes()


def test_a_sweep_has_a_table_and_a_folder_for_each_value_and_resumes_untold(run):
    brief = BRIEF.replace("--ppo hidden=8,8", "--sweep hidden=(8,8) --sweep hidden=4")
    command = f"train cartpole_v1 {brief} --seed 4 --seeds 2 --sweep critic=independent,central"
    rows = [line.split() for line in run(command).out.splitlines()]
    assert rows[1] == ["hidden", "critic", "Seed", "agent"]
    assert [row[:3] for row in rows[-4:-1]] == [["(4,)", "central", x] for x in ("4", "5", "Mean")]
    assert Path("runs/cartpole_v1/critic=central,hidden=8_8/seed_5/checkpoint.pt").exists()
    report = json.loads(run("train cartpole_v1 --resume --episodes 2 --device cpu --json").out)
    assert sorted((r["settings"]["hidden"], r["seed"]) for r in report["runs"])[::2] == [
        (hidden, seed) for hidden in ([4], [8, 8]) for seed in (4, 5)
    ]


def test_a_mean_counts_no_seed_twice(run, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.experiment.draw_curves", lambda *_: None)
    for more in ("--seeds 2", "--sweep clip=0.2", "--resume"):
        printed = run(f"train cartpole_v1 {BRIEF} {more}")
    seeds = [line.split()[1] for line in printed.out.splitlines()[2:-1]]
    assert seeds == ["0", "1", "Mean", "0"]


def test_a_run_that_fails_is_named_after_the_others_have_finished(run):
    with pytest.warns(RuntimeWarning, match="A run failed"):
        printed = run(f"train cartpole_v1 {BRIEF} --sweep learning_rate=1e-3,1e30 --json", 1)
    report = json.loads(printed.out)
    assert [one["settings"]["learning_rate"] for one in report["runs"]] == [1e-3]
    assert "not finite" in report["failures"][0]["reason"]


def test_the_commands_report_a_games_own_score_and_take_every_argument_as_a_flag(run, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.experiment.draw_curves", lambda *_: None)
    game = f"overcooked_v0 {BRIEF.replace('--ppo', '--with')} --set horizon=9"
    watch = "--eval-every 400 --eval-episodes 2 --keep-every 1k"
    printed = run(f"train {game} {watch} --seeds 2 --target agent=-1 -o a")
    assert "400 steps, sparse_return agent 0.00, 2 at the target" in printed.err
    assert printed.out.startswith("sparse_return over 20 episodes")
    assert printed.out.splitlines()[2].split()[-2:] == ["400", "steps"]
    shown = run("eval a/seed_0 --episodes 3").out
    assert "sparse_return of agent" in shown
    assert "last step" not in shown
    assert "Mean of 2 seeds" in run("eval a --episodes 3").out
    assert "Mean" not in run("eval a/kept --episodes 3 --csv each.csv").out
    with open("each.csv") as file:
        assert [row["sparse_return/agent"] for row in csv.DictReader(file)] == ["0.0"] * 4 * 3
    assert run("crossplay a/kept/seed_0 --episodes 2").out.startswith("sparse_return of the row's")

    report = json.loads(run(f"train {game} --init a/kept/seed_0/step_0.pt --target -1 --json").out)
    assert (report["score_name"], report["runs"][0]["reached_target"]) == ("sparse_return", True)
    assert report["scores"]["agent"]["mean"] == report["runs"][0]["scores"]["agent"]["mean"]


def test_the_commands_give_envs_their_own_values(run, monkeypatch):
    monkeypatch.setattr("gpu_pz.train._runs.experiment.draw_curves", lambda *_: None)
    assert "2.00" in run(f"train cartpole_v1 {BRIEF} --per-env time_limit=1,3").out
    for flag, mean in [("", 2), ("--per-env time_limit=4", 4)]:
        assert json.loads(run(f"eval runs/cartpole_v1 {flag} --json").out)["length"]["mean"] == mean


def test_a_users_own_file_trains_stops_and_resumes(run, monkeypatch):
    Path("mine.py").write_text(
        "import gpu_pz\nfrom tests.toy_games import nim\ngpu_pz.register('my_nim', nim)\n"
    )
    monkeypatch.setattr(gpu_pz._registry, "_factories", dict(gpu_pz._registry._factories))
    update = Cohort.advance
    with monkeypatch.context() as patch:
        patch.setattr(Cohort, "advance", lambda t: signal.raise_signal(signal.SIGINT) or update(t))
        assert "Add --resume" in run(f"train mine.py {BRIEF}", 130).err
    assert "already holds a run" in run(f"train mine.py {BRIEF}", 1).err
    printed = run(f"train mine.py {BRIEF} --resume")
    assert printed.err.startswith("seed 0: 800 steps")
    assert "players" in printed.out
    assert "Return of players" in run("eval runs/my_nim --env mine.py").out


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train cartpol", 1, "Did you mean 'cartpole_v1'"),
        ("train cartpole_v1 --ppo gama=1", 1, "Did you mean 'gamma'"),
        ("train cartpole_v1 --ppo seed=1", 1, "Unknown training setting 'seed'"),
        ("train cartpole_v1 --ppo gamma", 2, "NAME=VALUE"),
        ("train cartpole_v1 --steps 5 --ppo total_steps=6", 2, "total_steps is also given"),
        ("train cartpole_v1 --sweep gamma", 2, "NAME=VALUE"),
        ("train cartpole_v1 --sweep gamma=0.9,x", 1, "gamma must be a number, not 'x'"),
        ("train cartpole_v1 --sweep seed=1,2", 1, "Unknown training setting 'seed'"),
        ("train cartpole_v1 --target high", 1, "target must be a number"),
        ("train cartpole_v1 --target 1 --target 2", 2, "NAME=VALUE"),
        ("train cartpole_v1 --init missing.pt", 1, "missing.pt"),
        ("train cartpole_v1 --per-env length", 2, "NAME=VALUE"),
        ("train cartpole_v1 --per-env lenth=1,2", 1, "Did you mean 'length'"),
        ("train cartpole_v1 --seeds 0", 1, "seeds must be from 1"),
        ("train cartpole_v1 --episodes 0", 1, "episodes must be from 1"),
        ("train simple_tag_v4 --opponent agent=missing.pt", 1, "missing.pt"),
        ("eval missing.pt", 1, "missing.pt"),
        ("eval .", 1, "There is no checkpoint.pt in"),
        ("render missing.pt", 1, "No such file"),
        ("render cartpole_v1 --greedy", 2, "need a checkpoint"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(command, status, message, run, tmp_path):
    assert message in run(command, status).err
    assert list(tmp_path.iterdir()) == []


def test_the_commands_take_teams_with_spaces_of_every_kind(run, monkeypatch):
    game = dataclasses.replace(fair("strict"), draw=lambda _: np.zeros((8, 8, 3), np.uint8))
    monkeypatch.setitem(_registry._factories, "fair", lambda: game)
    (listed,) = (own for own in json.loads(run("list --json").out) if own["id"] == "fair")
    assert (listed["observation_shape"], listed["actions"][2]) == ([4], "MultiBinary(3)")
    assert "fair" in run("bench fair -n 2 --seconds 0.01 --device cpu").out
    assert "those of thrower are" in run("train fair --algorithm dqn --device cpu", status=1).err
    trained = json.loads(run(f"train fair {BRIEF} --out own --json").out)
    scored = json.loads(run("eval own --episodes 20 --device cpu --json").out)
    assert list(scored["returns"]) == ["guessers", "thrower", "ringer"]
    assert scored["returns"] == trained["runs"][0]["returns"]
    assert "Wrote 5 steps" in run("render own --opponent ringer=random").out
