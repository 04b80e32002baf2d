"""What the engine adds to rules that cannot be vectorised, and to state that is large.

python benchmarks/large_state.py [--json]
"""

import ctypes
import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rich
import typer
from gymnasium import spaces
from rich.table import Table

import gpu_pz
from gpu_pz import Field, Spec, Team
from gpu_pz._backends.compiler import load_library
from gpu_pz._cli.arguments import AsJson
from gpu_pz.testing._timing import hardware

NUM_ENVS, ROUNDS = 512, 30
PROGRAM_BYTES = 64
CASES = [(192, False), (192, True), (2048, False), (2048, True), (2**16, False), (2**20, False)]


def interpreter(memory_bytes: int, serial: bool) -> Spec:
    return Spec(
        name="interpreter",
        rules=Path(__file__).with_suffix(".cuh"),
        teams=[Team("user", ["user"], spaces.Box(0, 255, (1,)), spaces.Discrete(2))],
        constants={"MEMORY_BYTES": memory_bytes, "PROGRAM_BYTES": PROGRAM_BYTES},
        state={"memory": Field((memory_bytes,), np.uint8), "accumulator": Field((), np.uint32)},
        serial=serial,
    )


def rates(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Env-steps a second. The calls take turns, so that a noisy host slows them alike."""
    best = dict.fromkeys(calls, math.inf)
    for _ in range(ROUNDS):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            best[name] = min(best[name], time.perf_counter() - start)
    return {name: NUM_ENVS / seconds for name, seconds in best.items()}


def measure(memory_bytes: int, serial: bool) -> dict[str, Any]:
    with gpu_pz.make(
        interpreter(memory_bytes, serial), NUM_ENVS, device="cpu", num_threads=1
    ) as env:
        out, actions = env.reset(seed=0), np.zeros(env.action_shape, np.int32)
        state = env.snapshot()
        plain = [state[name].ctypes.data_as(ctypes.c_void_p) for name in ("memory", "accumulator")]
        loop = load_library(env.kernel.source).plain_loop
        found = rates(
            {"step": lambda: env.step(actions, out), "plain_loop": lambda: loop(*plain, NUM_ENVS)}
        )
        if not np.array_equal(env.state["memory"], state["memory"]):
            raise AssertionError("The plain loop has not done the same work")
    return {"memory_bytes": memory_bytes, "serial": serial, **found}


def main(as_json: AsJson = False) -> None:
    """Time an interpreter on one CPU thread, beside a plain loop over the same function."""
    cases = [measure(*case) for case in CASES]
    if as_json:
        print(json.dumps({"hardware": hardware("cpu"), "cases": cases}, indent=2))
        return
    table = Table(title=hardware("cpu"), box=None)
    for heading in ("State, bytes", "serial", "Env-steps/s", "A plain loop", "Share"):
        table.add_column(heading, justify="right")
    for size, serial, step, plain in (case.values() for case in cases):
        table.add_row(
            f"{size:,}", str(serial), f"{step:,.0f}", f"{plain:,.0f}", f"{step / plain:.0%}"
        )
    rich.print(table)


if __name__ == "__main__":
    typer.run(main)
