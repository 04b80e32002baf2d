"""Compiles CUDA source for a named architecture as CuPy would, with no GPU and no driver."""

from __future__ import annotations

import re
from dataclasses import dataclass

# A fused multiply-add rounds once where the CPU build rounds twice.
OPTIONS = ("--fmad=false",)

# What CuPy adds to every RawKernel's options.
_CUPY_OPTIONS = ("--std=c++17", "-ftz=true", "--device-as-default-execution-space")

# From this version on, NVRTC starts the driver to reach a cache, whose hits leave the log empty.
_FIRST_CACHING_VERSION = (12, 9)

_DOUBLE_INSTRUCTION = re.compile(r"^\s*(?:@\S+\s+)?([a-z][\w.]*\.f64[\w.]*)\s", re.MULTILINE)


class NvrtcError(RuntimeError):
    """NVRTC refused the source. The message is its log."""


@dataclass(frozen=True)
class Resources:
    """What a kernel takes of a multiprocessor: shared memory per block, the rest per thread."""

    registers: int
    shared_bytes: int
    stack_bytes: int
    spilled_bytes: int


@dataclass(frozen=True)
class Binary:
    """A compiled source, with each kernel's resources by its name."""

    cubin: bytes
    ptx: str
    kernels: dict[str, Resources]
    log: str = ""

    @property
    def double_instructions(self) -> set[str]:
        """The double-precision instructions in use, which most cards run 32 to 64 times slower."""
        return set(_DOUBLE_INSTRUCTION.findall(self.ptx))


def version() -> tuple[int, int] | None:
    """NVRTC's version, or None where CuPy or NVRTC is not installed."""
    try:
        from cupy.cuda import nvrtc

        major, minor = nvrtc.getVersion()
    except (ImportError, OSError, RuntimeError):
        return None
    return major, minor


def architectures() -> tuple[int, ...]:
    """The compute capabilities that this NVRTC builds for, such as 90 for an H100."""
    from cupy.cuda import nvrtc

    return tuple(nvrtc.getSupportedArchs())


def compile_source(source: str, architecture: int = 90, *extra_options: str) -> Binary:
    """Builds `source` for a compute capability, or raises `NvrtcError` with the compiler's log."""
    from cupy.cuda import nvrtc

    options = [*OPTIONS, *_CUPY_OPTIONS, f"-arch=sm_{architecture}", "--ptxas-options=-v"]
    options += extra_options
    if nvrtc.getVersion() >= _FIRST_CACHING_VERSION:
        options.append("--no-cache")
    program = nvrtc.createProgram(source, "gpu_pz.cu", (), ())
    try:
        nvrtc.compileProgram(program, options)
        return Binary(
            # CuPy takes the last byte, a zero, for a string's end; a disassembler needs it back.
            cubin=nvrtc.getCUBIN(program) + b"\0",
            ptx=nvrtc.getPTX(program).decode(),
            kernels=_read_resources(nvrtc.getProgramLog(program)),
            log=nvrtc.getProgramLog(program),
        )
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(program).strip() or error
        raise NvrtcError(f"NVRTC cannot compile for sm_{architecture}:\n{log}") from None
    finally:
        nvrtc.destroyProgram(program)


def _read_resources(log: str) -> dict[str, Resources]:
    _, *parts = re.split(r"Compiling entry function '(\w+)'", log)
    return {
        name: Resources(
            registers=_total(report, "registers"),
            shared_bytes=_total(report, "bytes smem"),
            stack_bytes=_total(report, "bytes stack frame"),
            spilled_bytes=_total(report, "bytes spill stores"),
        )
        for name, report in zip(parts[::2], parts[1::2], strict=True)
    }


def _total(report: str, unit: str) -> int:
    """Sums a figure over a kernel and the functions that it calls. ptxas leaves out some zeros."""
    return sum(int(figure) for figure in re.findall(rf"(\d+) {unit}", report))
