"""Checks tensors, and lists them as the words of the library's structs."""

import array
import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from gpu_pz.train._networks.heads import ActionValues, Choices, Gaussian
from gpu_pz.train._networks.perceptron import Perceptron

# In the order of `Element`.
_DTYPES = (
    torch.uint8,
    torch.int8,
    torch.uint16,
    torch.int16,
    torch.int32,
    torch.int64,
    torch.float,
)
_ELEMENTS = {torch.bool: 0} | {dtype: index for index, dtype in enumerate(_DTYPES)}
# What the entries for each head are called.
KINDS = {Choices: "choices", ActionValues: "choices", Gaussian: "gaussian"}


class Arguments:
    """The `words` of a call, which begin with a `Network` and its `Inputs`.

    Every table has the inputs' leading axes: [runs, rows], or [time, runs * envs, agents]. Its
    columns follow, and may be more than are used. The tensors are kept alive, but must not move.
    A table that the library cannot read where it lies is copied, and listed in `copies`.
    """

    def __init__(self, network: Perceptron, inputs: Tensor) -> None:
        self.words: list[int] = []
        self.copies: list[tuple[Tensor, Tensor]] = []
        self._kept: list[object] = []
        self._runs, self.leading = network.runs, inputs.shape[:-1]
        flat, moments, width = network.flat, network.moments, network.inputs
        if len(self.leading) == 2 and len(inputs) != self._runs:
            raise ValueError(f"Expected the inputs of {self._runs} runs, not {len(inputs)}")
        if len(self.leading) == 3 and self.leading[1] % self._runs:
            raise ValueError(f"{self._runs} runs cannot share {self.leading[1]} envs equally")
        self._sizes(network.sizes)
        self.numbers(len(network.sizes) - 1, *flat.shape, network.extras)
        self.dense(flat, flat.shape)
        self.dense(moments.centre, (self._runs, width))
        self.dense(moments.spread, (self._runs, width))
        if inputs.dtype not in _ELEMENTS or inputs.shape[-1] < width:
            inputs = self._copy(inputs, max(width, inputs.shape[-1]), torch.float)
        self.read(inputs, width, inputs.dtype)
        self.numbers(_ELEMENTS[inputs.dtype])

    def branch(self) -> "Arguments":
        """A copy to go on from."""
        twin = copy.copy(self)
        twin.words, twin._kept = self.words.copy(), self._kept.copy()
        return twin

    def numbers(self, *numbers: int) -> None:
        self.words += numbers

    def space(self, head: Choices | Gaussian) -> None:
        self.numbers(head.columns)
        if isinstance(head, Choices):
            self._sizes(head.sizes)
            self.numbers(0, 0)
        else:
            self.numbers(0)
            self.dense(head.centre, (head.columns,))
            self.dense(head.unit, (head.columns,))

    def dense(self, tensor: Tensor, shape: Sequence[int], dtype: torch.dtype = torch.float) -> None:
        if tensor.shape != shape or not tensor.is_contiguous():
            raise ValueError(f"Expected a contiguous {tuple(shape)}, not {tuple(tensor.shape)}")
        self._point_at(tensor, dtype)

    def read(self, table: Tensor | None, columns: int, dtype: torch.dtype = torch.float) -> None:
        if table is not None and columns > 1 and table.stride(-1) != 1:
            table = self._copy(table, table.shape[-1], table.dtype)
        self.write(table, columns, dtype)

    def write(self, table: Tensor | None, columns: int, dtype: torch.dtype = torch.float) -> None:
        """A table of one column needs no axis for it."""
        if table is None:
            return self.numbers(0, 0, 0, 0, 0)
        axes, shape, steps = len(self.leading), (*table.shape, 1), (*table.stride(), 1)
        fits = shape[:axes] == self.leading and shape[axes] >= columns
        if not fits or (columns > 1 and steps[axes] != 1):
            raise ValueError(f"Expected shape {(*self.leading, columns)}, not {tuple(table.shape)}")
        self._point_at(table, dtype)
        if axes == 2:
            self.numbers(0, steps[0], steps[1], 0)
        else:
            self.numbers(steps[0], steps[1] * (shape[1] // self._runs), steps[1], steps[2])

    def _copy(self, table: Tensor, columns: int, dtype: torch.dtype) -> Tensor:
        """Contiguous, and padded with zeros."""
        padded = table.new_zeros((*table.shape[:-1], columns), dtype=dtype)
        self.copies.append((padded[..., : table.shape[-1]].copy_(table), table))
        return padded

    def _sizes(self, sizes: Sequence[int]) -> None:
        self._kept.append(held := array.array("q", sizes))
        self.numbers(held.buffer_info()[0])

    def _point_at(self, tensor: Tensor, dtype: torch.dtype) -> None:
        if tensor.dtype != dtype or not tensor.is_cpu:
            raise TypeError(f"Expected {dtype} on the CPU, not {tensor.dtype} on {tensor.device}")
        self._kept.append(tensor)
        self.numbers(tensor.data_ptr())
