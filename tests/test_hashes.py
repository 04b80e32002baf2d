"""Every device and compiler plays the recorded games, and `gpu-pz check` says whether they do."""

import json
import shlex
import sys

import pytest
from typer.testing import CliRunner

from gpu_pz._cli import app, check
from gpu_pz._registry import BUILT_IN
from gpu_pz.testing import _hashes
from gpu_pz.testing._hashes import recorded_hashes, trajectory_hash
from tests.helpers import SELDOM_REBUILT, thorough_for

ADVICE = "A change of rules needs a new id; after adding a game, run `make hashes`."


def run_check(*arguments):
    return CliRunner().invoke(app, ["check", *arguments])


def test_every_built_in_game_has_a_hash():
    assert sorted(recorded_hashes()) == list(BUILT_IN), ADVICE


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_every_device_plays_the_recorded_game(env_id, device):
    assert trajectory_hash(env_id, device) == recorded_hashes().get(env_id), ADVICE


@pytest.mark.parametrize("env_id", thorough_for(BUILT_IN, *SELDOM_REBUILT))
def test_the_ziglang_compiler_plays_the_recorded_game(env_id, monkeypatch):
    pytest.importorskip("ziglang")
    monkeypatch.setenv("CXX", shlex.join([sys.executable, "-m", "ziglang", "c++"]))
    assert trajectory_hash(env_id) == recorded_hashes().get(env_id)


def test_a_change_of_one_part_in_ten_million_changes_the_hash(monkeypatch):
    make = _hashes.make

    def heavier(*arguments, **settings):
        env = make(*arguments, **settings)
        env.params["gravity"] = 9.800001
        return env

    monkeypatch.setattr(_hashes, "make", heavier)
    assert trajectory_hash("cartpole_v1") != recorded_hashes()["cartpole_v1"]


def test_check_reports_the_machine_and_passes():
    result = run_check("cartpole_v1", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 0
    assert report["software"]["C++ compiler"]
    assert report["hashes"] == {name: {"cartpole_v1": "matches"} for name in report["devices"]}
    assert "cpu" in report["devices"]


def test_check_fails_and_names_the_game_whose_hash_differs(monkeypatch):
    monkeypatch.setattr(check, "recorded_hashes", lambda: {"cartpole_v1": "0123"})
    result = run_check()
    assert result.exit_code == 1
    assert "cpu: 0 of 1" in result.stdout
    assert "cartpole_v1 gives" in result.stdout


def test_check_says_how_to_install_what_is_missing(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    for module in ("cupy", "cupy.cuda", "ziglang"):
        monkeypatch.setitem(sys.modules, module, None)
    result = run_check()
    assert result.exit_code == 1
    assert "pip install ziglang" in result.stdout
    assert "`cuda12` or `cuda13` extra" in result.stdout


def test_check_carries_on_past_a_compiler_that_fails(monkeypatch):
    monkeypatch.setenv("CXX", "false")
    result = run_check("cartpole_v1", "simple_tag_v4", "--json")
    outcomes = json.loads(result.stdout)["hashes"]["cpu"].values()
    assert result.exit_code == 1
    assert ["CompileError" in outcome for outcome in outcomes] == [True, True]
