"""Comparisons and drivers that many tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import gpu_pz
from gpu_pz._runtime.arrays import to_host
from gpu_pz._timestep import flatten

ROOT = Path(__file__).parents[1]

# Each build of these takes several times as long as another game's.
GAMES_IN_3D = ("escape_room_v0", "hide_and_seek_v0")
# Their extra builds are left to `make test-cuda`. The other MPE games cover the code they share.
SELDOM_REBUILT = (
    *GAMES_IN_3D,
    *("collect_treasure_v1", "simple_adversary_v3", "simple_crypto_v3", "simple_formation_v2"),
    *("simple_line_v2", "simple_push_v3", "simple_reference_v3", "simple_v3"),
    "simple_world_comm_v3",
)


def make(game, num_envs=1, device="cpu", **arguments):
    """An env that returns NumPy arrays on any device."""
    return gpu_pz.make(game, num_envs, device=device, arrays="numpy", **arguments)


def assert_same(left, right, label=""):
    """Two TimeSteps or two snapshots hold the same bits."""
    left, right = (x if isinstance(x, dict) else flatten(x) for x in (left, right))
    assert left.keys() == right.keys()
    for name in left:
        a, b = to_host(left[name]), to_host(right[name])
        assert (a.shape, a.dtype) == (b.shape, b.dtype), f"{label} {name}"
        differing = np.argwhere(a.view(f"u{a.itemsize}") != b.view(f"u{b.itemsize}")).tolist()
        at = tuple(differing[0]) if differing else None
        assert not differing, f"{label} {name}{list(at)}: {a[at]} != {b[at]}"


def play(env, steps):
    return [env.step(env.sample_actions()) for _ in range(steps)]


def poisoned(timestep):
    for array in flatten(timestep).values():
        array.view(np.uint8)[...] = 0xA5
    return timestep


def quick_only(cases, *quick):
    """Parameters by id. Those that are not named `quick` are left to `make test-cuda`."""
    return [
        pytest.param(*values, id=name, marks=() if name in quick else pytest.mark.thorough)
        for name, values in cases.items()
    ]


def thorough_for(games, *slow):
    """Ids as parameters. The `slow` ones are left to `make test-cuda`."""
    return [pytest.param(game, marks=[pytest.mark.thorough] * (game in slow)) for game in games]


def start_python(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=ROOT,
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    try:
        output, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output


def run_python(code, **environment):
    """Runs code in a fresh process, and returns what it printed."""
    return finish(start_python(code, **environment))
