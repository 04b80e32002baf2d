"""Runs each of torch's operators, those of the backward pass too, as CUDA's rules say."""

import contextlib
import functools

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import memory, rules
from .deferred import defer, frozen
from .machine import gpu
from .placement import CPU, tensors_in
from .streams import wait_for, working_on

_ALLOCATORS = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
# Those that touch no element, and whose schema or tags do not say so.
_RESHAPERS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "set_", "is_same_size"}


class Operators(TorchDispatchMode):
    """Down here every tensor says "cpu", so `calls` tells it where new ones belong."""

    def __init__(self):
        super().__init__()
        self._asked, self._implied = None, CPU

    @contextlib.contextmanager
    def creating_on(self, asked, implied):
        """`asked` is a call's `device=`, if any. `implied` is for operators that take no tensor."""
        before, self._asked, self._implied = (self._asked, self._implied), asked, implied
        try:
            yield
        finally:
            self._asked, self._implied = before

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if _touches_no_element(operator):
            return operator(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            device = rules.device_for(operator, args, kwargs) or self._implied
            if "device" in kwargs:
                device = self._asked or device
            if device.type == "cuda":
                return _run_on(device, operator, args, kwargs)
            return operator(*args, **kwargs)


@functools.cache
def _touches_no_element(operator):
    is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
    return is_view or rules.name_of(operator) in _RESHAPERS or operator.namespace == "profiler"


def _run_on(device, operator, args, kwargs):
    name = rules.name_of(operator)
    if cause := rules.cause_of_wait(operator, args, kwargs):
        wait_for(device, cause)
    with working_on(device) as stream:
        capturing = gpu.streamIsCapturing(stream)
        if name in _ALLOCATORS:
            memory.poison(result := operator(*args, **kwargs))
            if capturing:  # A graph's own memory lasts as long as the graph.
                kept = frozen(result)
                gpu.queue(stream, lambda: kept)
            return memory.place(result, device)
        gpu.count_launch(name, stream)
        # A copy can always be put off, and then a missing order between streams shows.
        if capturing or (name == "copy_" and not cause):
            result, work = defer(operator, args, kwargs)
            gpu.queue(stream, work)
        else:
            gpu.catch_up(stream)
            result = operator(*args, **kwargs)
    given = set(map(id, tensors_in((args, kwargs))))
    for tensor in tensors_in(result):
        if id(tensor) not in given:
            memory.place(tensor, device)
    return result
