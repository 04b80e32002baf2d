"""Shares memory between CuPy and torch, with the order between streams that each protocol gives."""

import numpy as np
import torch

from . import memory
from .placement import device_of
from .streams import current_stream

DLPACK_CUDA = 2
_LEGACY_DEFAULT_STREAM = 1  # DLPack's number for it.


class _HostView:
    """What NumPy needs to see a CuPy array's memory, and to keep it alive."""

    def __init__(self, array):
        self._array = array
        self.__array_interface__ = {**array.__cuda_array_interface__, "version": 3}


def is_cupy_array(value):
    return type(value).__module__ == "cupy" and hasattr(value, "__cuda_array_interface__")


def tensor_from(array):
    """As `torch.as_tensor`, which orders nothing."""
    tensor = torch.from_numpy(np.asarray(_HostView(array)))
    return memory.place(tensor, torch.device("cuda", array.device.id))


def tensor_from_dlpack(array):
    array.__dlpack__(stream=current_stream(array.device.id).cuda_stream or _LEGACY_DEFAULT_STREAM)
    return tensor_from(array)


def array_interface(tensor):
    """For `cupy.asarray`, which orders nothing."""
    if tensor.requires_grad:
        raise RuntimeError("Can't export a tensor that requires grad. Use tensor.detach()")
    memory.expose(tensor)
    return {**tensor.numpy().__array_interface__, "version": 2}


def dlpack(tensor, **request):
    """CuPy makes the capsule, and orders the streams as torch would."""
    import cupy

    interface, device = array_interface(tensor), device_of(tensor)
    owned = cupy.cuda.UnownedMemory(tensor.data_ptr(), tensor.nbytes, tensor, device.index)
    with cupy.cuda.Device(device.index), cupy.cuda.Stream.from_external(current_stream(device)):
        start = cupy.cuda.MemoryPointer(owned, 0)
        array = cupy.ndarray(tensor.shape, interface["typestr"], start, interface["strides"])
        return array.__dlpack__(**request)
