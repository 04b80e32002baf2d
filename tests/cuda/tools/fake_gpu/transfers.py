"""Moves tensors between devices, and their gradients back."""

import torch

from . import exchange, memory
from .placement import CPU, device_of, resolve


class _Transfer(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor, device, non_blocking):
        context.origin = device_of(tensor)
        moved = memory.place(torch.empty_like(tensor), device)
        if non_blocking and device == CPU:
            memory.pin(moved)
        return moved.copy_(tensor, non_blocking)

    @staticmethod
    def backward(context, gradient):
        return move(gradient, context.origin), None, None


def move(tensor, device, non_blocking=False):
    if device is None or resolve(device) == device_of(tensor):
        return tensor
    return _Transfer.apply(tensor, resolve(device), non_blocking)


def to(tensor, *args, copy=False, **kwargs):
    """`Tensor.to`."""
    if args and isinstance(args[0], torch.Tensor):
        args = (device_of(args[0]), args[0].dtype, *args[1:])
    device, dtype, non_blocking, layout = torch._C._nn._parse_to(*args, **kwargs)
    if device is not None and device.type == "meta":
        return tensor.to(*args, copy=copy, **kwargs)
    moved = move(tensor, device, non_blocking)
    copy = copy and moved is tensor
    return moved.to(dtype or tensor.dtype, copy=copy, memory_format=layout or torch.preserve_format)


def construct(function, data, *args, device=None, requires_grad=False, **kwargs):
    """`torch.tensor` and its like, which gather values on the host and then upload them."""
    if exchange.is_cupy_array(data):
        data = exchange.tensor_from(data)
    tensor = move(function(data, *args, **kwargs), device)
    return tensor.requires_grad_() if requires_grad else tensor
