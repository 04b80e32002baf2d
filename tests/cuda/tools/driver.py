"""A stub of CUDA's driver and runtime under real CuPy, with two devices that run on the emulator.

CuPy's allocation, compilation, argument packing and choice of stream all run as they are. Its
compiled modules reach CUDA through tables of function pointers, which `install` fills before they
are imported; so the stub needs a process of its own, and the CuPy release that it was written for.
CuPy's own elementwise kernels do not run.
"""

import contextlib
import ctypes
import functools
import inspect
import itertools
import os
import re
import sys
import threading
import time
import traceback
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np

from . import build, emulator
from .streams import NULL_HANDLES, Timeline

CUPY_RELEASE = "14."
DEVICES = 2
HOST = -1  # Pinned host memory, which every device can reach.

_NOT_READY = 600
_FIRST_CONTEXT = 0x100
# Any other call makes a context on the current device. `free` stands for CuPy's pool.
_NEED_NO_CONTEXT = {
    *("getDeviceCount", "getDevice", "setDevice", "deviceGetAttribute", "getDeviceProperties"),
    *("ctxGetCurrent", "ctxSetCurrent", "driverGetVersion", "runtimeGetVersion", "free"),
}
_COMPILE = "_compile_using_nvrtc_no_warning"
_WAITS = {"deviceSynchronize", "streamSynchronize", "eventSynchronize", "memcpy"}
_C_TYPES = {
    "PyObject *": ctypes.py_object,
    "int": ctypes.c_int,
    "unsigned int": ctypes.c_uint,
    "intptr_t": ctypes.c_ssize_t,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
}


class DriverError(Exception):
    """What a real driver would have refused, or a kernel's fault."""


@dataclass
class Allocation:
    data: np.ndarray
    device: int


@dataclass
class Call:
    """A launch as the driver received it."""

    name: str
    grid: int
    block: int
    device: int
    stream: int
    args: bytes


class _Thread(threading.local):
    context = 0
    selected = 0  # By setDevice. It is the current device while there is no context.


