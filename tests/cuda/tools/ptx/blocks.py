"""Runs a launch a block at a time. A block's threads take each instruction together.

At a branch one side goes first, then the other, and they go on together from where both ways meet.
"""

import functools
import re
from dataclasses import dataclass

import numpy as np

from ..emulator import KernelError
from ..traffic import WARP
from . import arithmetic
from .memory import Memory
from .reading import literal, read


@dataclass
class Stretch:
    """What a block ran between two barriers, by the place of each instruction."""

    threads: np.ndarray  # How many times a thread ran it.
    warps: np.ndarray  # How many times each warp did, for any of its threads.


def run(launch, ptx):
    """Runs an `emulator.Launch`, and returns the `Stretch`es of all its blocks."""
    kernel = read(ptx, launch.name)
    with np.errstate(all="ignore"):
        blocks = [_Block(launch, kernel, index).run() for index in range(launch.grid)]
    return [stretch for stretches in blocks for stretch in stretches]


_operation = functools.cache(arithmetic.operation)


class _Block:
    def __init__(self, launch, kernel, index):
        self._kernel, self._size = kernel, launch.block
        self._memory = Memory(launch, kernel)
        self._values = {
            "%tid.x": np.arange(launch.block, dtype=np.uint64),
            "%ntid.x": self._everywhere(launch.block),
            "%ctaid.x": self._everywhere(index),
            "%nctaid.x": self._everywhere(launch.grid),
        }
        self._stretches = []
        self._begin_stretch()

    def run(self):
        waiting = [(0, len(self._kernel.instructions), np.ones(self._size, bool))]
        while waiting:
            waiting += self._run_to_a_parting(*waiting.pop())
        return self._stretches

    def _run_to_a_parting(self, place, stop, active):
        """Returns what is left of the way to `stop` as (place, stop, active), the last first."""
        threads, warps = active.sum(), active.reshape(-1, WARP).any(axis=1)
        while place != stop:
            one = self._kernel.instructions[place]
            self._stretches[-1].threads[place] += threads
            self._stretches[-1].warps[place] += warps
            chosen = active & self._condition(one.guard) if one.guard else active
            if one.name == "ret":
                return []
            if one.name != "bra":
                self._execute(one, chosen)
                place += 1
            elif not chosen.any():
                place += 1
            elif chosen.sum() == threads:
                place = self._kernel.labels[one.operands[0]]
            else:
                target, rejoin = self._kernel.labels[one.operands[0]], self._kernel.rejoins[place]
                sides = [(target, rejoin, chosen), (place + 1, rejoin, active & ~chosen)]
                return [(rejoin, stop, active), *sides]
        return []

    def _execute(self, one, active):
        if one.name in ("ld", "st", "atom", "bar", "membar"):
            getattr(self, f"_{one.name}")(one, active)
        elif one.name == "cvta":
            self._write(one.operands[0], self._read(one.operands[1]), active)
        elif one.name == "mov" and "{" in "".join(one.operands):
            self._pack_or_unpack(one, active)
        else:
            result, *inputs = one.operands
            compute = _operation(one.name, one.modifiers)
            self._write(result, compute(*map(self._read, inputs)), active)

    def _pack_or_unpack(self, one, active):
        results, inputs = map(_registers, one.operands)
        size = arithmetic.dtype_of(one.modifiers[-1]).itemsize
        packed = self._columns(inputs, f"u{size // len(inputs)}")
        for name, column in zip(results, packed.view(f"u{size // len(results)}").T, strict=True):
            self._write(name, column.astype(np.uint64), active)

    def _ld(self, one, active):
        results, dtype = _registers(one.operands[0]), arithmetic.dtype_of(one.modifiers[-1])
        loaded = np.zeros((self._size, len(results)), dtype)
        addresses = self._addresses(one, one.operands[1])[active]
        loaded[active] = self._memory.load(addresses, dtype, len(results))
        for name, column in zip(results, arithmetic.bits_of(loaded).T, strict=True):
            self._write(name, column, active)

    def _st(self, one, active):
        size = arithmetic.dtype_of(one.modifiers[-1]).itemsize
        values = self._columns(_registers(one.operands[1]), f"u{size}")
        self._memory.store(self._addresses(one, one.operands[0])[active], values[active])

    def _atom(self, one, active):
        result, where, *inputs = one.operands
        *_, name, kind = one.modifiers
        dtype, addresses = arithmetic.dtype_of(kind), self._addresses(one, where)
        given, before = self._columns(inputs, dtype), self._everywhere(0)
        for thread in np.flatnonzero(active)[:, None]:
            old = self._memory.load(addresses[thread], dtype, 1)
            self._memory.store(addresses[thread], _ATOMIC[name](old, *given[thread[0]]))
            before[thread] = arithmetic.bits_of(old[0])
        self._write(result, before, active)

    def _bar(self, one, active):
        if "warp" in one.modifiers:
            present = np.packbits(active, bitorder="little").view(np.uint32).repeat(WARP)
            named = self._read(one.operands[0]).astype(np.uint32)
            own = 1 << self._values["%tid.x"] % WARP
            if ((named & ~present != 0) | (named & own == 0))[active].any():
                raise KernelError("a warp's barrier does not name the threads that reach it")
        elif active.all():
            self._begin_stretch()
        else:
            raise KernelError("only some of a block's threads reach a barrier")

    def _membar(self, one, active):
        """Every store is seen at once here."""

    def _begin_stretch(self):
        shape = len(self._kernel.instructions), self._size // WARP
        self._stretches.append(Stretch(np.zeros(shape[0], np.int32), np.zeros(shape, np.int32)))

    def _everywhere(self, bits):
        return np.zeros(self._size, np.uint64) + np.asarray(bits, np.uint64)

    def _read(self, operand):
        if operand not in self._values:
            if operand.startswith("%"):  # PTX may move a register that was never written.
                bits = 0xCDCDCDCDCDCDCDCD
            elif re.match(r"-?\d", operand):
                bits = literal(operand)
            else:
                bits = self._memory.address_of(operand)
            self._values[operand] = self._everywhere(bits)
        return self._values[operand]

    def _write(self, register, bits, active):
        self._values[register] = np.where(active, bits, self._read(register))

    def _condition(self, guard):
        return self._read(guard.lstrip("!")).astype(bool) != guard.startswith("!")

    def _columns(self, operands, dtype):
        return np.stack([self._read(name).astype(dtype) for name in operands], axis=1)

    def _addresses(self, one, operand):
        base, _, offset = operand.strip("[]").partition("+")
        addresses = self._read(base) + self._read(offset or "0")
        return addresses & 0xFFFFFFFF if "shared" in one.modifiers else addresses


def _registers(operand):
    return operand.strip("{}").split(", ")


_ATOMIC = {
    "add": np.add,
    "min": np.minimum,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
}
