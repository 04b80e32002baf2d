"""What a caller sees of torch: devices in its arguments and its answers, and reads by the host."""

import functools

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from . import exchange, graphs, memory, rules, transfers
from .deferred import plain_torch
from .machine import gpu
from .placement import CPU, device_of, is_pinned, on_gpu, resolve, tensors_in
from .streams import wait_for, working_on


class Calls(TorchFunctionMode):
    def __init__(self, operators):
        super().__init__()
        self._operators = operators

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function in (torch.device, torch._C._nn._parse_to):
            return function(*args, **kwargs)
        for kind in types:
            if not issubclass(kind, Tensor):  # Such as a TensorDict, whose own calls must be seen.
                with self:
                    return kind.__torch_function__(function, types, args, kwargs)
        if function in _OF_ANY_TENSOR:
            return _OF_ANY_TENSOR[function](*args, **kwargs)
        if function in _OF_A_GPU_TENSOR and on_gpu(args[0]):
            return _OF_A_GPU_TENSOR[function](*args, **kwargs)
        return self._call_on_the_cpu(function, args, kwargs)

    def _call_on_the_cpu(self, function, args, kwargs):
        asked = None if kwargs.get("device") is None else resolve(kwargs["device"])
        if asked and asked.type == "cuda":
            kwargs["device"] = CPU
        device = asked or next(map(device_of, filter(on_gpu, tensors_in((args, kwargs)))), CPU)
        if generator := kwargs.get("generator"):
            rules.check_generator(generator, device)
            if device.type == "cuda":
                graphs.check_registered(generator)
        pinned = kwargs.pop("pin_memory", False)
        with self._operators.creating_on(asked, device):
            result = function(*args, **kwargs)
        return memory.pin(result) if pinned else result


def _data_ptr(tensor):
    memory.expose(tensor)
    return tensor.data_ptr()


def _new_tensor(tensor, data, dtype=None, device=None, **kwargs):
    like = {"dtype": dtype or tensor.dtype, "device": device or device_of(tensor)}
    return transfers.construct(torch.tensor, data, **like, **kwargs)


def _numpy(tensor, *, force=False):
    if not force:
        raise TypeError(
            f"can't convert {device_of(tensor)} device type tensor to numpy. Use Tensor.cpu() to "
            "copy the tensor to host memory first."
        )
    return transfers.move(tensor.detach(), CPU).numpy()


def _read_by_the_host(method):
    def read(tensor, *args, **kwargs):
        wait_for(device_of(tensor), f"reading a value ({method.__name__})")
        with plain_torch():
            return method(tensor, *args, **kwargs)

    return read


def _deepcopy(tensor, memo):
    device = device_of(tensor)
    with working_on(device) as stream, plain_torch():
        gpu.catch_up(stream)
        copied = tensor.__deepcopy__(memo)
    for part in tensors_in([copied, copied.grad]):
        memory.place(part, device)
    return copied


def _one_hot(classes, num_classes=-1):
    """The CPU's version would read the values, to check them."""
    count = int(classes.max()) + 1 if num_classes == -1 else num_classes
    return classes.new_zeros((*classes.shape, count)).scatter_(-1, classes.unsqueeze(-1), 1)


_OF_ANY_TENSOR = {
    **{
        function: functools.partial(transfers.construct, function)
        for function in (torch.tensor, torch.as_tensor, torch.asarray)
    },
    Tensor.new_tensor: _new_tensor,
    Tensor.to: transfers.to,
    Tensor.type_as: transfers.to,
    Tensor.cpu: lambda tensor: transfers.move(tensor, CPU),
    Tensor.cuda: lambda tensor, device="cuda", **kwargs: transfers.move(tensor, device, **kwargs),
    Tensor.pin_memory: lambda tensor: memory.pin(tensor.clone()),
    Tensor.is_pinned: is_pinned,
    Tensor.data_ptr: _data_ptr,
}

_OF_A_GPU_TENSOR = {
    Tensor.device.__get__: device_of,
    Tensor.is_cuda.__get__: lambda tensor: True,
    Tensor.is_cpu.__get__: lambda tensor: False,
    Tensor.get_device: lambda tensor: device_of(tensor).index,
    Tensor.numpy: _numpy,
    Tensor.__array__: lambda tensor, dtype=None: _numpy(tensor),
    **{method: _read_by_the_host(method) for method in (Tensor.tolist, Tensor.__repr__)},
    Tensor.__deepcopy__: _deepcopy,
    Tensor.__cuda_array_interface__.__get__: exchange.array_interface,
    Tensor.__dlpack__: exchange.dlpack,
    Tensor.__dlpack_device__: lambda tensor: (exchange.DLPACK_CUDA, device_of(tensor).index),
    torch.nn.functional.one_hot: _one_hot,
}
