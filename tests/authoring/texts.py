"""A small game whose rules are text, for planting a line in."""

import sys

import numpy as np
import pytest
from gymnasium import spaces

from gpu_pz import Field, Spec, Team

RULES = """{helpers}
void reset(World& w) {{ w.n = 3; }}
bool step(World& w) {{
{step}
  return false;
}}
void observe(const World& w, int, Obs obs) {{ obs[0] = float(w.n % 100); }}
"""
ZIG = f"{sys.executable} -m ziglang c++"
COMPILERS = [pytest.param("g++"), pytest.param(ZIG, id="zig", marks=pytest.mark.thorough)]


def game(step="  ++w.n;", helpers="", **changes):
    fields = {
        "name": "counter",
        "rules": RULES.format(step=step, helpers=helpers),
        "teams": [Team("team", ["a"], spaces.Box(-100, 100, (1,)), spaces.Discrete(3))],
        "state": {"n": Field((), np.int32), "pos": Field((2,), np.int32), "x": Field()},
        "time_limit": 6,
    }
    return Spec(**{**fields, **changes})


def line_of(text, part):
    return text.count("\n", 0, text.index(part)) + 1


def use_compiler(monkeypatch, compiler):
    if compiler == ZIG:
        pytest.importorskip("ziglang")
    monkeypatch.setenv("CXX", compiler)
