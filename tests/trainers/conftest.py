"""These tests use none of the ordinary suite's fixtures, since they have an environment apart."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    """Runs an example, or any other file, in an empty folder. It gives the script's names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [str(script), *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / script), run_name="__main__")

    return run
