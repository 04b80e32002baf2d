"""The processes that train together, as `torchrun` starts them. Usually there is one."""

import atexit
import datetime
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import torch
import torch.distributed as dist

from gpu_pz import resolve_device
from gpu_pz.train._runs.graphs import drop_all_graphs

_alone = ContextVar("alone", default=False)


def joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def _together() -> bool:
    return joined() and not _alone.get()


def join(device: Any) -> str:
    """Joins the other ranks, if there are any, and returns this one's device."""
    chosen = resolve_device(device, "torch")
    if chosen != "cpu" and ":" not in str(device) and "LOCAL_RANK" in os.environ:
        chosen = resolve_device(f"cuda:{os.environ['LOCAL_RANK']}", "torch")
    if "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1 and not joined():
        if chosen != "cpu":
            torch.cuda.set_device(chosen)
        dist.init_process_group("gloo" if chosen == "cpu" else "nccl")
        atexit.register(_leave)
    return chosen


def _leave() -> None:
    if joined():
        drop_all_graphs()  # NCCL would wait for ever for those that hold its operations.
        dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if _together() else 0


def size() -> int:
    return dist.get_world_size() if _together() else 1


def total(values: torch.Tensor) -> torch.Tensor:
    """Sums over the ranks, in place."""
    if _together():
        dist.all_reduce(values)
    return values


def mean(values: torch.Tensor) -> torch.Tensor:
    """Averages over the ranks, in place."""
    return total(values).div_(size()) if _together() else values


def on_any_rank(flags: list[bool], device: str) -> list[bool]:
    if not _together():
        return flags
    return total(torch.tensor(flags, dtype=torch.int32, device=device)).bool().tolist()


def gather(value: Any) -> list[Any]:
    """Every rank's value, on every rank."""
    values = [value] * size()
    if _together():
        dist.all_gather_object(values, value)
    return values


def share_out(work: Callable[[int, int], Any]) -> list[Any]:
    """Each rank calls `work(rank, size)` as if it were alone. All get every rank's result."""
    if not _together():
        return [work(0, 1)]
    # One rank may finish long before another, and the usual group would give up on it.
    patient = dist.new_group(backend="gloo", timeout=datetime.timedelta(days=365))
    values, place = [None] * size(), (rank(), size())
    token = _alone.set(True)
    try:
        value = work(*place)
    finally:
        _alone.reset(token)
    dist.all_gather_object(values, value, group=patient)
    dist.destroy_process_group(patient)
    return values
