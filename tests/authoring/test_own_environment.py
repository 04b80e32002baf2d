"""A user's own environment: `gpu-pz new`, the manual's page, and what a mistake looks like."""

import dataclasses
import json
import re
import runpy
import sys

import pytest
from typer.testing import CliRunner

import gpu_pz
from gpu_pz import _registry
from gpu_pz._cli import app
from gpu_pz._cli.arguments import resolve_env
from gpu_pz._codegen.program import KERNELS
from tests.helpers import ROOT

PAGE = (ROOT / "docs" / "writing-an-environment.md").read_text("utf-8")
BLOCKS = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', PAGE, re.DOTALL | re.MULTILINE)


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Whatever a test registers or imports from its folder is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(_registry, "_factories", dict(_registry._factories))
    yield
    for name in ("coin_race", "neighbour"):
        sys.modules.pop(name, None)


def edited_game(tmp_path, old, new):
    """Makes a new game with one change to its rules, and gives the line of the change."""
    command("new", "coin_race")
    rules = tmp_path / "coin_race.cuh"
    text = rules.read_text()
    rules.write_text(text.replace(old, new))
    resolve_env("coin_race.py")
    return text.count("\n", 0, text.index(old)) + 1


def test_the_page_shows_the_files_that_new_writes_and_all_its_code_runs(tmp_path):
    command("new", "coin_race")
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    shown = {title: code for _, title, code in BLOCKS if title}
    assert written == {title: code for title, code in shown.items() if "coin_race" in title}
    for title, code in shown.items():
        (tmp_path / title).write_text(code)

    names = {}
    for language, title, code in BLOCKS:
        if language == "python" and not title:
            exec(code, names)
    assert names["ts"].obs.shape == (1024, 2, 2)
    runpy.run_path("test_coin_race.py")["test_the_rules_are_sound_and_match_the_reference"]()
    (timing,) = json.loads(command("bench", "coin_race.py", "--seconds", "0.01", "--json"))
    assert timing["env"] == "coin_race"


def test_the_page_documents_every_keyword_of_spec_and_every_hook():
    hooks = re.findall(r"^inline \w+ (\w+)\(", (KERNELS / "engine/hooks.cuh").read_text(), re.M)
    assert "alive" in hooks
    assert [hook for hook in hooks if not re.search(rf"\| `\w+ {hook}\(", PAGE)] == []
    assert [f.name for f in dataclasses.fields(gpu_pz.Spec) if f"| `{f.name}` |" not in PAGE] == []


def test_a_compile_error_names_the_authors_file_and_line(tmp_path):
    line = edited_game(tmp_path, "w.coin = ", "w.con = ")
    with pytest.raises(RuntimeError, match=rf"{tmp_path}/coin_race\.cuh:{line}:\d+: error.*con"):
        gpu_pz.make("coin_race", device="cpu")


def test_a_compile_error_after_an_include_names_the_right_line(tmp_path):
    line = edited_game(tmp_path, "enum Move", '#include "neighbours.cuh"\nenom Move')
    with pytest.raises(RuntimeError, match=rf"coin_race\.cuh:{line + 1}:\d+: error"):
        gpu_pz.make("coin_race", device="cpu")


def test_debug_mode_names_the_field_with_a_bad_index(tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_PZ_DEBUG", "1")
    edited_game(tmp_path, "float(w.position[agent])", "float(w.position[agent + 1])")
    with pytest.raises(IndexError) as caught:
        gpu_pz.make("coin_race", device="cpu").reset()
    assert f"`{caught.value}`" in (ROOT / "docs" / "checking-a-game.md").read_text("utf-8")


@pytest.mark.parametrize("existing", ["game.py", "game.cuh", "test_game.py"])
def test_new_writes_nothing_if_one_of_its_files_exists(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(FileExistsError, match=f"{existing} exists"):
        command("new", "game")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "name", ["", "my-game", "2048", "class", "random", "numpy", "gpu_pz", "cartpole_v1", 'a"b']
)
def test_new_refuses_a_name_that_could_not_be_imported_or_is_taken(tmp_path, name):
    with pytest.raises(ValueError, match=r"cannot name|Choose another"):
        command("new", name)
    assert not list(tmp_path.iterdir())


def test_new_takes_a_folder_and_commands_take_the_files_path():
    assert "gpu-pz bench 'my games/maze.py'" in command("new", "my games/maze.py")
    assert resolve_env("my games/maze.py") == resolve_env("./my games/maze.py") == "maze"
    assert resolve_env("cartpole_v1") == "cartpole_v1"


def test_a_file_may_import_its_neighbours_and_register_several_games(tmp_path):
    (tmp_path / "games").mkdir()
    (tmp_path / "games/neighbour.py").write_text("IDS = 'one', 'two'")
    (tmp_path / "games/json.py").write_text(
        "import gpu_pz, neighbour\nfor id in neighbour.IDS: gpu_pz.register(id, dict)"
    )
    with pytest.raises(ValueError, match=r"registers one, two.*json\.py:one"):
        resolve_env("games/json.py")
    assert resolve_env("games/json.py:two") == "two"
    assert sys.modules["json"] is json
    with pytest.raises(ValueError, match="Did you mean 'two'"):
        resolve_env("games/json.py:too")


def test_a_file_that_is_missing_or_registers_nothing_is_explained(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no file .*absent\.py"):
        resolve_env("absent.py")
    (tmp_path / "empty.py").touch()
    with pytest.raises(ValueError, match=r"gpu_pz\.register"):
        resolve_env("empty.py")
