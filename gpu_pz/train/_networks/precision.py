"""The dtype in which convolutions, and the hidden layers behind them, multiply.

It lasts for an iteration of training, so a policy plays in float32 everywhere else. Autocast would
also reach the layers whose outputs the kernels read.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
_NOW = ContextVar("precision", default=torch.float32)


@contextmanager
def multiplying_in(precision: str) -> Iterator[None]:
    token = _NOW.set(PRECISIONS[precision])
    try:
        yield
    finally:
        _NOW.reset(token)


def rounded(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(_NOW.get())
