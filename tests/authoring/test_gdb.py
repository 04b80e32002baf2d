"""In debug mode gdb stops on a line of the rules, and prints locals and fields."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.authoring.texts import COMPILERS, line_of, use_compiler
from tests.helpers import ROOT

RULES = """
void reset(World& w) {
  w.n = 3;
  w.pos[1] = 7;
  w.grid[1][2] = 9;
}
bool step(World& w) {
  const int doubled = 2 * w.n + int(w.env_index);
  w.n = doubled;
  return false;
}
void observe(const World& w, int, Obs obs) { obs[0] = float(w.n); }
"""
SCRIPT = """
import gpu_pz
from gpu_pz import Field
from tests.authoring.texts import game
state = {"n": Field((), "i4"), "pos": Field((2,), "i4"), "grid": Field((2, 3), "u1")}
env = gpu_pz.make(game(rules="rules.cuh", state=state), 4, device="cpu")
env.reset()
env.step(env.sample_actions())
"""


@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
@pytest.mark.parametrize("compiler", COMPILERS)
def test_gdb_stops_on_a_line_and_prints_locals_and_fields(tmp_path, monkeypatch, compiler):
    use_compiler(monkeypatch, compiler)
    (tmp_path / "rules.cuh").write_text(RULES)
    commands = [
        "set breakpoint pending on",
        f"break rules.cuh:{line_of(RULES, 'w.n = doubled')} if w.env_index == 2",
        *("run", "print doubled", "print w.n + 0", "print w.pos", "print w.grid"),
        *("next", "print w.n + 0"),
    ]
    options = [part for command in commands for part in ("-ex", command)]
    options += ["-iex", "set auto-load safe-path /"]
    result = subprocess.run(
        ["gdb", "-nx", "-batch", *options, "--args", sys.executable, "-c", SCRIPT],
        cwd=tmp_path,
        env={**os.environ, "GPU_PZ_DEBUG": "1", "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("This system lets gdb trace no process")
    assert "w.n = doubled;" in result.stdout, result.stderr
    values = re.findall(r"^\$\d+ = (.*)", result.stdout.replace('"', ""), re.MULTILINE)
    assert values == ["8", "3", "{0, 7}", "{{0, 0, 0}, {0, 0, 9}}", "8"], result.stderr
