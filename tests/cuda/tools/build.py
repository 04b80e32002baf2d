"""Builds the emulator, and CUDA source for it, with g++."""

import functools
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
CACHE = HERE.parents[2] / "build" / "emulator"

_COMMON = ("-std=c++17", f"-I{HERE}")
_LIBRARY = ("-shared", "-fPIC")
_KERNEL = (
    *("-include", "cuda.h", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"),
    *("-fno-exceptions", "-fvisibility=hidden", "-fno-gnu-unique", "-fno-plt", "-nostartfiles"),
)


def missing():
    """Why the emulator cannot be built here, or None."""
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        return "the CUDA emulator needs Linux on x86-64 or Arm"
    return None if shutil.which("g++") else "the CUDA emulator needs g++"


def entry_points(source):
    """The names of a source's kernels: the functions that take an `Args` by value."""
    return re.findall(r"(\w+)\([\w :]*\bArgs args\)", source)


def runtime(*parts):
    """The emulator's own .cpp files, as a library. No sanitiser looks inside it."""
    return _compile(_includes(parts), "-O2", *_LIBRARY)


def program(part, library, flags):
    """An executable whose `main` is in the file `part`."""
    return _compile(_includes([part]), *flags, libraries=[library])


def kernels(source, library, flags):
    """CUDA source as a library that exports each entry point as `emu_kernel_NAME`."""
    exports = "".join(f"EMU_EXPORT({name})\n" for name in entry_points(source))
    return _compile(f"{source}\n{exports}", *_KERNEL, *flags, *_LIBRARY, libraries=[library])


def _includes(names):
    return "".join(f'#include "{name}"\n' for name in names)


@functools.cache
def _toolchain():
    files = sorted(path for path in HERE.iterdir() if path.suffix in (".h", ".cpp"))
    return subprocess.check_output(["g++", "--version"]), [path.read_bytes() for path in files]


def _compile(source, *flags, libraries=()):
    key = repr((_toolchain(), _COMMON, source, flags, libraries))
    output = CACHE / hashlib.sha256(key.encode()).hexdigest()[:24]
    if not output.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = output.with_suffix(f".{os.getpid()}")
        # Linked in a second step: given -fsanitize, g++ would add that sanitiser's runtime.
        code = partial.with_name(f"{partial.name}.o")
        _run([*_COMMON, *flags, "-c", "-x", "c++", "-", "-o", code], source)
        linking = [flag for flag in flags if "-shared" not in flags or "-fsanitize" not in flag]
        _run([*linking, code, *libraries, "-o", partial])
        code.unlink()
        partial.replace(output)
    return output


def _run(arguments, source=None):
    result = subprocess.run(["g++", *arguments], input=source, text=True, capture_output=True)
    if result.returncode:
        raise RuntimeError(f"g++ cannot build for the CUDA emulator:\n{result.stderr[:4000]}")
