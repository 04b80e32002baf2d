"""Makes a storage device memory, and lets kernels reach it for as long as a GPU would."""

import ctypes
from collections import Counter

import numpy as np
import torch

from tests.cuda.tools import driver, emulator

from .machine import gpu
from .placement import device_of, is_pinned, storage_of
from .streams import current_stream

allocations_made = Counter()  # By device.
_exposed = {}  # The storages whose addresses are known outside torch, by address.


def place(tensor, device):
    """Says where a new tensor is."""
    storage = storage_of(tensor)
    if device.type != "cuda":
        storage.fake_device = None
    elif device != device_of(tensor):
        storage.fake_device, storage.fake_stream = device, current_stream(device.index)
        allocations_made[device] += 1
    return tensor


def pin(tensor):
    storage = storage_of(tensor)
    storage.fake_pinned, storage.fake_stream = True, current_stream()
    return tensor


def poison(tensor):
    storage = storage_of(tensor)
    ctypes.memset(storage.data_ptr(), emulator.POISON, storage.nbytes())


def bytes_at(address, size):
    return np.frombuffer((ctypes.c_uint8 * size).from_address(address), np.uint8)


def expose(tensor):
    """Tells the driver of a tensor's memory. A kernel that is given any other address fails."""
    storage, device = storage_of(tensor), device_of(tensor)
    address, size = storage.data_ptr(), storage.nbytes()
    reachable = device.type == "cuda" or is_pinned(tensor)
    if reachable and size and address not in _exposed and not gpu.owns(address):
        release_unused()
        _exposed[address] = storage
        index = driver.HOST if is_pinned(tensor) else device.index
        gpu.allocations[address] = driver.Allocation(bytes_at(address, size), index)


def release_unused():
    """As torch's allocator does: memory is free once the stream that allocated it gets there."""
    if gpu.capturing:
        return
    for address, storage in list(_exposed.items()):
        if torch._C._storage_Use_Count(storage._cdata) == 1:
            del _exposed[address]
            with gpu.using(storage.fake_stream.device_index):
                gpu.queue(
                    storage.fake_stream.cuda_stream,
                    lambda address=address, kept=storage: gpu.allocations.pop(address),
                )
