"""Allocates the arrays that a kernel writes, or checks the caller's."""

import bisect
import math
from collections.abc import Mapping
from dataclasses import dataclass

from gpu_pz._codegen.arguments import Arguments
from gpu_pz._runtime.arrays import Array, Arrays, arrays_of
from gpu_pz._runtime.memory import SoleResult
from gpu_pz._spec import Field
from gpu_pz._timestep import TimeStep, assembler, flatten


def check_writable(
    name: str, array: Array, arrays: Arrays, shape: tuple[int, ...], field: Field
) -> None:
    """Raises unless a kernel can safely write an array of this shape and dtype to `array`."""
    if (found := arrays_of(array)) is not arrays:
        raise TypeError(f"{name} must be a {arrays}, not a {found or type(array).__name__}")
    if tuple(array.shape) != shape:
        raise ValueError(f"{name} must have shape {shape}, not {tuple(array.shape)}")
    if arrays.dtype_name(array) != str(field.dtype):
        raise TypeError(f"{name} must be {field.dtype}, not {arrays.dtype_name(array)}")
    if not arrays.is_contiguous(array) or arrays.address(array) % field.dtype.itemsize:
        raise ValueError(f"{name} must be contiguous and aligned to its elements")
    if not arrays.is_writable(array):
        raise ValueError(f"{name} is read-only")
    if arrays.kind == "torch":
        needed = array.storage_offset() * array.itemsize + array.nbytes
        if array.untyped_storage().nbytes() < needed:
            raise ValueError(f"{name} has lost its memory: its storage was shrunk")


@dataclass(frozen=True)
class LaterRow:
    """Where tensors lie that are a row of a buffer, other than its first."""

    addresses_before: list[int]
    is_second: bool

    @classmethod
    def of(cls, tensors: list[Array]) -> "LaterRow | None":
        if any(tensor.storage_offset() < tensor.numel() for tensor in tensors):
            return None
        before = [tensor.data_ptr() - tensor.nbytes for tensor in tensors]
        return cls(before, all(tensor.storage_offset() == tensor.numel() for tensor in tensors))


@dataclass(frozen=True)
class Destination:
    """A checked `out=`. It is remembered on the TimeStep, so the checks are made once."""

    owner: object
    steps: int | None
    arrays: list[Array]
    info: list[tuple[str, Array]]
    addresses: list[int]
    packed: bytes
    # Where each array starts and ends, in order of address.
    edges: list[int]
    # Held so that a tensor which is given other memory can never come back to the same address.
    storages: list[object]
    row: LaterRow | None

    def overlaps(self, start: int, size: int) -> bool:
        after = bisect.bisect_right(self.edges, start)
        return after % 2 == 1 or (after < len(self.edges) and self.edges[after] < start + size)


class Outputs:
    def __init__(
        self, fields: Mapping[str, Field], num_envs: int, arrays: Arrays, arguments: Arguments
    ) -> None:
        self._fields = {name: fields[name] for name in arguments.output_order(fields)}
        self._num_envs = num_envs
        self._arrays = arrays
        self.pack = arguments.output_packer(fields).pack
        self._assemble = assembler(self._fields)
        self.sole: SoleResult | None = None
        self._makers = [arrays.maker(shape, dtype) for shape, dtype in self.layouts(None).values()]
        self._is_torch = arrays.kind == "torch"

    def layouts(self, steps: int | None) -> dict[str, tuple[tuple[int, ...], Array]]:
        """Each array's shape and dtype, in the order that `pack` takes their addresses."""
        leading = (self._num_envs,) if steps is None else (steps, self._num_envs)
        return {
            name: ((*leading, *field.shape), field.dtype) for name, field in self._fields.items()
        }

    def allocate(self, steps: int | None = None) -> tuple[TimeStep, bytes]:
        """Fresh arrays, and their part of the argument struct."""
        if self.sole:
            self.sole.refuse_another()
        if steps is None:
            arrays = [make() for make in self._makers]
        else:
            arrays = [self._arrays.empty(*layout) for layout in self.layouts(steps).values()]
        result = self._assemble(arrays)
        if self.sole:
            self.sole.follow(result.obs)
        return result, self.pack(*self._arrays.addresses(arrays))

    def accept(self, out: TimeStep, steps: int | None = None) -> Destination:
        if type(out) is not TimeStep:
            raise TypeError(f"out must be a TimeStep from env.empty(), not a {type(out).__name__}")
        known: Destination | None = out.__dict__.get("_destination")
        if (
            known is None
            or known.owner is not self
            or known.steps != steps
            or self._stale(known, out)
        ):
            known = out.__dict__["_destination"] = self._check(out, steps)
        return known

    def _stale(self, known: Destination, out: TimeStep) -> bool:
        """The TimeStep is frozen, but its info is a dict, and a tensor's memory can move."""
        for name, array in known.info:
            if out.info.get(name) is not array:
                return True
        return self._is_torch and (
            known.addresses != [*self._arrays.addresses(known.arrays)]
            or not all(map(self._arrays.xp.Tensor.is_contiguous, known.arrays))
        )

    def _check(self, out: TimeStep, steps: int | None) -> Destination:
        given = flatten(out)
        if given.keys() != self._fields.keys():
            raise ValueError(
                f"out and this env differ in having {sorted(given.keys() ^ self._fields.keys())}. "
                "Make it with env.empty()."
            )
        spans = []
        for name, (shape, _) in self.layouts(steps).items():
            field = self._fields[name]
            check_writable(f"out.{name}", given[name], self._arrays, shape, field)
            start = self._arrays.address(given[name])
            spans.append((start, start + math.prod(shape) * field.dtype.itemsize))
        edges = [edge for span in sorted(spans) for edge in span]
        if edges != sorted(edges):
            raise ValueError("The arrays of out may not overlap one another")
        arrays, addresses = [given[name] for name in self._fields], [start for start, _ in spans]
        info = list(out.info.items())
        storages = [array.untyped_storage() for array in arrays] if self._is_torch else []
        packed = self.pack(*addresses)
        row = LaterRow.of(arrays) if self._is_torch else None
        return Destination(self, steps, arrays, info, addresses, packed, edges, storages, row)
