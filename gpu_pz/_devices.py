"""Turns the `device` and `arrays` arguments into a device that works, or says what is missing."""

import ctypes
import re
import sys
import warnings
from typing import Any

from gpu_pz._arrays import KINDS
from gpu_pz._checks import one_of
from gpu_pz._extras import needs_extra

_INSTALL_CUPY = (
    "Install gpu_pz's `cuda12` or `cuda13` extra, whichever matches the CUDA version that "
    "nvidia-smi shows."
)


def cuda_obstacle(arrays: str | None = None) -> str | None:
    """Why CUDA cannot be used, or None if it can."""
    try:
        import cupy
    except ImportError as error:
        return f"CuPy cannot be imported ({error}). {_INSTALL_CUPY}"
    try:
        if not cupy.cuda.runtime.getDeviceCount():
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
    return None


def _driver_is_installed() -> bool:
    """A sign of a GPU that costs no import of CuPy and does not initialise CUDA."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _automatic_device(arrays: str | None) -> str:
    if not _driver_is_installed():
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
    if obstacle := cuda_obstacle(arrays):
        raise RuntimeError(f'CUDA was asked for, but {obstacle} Or pass device="cpu".')
    import cupy

    count = cupy.cuda.runtime.getDeviceCount()
    index = int(name.removeprefix("cuda:")) if ":" in name else cupy.cuda.runtime.getDevice()
    if index >= count:
        raise ValueError(f"There is no {name}: the devices are cuda:0 to cuda:{count - 1}")
    return f"cuda:{index}"


def choose_device(device: Any, arrays: str | None) -> tuple[str, str]:
    """Returns "cpu" or "cuda:N", and the kind of array."""
    if arrays is not None:
        one_of("kind of arrays", arrays, KINDS)
    name = str(device)
    if not re.fullmatch(r"auto|cpu(:0)?|cuda(:[0-9]+)?", name):
        raise ValueError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {device!r}')
    if name == "auto":
        name = "cuda" if arrays == "cupy" else _automatic_device(arrays)
    if name.startswith("cuda"):
        return _cuda_device(name, arrays), arrays or "cupy"
    if arrays == "cupy":
        raise ValueError('CuPy arrays live on a GPU. On the CPU, use arrays="numpy" or "torch".')
    return "cpu", arrays or "numpy"
