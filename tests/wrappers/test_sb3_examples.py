"""Each SB3 example trains, evaluates and saves an animation."""

import runpy
import sys

import pytest
from PIL import Image

from tests.helpers import ROOT


@pytest.mark.parametrize(
    "game", ["cartpole", "simple_tag", pytest.param("overcooked", marks=pytest.mark.thorough)]
)
def test_an_example_runs_briefly(game, tmp_path, monkeypatch, capsys):
    gif = tmp_path / "episode.gif"
    monkeypatch.setattr(sys, "argv", ["example", "--steps", "1", "--gif", str(gif)])
    names = runpy.run_path(str(ROOT / "examples" / f"sb3_{game}.py"))
    assert names["model"].num_timesteps > 0
    assert "Return" in capsys.readouterr().out
    with Image.open(gif) as animation:
        assert animation.n_frames > 1
