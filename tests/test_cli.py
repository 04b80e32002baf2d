import json
import sys

import pytest

import gpu_pz
from gpu_pz._cli import main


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
