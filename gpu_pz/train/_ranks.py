"""The processes that train one policy together, as `torchrun` starts them. Usually there is one."""

import atexit
import os
from typing import Any

import torch
import torch.distributed as dist

from gpu_pz._devices import choose_device


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def join(device: Any) -> str:
    """Joins the other ranks, if there are any, and returns this one's device."""
    chosen, _ = choose_device(device, "torch")
    if chosen != "cpu" and ":" not in str(device) and "LOCAL_RANK" in os.environ:
        chosen, _ = choose_device(f"cuda:{os.environ['LOCAL_RANK']}", "torch")
    if "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1 and not _joined():
        if chosen != "cpu":
            torch.cuda.set_device(chosen)
        dist.init_process_group("gloo" if chosen == "cpu" else "nccl")
        atexit.register(_leave)
    return chosen


def _leave() -> None:
    if _joined():
        dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if _joined() else 0


def size() -> int:
    return dist.get_world_size() if _joined() else 1


def total(values: torch.Tensor) -> torch.Tensor:
    """Sums over the ranks, in place."""
    if _joined():
        dist.all_reduce(values)
    return values


def on_any_rank(flags: list[bool], device: str) -> list[bool]:
    return total(torch.tensor(flags, dtype=torch.int32, device=device)).bool().tolist()


def gather(value: Any) -> list[Any]:
    """Every rank's value, on every rank."""
    values = [value] * size()
    if _joined():
        dist.all_gather_object(values, value)
    return values


def average_gradients(network: torch.nn.Module) -> None:
    if not _joined():
        return
    gradients = [p.grad for p in network.parameters() if p.grad is not None]
    means = total(torch.cat([gradient.flatten() for gradient in gradients])) / size()
    for gradient, mean in zip(gradients, means.split([g.numel() for g in gradients]), strict=True):
        gradient.copy_(mean.view_as(gradient))
