"""The stub driver as torch and CuPy share it, with a count of what they ask of it."""

import contextlib
import traceback
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tests.cuda.tools import driver

from . import cupy_kernels

_TOOLS = Path(driver.__file__).parent


@dataclass
class Counts:
    """What the host asked of the devices. A launch is a kernel, a copy, a fill or a torch operator.

    Attributes:
        launches: Those made one at a time, by name. Capturing a graph makes none.
        replays: For each replay of a graph, the launches in it, by name.
        waits: The times that the host waited for a device, by cause and calling line.
    """

    launches: Counter[str] = field(default_factory=Counter)
    replays: list[Counter[str]] = field(default_factory=list)
    waits: Counter[str] = field(default_factory=Counter)


class _Label(str):
    """Stands in a captured graph beside a launch, so that each replay can count it."""

    def __call__(self):
        pass


class FakeGpu(driver.Driver):
    def __init__(self):
        super().__init__()
        self._counts = []
        self.waits_are_errors = False

    @contextlib.contextmanager
    def counting(self):
        """Gives the `Counts` of the block."""
        self._counts.append(Counts())
        try:
            yield self._counts[-1]
        finally:
            self._counts.pop()

    # What torch does. A stream is a handle, and 0 is the current device's default stream.

    @property
    def capturing(self):
        return self._capturing()

    @contextlib.contextmanager
    def using(self, device):
        """Makes a device current."""
        previous = self.device
        self.setDevice(device)
        try:
            yield
        finally:
            self.setDevice(previous)

    def count_launch(self, name, stream):
        if self.streamIsCapturing(stream):
            self._submit(stream, _Label(name))
        else:
            for counts in self._counts:
                counts.launches[name] += 1

    def count_wait(self, cause):
        if self.capturing:
            raise driver.DriverError(f"a wait during graph capture: {cause}")
        if self.waits_are_errors:
            raise RuntimeError(f"called a synchronizing CUDA operation: {cause}")
        for counts in self._counts:
            counts.waits[f"{cause} at {_calling_line()}"] += 1

    def queue(self, stream, work):
        self._submit(stream, work)

    def catch_up(self, stream):
        """Runs all that the stream's next launch must follow. A GPU would need no wait for that."""
        if self._timeline.pending:
            super()._wait(self._stream(stream))

    def owns(self, address):
        return self._find(address, 0) is not None

    # What CuPy does

    def moduleGetFunction(self, module, name):
        source, device = self._objects[module]
        if name.startswith("cupy_"):
            return self._keep((cupy_kernels.Kernel(source, name), device, name))
        return super().moduleGetFunction(module, name)

    def launchKernel(self, function, gx, gy, gz, bx, by, bz, shared, stream, params, extra):
        kernel, _, name = self._objects[function]
        if isinstance(kernel, cupy_kernels.Kernel):
            self._submit(stream, kernel.bind(params))
        else:
            super().launchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, params, extra)
        self.count_launch(name, stream)

    def memcpyAsync(self, destination, source, size, kind, stream):
        super().memcpyAsync(destination, source, size, kind, stream)
        self.count_launch("memcpy", stream)

    def memsetAsync(self, address, value, size, stream):
        super().memsetAsync(address, value, size, stream)
        self.count_launch("memset", stream)

    def graphLaunch(self, graph, stream):
        super().graphLaunch(graph, stream)
        labels = [str(work) for work in self._objects[graph] if isinstance(work, _Label)]
        for counts in self._counts:
            counts.replays.append(Counter(labels))

    def eventSynchronize(self, event):
        self.count_wait("synchronize")
        super().eventSynchronize(event)

    def _wait(self, *streams):
        super()._wait(*streams)  # Even if it is refused: a download's target is about to go.
        self.count_wait("synchronize")


def _calling_line():
    """The innermost one that is not of these tools or of the two libraries."""
    for frame, line in traceback.walk_stack(None):
        path, module = Path(frame.f_code.co_filename), frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in ("torch", "cupy") and _TOOLS not in path.parents:
            return f"{path.name}:{line}"


gpu = FakeGpu()
