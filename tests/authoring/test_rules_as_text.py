"""Rules given as a string serve wherever a file does."""

import pickle

import pytest

import gpu_pz
from gpu_pz._backends import nvrtc
from gpu_pz._codegen.program import Program
from gpu_pz.testing import check_env
from gpu_pz.wrappers import ParallelEnv
from tests.authoring.texts import COMPILERS, game, use_compiler

# Longer than a file's name may be.
SPEC = game(helpers="// " + "é" * 5000)


def played(spec, device="cpu"):
    env = gpu_pz.make(spec, 2, device=device, arrays="numpy")
    env.reset(seed=0)
    env.step(env.sample_actions())
    return env


def next_observation(env):
    return env.step(env.sample_actions()).obs[0, 0, 0]


def test_text_plays_on_every_device(device):
    assert next_observation(played(SPEC, device)) == 5


@pytest.mark.thorough
def test_text_is_checked():
    assert check_env(SPEC, steps=8, cuda=False)["determinism"] == "passed"


def test_pickles_and_snapshots_open_in_another_folder(tmp_path, monkeypatch):
    env = played(SPEC)
    env.save(tmp_path / "saved")
    pickles = [pickle.dumps(value) for value in (env, SPEC, ParallelEnv(SPEC))]
    monkeypatch.chdir(tmp_path)
    again, spec, zoo = map(pickle.loads, pickles)
    assert spec.rules == SPEC.rules
    assert next_observation(again) == next_observation(gpu_pz.load("saved", "cpu", spec=spec)) == 5
    assert zoo.reset(seed=0)[0]["a"] == 3


@pytest.mark.thorough
def test_a_run_resumes_from_its_checkpoint(tmp_path):
    from gpu_pz.train import Policy, train

    settings = {"device": "cpu", "num_envs": 8, "out": tmp_path}
    train(SPEC, total_steps=2000, **settings)
    train(SPEC, total_steps=4000, resume=True, **settings)
    assert Policy.load(next(tmp_path.rglob("*.pt")))


def test_an_include_looks_in_the_working_folder_and_then_in_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = game(helpers='#include "neighbours.cuh"')
    assert "gpu_pz/raw_kernels/neighbours.cuh" in Program(spec).source
    (tmp_path / "neighbours.cuh").write_text("constexpr int MINE = 1;")
    assert "MINE" in Program(spec).source
    with pytest.raises(FileNotFoundError, match=f"<rules>:1: 'absent.cuh' is .* in {tmp_path}"):
        Program(game(helpers='#include "absent.cuh"'))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_error_names_its_line_and_shows_it_once(monkeypatch, compiler):
    use_compiler(monkeypatch, compiler)
    with pytest.raises(RuntimeError, match=r"<rules>:4:\d+: error: .*\n.*w\.m = 1;") as caught:
        played(game("  w.m = 1;"))
    assert str(caught.value).count("w.m = 1;") == 1


@pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")
def test_an_error_of_nvrtcs_names_its_line_and_shows_it():
    with pytest.raises(RuntimeError, match=r"<rules>\(4\): error.*\n.*w\.m = 1;"):
        nvrtc.compile_source(Program(game("  w.m = 1;")).source)


def test_a_string_that_python_has_broken_in_two_is_explained():
    with pytest.raises(RuntimeError, match="raw string"):
        played(game('  printf("n\n");'))


def test_one_line_of_source_is_not_taken_for_a_missing_file():
    with pytest.raises(ValueError, match=r"look like source.*Add a line break"):
        played(game(rules=SPEC.rules.replace("\n", " ")))
    with pytest.raises(FileNotFoundError, match=r"absent\.cuh"):
        played(game(rules="absent.cuh"))


def test_a_file_with_a_line_break_in_its_name_is_still_a_file(tmp_path):
    path = tmp_path / "a\nb.cuh"
    path.write_text("constexpr int MINE = 1;")
    assert "MINE" in Program(game(rules=str(path))).source
