"""Compiles C++ source into a native library, once for all the processes that share a cache."""

import ctypes
import functools
import importlib.metadata
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu_pz._backends.cache import cached_code, cached_text, load_cached
from gpu_pz._variables import cache_folder, chosen_compiler

_FLAGS = (
    *("-std=c++17", "-shared", "-fPIC", "-fno-exceptions", "-fno-rtti"),
    # The few C library functions that are used come from the running process.
    *("-nostdlib", "-fno-stack-protector"),
    # A fused multiply-add would round differently from the GPU build.
    "-ffp-contract=off",
    # Neither changes a result, and loops with a root or a comparison vectorise only with them.
    *("-fno-math-errno", "-fno-trapping-math"),
    "-Werror=return-type",
)

_GCC_FLAGS = (
    # Interleaves independent chains of arithmetic, which the processor cannot see far enough to do.
    *("-fschedule-insns", "-fsched-pressure"),
    # A second, narrower vector loop for the last few envs is not worth its time to compile.
    "--param=vect-epilogues-nomask=0",
)
_SUPPORT_FLAGS = (
    *("-std=c++17", "-c", "-O2", "-fPIC", "-fno-exceptions", "-fno-stack-protector"),
    *("-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-builtin"),
)

# g++ finds an unset local only while it optimises, and only in functions that it keeps. Its
# propagation of constants would first give the local whatever value another branch does.
_WARNING_FLAGS = ("-std=c++17", "-c", "-O1", "-fno-exceptions", "-Wall", "-Wempty-body")
_GCC_WARNING_FLAGS = (
    *("-fkeep-static-functions", "-fno-diagnostics-show-caret"),
    *("-fno-tree-ccp", "-fno-tree-fre", "-fno-tree-copy-prop", "-fno-tree-dominator-opts"),
)


class CompileError(RuntimeError):
    pass


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    # Changes when the compiler does, and is found without running it.
    identity: str

    def is_gcc(self) -> bool:
        """`g++` is clang on macOS, so the name does not tell."""
        return b"Free Software Foundation" in _version(self)

    def run(self, source: str, flags: Sequence[str], output: Path, **variables: str) -> str:
        """Gives what it said. The source is written beside the output."""
        unit = output.with_suffix(".cpp")
        unit.write_text(source, "utf-8")
        result = subprocess.run(
            [*self.command, *flags, str(unit), "-o", str(output)],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, **variables},
        )
        if result.returncode:
            raise CompileError(f"{shlex.join(self.command)} failed:\n{result.stderr}")
        return result.stderr


@functools.cache
def _version(compiler: Compiler) -> bytes:
    return subprocess.run([*compiler.command, "--version"], capture_output=True).stdout


def find_compiler() -> Compiler:
    """$CXX, else the system's C++ compiler, else the one in the `ziglang` wheel."""
    chosen = chosen_compiler()
    for program, *options in [chosen] if chosen else [["g++"], ["c++"], ["clang++"]]:
        if path := shutil.which(program):
            stat = os.stat(path)
            return Compiler((path, *options), f"{path} {options} {stat.st_size} {stat.st_mtime}")
    if chosen:
        raise CompileError(f"CXX names {chosen[0]!r}, which was not found. Correct or unset it.")
    if importlib.util.find_spec("ziglang"):
        version = importlib.metadata.version("ziglang")
        return Compiler((sys.executable, "-m", "ziglang", "c++"), f"ziglang {version}")
    raise CompileError(
        "gpu_pz needs a C++ compiler to run on the CPU, and found none. "
        "Install g++ or clang++, or run `pip install ziglang` (the `cc` extra)."
    )


def _flags(quick: bool = False) -> list[str]:
    flags = [*_FLAGS, "-O1" if quick else "-O3"]
    if platform.machine().lower() in ("x86_64", "amd64"):
        flags += ["-march=native", "-mprefer-vector-width=512"]
    if sys.platform == "darwin":
        flags += ["-undefined", "dynamic_lookup"]
    return flags


def _processor() -> str:
    """Part of the key, because a cluster's nodes share a home folder but not a processor."""
    from numpy._core._multiarray_umath import __cpu_features__

    present = [name for name, has in __cpu_features__.items() if has]
    return " ".join([sys.platform, platform.machine(), *present])


@dataclass(frozen=True)
class Build:
    """What makes one library.

    Attributes:
        quick: It gives the same results, compiles sooner and runs more slowly.
        support: More source to link with it, which is compiled without `more_flags`.
    """

    source: str
    quick: bool = False
    more_flags: tuple[str, ...] = ()
    support: str = ""

    def load(self) -> ctypes.CDLL:
        return _load(self, find_compiler(), cache_folder())

    def code(self) -> bytes:
        """Compiles it without loading it."""
        return _code(self, find_compiler(), cache_folder())


def load_library(source: str, quick: bool = False, more_flags: tuple[str, ...] = ()) -> ctypes.CDLL:
    return Build(source, quick, more_flags).load()


@functools.cache
def _load(build: Build, compiler: Compiler, folder: Path) -> ctypes.CDLL:
    if build.support:  # The parent of the process that loads it has compiled it.
        return load_cached(folder, _recipe(build, compiler), lambda: _code(build, compiler, folder))
    return load_cached(folder, _recipe(build, compiler), _builder(build, compiler))


@functools.lru_cache(8)
def _code(build: Build, compiler: Compiler, folder: Path) -> bytes:
    return cached_code(folder, _recipe(build, compiler), _builder(build, compiler))


def _recipe(build: Build, compiler: Compiler) -> str:
    flags = [*_flags(build.quick), *build.more_flags, *_GCC_FLAGS]
    return "\n".join([build.source + build.support, compiler.identity, *flags, _processor()])


def _builder(build: Build, compiler: Compiler) -> Callable[[], bytes]:
    flags = [*_flags(build.quick), *build.more_flags]
    return functools.partial(_build, build.source, compiler, build.quick, flags, build.support)


def _build(
    source: str, compiler: Compiler, quick: bool, flags: list[str], support: str = ""
) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        built, linked = Path(scratch, "gpu_pz.so"), Path(scratch, "support.o")
        if not quick and compiler.is_gcc():
            flags = [*flags, *_GCC_FLAGS]
        if support:
            compiler.run(support, _SUPPORT_FLAGS, linked)
            flags = [*flags, str(linked)]
        compiler.run(source, flags, built)
        return built.read_bytes()


def diagnostics(source: str, folding: bool = False) -> str:
    """What the compiler says of a source, with its warnings on and in English.

    With `folding` it propagates constants, and so finds fewer unset locals.
    """
    return _diagnostics(source, find_compiler(), cache_folder(), folding)


@functools.cache
def _diagnostics(source: str, compiler: Compiler, folder: Path, folding: bool) -> str:
    of_gcc = () if folding else _GCC_WARNING_FLAGS

    def ask() -> str:
        flags = [*_WARNING_FLAGS, *(of_gcc if compiler.is_gcc() else ())]
        with tempfile.TemporaryDirectory() as scratch:
            return compiler.run(source, flags, Path(scratch, "gpu_pz.o"), LC_ALL="C")

    recipe = "\n".join([source, compiler.identity, *_WARNING_FLAGS, *of_gcc])
    return cached_text(folder, recipe, ask)
