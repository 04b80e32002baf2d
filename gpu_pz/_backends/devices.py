"""Turns the `device` and `arrays` arguments into a device that works, or says what is missing."""

import ctypes
import functools
import re
import sys
import warnings
from contextlib import AbstractContextManager
from typing import Any

from gpu_pz._backends import nvrtc
from gpu_pz._backends.compiler import find_compiler
from gpu_pz._codegen.observations import rows_of
from gpu_pz._extras import needs_extra
from gpu_pz._runtime.arrays import KINDS, Arrays, arrays_for
from gpu_pz._spec import Spec
from gpu_pz.options import one_of

_INSTALL_CUPY = (
    "Install gpu_pz's `cuda12` or `cuda13` extra, whichever matches the CUDA version that "
    "nvidia-smi shows (for a V100 or an older card, `cuda12`)."
)
_OLDEST_CUPY = 14
_OLDEST_CARD_OF_CUDA_12 = 50
# cudaDevAttrComputeCapabilityMajor and Minor. CuPy's `compute_capability` would make a context.
_CAPABILITY_ATTRIBUTES = (75, 76)


def cuda_obstacle(arrays: str | None = None, index: int | None = None) -> str | None:
    """Why a GPU, by default the current one, cannot be used; or None if it can."""
    try:
        import cupy
    except ImportError as error:
        return f"CuPy cannot be imported ({error}). {_INSTALL_CUPY}"
    if int(cupy.__version__.split(".")[0]) < _OLDEST_CUPY:
        return (
            f"CuPy {cupy.__version__} is too old: gpu_pz needs {_OLDEST_CUPY}.0 or later. "
            f"{_INSTALL_CUPY}"
        )
    try:
        if not (count := cupy.cuda.runtime.getDeviceCount()):
            return "no CUDA device is visible."
    except RuntimeError as error:
        return f"CuPy finds no usable GPU ({error}). Check the NVIDIA driver with nvidia-smi."
    try:
        cupy.cuda.nvrtc.getVersion()
    except (RuntimeError, OSError) as error:
        return f"NVRTC cannot be loaded ({error}). {_INSTALL_CUPY}"
    if arrays == "torch":
        with needs_extra("train", 'arrays="torch"'):
            import torch

        if not torch.cuda.is_available():
            return f"torch {torch.__version__} cannot use the GPU. Install a CUDA build of torch."
    if index is not None and index >= count:
        raise ValueError(f"There is no cuda:{index}: the devices are cuda:0 to cuda:{count - 1}")
    return _compiler_obstacle(_current_device(arrays) if index is None else index)


def _compiler_obstacle(index: int) -> str | None:
    from cupy.cuda import runtime

    major, minor = (runtime.deviceGetAttribute(part, index) for part in _CAPABILITY_ATTRIBUTES)
    card, known = 10 * major + minor, nvrtc.architectures()
    # For a card newer than any that NVRTC knows, CuPy builds PTX that the driver translates.
    if card in known or card > max(known):
        return None
    if card < _OLDEST_CARD_OF_CUDA_12:
        advice = "The card is too old for any CUDA that gpu_pz supports."
    elif card < min(known):
        advice = "Uninstall cupy-cuda13x, and install gpu_pz's `cuda12` extra."
    else:
        advice = "Install a newer NVRTC: gpu_pz's `cuda13` extra has one."
    version = ".".join(map(str, nvrtc.version() or ()))
    return f"NVRTC {version} cannot compile for cuda:{index}, which is sm_{card}. {advice}"


def _current_device(arrays: str | None) -> int:
    import cupy

    # Torch puts off going back to a device that has no context, so only it knows its current one.
    if arrays == "torch" and (cuda := sys.modules["torch"].cuda).is_initialized():
        return int(cuda.current_device())
    return int(cupy.cuda.runtime.getDevice())


def _driver_is_installed() -> bool:
    """A sign of a GPU that costs no import of CuPy and does not initialise CUDA."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _has_compiler() -> bool:
    try:
        find_compiler()
    except RuntimeError:
        return False
    return True


def worth_downloading(spec: Spec, num_envs: int) -> bool:
    """Whether a GPU should be the faster, even with every step's results copied to the host.

    A CPU writes most games' results in about the time that the copy alone would take. The exception
    is a world so large that a block of threads shares it, of which each agent sees a small part.
    """
    agents = sum(len(team.agents) for team in spec.teams)
    seen = max(row.box.low.nbytes for row in rows_of([team for team in spec.teams if team.agents]))
    return spec.cooperative and agents >= 100 and seen <= 1024 and num_envs * agents >= 10_000


def _automatic_device(arrays: str | None, prefer_cpu: bool) -> str:
    if not _driver_is_installed() or (prefer_cpu and _has_compiler()):
        return "cpu"
    if obstacle := cuda_obstacle(arrays):
        warnings.warn(
            f"This machine has an NVIDIA driver, but gpu_pz is using the CPU: {obstacle} Pass "
            'device="cpu" to silence this.',
            stacklevel=5,
        )
        return "cpu"
    return "cuda"


def _cuda_device(name: str, arrays: str | None) -> str:
    index = int(name.removeprefix("cuda:")) if ":" in name else None
    if obstacle := cuda_obstacle(arrays, index):
        raise RuntimeError(f'CUDA was asked for, but {obstacle} Or pass device="cpu".')
    return f"cuda:{_current_device(arrays) if index is None else index}"


def on_device(device: str) -> AbstractContextManager[Any]:
    """Makes "cuda:N" CuPy's current device. Unlike `cupy.cuda.Device`, it touches no other."""
    return _cupy_arrays(str(device)).guard()


@functools.cache
def _cupy_arrays(name: str) -> Arrays:
    if not re.fullmatch(r"cuda:[0-9]+", name):
        raise ValueError(f'on_device takes "cuda:N", not {name!r}')
    return arrays_for("cupy", _cuda_device(name, "cupy"))


def choose_device(device: Any, arrays: str | None, prefer_cpu: bool = False) -> tuple[str, str]:
    """Returns "cpu" or "cuda:N", and the kind of array. `prefer_cpu` bears on "auto" alone."""
    if arrays is not None:
        one_of("kind of arrays", arrays, KINDS)
    name = str(device)
    if not re.fullmatch(r"auto|cpu(:0)?|cuda(:[0-9]+)?", name):
        raise ValueError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {device!r}')
    if name == "auto":
        name = "cuda" if arrays == "cupy" else _automatic_device(arrays, prefer_cpu)
    if name.startswith("cuda"):
        return _cuda_device(name, arrays), arrays or "cupy"
    if arrays == "cupy":
        raise ValueError('CuPy arrays live on a GPU. On the CPU, use arrays="numpy" or "torch".')
    return "cpu", arrays or "numpy"
