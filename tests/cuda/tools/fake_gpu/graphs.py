"""Torch's CUDA graphs, on those of the stub driver: one graph holds both libraries' work."""

import contextlib
import weakref

from tests.cuda.tools.driver import DriverError

from . import streams
from .machine import gpu

_being_captured = []


class CUDAGraph:
    def __init__(self):
        self._generators = []

    def register_generator_state(self, generator):
        self._generators.append(generator)

    def capture_begin(self, pool=None, capture_error_mode="global"):
        self._stream = streams.current_stream()
        if not self._stream.cuda_stream:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        self._errors_before = len(gpu.errors)
        gpu.streamBeginCapture(self._stream.cuda_stream)
        _being_captured.append(self)

    def capture_end(self):
        _being_captured.remove(self)
        self._handle = gpu.streamEndCapture(self._stream.cuda_stream)
        # Its work holds its memory, and every later launch would pay for looking through that.
        weakref.finalize(self, gpu.discard, self._handle)
        # CuPy calls the driver from C, where a refusal can only be noted.
        if refusals := gpu.errors[self._errors_before :]:
            del gpu.errors[self._errors_before :]
            raise DriverError(f"the capture was spoiled by\n{refusals[0]}")

    def replay(self):
        with streams.working_on(self._stream.device) as stream:
            gpu.graphLaunch(self._handle, stream)


@contextlib.contextmanager
def graph(cuda_graph, pool=None, stream=None, capture_error_mode="global"):
    gpu.deviceSynchronize()
    with streams.stream(stream or streams.Stream()):
        cuda_graph.capture_begin(pool, capture_error_mode)
        try:
            yield
        finally:
            cuda_graph.capture_end()


def check_registered(generator):
    """A graph can advance only the default generator and those that it was told of."""
    if any(generator not in graph._generators for graph in _being_captured):
        raise RuntimeError("Attempt to increase offset for a CUDA generator not in capture mode.")
