"""Gives a network each discrete value of an observation as a flag for every value it may have."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from gpu_pz.train._networks.kinds import Kind, has_convolutions, is_own_module

# A column of the flat row, its least value, and how many values it has.
Category = tuple[int, int, int]


class OneHot(nn.Module):
    """Each of the `categories` gives way to its flags, and the other columns stay as they are.

    A user's module takes rows as they are. So do convolutions, unless flags can be channels.

    Attributes:
        width: Of the rows that it takes.
        shape, size: Of what it makes of each.
        channels_last: Whether that is a board whose last axis is the flags.
    """

    sources: Tensor
    values: Tensor
    is_flag: Tensor

    def __init__(self, shape: Sequence[int], categories: Sequence[Category], kind: Kind) -> None:
        super().__init__()
        self.shape = tuple(shape)
        self.width = self.size = math.prod(shape)
        counts = {count for _, _, count in categories}
        is_board = len(shape) == 2 and len(categories) == self.width and len(counts) == 1
        takes_flags = is_board if has_convolutions(kind) else not is_own_module(kind)
        self.categories = list(categories) if takes_flags else []
        self.channels_last = is_board and takes_flags
        if not self.categories:
            return
        ranges = {column: range(least, least + count) for column, least, count in categories}
        cells = [
            (column, value, column in ranges)
            for column in range(self.width)
            for value in ranges.get(column, [0])
        ]
        self.size = len(cells)
        self.shape = (*shape, *counts) if is_board else (self.size,)
        dtypes = {"sources": torch.int64, "values": torch.float32, "is_flag": torch.bool}
        for (name, dtype), table in zip(dtypes.items(), zip(*cells, strict=True), strict=True):
            self.register_buffer(name, torch.tensor(table, dtype=dtype), persistent=False)

    if TYPE_CHECKING:

        def __call__(self, rows: Tensor) -> Tensor: ...

    def forward(self, rows: Tensor) -> Tensor:
        """Of [..., width]. Rows may be longer, or end after their last category."""
        if not self.categories:
            return rows
        rows = rows.float()
        if rows.shape[-1] < self.width:
            rows = nn.functional.pad(rows, (0, self.width - rows.shape[-1]))
        picked = rows.index_select(-1, self.sources)
        return torch.where(self.is_flag, (picked == self.values).float(), picked)
