"""Torch's streams and events, on those of the stub driver."""

import contextlib
import functools

import torch

from .machine import gpu
from .placement import cuda_index

_NON_BLOCKING = 1
_current = {}  # By device.


class Stream:
    """Like torch's own, it does not take turns with the default stream."""

    def __init__(self, device=None, priority=0, *, handle=None):
        self.device_index = cuda_index(device)
        self.device = torch.device("cuda", self.device_index)
        if handle is None:
            with gpu.using(self.device_index):
                handle = gpu.streamCreateWithFlags(_NON_BLOCKING)
        self.cuda_stream = handle

    def __cuda_stream__(self):
        return 0, self.cuda_stream

    def is_capturing(self):
        with gpu.using(self.device_index):
            return gpu.streamIsCapturing(self.cuda_stream)

    def synchronize(self):
        with gpu.using(self.device_index):
            gpu.streamSynchronize(self.cuda_stream)

    def record_event(self, event=None):
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event):
        with gpu.using(self.device_index):
            gpu.streamWaitEvent(self.cuda_stream, event.handle)

    def wait_stream(self, other):
        self.wait_event(other.record_event())


class Event:
    def __init__(self):
        self.handle = gpu.eventCreateWithFlags(0)

    def record(self, stream=None):
        stream = stream or current_stream()
        with gpu.using(stream.device_index):
            gpu.eventRecord(self.handle, stream.cuda_stream)

    def synchronize(self):
        gpu.eventSynchronize(self.handle)


@functools.cache
def _default_stream(index):
    return Stream(index, handle=0)


def default_stream(device=None):
    return _default_stream(cuda_index(device))


def current_stream(device=None):
    return _current.get(cuda_index(device)) or default_stream(device)


@contextlib.contextmanager
def stream(chosen):
    """Makes a stream and its device current."""
    index = chosen.device_index
    previous, _current[index] = current_stream(index), chosen
    try:
        with gpu.using(index):
            yield
    finally:
        _current[index] = previous


@contextlib.contextmanager
def working_on(device):
    """Makes a device current, and gives the handle of torch's current stream there."""
    with gpu.using(device.index):
        yield current_stream(device.index).cuda_stream


def wait_for(device, cause):
    """The host waits for the device's current stream."""
    gpu.count_wait(cause)
    with working_on(device) as handle:
        gpu.catch_up(handle)
