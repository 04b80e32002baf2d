import inspect
import json
import sys
import typing

import pytest
import typer

import gpu_pz
from gpu_pz._cli import app, main
from gpu_pz._cli.arguments import parse_options
from gpu_pz._cli.values import parse_count


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpu-pz", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_list_names_every_game(command):
    _, table, _ = command("list")
    assert all(game in table for game in gpu_pz.list_envs())
    games = {game["id"]: game for game in json.loads(command("list", "--json")[1])}
    assert games["simple_tag_v4"]["options"]["num_adversaries"] == 3


def test_check_says_why_atari_has_no_recorded_game(command):
    code, _, error = command("check", "atari_v0")
    assert code != 0
    assert "needs a ROM" in error


def test_bench_reports_each_game_at_each_size(command):
    arguments = ["bench", "cartpole_v1", "simple_tag_v4", "-n", "1", "-n", "8", "--seconds", "0.01"]
    assert command(*arguments)[1].count("simple_tag_v4") == 2
    results = json.loads(command(*arguments, "--json", "--out")[1])
    assert [result["num_envs"] for result in results] == [1, 8, 1, 8]
    assert results[3]["agent_steps_per_second"] == 4 * results[3]["env_steps_per_second"] > 0


def test_a_mistake_gives_a_message_and_no_traceback(command):
    code, _, error = command("bench", "cartpole_v1", "--set", "max_episode_step=3")
    assert code == 1
    assert error.startswith("Error: Unknown option")
    assert "Did you mean 'max_episode_steps'" in error


@pytest.mark.parametrize(
    ("count", "spellings"),
    [
        (1000, ["1000", "1,000", "1_000", "1 000", "1e3", "1E+03", "1k", "1K", "1000.0", " +1000"]),
        (2_500_000, ["2.5M", "2.5m", "2,500k", "2,500,000", "25e5", "2.5 M"]),
        (8_200_000_000, ["8.2B", "8.2G", "8.2e9"]),
        (2**63 + 1, [str(2**63 + 1)]),
    ],
)
def test_a_count_is_read_however_it_is_spelled(count, spellings):
    assert [parse_count(text) for text in spellings] == [count] * len(spellings)


@pytest.mark.parametrize(
    "text", ["", "k", ".", "e3", "1.5", "1,5", "1,00", "1.000", "1.0005k", "nan", "inf", "1e9999"]
)
def test_what_is_not_plainly_a_count_is_refused(text):
    with pytest.raises(typer.BadParameter, match=r"whole number|fraction or thousands"):
        parse_count(text)


def test_every_flag_that_counts_takes_those_spellings(command):
    for subcommand in app.registered_commands:
        for name, parameter in inspect.signature(subcommand.callback).parameters.items():
            kind, flag = typing.get_args(parameter.annotation) or (parameter.annotation, None)
            if kind in (int, int | None, list[int] | None) and name != "seed":
                assert flag.parser is parse_count, name
    arguments = ["bench", "cartpole_v1", "-n", "1e3", "-n", "2k", "--seconds", "0.01", "--json"]
    assert [result["num_envs"] for result in json.loads(command(*arguments)[1])] == [1000, 2000]
    code, _, error = command("train", "cartpole_v1", "--steps", "1,5")
    assert code == 2
    assert "'1,5' is not a whole number" in error


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, ["a", "b"]) for text in ("a,b", "[a,b]", "[a, b]", "['a', 'b']")),
        ("~/a.layout,cramped_room", ["~/a.layout", "cramped_room"]),
        ("3m,8m", ["3m", "8m"]),
        ("128,128", (128, 128)),
        *((text, 10_000) for text in ("10,000", "10k", "0.01M")),
        ("1,000,000", 10**6),
        ("FALSE", False),
        ("'a,b'", "a,b"),
        ("inf", float("inf")),
        *((text, text) for text in ("3m", "one, two", "XPX,\nXOX", "on,disk.layout", "a,", "")),
    ],
)
def test_an_options_value_is_read_as_it_was_meant(tmp_path, monkeypatch, text, value):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "on,disk.layout").touch()
    assert parse_options([f"name={text}"]) == {"name": value}


def test_a_list_of_layouts_needs_no_quotes(command, debug_build):
    layouts = "layout=cramped_room,coordination_ring"
    code, table, _ = command("bench", "overcooked_v0", "-n2", "--seconds", "0.01", "--set", layouts)
    assert code == 0
    assert "overcooked_v0" in table
