"""The compiler and the thread pool, for arithmetic that only ever runs on the CPU."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

from gpu_pz._backends import cpu
from gpu_pz._backends.compiler import load_library
from gpu_pz._codegen.program import KERNELS

ENGINE = KERNELS / "engine"
_FIRST = [ENGINE / f"{name}.cuh" for name in ("base", "maths", "cpu_subnormals")]


def source_of(headers: Sequence[Path]) -> str:
    """The package's headers in order, after the engine's types and maths."""
    root = KERNELS.parents[1]
    texts = (
        f'#line 1 "{path.relative_to(root).as_posix()}"\n{path.read_text("utf-8")}'
        for path in (*_FIRST, *headers)
    )
    return "\n".join(["namespace gpz {", *texts, "}\n"])


def load(source: str) -> ctypes.CDLL:
    """With no GPU's bits to match, it may fuse a multiply with an add."""
    return load_library(source, more_flags=("-ffp-contract=fast",))


def threads(count: int) -> tuple[int, int]:
    """The address of `gpz_pool_run`, and how many of these threads it can give."""
    return (cpu.pool_address(), min(count, cpu.MOST_THREADS)) if count > 1 else (0, 1)