class Driver:
    """Methods in camelCase stand in for CuPy's bindings of the same names."""

    def __init__(self):
        self._thread = _Thread()
        self._skips_nvrtc = False
        self.capabilities = [90] * DEVICES
        self.allocations = {}
        self.sources = {}  # By cubin.
        self.errors = []  # A callback from C cannot raise.
        self._objects = {}  # Streams, events, graphs, modules and functions, by handle.
        self._handles = itertools.count(0x1000)
        self._timeline = Timeline()
        self._null = [self._timeline.new_stream(i, is_null=True) for i in range(DEVICES)]
        self.forget()

    def forget(self):
        """Empties the logs, and goes back to running launches plainly."""
        self.calls = []  # The name of every call.
        self.launches = []
        self.copies = []  # Whether each copy's source, and its destination, is on a device.
        self.touched = set()  # The devices on which a call needed a context.
        self.run = emulator.Launch.run

    @contextlib.contextmanager
    def skipping_nvrtc(self):
        """The emulator runs the source, so a test of kernels alone can save that second."""
        with mock.patch.object(self, "_skips_nvrtc", True):
            yield

    def compile(self, with_nvrtc, source, *options, **more):
        """Stands round CuPy's call of NVRTC, to learn which source each cubin came from."""
        skipped = (source.encode(), None)
        built = skipped if self._skips_nvrtc else with_nvrtc(source, *options, **more)
        self.sources[built[0]] = source
        return built

    def finish(self):
        """Runs all queued work, and raises the first thing that went wrong since the last call."""
        self._timeline.wait(*self._timeline.pending)
        errors, self.errors = self.errors, []
        if errors:
            raise DriverError(errors[0])

    @property
    def waits(self):
        return [call for call in self.calls if call in _WAITS]

    # Devices

    @property
    def device(self):
        thread = self._thread
        return thread.context - _FIRST_CONTEXT if thread.context else thread.selected

    def touch(self):
        self.touched.add(self.device)
        self._thread.context = _FIRST_CONTEXT + self.device

    def leave_context(self):
        """Makes this thread as one that has used no GPU."""
        self._thread.context = self._thread.selected = 0

    def ctxGetCurrent(self):
        return self._thread.context

    def ctxSetCurrent(self, context):
        self._thread.context = context

    def getDeviceCount(self):
        return DEVICES

    def getDevice(self):
        return self.device

    def setDevice(self, device):
        self._require(0 <= device < DEVICES, f"there is no device {device}")
        self._thread.context, self._thread.selected = 0, device
        self.touch()

    def deviceGetAttribute(self, attribute, device):
        major, minor = divmod(self.capabilities[device], 10)
        # Threads a block, multiprocessors, capability.
        return {1: 1024, 16: 132, 75: major, 76: minor}[attribute]

    def getDeviceProperties(self, device):
        name = b"Emulated device (not a GPU)"
        return {"name": name, "major": 9, "minor": 0, "totalGlobalMem": self.memGetInfo()[1]}

    def memGetInfo(self):
        return 2**30, 2**32

    def driverGetVersion(self):
        return 13000

    def runtimeGetVersion(self):
        return 13000

    def _ensure_context(self):
        pass

    def deviceSynchronize(self):
        self._require(not self._capturing(), "a wait for a device during graph capture")
        streams = self._timeline.streams
        self._wait(*(stream for stream in streams if stream.device == self.device))

    # Memory

    def malloc(self, size):
        self._require(not self._capturing(), "an allocation during graph capture")
        return self._allocate(size, self.device)

    def free(self, address):
        """As CuPy's pool does: the memory may be reused once the default stream gets there."""
        stream = self._null[self.allocations[address].device]
        self._timeline.submit(stream, lambda: self.allocations.pop(address))

    def hostAlloc(self, size, flags):
        return self._allocate(size, HOST)

    def freeHost(self, address):
        self._require(not self._capturing(), "pinned memory freed during graph capture")
        del self.allocations[address]

    def pointerGetAttributes(self, address):
        from cupy_backends.cuda.api.runtime import PointerAttributes

        found = self._find(address, 0)
        kind = 0 if found is None else 1 if found.device == HOST else 2
        device = -2 if found is None else max(found.device, 0)
        return PointerAttributes(device, address if kind else 0, address if kind < 2 else 0, kind)

    def pointerGetMemoryType(self, address):
        return self.pointerGetAttributes(address).type

    def memsetAsync(self, address, value, size, stream):
        self._require(self._find(address, size), "a memset outside device memory")
        self._submit(stream, lambda: ctypes.memset(address, value, size))

    def memset(self, address, value, size):
        self.memsetAsync(address, value, size, 0)

    def memcpyAsync(self, destination, source, size, kind, stream):
        """Ordinary host memory is read at once, and written before the call returns."""
        to, origin = self._find(destination, size), self._find(source, size)
        self.copies.append(tuple(end is not None and end.device != HOST for end in (origin, to)))
        self._require(to or origin, "a copy with neither end in device memory")
        data = source if origin else ctypes.string_at(source, size)
        self._submit(stream, lambda kept=(to, origin): ctypes.memmove(destination, data, size))
        if not to:
            self.calls.append("memcpy")
            self._wait(self._stream(stream))

    def memcpy(self, destination, source, size, kind):
        self.memcpyAsync(destination, source, size, kind, 0)
        self._wait(self._stream(0))

    # Streams, events and graphs

    def streamCreateWithFlags(self, flags):
        return self._keep(self._timeline.new_stream(self.device, blocking=not flags & 1))

    def streamCreate(self):
        return self.streamCreateWithFlags(0)

    def streamCreateWithPriority(self, flags, priority):
        return self.streamCreateWithFlags(flags)

    def streamSynchronize(self, stream):
        self._wait(self._stream(stream))

    def streamIsCapturing(self, stream):
        return self._stream(stream).captured is not None

    def streamBeginCapture(self, stream):
        self._stream(stream).captured = []

    def streamEndCapture(self, handle):
        stream = self._stream(handle)
        graph, stream.captured = stream.captured, None
        return self._keep(graph)

    def graphInstantiate(self, graph):
        return self._keep(self._objects[graph])

    def graphLaunch(self, graph, stream):
        for work in self._objects[graph]:
            self._submit(stream, work)

    def eventCreateWithFlags(self, flags):
        return self._keep({"task": None})

    def eventRecord(self, handle, stream):
        event = self._objects[handle]
        event["task"] = self._submit(stream, lambda: event.update(time=time.perf_counter()))

    def eventQuery(self, event):
        task = self._objects[event]["task"]
        return _NOT_READY if task and not task.done else 0

    def eventSynchronize(self, event):
        self._timeline.wait(self._objects[event]["task"])

    def eventElapsedTime(self, start, end):
        return 1000 * (self._objects[end]["time"] - self._objects[start]["time"])

    def streamWaitEvent(self, stream, event):
        self._timeline.submit(self._stream(stream), after=self._objects[event]["task"])

    def _destroy(self, handle):
        del self._objects[handle]

    streamDestroy = eventDestroy = graphDestroy = graphExecDestroy = moduleUnload = _destroy

    # Kernels

    def moduleLoadData(self, cubin):
        return self._keep((self.sources[cubin], self.device))

    def moduleGetFunction(self, module, name):
        source, device = self._objects[module]
        self._require("#include" not in source, f"{name} is CuPy's own kernel, which cannot run")
        self._require(name in build.entry_points(source), f"there is no kernel {name}")
        return self._keep((source, device, name))

    def launchKernel(self, function, gx, gy, gz, bx, by, bz, shared_bytes, stream, params, extra):
        source, device, name = self._objects[function]
        self._require(device == self.device, f"{name} was loaded on another device")
        self._require(self._stream(stream).device == device, "the stream is another device's")
        self._require((gy, gz, by, bz, shared_bytes) == (1, 1, 1, 1, 0), "an unsupported shape")
        first_param = ctypes.c_void_p.from_address(params).value
        args = ctypes.string_at(first_param, emulator.args_size(source, name))
        self.launches.append(Call(name, gx, bx, device, stream, args))
        launch = emulator.Launch(source, name, gx, bx, args, {})
        self._submit(stream, lambda: self._execute(launch, device))

    def _execute(self, launch, device):
        memory = {
            address: allocation.data
            for address, allocation in self.allocations.items()
            if allocation.device in (device, HOST)
        }
        try:
            self.run(replace(launch, memory=memory))
        except emulator.KernelError as error:
            self.errors.append(str(error))

    def _allocate(self, size, device):
        data = emulator.allocate(size)
        self.allocations[data.ctypes.data] = Allocation(data, device)
        return data.ctypes.data

    def _find(self, address, size):
        for start, allocation in self.allocations.items():
            if start <= address < start + allocation.data.size:
                self._require(address + size <= start + allocation.data.size, "an overrun")
                return allocation
        return None

    def discard(self, handle):
        del self._objects[handle]

    def _keep(self, thing):
        handle = next(self._handles)
        self._objects[handle] = thing
        return handle

    def _stream(self, handle):
        return self._null[self.device] if handle in NULL_HANDLES else self._objects[handle]

    def _submit(self, stream, work):
        return self._timeline.submit(self._stream(stream), work)

    def _wait(self, *streams):
        self._require(all(s.captured is None for s in streams), "a wait during graph capture")
        self._timeline.wait(*(self._timeline.submit(stream) for stream in streams))

    def _capturing(self):
        return any(stream.captured is not None for stream in self._timeline.streams)

    @staticmethod
    def _require(condition, problem):
        if not condition:
            raise DriverError(problem)


