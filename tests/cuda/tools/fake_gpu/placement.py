"""Which device a tensor is on. The tag is its storage's, so every view shares it."""

import torch
from torch._C import _functorch

from .machine import gpu

CPU = torch.device("cpu")


def resolve(device):
    """Anything that torch takes for a device, with the index that "cuda" stands for."""
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if device.type != "cuda":
        return torch.device(device.type)
    return torch.device("cuda", gpu.device if device.index is None else device.index)


def cuda_index(device):
    if device is None:
        return gpu.device
    if resolve(device).type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {device}")
    return resolve(device).index


def storage_of(tensor):
    with torch._C.DisableTorchFunction():
        while _functorch.is_functorch_wrapped_tensor(tensor):
            tensor = _functorch.get_unwrapped(tensor)
        return tensor.untyped_storage()


def device_of(tensor):
    storage = storage_of(tensor)
    return getattr(storage, "fake_device", None) or storage.device


def on_gpu(tensor):
    return device_of(tensor).type == "cuda"


def is_pinned(tensor):
    return getattr(storage_of(tensor), "fake_pinned", False)


def tensors_in(value):
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []
