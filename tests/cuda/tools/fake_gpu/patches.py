"""The parts of torch that no mode reaches: `torch.cuda`, generators, files and optimisers."""

import torch

from . import exchange, graphs, memory, streams
from .machine import gpu
from .placement import cuda_index, device_of, resolve

_from_dlpack = torch.from_dlpack
_group_by_real_device = torch._C._group_tensors_by_device_and_dtype
_BEFORE_THE_CPUS = 5  # Among the priorities of `torch.serialization`.


class Generator(torch.Generator):
    """It draws as a CPU's does."""

    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self._device = torch.device(device)

    @property
    def device(self):
        return self._device


def _synchronize(device=None):
    with gpu.using(cuda_index(device)):
        gpu.deviceSynchronize()


def _set_sync_debug_mode(mode):
    gpu.waits_are_errors = {"default": False, "error": True}[mode]


def _memory_stats(device=None):
    return {"allocation.all.allocated": memory.allocations_made[resolve(cuda_index(device))]}


def _from_either_dlpack(array):
    return (exchange.tensor_from_dlpack if exchange.is_cupy_array(array) else _from_dlpack)(array)


def _group_by_device(lists, with_indices):
    groups = {}
    for (_, dtype), group in _group_by_real_device(lists, with_indices).items():
        (device,) = set(map(device_of, group[0][0]))  # Several would need splitting.
        groups[device, dtype] = group
    return groups


def _location_to_save(storage):
    if device := getattr(storage, "fake_device", None):
        streams.wait_for(device, "saving")
        return str(device)
    return None


def _load_to(storage, location):
    if not location.startswith("cuda"):
        return None
    memory.place(torch.empty(0, dtype=torch.uint8).set_(storage), resolve(location))
    return storage


_REPLACEMENTS = {
    torch: {"Generator": Generator, "from_dlpack": _from_either_dlpack},
    torch._C: {
        "_cuda_getCurrentRawStream": lambda index: streams.current_stream(index).cuda_stream,
        "_group_tensors_by_device_and_dtype": _group_by_device,
    },
    # An optimiser asks these whether it is being captured.
    torch.accelerator: {
        "current_accelerator": lambda check_available=False: torch.device("cuda"),
        "current_stream": streams.current_stream,
    },
    torch.cuda: {
        "is_available": lambda: True,
        "is_initialized": lambda: True,
        # Draws that name no generator come from the CPU's default one.
        "manual_seed": lambda seed: None,
        "manual_seed_all": lambda seed: None,
        "device_count": gpu.getDeviceCount,
        "current_device": gpu.getDevice,
        "set_device": lambda device: gpu.setDevice(cuda_index(device)),
        "device": lambda device: gpu.using(cuda_index(device)),
        "get_device_name": lambda device=None: gpu.getDeviceProperties(0)["name"].decode(),
        "synchronize": _synchronize,
        "set_sync_debug_mode": _set_sync_debug_mode,
        "mem_get_info": lambda device=None: gpu.memGetInfo(),
        "empty_cache": lambda: None,
        "memory_stats": _memory_stats,
        "Stream": streams.Stream,
        "Event": streams.Event,
        "stream": streams.stream,
        "current_stream": streams.current_stream,
        "default_stream": streams.default_stream,
        "CUDAGraph": graphs.CUDAGraph,
        "graph": graphs.graph,
        "is_current_stream_capturing": lambda: streams.current_stream().is_capturing(),
    },
}


def apply():
    for module, replacements in _REPLACEMENTS.items():
        vars(module).update(replacements)
    torch.serialization.register_package(_BEFORE_THE_CPUS, _location_to_save, _load_to)
