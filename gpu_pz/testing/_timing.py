"""Measures how fast envs step."""

import itertools
import math
import platform
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gpu_pz._codegen.schema import total_bytes
from gpu_pz._env import Env

_ROUNDS = 5
_TURNS = 10


def best_seconds(
    call: Callable[[], object], wait: Callable[[], object] = lambda: None, seconds: float = 1.0
) -> float:
    """The time of one call, in the best of five rounds that together take about `seconds`."""

    def run(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return time.perf_counter() - start

    run(1)
    calls = 1
    while (taken := run(calls)) < seconds / _ROUNDS / 4:
        calls *= 4
    calls = math.ceil(calls * seconds / _ROUNDS / taken)
    return min(run(calls) for _ in range(_ROUNDS)) / calls


def best_seconds_in_turns(
    calls: Sequence[Callable[[], object]],
    wait: Callable[[], object] = lambda: None,
    seconds: float = 1.0,
) -> list[float]:
    """The time of each. They take turns, so that a busy spell does not fall on one alone."""
    turns = [[best_seconds(call, wait, seconds / _TURNS) for call in calls] for _ in range(_TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def random_stepper(env: Env, reuse_outputs: bool = False) -> Callable[[], object]:
    """A call that steps with random actions, drawn beforehand unless legality changes."""
    env.reset(seed=0)
    out = env.empty() if reuse_outputs else None
    if env.spec.action_mask:
        actions = env.sample_actions()
        return lambda: env.step(env.sample_actions(actions), out)
    drawn = itertools.cycle([env.sample_actions() for _ in range(16)])
    return lambda: env.step(next(drawn), out)


def bytes_a_step(env: Env) -> int:
    """What one env's step must move: its state in and out, its actions in and its outputs out."""
    schema, settings = env._schema, env.settings
    state = [item.field for item in schema.stored if item.group == "state"]
    outputs = schema.outputs(settings.final_obs, settings.global_state).values()
    return total_bytes([*state, *state, schema.per_agent(schema.actions.field), *outputs])


def hardware(device: str) -> str:
    if device != "cpu":
        import cupy

        index = int(device.removeprefix("cuda:"))
        return str(cupy.cuda.runtime.getDeviceProperties(index)["name"].decode())
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()


def measure(env: Env, seconds: float = 1.0, reuse_outputs: bool = False) -> dict[str, Any]:
    step_seconds = best_seconds(random_stepper(env, reuse_outputs), env.synchronize, seconds)
    rate = env.num_envs / step_seconds
    return {
        "env": env.spec.name,
        "num_envs": env.num_envs,
        "device": env.device,
        "hardware": hardware(env.device),
        "reuse_outputs": reuse_outputs,
        "microseconds_per_step": step_seconds * 1e6,
        "env_steps_per_second": rate,
        "agent_steps_per_second": rate * len(env.agents),
        "bytes_per_env_step": bytes_a_step(env),
        "bytes_per_second": rate * bytes_a_step(env),
    }
