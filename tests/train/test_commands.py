import json
import signal
import sys
from pathlib import Path

import pytest
from PIL import Image

import gpu_pz
from gpu_pz._cli import main
from gpu_pz.train import Trainer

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
    assert "seed 1: 1,200 steps, return adversary" in printed.err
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
    assert "holds 2 checkpoints. Name one" in run(f"eval {folder}", 1).err

    assert "Wrote 5 steps" in run(f"render {folder}/seed_0/checkpoint.pt").out
    run(f"render {folder}/seed_0 --opponent adversary=random -o other.gif")
    assert Path("simple_tag_v4.gif").read_bytes() != Path("other.gif").read_bytes()


def test_a_users_own_file_trains_stops_and_resumes(run, monkeypatch):
    Path("mine.py").write_text(
        "import gpu_pz\nfrom tests.toy_games import nim\ngpu_pz.register('my_nim', nim)\n"
    )
    monkeypatch.setattr(gpu_pz._registry, "_factories", dict(gpu_pz._registry._factories))
    update = Trainer._update
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_update", lambda t: signal.raise_signal(signal.SIGINT) or update(t))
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
