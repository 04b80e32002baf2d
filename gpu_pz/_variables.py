"""Reads the environment variables, as people write them."""

import os
import shlex
import shutil
from pathlib import Path

import platformdirs

from gpu_pz._files import user_path

_ON = ("true", "t", "yes", "y", "on")
_OFF = ("false", "f", "no", "n", "off", "none", "")


def debugging() -> bool:
    text = _read("GPU_PZ_DEBUG")
    if text.isdecimal():
        return int(text) > 0
    if text.lower() not in (*_ON, *_OFF):
        raise ValueError(f"GPU_PZ_DEBUG must be 1 or 0, true or false, or the like, not {text!r}")
    return text.lower() in _ON


def cache_folder() -> Path:
    """Absolute, because the loader searches the system's folders for a name with no slash."""
    return user_path(_read("GPU_PZ_CACHE_DIR") or platformdirs.user_cache_dir("gpu_pz")).absolute()


def chosen_compiler() -> list[str]:
    """$CXX as a program and its options, or nothing."""
    text = os.path.expanduser(_read("CXX"))
    try:
        return [text] if shutil.which(text) else shlex.split(text)
    except ValueError as error:
        raise RuntimeError(f"CXX cannot be read ({error}): {text}. Correct or unset it.") from None


def openmp_threads() -> int | None:
    """The outermost level's. The variable is not ours, so a bad one is ignored as OpenMP does."""
    text = _read("OMP_NUM_THREADS").partition(",")[0].strip()
    return (int(text) or None) if text.isdecimal() else None


def _read(name: str) -> str:
    """`docker --env-file` leaves a value its quotes, and a file from Windows leaves it a "\\r"."""
    text = os.environ.get(name, "").strip()
    if len(text) > 1 and text[0] == text[-1] in "'\"" and text[0] not in text[1:-1]:
        return text[1:-1]
    return text
