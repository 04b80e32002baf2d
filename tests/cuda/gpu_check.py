"""`make gpu-check`: everything that needs a GPU, within nine minutes, into one JSON report.

Each job is a process with a time limit, so that a crash or a hang costs that job alone. The report
is rewritten after every stage.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.peers import JAXMARL, PEERS
from gpu_pz._codegen.schema import Schema, total_bytes
from gpu_pz._registry import BUILT_IN, spec_of
from tests.cuda.measure import HEADLINE_GAMES

ROOT = Path(__file__).parents[2]
FORMAT_VERSION = 1
SIZES = (1024, 4096, 65_536, 2**20)
SWEEP_SIZES = (4096, 2**20)
PEER_SIZE = 16_384
ATARI_SIZES = (4096, 32_768)
RUNS = (1, 32, 1024)
MOST_BATCH_BYTES = 4 * 2**30

PASSED, FAILED, OUT_OF_TIME, NOT_INSTALLED = "passed", "failed", "out of time", "not installed"


class Check:
    """A stage is a method that returns its part of the report, with a list of "jobs"."""

    def __init__(self, games, rehearsal):
        self.games = sorted(games, key=lambda game: game not in HEADLINE_GAMES)
        self.rehearsal = rehearsal
        self.timing_seconds = 0.01 if rehearsal else 0.2
        self.deadline = 0.0
        self.copy_bytes_per_second = None

    def stages(self):
        """With each one's weight in the time that is left when it starts.

        What a stage does not use goes to the later ones. `hashes` compiles every game for both
        devices, which takes minutes on two cores and seconds on many.
        """
        return [
            (self.hashes, 38),
            (self.hardware_tests, 5),
            (self.copy_bandwidth, 1),
            (self.benchmarks, 5),
            (self.atari, 9),
            (self.learning, 2),
            (self.pong, 12),
            (self.training, 9),
            (self.memcheck, 2),
            (self.racecheck, 2),
            (self.launch_shapes, 3),
            (self.jaxmarl, 7),
            (self.suite, 5),
        ]

    def hashes(self):
        """Side by side, which also fills the caches of compiled code for the other stages."""
        commands = [self.python("gpu_pz", "check", game, "--json") for game in self.games]
        with ThreadPoolExecutor(min(os.cpu_count(), 16)) as pool:
            jobs = list(pool.map(self.run, commands))
        reports = [report for job in jobs for report in take_json(job)]
        hashes = {}
        for report in reports:
            for device, results in report.pop("hashes").items():
                hashes.setdefault(device, {}).update(results)
        if reports and "cuda:0" not in hashes:
            jobs.append({"command": "gpu-pz check", "status": FAILED, "stderr": "It used no GPU."})
        machine = {key: reports[0][key] for key in ("software", "devices", "advice") if reports}
        return {**machine, "hashes": hashes, "jobs": jobs}

    def hardware_tests(self):
        return self.pytest("tests/cuda/test_hardware.py")

    def copy_bandwidth(self):
        size = 2**20 if self.rehearsal else 2**30
        job = self.run(self.python("tests.cuda.measure", "bandwidth", size))
        for row in take_json(job):
            self.copy_bytes_per_second = row["bytes_per_second"]
        return {"bytes_per_second": self.copy_bytes_per_second, "jobs": [job]}

    def benchmarks(self):
        def command(game):
            sizes = [f"--num-envs={size}" for size in self.sizes(game, SIZES)]
            options = ("--device=cuda", "--out", "--json", f"--seconds={self.timing_seconds}")
            return self.python("gpu_pz", "bench", game, *sizes, *options)

        jobs = [self.run(command(game)) for game in self.games]
        rows = [self.with_share(row) for job in jobs for rows in take_json(job) for row in rows]
        large_tag = []
        if "tag_continuous_v0" in self.games:
            size = (22, 1) if self.rehearsal else (1000, 2000)
            jobs.append(self.run(self.python("tests.cuda.measure", "large_tag", *size)))
            large_tag = take_json(jobs[-1])
        return {"results": rows, "large_tag": large_tag, "jobs": jobs}

    def atari(self):
        """Pong with the standard preprocessing. The goal is a million steps a second on an H100."""
        if not importlib.util.find_spec("ale_py"):
            return {"jobs": [{"command": "ale-py", "status": NOT_INSTALLED}]}
        sizes = [f"--num-envs={size}" for size in ((1,) if self.rehearsal else ATARI_SIZES)]
        options = ("--device=cuda", "--out", "--json", f"--seconds={10 * self.timing_seconds}")
        job = self.run(self.python("gpu_pz", "bench", "atari_v0", *sizes, *options))
        rows = [row for rows in take_json(job) for row in rows]
        # `make test-cuda` compares the emulated GPU with the CPU.
        tests = {"jobs": []} if self.rehearsal else self.pytest("tests/cuda/test_atari.py")
        return {**tests, "results": rows, "jobs": [job, *tests["jobs"]]}

    def learning(self):
        """The time to a return of 200 on Cramped Room. The goal is 3 seconds on an H100."""
        # The stub driver serves CuPy but not torch.
        how = ("--device=cpu", "--steps=1") if self.rehearsal else ("--device=cuda",)
        job = self.run(
            [sys.executable, "-m", "benchmarks.learning", "cramped_room", "--json", *how]
        )
        rows = take_json(job)
        if not self.rehearsal and not all(row["reached"] for row in rows):
            job["status"] = FAILED
        return {"results": rows, "jobs": [job]}

    def pong(self):
        """V-trace's score after at most 30 seconds of Pong. The goal is 18 on an H100."""
        if not importlib.util.find_spec("ale_py"):
            return {"jobs": [{"command": "ale-py", "status": NOT_INSTALLED}]}
        # The stub driver serves CuPy but not torch.
        how = (
            ("--device=cpu", "--steps=1", "--episodes=1") if self.rehearsal else ("--device=cuda",)
        )
        job = self.run([sys.executable, "-m", "benchmarks.pong", "--seconds=30", *how])
        return {"results": take_json(job), "jobs": [job]}

    def training(self):
        """Many runs of PPO on simple_spread as one computation, beside an IPPO in JAX."""
        has_peer = importlib.util.find_spec("jaxmarl")
        jobs = [] if has_peer else [{"command": "jaxmarl", "status": NOT_INSTALLED}]
        # The stub driver serves neither torch nor JAX.
        how = ("--device=cpu", "--cores=1", "--updates=1") if self.rehearsal else ("--device=cuda",)
        script = [sys.executable, "-m", "benchmarks.training", "--rounds=2", *how]
        script.append(f"--peers-python={sys.executable}" if has_peer else "--alone")
        rows = []
        with tempfile.TemporaryDirectory() as folder:
            for runs in (2,) if self.rehearsal else RUNS:
                path = Path(folder, str(runs))
                jobs.append(self.run([*script, f"--runs={runs}", f"--json={path}"]))
                rows += json.loads(path.read_text()) if path.exists() else []
        return {"results": rows, "jobs": jobs}

    def memcheck(self):
        return self.sanitize("memcheck")

    def racecheck(self):
        return self.sanitize("racecheck")

    def launch_shapes(self):
        # The headline games, and one whose threads share an env.
        large = [game for game in self.games if spec_of(game, {}).cooperative]
        jobs = [
            self.run(
                self.python("tests.cuda.measure", "sweep", game, self.timing_seconds)
                + [str(size) for size in self.sizes(game, SWEEP_SIZES)]
            )
            for game in self.games
            if game in (*HEADLINE_GAMES, *large[:1])
        ]
        rows = [self.with_share(row) for job in jobs for row in take_json(job)]
        ranked = sorted(rows, key=lambda row: row["env_steps_per_second"])
        fastest = {(row["env"], row["num_envs"]): row for row in ranked}
        return {"fastest": list(fastest.values()), "results": rows, "jobs": jobs}

    def jaxmarl(self):
        """gpu_pz and JaxMARL on the same card. The script fails where JAX cannot use it."""
        if not importlib.util.find_spec("jaxmarl"):
            return {"jobs": [{"command": "jaxmarl", "status": NOT_INSTALLED}]}
        # The stub driver serves CuPy but not JAX.
        how = ("--device=cpu", "-n=64") if self.rehearsal else ("--device=cuda", f"-n={PEER_SIZE}")
        options = (*how, f"--seconds={self.timing_seconds}", "--peers", *JAXMARL)
        jobs, rows = [], []
        with tempfile.TemporaryDirectory() as folder:
            for game in self.games:
                if JAXMARL[0] in PEERS.get(game, ()):
                    path = Path(folder, game)
                    script = (sys.executable, "benchmarks/compare.py", game, f"--json={path}")
                    jobs.append(self.run([*script, *options]))
                    rows += json.loads(path.read_text()) if path.exists() else []
        return {"results": rows, "jobs": jobs}

    def suite(self):
        """Every other test that takes the `device` fixture."""
        if self.rehearsal:
            return self.pytest("tests/test_hashes.py")
        workers = ["-n", "auto", "--maxprocesses=4"] if importlib.util.find_spec("xdist") else []
        return self.pytest("tests", "--ignore=tests/cuda", *workers)

    def sanitize(self, tool):
        toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
        program = shutil.which("compute-sanitizer") or shutil.which(
            "compute-sanitizer", path=toolkit
        )
        if not program:
            return {"jobs": [{"command": "compute-sanitizer", "status": NOT_INSTALLED}]}
        tour = self.python("tests.cuda.measure", "tour", *self.games)
        job = self.run([program, "--tool", tool, "--error-exitcode", "1", *tour])
        return {"jobs": [job]}

    def selection(self):
        left_out = [game for game in BUILT_IN if game not in self.games]
        left_out += ["65537", "2_to_the_31", "toy_"] if self.rehearsal else []
        # However many GPUs there are, one takes every test and a second those about streams.
        devices = "(cuda:0 or cuda:1 and stream)"
        return " and ".join([devices, *(f"not {word}" for word in left_out)])

    def sizes(self, game, wanted):
        """The largest are halved until the batch takes at most `MOST_BATCH_BYTES`."""
        schema = Schema(spec_of(game, {}))
        fields = [*schema.outputs(False, False).values(), *(item.field for item in schema.stored)]
        fitting = MOST_BATCH_BYTES // total_bytes(fields)
        most = 64 if self.rehearsal else 2 ** (fitting.bit_length() - 1)
        return sorted({min(size, most) for size in wanted})

    def with_share(self, row):
        limit = self.copy_bytes_per_second
        return {**row, "share_of_copy_bandwidth": limit and row["bytes_per_second"] / limit}

    def python(self, *arguments):
        stub = ["tests.cuda.rehearse"] if self.rehearsal else []
        return [sys.executable, "-m", *stub, *map(str, arguments)]

    def pytest(self, *arguments):
        with tempfile.TemporaryDirectory() as folder:
            results = Path(folder, "results.xml")
            options = (
                "-m",
                "gpu",
                "-q",
                "--continue-on-collection-errors",
                f"--junitxml={results}",
            )
            job = self.run(self.python("pytest", *options, "-k", self.selection(), *arguments))
            # A test that was interrupted has no name.
            named = ".//testcase[@name]"
            cases = ElementTree.parse(results).findall(named) if results.exists() else ()
            outcomes = {"passed": 0, "skipped": {}, "failure": {}, "error": {}}
            for case in cases:
                name = f"{case.get('classname')}::{case.get('name')}"
                marks = [mark for mark in case if mark.tag in outcomes]
                outcomes["passed"] += not marks
                for mark in marks:
                    outcomes[mark.tag][name] = mark.get("message", "")[:1000]
        if outcomes["failure"] or outcomes["error"]:
            job["status"] = FAILED
        return {**outcomes, "jobs": [job]}

    def run(self, command):
        start = time.monotonic()
        job = {"command": shlex.join(command), "status": OUT_OF_TIME, "stdout": "", "stderr": ""}
        if start >= self.deadline:
            return job
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
        # This copy of gpu_pz, whether or not one is installed.
        folders = filter(None, (str(ROOT), os.environ.get("PYTHONPATH")))
        place = {"cwd": ROOT, "env": {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}}
        with subprocess.Popen(command, start_new_session=True, **place, **pipes) as process:
            try:
                output = process.communicate(timeout=self.deadline - start)
                job["status"] = FAILED if process.returncode else PASSED
            except subprocess.TimeoutExpired:
                output = stop(process)
            except KeyboardInterrupt:
                stop(process)
                raise
        job["stdout"], job["stderr"] = output
        return {**job, "seconds": round(time.monotonic() - start, 1)}


