"""Torch stores uint16 and uint32, but most of its operators that only move values refuse them."""

from collections.abc import Callable

import torch
from torch import Tensor

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32}


def movable(values: Tensor) -> Tensor:
    """A view of the same bits, which can be indexed, gathered and selected."""
    return values.view(_SIGNED[values.dtype]) if values.dtype in _SIGNED else values


def moved(values: Tensor, move: Callable[[Tensor], Tensor]) -> Tensor:
    """The result of a function that changes no value, in any dtype."""
    if values.dtype not in _SIGNED:
        return move(values)
    return move(movable(values)).view(values.dtype)