@functools.cache
def install(stub=None):
    """Puts a `Driver` under CuPy, which must not have been imported yet, and returns it."""
    assert "cupy" not in sys.modules, "the stub driver must be installed before CuPy is imported"
    from cupy_backends.cuda.api import driver, runtime

    stub = stub or Driver()
    for module in (runtime, driver):
        for name, capsule in module.__pyx_capi__.items():
            if hasattr(stub, name):
                setattr(module, name, _logged(stub, name))
                _repoint(capsule, getattr(module, name), stub)

    import cupy

    # With no pools, each array is an allocation of its exact size, and shows in the log.
    cupy.cuda.set_allocator(None)
    cupy.cuda.set_pinned_memory_allocator(None)
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    compiler = cupy.cuda.compiler
    setattr(compiler, _COMPILE, functools.partial(stub.compile, getattr(compiler, _COMPILE)))
    return stub


def _logged(stub, name):
    method = getattr(stub, name)

    @functools.wraps(method)
    def call(*args):
        stub.calls.append(name)
        if name not in _NEED_NO_CONTEXT:
            stub.touch()
        return method(*args)

    return call


def _repoint(capsule, function, stub):
    """Points one entry of a Cython module's table, which is named by its C signature, at Python."""
    result, parameters = re.search(r'"(.*?) ?\((.*)\)"', repr(capsule)).groups()
    count = len(inspect.signature(function).parameters)
    parameter_types = [_C_TYPES[parameter] for parameter in parameters.split(", ")[:count]]
    result_type = _C_TYPES.get(result, ctypes.py_object)

    def call(*args):
        try:
            return function(*args)
        except Exception:
            stub.errors.append(traceback.format_exc())
            return None if result_type is ctypes.py_object else 0

    callback = ctypes.CFUNCTYPE(result_type, *parameter_types)(call)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))  # CuPy frees memory until the very end.
    ctypes.pythonapi.PyCapsule_SetPointer(ctypes.py_object(capsule), callback)
