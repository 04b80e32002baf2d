"""What `make` sets up for each kind of machine, seen with a stand-in for nvidia-smi."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CUDA_12 = "| NVIDIA-SMI 550.54.15   Driver Version: 550.54.15   CUDA Version: 12.4 |"
CUDA_13 = "| NVIDIA-SMI 580.95.05   Driver Version: 580.95.05   CUDA Version: 13.0 |"
DRIVER_610 = "| NVIDIA-SMI 610.43.02   KMD Version: 610.43.02   CUDA UMD Version: 13.3 |"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets what nvidia-smi prints: its summary, and each card's compute capability."""

    def describe(summary, cards="9.0"):
        script = tmp_path / "nvidia-smi"
        script.write_text(f"#!/bin/sh\n[ $# = 0 ] && echo '{summary}' || printf '%s\\n' {cards}\n")
        script.chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name in ("CUDA_VISIBLE_DEVICES", "MAKEFLAGS", "PYTHON", "WHEELS"):
        monkeypatch.delenv(name, raising=False)
    describe("No devices were found")
    return describe


@pytest.fixture
def make(machine, tmp_path):
    """Runs make on a copy whose .venv holds programs that do nothing, and returns its output."""
    for path in [ROOT / "Makefile", ROOT / "pyproject.toml", *ROOT.glob("requirements-*.txt")]:
        shutil.copy(path, tmp_path)
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    (tmp_path / "python3").symlink_to(sys.executable)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("python", "pip", "gpu-pz"):
        (tmp_path / ".venv/bin" / name).symlink_to(shutil.which("true"))

    def run(*arguments, succeeds=True):
        result = subprocess.run(["make", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert (result.returncode == 0) == succeeds, result.stderr
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize(
    ("summary", "cards", "major"),
    [
        (CUDA_12, "8.0", 12),
        (CUDA_13, "7.5", 13),
        (CUDA_13, "12.0", 13),
        (CUDA_13, "9.0 7.0", 12),
        (DRIVER_610, "10.0", 13),
    ],
)
def test_the_demo_and_the_tests_get_the_cupy_that_suits_the_card(
    machine, make, summary, cards, major
):
    machine(summary, cards)
    demo = make("-n", "demo")
    assert re.findall(r"\[cuda(\d+)\]", demo) == [str(major)]
    assert "bench --device cuda" in demo
    requirements = re.search(r"-r (requirements-dev\S*)", make("-n", "test"))[1]
    assert re.findall(r"cupy-cuda(\d+)x", (ROOT / requirements).read_text()) == [str(major)]


def test_with_no_gpu_or_a_hidden_one_the_demo_uses_the_cpu(machine, make, monkeypatch):
    absent = make("-n", "demo")
    assert "[cuda" not in absent
    assert "bench --device cpu" in absent
    machine(CUDA_13)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert make("-n", "demo") == absent


@pytest.mark.parametrize("target", ["demo", "test"])
@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        ("Failed to initialize NVML: Driver/library version mismatch", "version mismatch"),
        ("| NVIDIA-SMI 700.1   CUDA Version: N/A |", "shows no CUDA version"),
        ("| NVIDIA-SMI 470.57.02   CUDA Version: 11.4 |", "needs 12 or later"),
    ],
)
def test_a_gpu_that_no_extra_suits_is_an_error(machine, make, target, summary, cause):
    machine(summary)
    output = make(target, succeeds=False)
    assert cause in output
    assert "pip install" not in output
    assert "cuda12" in make("-n", target, "CUDA_EXTRA=cuda12")


def test_a_change_of_cuda_removes_the_old_cupy_first(machine, make):
    make("test")
    assert "pip" not in make("test")
    machine(CUDA_12)
    assert re.search(r"uninstall .*cupy-cuda13x.*install .*-cuda12.txt", make("test"), re.DOTALL)
    assert "pip" not in make("test")


def test_hiding_the_gpu_leaves_its_cuda_installed(machine, make, monkeypatch):
    machine(CUDA_12)
    make("test", "demo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    hidden = make("test", "demo")
    assert "pip" not in hidden
    assert "bench --device cpu" in hidden
    assert "-cuda12.txt" in make("-n", "-W", "pyproject.toml", "test")


def test_gpu_check_takes_the_python_that_is_named_before_the_venv(make, monkeypatch):
    assert ".venv/bin/python -m tests.cuda.gpu_check" in make("-n", "gpu-check")
    assert ".venv" not in make("-n", "gpu-check", "PYTHON=python3", "WHEELS=wheels")
    monkeypatch.setenv("PYTHON", "python3")
    assert ".venv" not in make("-n", "gpu-check")


def test_the_offline_wheels_shadow_nothing_of_the_images_and_keep_the_tests_pins():
    def pins(*files):
        text = "".join((ROOT / f"requirements-{name}.txt").read_text() for name in files)
        return dict(re.findall(r"^(\w[\w-]*)([=\d.*]*)", text, re.MULTILINE))

    offline, tested = pins("offline", "originals"), pins("dev", "tests", "originals")
    assert not [name for name in offline if re.fullmatch(r"torch|cupy.*|jax(lib)?|numpy", name)]
    assert {name: tested.get(name, pin) for name, pin in offline.items()} == offline


@pytest.mark.parametrize(
    ("summary", "outcome"),
    [(CUDA_12, "1 passed, 2 errors"), ("No devices were found", "2 skipped")],
)
def test_tests_that_cannot_use_the_gpu_fail_if_there_is_one(machine, tmp_path, summary, outcome):
    machine(summary)
    (tmp_path / "cupy.py").write_text("raise ImportError('the wrong CuPy')")
    (tmp_path / "test_it.py").write_text("def test_a(gpu): pass\ndef test_b(device): pass")
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-rs"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert outcome in result.stdout
    assert "the wrong CuPy" in result.stdout
