"""Times gpu_pz's trainer end to end, beside an IPPO on JaxMARL inside one jit.

python -m benchmarks.training [--cores 1 2] [--runs 1 8] [--device cuda] [--json FILE]

Both train on simple_spread with our default settings. Each has a process of its own, held to the
same cores, and they take rounds in turns so that a noisy machine treats them alike. JAX's runs in
`--peers-python`, which `make .venv-peers/done` builds.
"""

import argparse
import contextlib
import dataclasses
import faulthandler
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import rich
from rich.table import Table

from gpu_pz.testing._timing import hardware

ROOT = Path(__file__).parents[1]
GAME, OURS, THEIRS = "simple_spread_v4", "gpu_pz", "JaxMARL"
# Other lines of a worker's output are its libraries' own.
MARK = "round:"
# XLA can deadlock on two cores with several runs under `vmap`.
MOST_SECONDS_A_ROUND = 120


def default_work() -> dict[str, Any]:
    from gpu_pz.train import Trainer

    return dataclasses.asdict(Trainer(GAME, device="cpu").config)


def our_trainer(work: Any, runs: int, updates: int, device: str) -> Callable[[], float]:
    """What `train(seeds=runs)` drives, without its files and its last evaluation."""
    from gpu_pz.train._algorithms.config import Config
    from gpu_pz.train._collecting.game import TrainingGame
    from gpu_pz.train._runs.cohort import Cohort
    from gpu_pz.train._runs.identity import Recipe

    game = TrainingGame.of(GAME, {}, device)
    # So many steps that the learning rate stays where it starts, as the peer's does.
    config = Config.of({**vars(work), "total_steps": 2**60})
    cohort = Cohort.start([Recipe(game, {}, config, seed) for seed in range(runs)], device)

    def go_on() -> float:
        for _ in range(updates):
            cohort.advance()
        cohort.ledger.fetch()
        lasts = [history[-1] for history in cohort.ledger.histories]
        return sum(last["return/agent"] / last["episode_length"] for last in lasts) / runs

    return go_on


def serve(name: str, job: dict[str, Any]) -> None:
    """Trains and times a round for each line of its input."""
    if name == OURS:
        trainer = our_trainer
    else:
        from benchmarks.jax_ippo import trainer
    go_on = trainer(SimpleNamespace(**job.pop("work")), **job)
    for _ in sys.stdin:
        faulthandler.dump_traceback_later(MOST_SECONDS_A_ROUND, exit=True)
        wall, cpu = time.perf_counter(), time.process_time()
        reward = go_on()
        seconds = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
        faulthandler.cancel_dump_traceback_later()
        print(MARK, json.dumps({**seconds, "reward": reward}), flush=True)


def start(python: str, name: str, cores: int | None, job: dict[str, Any]) -> subprocess.Popen[str]:
    command = [python, "-m", "benchmarks.training", "--serve", name, json.dumps(job)]
    # JAX would take most of a card's memory for itself.
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if job["device"] == "cpu":
        environment["JAX_PLATFORMS"] = "cpu"
    if cores:
        chosen = sorted(os.sched_getaffinity(0))[:cores]
        command = ["taskset", "--cpu-list", ",".join(map(str, chosen)), *command]
        environment["OMP_NUM_THREADS"] = str(cores)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **pipes)


def take_round(name: str, worker: subprocess.Popen[str]) -> dict[str, float]:
    print(file=worker.stdin, flush=True)
    for line in worker.stdout:
        if line.startswith(MARK):
            return json.loads(line.removeprefix(MARK))
    raise SystemExit(f"{name}'s trainer stopped with the error above")


def measure(
    pythons: dict[str, str], cores: int | None, rounds: int, job: dict[str, Any]
) -> dict[str, dict[str, float]]:
    """Each trainer's best rates, after a round to warm up, and the reward that it came to."""
    with contextlib.ExitStack() as stack:
        workers = {
            name: stack.enter_context(start(python, name, cores, job))
            for name, python in pythons.items()
        }
        taken = [{n: take_round(n, w) for n, w in workers.items()} for _ in range(rounds + 1)][1:]
    steps = job["runs"] * job["updates"] * job["work"]["num_envs"] * job["work"]["rollout_steps"]
    return {
        name: {
            "per_wall_second": steps / min(each[name]["wall"] for each in taken),
            "per_cpu_second": steps / min(each[name]["cpu"] for each in taken),
            "reward": taken[-1][name]["reward"],
        }
        for name in workers
    }


def table(results: list[dict[str, Any]]) -> Table:
    columns = ("Cores", "Runs", "Trainer", "Env-steps/s", "Ratio", "Per CPU s", "Ratio", "Reward")
    shown = Table(*columns, title=results[0]["hardware"])
    for result in results:
        for name, own in result["trainers"].items():
            cells = [str(result["cores"] or "all"), f"{result['runs']:,}", name]
            for rate in ("per_wall_second", "per_cpu_second"):
                ratio = result["trainers"][OURS][rate] / own[rate]
                cells += [f"{own[rate]:,.0f}", "" if name == OURS else f"{ratio:.2f}"]
            shown.add_row(*cells, f"{own['reward']:.2f}")
        shown.add_section()
    return shown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cores", type=int, nargs="+", help="by default, 1 and 2 on the CPU")
    parser.add_argument("--runs", type=int, nargs="+", default=[1])
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--updates", type=int, default=10, help="in each round")
    parser.add_argument("--peers-python", default=str(ROOT / ".venv-peers" / "bin" / "python"))
    parser.add_argument("--alone", action="store_true", help="without the peer")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        return serve(args.serve[0], json.loads(args.serve[1]))
    if args.cores is None and args.device == "cpu":
        args.cores = [1, 2]
    if min(*args.runs, *(args.cores or []), args.rounds, args.updates) < 1:
        parser.error("cores, runs, rounds and updates must each be at least 1")
    if args.cores and max(args.cores) > (usable := len(os.sched_getaffinity(0))):
        parser.error(f"this process may use only {usable} cores; lower --cores")
    if not (args.alone or shutil.which(args.peers_python)):
        parser.error(f"there is no {args.peers_python}; run `make .venv-peers/done`")

    pythons = {OURS: sys.executable} | ({} if args.alone else {THEIRS: args.peers_python})
    job = {"work": default_work(), "updates": args.updates, "device": args.device}
    results = [
        {
            "cores": cores,
            "runs": runs,
            "trainers": measure(pythons, cores, args.rounds, {**job, "runs": runs}),
            "hardware": hardware("cuda:0" if args.device == "cuda" else "cpu"),
        }
        for cores in args.cores or [None]
        for runs in args.runs
    ]
    rich.print(table(results))
    if args.json:
        args.json.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
