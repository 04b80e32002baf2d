"""Launches the trainer's own kernels, which give the same bits on both devices.

Each does in one launch, for all runs, what would take torch a dozen.
"""

import functools

import torch
from torch import Tensor

from gpu_pz._statistics import LANES, Launcher, Tiling

_F32, _F64, _I32, _I64, _FLAGS = torch.float32, torch.float64, torch.int32, torch.int64, torch.bool
_MINIBATCH = (_F32, _F32, _F32, _I64, _F32)
# What each pointer in a kernel's `Args` points at. None is its `Element`.
_POINTERS: dict[str, tuple[torch.dtype | None, ...]] = {
    "draw_noise": (_I64, _I64, _F32),
    "draw_order": (_I64, _I64, _I64),
    "sum_runs": (_F64, _F64, None, _FLAGS, _I64),
    "merge_runs": (_F64, _F64, _F64, _F64, _F32, _F32),
    "adam_step": (*[_F32] * 7, _I64),
    "add_bias": (_F32, _F32),
    "choose": (_F32, _F32, _I32, _I32, _F32, _FLAGS),
    "policy_slopes": (*_MINIBATCH, _I32, _I32, _F32, _F32, _F32, _F32, _FLAGS),
    "value_slopes": (*_MINIBATCH, _F32, _FLAGS),
}


@functools.cache
def _launcher(device: torch.device, threads: int) -> Launcher:
    return Launcher("torch", str(device), threads)


@functools.lru_cache(maxsize=256)
def cells(rows: int, columns: int) -> Tiling:
    """A lane for each cell, in blocks that lie on one row."""
    return Tiling(rows, columns, 1, min(columns, LANES))


def launch(
    name: str, tiling: Tiling, tensors: list[Tensor], *numbers: float, reads: Tensor | None = None
) -> None:
    """The kernel gets bare addresses. Its `Element` is the dtype of the tensor that it `reads`."""
    device = tensors[0].device
    launcher = _launcher(device, torch.get_num_threads())
    element = "float32" if reads is None else launcher.element_of(reads)
    for tensor, wanted in zip(tensors, _POINTERS[name], strict=False):
        dtype = wanted or getattr(torch, element)
        if tensor.dtype != dtype or tensor.device != device:
            raise TypeError(
                f"The kernel {name} takes {dtype} on {device}, not {tensor.dtype} on "
                f"{tensor.device}. Train with float32 as torch's default dtype, and no autocast."
            )
    launcher.launch(name, element, tiling, tensors, *numbers)
