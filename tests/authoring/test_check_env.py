"""check_env catches each kind of fault, and every built-in game has none."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Spec, Team
from gpu_pz._backends import nvrtc
from gpu_pz._backends.devices import cuda_obstacle
from gpu_pz._codegen.program import Program
from gpu_pz._registry import BUILT_IN
from gpu_pz.testing import _check_env, check_env
from gpu_pz.testing._play import Trial
from tests.helpers import SELDOM_REBUILT, thorough_for

RULES = Path(__file__).with_name("faulty.cuh")
CAUGHT = {
    "BAD_INDEX": r"index 3 of 'score', whose size is 3 .*step 4",
    "WRITES_OUTSIDE_EACH": r"write outside w.each",
    "OBSERVE_WRITES": r"write to a field in observe",
    "STATE_OUT_OF_BOUNDS": r"looks\[0\] is -1",
    "OUTSIDE_THE_SPACE": r"At step 5, obs\[0, 0\] of env 0 is 1\d.0.* from 0 to 9",
    "WRITES_PADDING": r"At step 0, obs\[0, 1\] of env 0 is 1.0.* from 0 to 0",
    "NAN_REWARD": r"At step 2, reward\[2\] of env 0 is nan",
    "RETURNS_TO_LIFE": r"'leaving'. At step 4, alive\[0\] of env 0 is true again",
    "COUNTS_CALLS": r"'determinism'. At step 1, reward\[1\] of env 0",
    "READS_ANOTHER_ENV": r"'batch size'. At step 1, reward\[1\] of env 66.* batch of 1",
    "PREPARE_CHANGES_STATE": r"'pure observation'. At step 0, state.looks of env 0",
    "READS_OLD_SCRATCH": r"At step 1, reward.* scratch",
    "READS_A_NEIGHBOUR": r"'scratch and order'. At step 1, state.score.* runs backwards",
    "SHARES_OVERLAP": r"'scratch and order'. At step 0, obs.* Share",
    "OVERWRITES_A_LOOP": r"'scratch and order'. At step 0, obs.* Share",
    "WRITES_OUTSIDE_ITS_SHARE": r"'scratch and order'. At step 0, obs.* Share",
}
FAULTS = ["NO_MISTAKE", "DIFFERS_ON_THE_GPU", *CAUGHT]
NO_GPU = cuda_obstacle()
needs_nvrtc = pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")


def game(fault="NO_MISTAKE", rules=RULES):
    return Spec(
        name="faulty",
        rules=rules,
        teams=[
            Team("short", ["a"], spaces.Box(0, 9, (1,)), spaces.Discrete(3)),
            Team("long", ["b", "c"], spaces.Box(0, 9, (2,)), spaces.Discrete(3)),
        ],
        state={"score": Field((3,), np.int32, 0, 9), "looks": Field((), np.int32, 0)},
        scratch={"bonus": Field((), np.int32)},
        constants={name: number for number, name in enumerate(FAULTS)},
        params={"fault": FAULTS.index(fault)},
        time_limit=8,
        agents_leave=True,
        cooperative=True,
    )


def reference(world, actions):
    actions[0] *= world["steps"] <= 3
    score = (world["score"] + actions) % 10
    return {
        "score": score,
        "reward": actions,
        "done": world["steps"] == world["time_limit"],
        "obs": np.stack([score, [0, 1, 1]], axis=1),
    }


def check(spec, reference=None, **arguments):
    return check_env(spec, reference, **{"steps": 20, "cuda": False, **arguments})


@pytest.mark.parametrize("env_id", thorough_for(BUILT_IN, *SELDOM_REBUILT))
def test_every_built_in_game_passes(env_id):
    # tests/cuda compiles each with NVRTC, and compares it with the CPU.
    report = gpu_pz.testing.check_env(env_id, steps=24, cuda=False)
    assert [name for name in report if report[name] != "passed"] == ["reference", "NVRTC", "GPU"]


def test_a_sound_game_passes_and_what_was_skipped_is_reported_with_its_reason():
    report = check(game(), reference, cuda=True)
    assert report.pop("GPU") == (f"skipped: {NO_GPU}" if NO_GPU else "passed")
    assert (report.pop("NVRTC") == "passed") == bool(nvrtc.version())
    assert set(report.values()) == {"passed"}


@pytest.mark.parametrize("fault", CAUGHT)
def test_a_planted_fault_is_caught_and_located(fault):
    with pytest.raises(AssertionError, match=CAUGHT[fault]):
        check(game(fault))


def test_an_output_that_is_never_written_is_caught(monkeypatch):
    """Rules cannot cause this, so the engine is made to."""
    inline = Program._inline

    def forgetful(self, path):
        return (re.sub(r".*args\.episode_return,.*;", "", line) for line in inline(self, path))

    monkeypatch.setattr(Program, "_inline", forgetful)
    with pytest.raises(AssertionError, match=r"'outputs written'. At step 0, episode_return\[0\]"):
        check(game())


@needs_nvrtc
def test_rules_that_only_the_host_compiler_accepts_are_caught(tmp_path):
    rules = tmp_path / "host_only.cuh"
    rules.write_text(f'#include "{RULES}"\nvoid stop() {{ __builtin_prefetch(nullptr); }}\n')
    with pytest.raises(AssertionError, match=r"(?s)'NVRTC'.*host_only\.cuh\(2\)"):
        check(game(rules=rules), cuda=True)


def test_a_gpu_that_disagrees_is_caught(monkeypatch):
    if NO_GPU:
        # Other rules on the CPU stand in for the GPU.
        make = Trial.make

        def make_on_the_cpu(trial, device="cpu", **changes):
            other = dataclasses.replace(trial, spec=game("READS_ANOTHER_ENV"))
            return make(other if device == "cuda" else trial, **changes)

        monkeypatch.setattr(Trial, "make", make_on_the_cpu)
        monkeypatch.setattr(_check_env, "cuda_obstacle", lambda: None)
        monkeypatch.setattr(nvrtc, "version", lambda: None)
    with pytest.raises(AssertionError, match=r"'GPU'. At step 1, reward\[1\] of env"):
        check(game("DIFFERS_ON_THE_GPU"), cuda=True)


@pytest.mark.parametrize(
    ("field", "error", "message"),
    [
        ("score", [0, 0, 1], r"At step 6, score\[2\] of env 0 is \d, but the reference gives \d"),
        ("reward", [0, 1e-3, 0], r"At step 6, reward\[1\] of env 0 is .* gives \d.001"),
        ("obs", [[0, 0], [0, 0], [0, np.nan]], r"At step 6, obs\[2, 1\] of env 0 .* gives nan"),
        ("done", True, r"At step 6, done of env 0 is False, but the reference gives"),
    ],
)
def test_the_first_step_and_field_that_differ_from_the_reference_are_named(field, error, message):
    def mistaken(world, actions):
        results = reference(world, actions)
        if world["steps"] >= 6:
            results[field] = results[field] + np.array(error)
        return results

    with pytest.raises(AssertionError, match=message):
        check(game(), mistaken)


def test_floats_may_differ_by_the_tolerance_and_integers_may_not():
    def off_in(field):
        return lambda world, actions: {field: reference(world, actions)[field] + 0.005}

    assert check(game(), off_in("reward"), tolerance=0.01)["reference"] == "passed"
    with pytest.raises(AssertionError, match="score"):
        check(game(), off_in("score"), tolerance=0.01)


@pytest.mark.parametrize("first", [lambda row: row[:1], list], ids=["own", "padded"])
def test_a_reference_may_list_the_observations(first):
    def listing(world, actions):
        rows = reference(world, actions)["obs"]
        return {"obs": [first(rows[0]), rows[1], rows[2] + (world["steps"] == 6)]}

    with pytest.raises(AssertionError, match=r"At step 6, obs\[2\]\[0\] of env 0"):
        check(game(), listing)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ({}, "must return fields by name"),
        (None, "must return fields by name"),
        ({"rewards": [0, 0, 0]}, "Did you mean 'reward'"),
        ({"obs": []}, "gives 0 observations, not 3"),
        ({"reward": 0}, r"shape \(\), not \(3,\)"),
    ],
)
def test_a_reference_that_compares_nothing_is_refused(returned, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check(game(), lambda world, actions: returned)
