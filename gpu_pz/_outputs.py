"""Allocates the arrays that a kernel writes, or checks the caller's."""

import bisect
import math
from collections.abc import Mapping
from dataclasses import dataclass

from gpu_pz._arguments import Arguments
from gpu_pz._arrays import Array, Arrays, arrays_of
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
        self._pack = arguments.output_packer(fields).pack
        self._assemble = assembler(self._fields)
        self._makers = [arrays.maker(shape, dtype) for shape, dtype in self._layouts(None)]
        self._is_torch = arrays.kind == "torch"

    def _layouts(self, steps: int | None) -> list[tuple[tuple[int, ...], Array]]:
        leading = (self._num_envs,) if steps is None else (steps, self._num_envs)
        return [((*leading, *field.shape), field.dtype) for field in self._fields.values()]

    def allocate(self, steps: int | None = None) -> tuple[TimeStep, bytes]:
        """Fresh arrays, and their part of the argument struct."""
        if steps is None:
            arrays = [make() for make in self._makers]
        else:
            arrays = [self._arrays.empty(shape, dtype) for shape, dtype in self._layouts(steps)]
        return self._assemble(arrays), self._pack(*self._arrays.addresses(arrays))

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
        return self._is_torch and known.addresses != [*self._arrays.addresses(known.arrays)]

    def _check(self, out: TimeStep, steps: int | None) -> Destination:
        given = flatten(out)
        if given.keys() != self._fields.keys():
            raise ValueError(
                f"out and this env differ in having {sorted(given.keys() ^ self._fields.keys())}. "
                "Make it with env.empty()."
            )
        spans = []
        for (name, field), (shape, _) in zip(
            self._fields.items(), self._layouts(steps), strict=True
        ):
            check_writable(f"out.{name}", given[name], self._arrays, shape, field)
            start = self._arrays.address(given[name])
            spans.append((start, start + math.prod(shape) * field.dtype.itemsize))
        edges = [edge for span in sorted(spans) for edge in span]
        if edges != sorted(edges):
            raise ValueError("The arrays of out may not overlap one another")
        arrays, addresses = [given[name] for name in self._fields], [start for start, _ in spans]
        info = list(out.info.items())
        return Destination(self, steps, arrays, info, addresses, self._pack(*addresses), edges)
