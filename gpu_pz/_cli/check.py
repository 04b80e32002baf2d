"""`gpu-pz check`."""

import importlib.util
import json
import platform
import shlex
import shutil
from importlib import metadata
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from gpu_pz._backends import nvrtc
from gpu_pz._backends.compiler import find_compiler
from gpu_pz._backends.devices import cuda_obstacle
from gpu_pz._cli.arguments import AsJson
from gpu_pz._registry import NEED_ROMS
from gpu_pz.options import one_of
from gpu_pz.testing._hashes import recorded_hashes, trajectory_hash
from gpu_pz.testing._timing import hardware

_MATCHES = "matches"


def _installed(module: str) -> str | None:
    names = dict.fromkeys(metadata.packages_distributions().get(module, ()))
    return ", ".join(f"{name} {metadata.version(name)}" for name in names) or None


def survey() -> dict[str, Any]:
    """What this machine has, and advice for what it lacks."""
    devices, advice, compiler = [], [], None
    try:
        compiler = shlex.join(find_compiler().command)
        devices.append("cpu")
    except RuntimeError as error:
        advice.append(str(error))
    if obstacle := cuda_obstacle():
        advice.append(f"CUDA cannot be used: {obstacle}")
    else:
        import cupy

        devices += [f"cuda:{index}" for index in range(cupy.cuda.runtime.getDeviceCount())]
        if importlib.util.find_spec("torch") and (obstacle := cuda_obstacle("torch")):
            advice.append(f'For arrays="torch": {obstacle}')
    nvrtc_version = nvrtc.version()
    return {
        "software": {
            "Python": platform.python_version(),
            "C++ compiler": compiler,
            "NVIDIA driver": shutil.which("nvidia-smi"),
            "CuPy": _installed("cupy"),
            "NVRTC": nvrtc_version and "{}.{}".format(*nvrtc_version),
            "torch": _installed("torch"),
            "Atari's ROMs": _installed("ale_py"),
        },
        "devices": {device: hardware(device) for device in devices},
        "advice": advice,
    }


def _verify(env_id: str, device: str, expected: str) -> str:
    try:
        found = trajectory_hash(env_id, device)
    except Exception as error:  # CuPy's errors have no common base, and the rest can still run.
        return f"failed with {type(error).__name__}: {error}"
    return _MATCHES if found == expected else f"gives {found}, not {expected}"


def _print(report: dict[str, Any]) -> None:
    table = Table(box=None, show_header=False)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for name, found in {**report["software"], **report["devices"]}.items():
        table.add_row(name, found or "not found")
    console = Console(markup=False, highlight=False)
    console.print(table)
    for advice in report["advice"]:
        console.print(advice, style="yellow", soft_wrap=True)
    for device, results in report["hashes"].items():
        wrong = {env_id: result for env_id, result in results.items() if result != _MATCHES}
        summary = f"{device}: {len(results) - len(wrong)} of {len(results)} trajectory hashes match"
        console.print(summary, style="red" if wrong else "green")
        for env_id, result in wrong.items():
            console.print(f"  {env_id} {result}", soft_wrap=True)


def check(
    envs: Annotated[list[str] | None, typer.Argument(help="Ids; by default, all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Report devices and compilers, and verify that each device plays the recorded games."""
    if atari := [env_id for env_id in envs or () if env_id in NEED_ROMS]:
        raise ValueError(
            f"{atari[0]} has no recorded game, since it needs a ROM. "
            f"To see that it runs, use `gpu-pz bench {atari[0]} -n 16`."
        )
    hashes = recorded_hashes()
    env_ids = [one_of("built-in environment", env_id, hashes) for env_id in envs or hashes]
    report = survey()
    report["hashes"] = {device: {} for device in report["devices"]}
    for device, results in report["hashes"].items():
        for env_id in env_ids:
            with Console(stderr=True).status(f"Checking {env_id} on {device}"):
                results[env_id] = _verify(env_id, device, hashes[env_id])
    outcomes = {result for results in report["hashes"].values() for result in results.values()}
    report["ok"] = outcomes == {_MATCHES}
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _print(report)
    raise typer.Exit(0 if report["ok"] else 1)
