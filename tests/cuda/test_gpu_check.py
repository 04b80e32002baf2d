"""`make gpu-check` writes its report whatever happens."""

import json
import sys
import time

import pytest

from tests.cuda import gpu_check
from tests.cuda.tools import worker


def python_job(code, seconds=30):
    check = gpu_check.Check([], rehearsal=False)
    check.deadline = time.monotonic() + seconds
    return check.run([sys.executable, "-c", code])


def test_a_job_that_hangs_is_stopped_and_keeps_what_it_measured():
    job = python_job("import time; print('{\"a\": 1}', flush=True); time.sleep(60)", seconds=2)
    assert job["status"] == gpu_check.OUT_OF_TIME
    assert gpu_check.take_json(job) == [{"a": 1}]


def test_a_job_that_crashes_is_reported_with_its_words():
    job = python_job("import sys; print('[1] half a line'); sys.exit('broken')")
    assert gpu_check.take_json(job) == [[1]]
    assert (job["status"], job["stdout"], job["stderr"]) == ("failed", "half a line\n", "broken\n")


def test_the_run_carries_on_past_a_failure_and_says_that_it_failed(tmp_path, monkeypatch):
    def hashes():
        raise RuntimeError("no such device")

    def later():
        return {"jobs": [python_job("pass")]}

    monkeypatch.setattr(gpu_check.Check, "stages", lambda self: [(hashes, 1), (later, 1)])
    assert gpu_check.main(["--report", str(tmp_path / "report.json")]) == 1
    stages = json.loads((tmp_path / "report.json").read_text())["stages"]
    assert [stage["status"] for stage in stages.values()] == ["failed", "passed"]
    assert "no such device" in stages["hashes"]["jobs"][0]["stderr"]


def test_the_hashes_have_time_to_compile_every_game_on_one_core(tmp_path, monkeypatch):
    def hashes(self):
        return {"jobs": [], "allowed": self.deadline - time.monotonic()}

    monkeypatch.setattr(gpu_check.Check, "hashes", hashes)
    monkeypatch.setattr(gpu_check.Check, "run", lambda *_: {"status": "passed", "stdout": ""})
    gpu_check.main(["--games=cartpole_v1", f"--report={tmp_path / 'report.json'}"])
    assert json.loads((tmp_path / "report.json").read_text())["stages"]["hashes"]["allowed"] > 200


def test_hashes_that_match_on_the_cpu_alone_do_not_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    path = tmp_path / "report.json"
    assert gpu_check.main(["--games=cartpole_v1", "--stages=hashes", f"--report={path}"]) == 1
    (stage,) = json.loads(path.read_text())["stages"].values()
    assert (stage["status"], stage["hashes"]) == ("failed", {"cpu": {"cartpole_v1": "matches"}})


@pytest.mark.thorough
@pytest.mark.skipif(bool(worker.missing()), reason=worker.missing() or "")
def test_every_stage_passes_in_rehearsal(tmp_path, monkeypatch):
    # In compute-sanitizer's place, a script that runs the command after its four options.
    stand_in = tmp_path / "compute-sanitizer"
    stand_in.write_text('#!/bin/sh\nshift 4\nexec "$@"\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    path = tmp_path / "report.json"
    gpu_check.main(["--rehearse", "--games=cartpole_v1", "--seconds=3000", f"--report={path}"])

    report = json.loads(path.read_text())
    stages = report["stages"]
    # It needs JAX, so `make parity` rehearses it.
    assert stages.pop("jaxmarl")["status"] in ("passed", "not installed")
    training = stages.pop("training")
    assert training["status"] in ("passed", "not installed")
    assert training["results"][0]["trainers"]["gpu_pz"]["per_wall_second"] > 0
    assert [stage for stage in stages.values() if stage["status"] != "passed"] == []
    assert report["ok"]
    assert report["emulated"]
    assert stages["hashes"]["hashes"]["cuda:1"] == {"cartpole_v1": "matches"}
    assert min(stages["hardware_tests"]["passed"], stages["suite"]["passed"]) > 0
    assert stages["benchmarks"]["results"][0]["share_of_copy_bandwidth"] > 0
    assert stages["atari"]["results"][0]["env_steps_per_second"] > 0
    assert stages["pong"]["results"][0]["trained"]["mean"] < -15
    assert "cartpole_v1" in stages["racecheck"]["jobs"][0]["stdout"]
    sweep = stages["launch_shapes"]
    assert len({(row["threads"], row["lanes"]) for row in sweep["results"]}) > 5
    assert len(sweep["fastest"]) == 1
