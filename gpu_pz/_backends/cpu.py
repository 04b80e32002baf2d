"""The CPU backend: a native library, and the thread pool that all envs share."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_pz._backends.backend import FAULT_WORDS, Backend
from gpu_pz._backends.cgroups import cpu_limits
from gpu_pz._backends.compiler import Build, CompileError, load_library
from gpu_pz._backends.sanitisers import sanitised
from gpu_pz._codegen.program import KERNELS, Program
from gpu_pz._codegen.rules import with_lines_shown
from gpu_pz._codegen.schema import total_bytes
from gpu_pz._runtime.arrays import NUMPY, Arrays
from gpu_pz._runtime.printing import CpuPrinter
from gpu_pz._variables import openmp_threads

MOST_THREADS = 256
# Below this, handing work to another thread costs more than it saves.
_BYTES_WORTH_A_THREAD = 48 * 1024


@functools.cache
def pool_address() -> int:
    pool = load_library((KERNELS / "engine" / "cpu_pool.cpp").read_text("utf-8"))
    os.register_at_fork(after_in_child=pool.gpz_pool_forget_threads)
    return ctypes.cast(pool.gpz_pool_run, ctypes.c_void_p).value or 0


def usable_cores() -> int:
    """The fewest that affinity, a container's quota and OMP_NUM_THREADS allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, [cores or 1, openmp_threads(), *cpu_limits()]))


def _thread_count(program: Program, num_envs: int, asked: int | None) -> int:
    if program.variant.debug or program.messages.prints:
        return 1
    schema = program.schema
    fields = [*schema.outputs(False, False).values(), *(item.field for item in schema.stored)]
    worthwhile = num_envs * total_bytes(fields) // _BYTES_WORTH_A_THREAD
    tiles = -(-num_envs // program.tiling.cpu_lanes)
    return max(1, min(asked or min(usable_cores(), worthwhile), tiles, MOST_THREADS))


def build_of(program: Program) -> Build:
    """Of a debug variant. gdb can show the lines of any rules, and the locals of an author's."""
    if program.variant.sanitisers is not None:
        return sanitised(program.source, program.variant.sanitisers)
    return Build(program.source, True, ("-g" if program.own_files else "-g1",))


@contextlib.contextmanager
def showing_lines(program: Program) -> Iterator[None]:
    """Adds the lines of rules that are text to a compiler's errors."""
    try:
        yield
    except CompileError as error:
        raise CompileError(with_lines_shown(program.schema.spec, str(error))) from None


class CpuBackend(Backend):
    grid = block = (1,)

    def __init__(
        self, program: Program, arrays: Arrays, num_envs: int, num_threads: int | None
    ) -> None:
        self.arrays = arrays
        with showing_lines(program):
            debug = program.variant.debug
            self.library = library = (
                build_of(program).load() if debug else load_library(program.source)
            )
        entries: list[Any] = [library.gpz_step, library.gpz_checked_step, library.gpz_sample]
        record = np.zeros(FAULT_WORDS + 1, np.int64)
        if program.messages.prints:
            printer = CpuPrinter()
            record[FAULT_WORDS] = printer.address
            entries = [functools.partial(printer.launch, entry) for entry in entries]
        self.step, self.checked_step, self.sample = entries
        self.function = functools.partial(_launch, self.step)
        threads = _thread_count(program, num_envs, num_threads)
        self.fault = record[:FAULT_WORDS]
        self._claim = np.zeros(1, np.int32)
        self._workspace = np.empty(threads * program.tiling.workspace_bytes(1) + 64, np.uint8)
        self.addresses = {
            "fault": NUMPY.address(self.fault),
            "fault_claim": NUMPY.address(self._claim),
            "workspace": -(-NUMPY.address(self._workspace) // 64) * 64,
            "num_threads": threads,
            "pool": pool_address() if threads > 1 else 0,
        }

    def arguments(self, packed: bytes) -> tuple[Any, ...]:
        return (packed,)

    def synchronize(self) -> None:
        """Every call has finished by the time it returns."""

    def clear_fault(self) -> None:
        self.fault[:] = 0
        self._claim[:] = 0


def _launch(entry: Any, grid: tuple[int], block: tuple[int], args: tuple[bytes]) -> None:
    """Takes a RawKernel's arguments, so that one piece of code can launch on either device."""
    entry(*args)