def stop(process):
    """Interrupts a job first, so that pytest can still write its results. Returns its output."""
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGINT)
        return process.communicate(timeout=3)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    return process.communicate()


def take_json(job):
    """Moves the JSON values that a job printed out of its output. Any other text stays."""
    values, decoder = [], json.JSONDecoder()
    with contextlib.suppress(json.JSONDecodeError):
        while job["stdout"]:
            value, end = decoder.raw_decode(job["stdout"])
            values.append(value)
            job["stdout"] = job["stdout"][end:].lstrip()
    return values


def run_stage(stage):
    try:
        result = stage()
    except Exception as error:
        result = {"jobs": [{"command": stage.__name__, "status": FAILED, "stderr": repr(error)}]}
    for job in result["jobs"]:
        job.update({name: job[name][-8000:] for name in ("stdout", "stderr") if name in job})
    statuses = {job["status"] for job in result["jobs"]}
    worst = next((s for s in (FAILED, OUT_OF_TIME, NOT_INSTALLED) if s in statuses), PASSED)
    return {"status": worst, **result}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=BUILT_IN, default=BUILT_IN, metavar="ID")
    parser.add_argument("--report", type=Path, default=ROOT / "build" / "gpu-check.json")
    parser.add_argument("--seconds", type=float, default=540, help="the limit for the whole run")
    parser.add_argument("--stages", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--rehearse", action="store_true", help="tiny sizes on the emulator")
    options = parser.parse_args(arguments)

    check, start = Check(options.games, options.rehearse), time.monotonic()
    report = {"version": FORMAT_VERSION, "emulated": options.rehearse, "stages": {}}
    options.report.parent.mkdir(parents=True, exist_ok=True)
    known = {stage.__name__: (stage, weight) for stage, weight in check.stages()}
    if unknown := set(options.stages or ()) - set(known):
        parser.error(f"there is no stage {min(unknown)}: choose from {', '.join(known)}")
    stages = [known[name] for name in known if name in (options.stages or known)]
    for index, (stage, weight) in enumerate(stages):
        now = time.monotonic()
        share = weight / sum(weight for _, weight in stages[index:])
        check.deadline = now + share * (start + options.seconds - now)
        result = report["stages"][stage.__name__] = run_stage(stage)
        statuses = {result["status"] for result in report["stages"].values()}
        report["ok"] = stage is stages[-1][0] and statuses <= {PASSED, NOT_INSTALLED}
        report["seconds"] = round(time.monotonic() - start, 1)
        options.report.write_text(json.dumps(report, indent=2) + "\n")
        print(
            f"{stage.__name__:16}{result['status']:15}{time.monotonic() - now:5.0f} s", flush=True
        )
    for advice in report["stages"].get("hashes", {}).get("advice", ()):
        print(advice)
    print(f"The report is in {options.report}")
    return 0 if report["ok"] else 1


if __name__ == "__main__":
    sys.exit(main())
