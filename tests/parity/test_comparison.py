"""The comparison with JaxMARL in `make gpu-check`, as far as it runs with no GPU."""

import importlib
import json

import pytest

from tests.cuda import gpu_check


def test_the_stage_times_both_and_names_the_device(tmp_path):
    path = tmp_path / "report.json"
    options = ["--rehearse", "--stages=jaxmarl", "--games=simple_spread_v4", f"--report={path}"]
    assert gpu_check.main(options) == 0
    (row,) = json.loads(path.read_text())["stages"]["jaxmarl"]["results"]
    assert row["device"] == "cpu"
    assert set(row["rates"]) == {"gpu_pz", "gpu_pz, rollout", "JaxMARL", "JaxMARL, scan"}


def test_a_rate_on_the_cpu_is_not_reported_as_the_cards(monkeypatch):
    monkeypatch.syspath_prepend(gpu_check.ROOT / "benchmarks")
    compare = importlib.import_module("compare")
    monkeypatch.setattr(compare, "ours", lambda *_: compare.Stepper(dict, 1, device="cuda"))
    with pytest.raises(RuntimeError, match="JaxMARL runs on cpu, so it has no figure for cuda"):
        compare.rates("simple_spread_v4", 2, ["JaxMARL"], 0.01, "cuda")
