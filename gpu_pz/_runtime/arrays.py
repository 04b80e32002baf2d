"""One face for NumPy, CuPy and torch arrays. The last two are imported only when used."""

import ctypes
import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._extras import needs_extra
from gpu_pz._runtime.recycling import array_maker

KINDS = ("numpy", "cupy", "torch")
Array = Any


class Arrays(ABC):
    """One library's arrays on one device, "cpu" or "cuda:N". `xp` is the library's module."""

    kind: str
    xp: Any

    def __init__(self, device: str) -> None:
        self.device = device
        self.on_cuda = device != "cpu"
        self.index = int(device.removeprefix("cuda:")) if self.on_cuda else -1

    def __str__(self) -> str:
        return f"{self.kind} array on {self.device}"

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array: ...

    @abstractmethod
    def write(self, array: Array, values: NDArray[Any]) -> None:
        """Copies host values of the same shape and dtype into a contiguous array."""

    @abstractmethod
    def download(self, array: Array) -> NDArray[Any]:
        """A copy on the host."""

    def read(self, array: Array, values: NDArray[Any]) -> None:
        """Copies a contiguous array into contiguous host memory of the same shape and dtype."""
        values[...] = self.download(array)

    def assign(self, array: Array, source: Array) -> None:
        """Copies between contiguous arrays of one shape and dtype, with no wait."""
        array[...] = source

    def wait(self) -> None:
        """Waits for the library's current stream."""
        if self.on_cuda:
            from gpu_pz._backends.cuda_context import OnDevice

            with OnDevice(self.index):
                self.stream().synchronize()

    @abstractmethod
    def address(self, array: Array) -> int: ...

    def maker(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Callable[[], Array]:
        """`empty`, for a shape that is wanted at every step."""
        return functools.partial(self.empty, shape, dtype)

    def addresses(self, arrays: list[Array]) -> Iterable[int]:
        return map(self.address, arrays)

    def mark_written(self, arrays: list[Array]) -> None:  # noqa: B027 (only torch has autograd)
        """Says that a kernel overwrites these, so that a gradient which needs them is an error."""

    @abstractmethod
    def is_plain(self, value: Any) -> bool:
        """Whether it is one of these arrays, and laid out as a kernel reads them."""

    def upload(self, values: NDArray[Any]) -> Array:
        array = self.empty(values.shape, values.dtype)
        self.write(array, values)
        return array

    def send(self, values: NDArray[Any]) -> Array:
        """`upload`, for a caller that will wait for the stream before `values` can change."""
        return self.upload(values)

    def dtype_name(self, array: Array) -> str:
        return _dtype_name(array.dtype)

    @abstractmethod
    def is_contiguous(self, array: Array) -> bool: ...

    def is_writable(self, array: Array) -> bool:
        return True

    @abstractmethod
    def contiguous(self, array: Array) -> Array: ...

    def guard(self) -> AbstractContextManager[Any]:
        """Makes the device current, where the library's own operations need that."""
        return nullcontext()

    def stream(self) -> Any:
        """The library's current CUDA stream on the device, as a CuPy stream."""
        raise TypeError(f"A {self} has no stream")

    def pool_forgets_a_graph(self) -> bool:
        """Whether a graph is being captured whose memory the library would give out again."""
        return False


@functools.cache
def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


# NumPy's C ABI puts the data pointer straight after the object's header, where every extension's
# PyArray_DATA reads it. Nine calls of `array.ctypes.data` would take as long as 4,096 CartPoles.
_DATA_OFFSET = object.__basicsize__
_word_at = ctypes.c_size_t.from_address


class _NumpyArrays(Arrays):
    kind = "numpy"
    xp = np
    empty = staticmethod(np.empty)  # type: ignore[assignment]
    maker = staticmethod(array_maker)

    def write(self, array: Array, values: NDArray[Any]) -> None:
        array[...] = values

    def download(self, array: Array) -> NDArray[Any]:
        return np.array(array, order="C")

    def address(self, array: Array) -> int:
        return _word_at(id(array) + _DATA_OFFSET).value

    def addresses(self, arrays: list[Array]) -> Iterable[int]:
        return [_word_at(id(array) + _DATA_OFFSET).value for array in arrays]

    def is_plain(self, value: Any) -> bool:
        return type(value) is np.ndarray and value.flags.carray

    def is_contiguous(self, array: Array) -> bool:
        flags = array.flags
        return bool(flags.c_contiguous and flags.aligned)

    def is_writable(self, array: Array) -> bool:
        return bool(array.flags.writeable)

    def contiguous(self, array: Array) -> Array:
        if self.is_contiguous(array) and array.dtype.isnative:
            return array
        return np.array(array, array.dtype.newbyteorder("="), order="C")


class _CupyArrays(Arrays):
    kind = "cupy"

    def __init__(self, device: str) -> None:
        import cupy

        from gpu_pz._backends.cuda_context import OnDevice

        super().__init__(device)
        self._guard = OnDevice
        self.xp = cupy
        self._current_device = cupy.cuda.runtime.getDevice

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        # Entering the guard would take as long as allocating.
        if self._current_device() == self.index:
            return self.xp.ndarray(shape, dtype)
        with self.guard():
            return self.xp.ndarray(shape, dtype)

    def write(self, array: Array, values: NDArray[Any]) -> None:
        self._queue_write(array, values)
        # The copy may still be reading `values`, which the caller is free to change.
        self.wait()

    def send(self, values: NDArray[Any]) -> Array:
        array = self.empty(values.shape, values.dtype)
        self._queue_write(array, values)
        return array

    # An array's own `set`, `get` and `copy` select its device, which the guard is there to avoid.
    def _queue_write(self, array: Array, values: NDArray[Any]) -> None:
        values = np.asarray(values, array.dtype, order="C").reshape(array.shape)
        with self.guard():
            array.data.copy_from_host_async(NUMPY.address(values), array.nbytes)

    def read(self, array: Array, values: NDArray[Any]) -> None:
        with self.guard():
            array.data.copy_to_host_async(NUMPY.address(values), array.nbytes)
            self.stream().synchronize()

    def download(self, array: Array) -> NDArray[Any]:
        values = np.empty(array.shape, array.dtype)
        self.read(self._packed(array), values)
        return values

    def assign(self, array: Array, source: Array) -> None:
        with self.guard():
            array.data.copy_from_device_async(source.data, array.nbytes)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def is_plain(self, value: Any) -> bool:
        if type(value) is not self.xp.ndarray or not value.flags.c_contiguous:
            return False
        memory = value.data
        return bool(memory.device_id == self.index and not memory.ptr % value.itemsize)

    def is_contiguous(self, array: Array) -> bool:
        return bool(array.flags.c_contiguous)

    def contiguous(self, array: Array) -> Array:
        # One misaligned load ends the CUDA context, and CuPy's own copy would make it too.
        if array.data.ptr % array.itemsize:
            raise ValueError(
                f"This {array.dtype} array starts between two elements' addresses, which a GPU "
                "cannot read. Copy the bytes that it views first."
            )
        return self._packed(array)

    def _packed(self, array: Array) -> Array:
        if array.flags.c_contiguous:
            return array
        with self.guard():
            return self.xp.ascontiguousarray(array)

    def guard(self) -> Any:
        return self._guard(self.index)

    def stream(self) -> Any:
        return self.xp.cuda.get_current_stream(self.index)

    def pool_forgets_a_graph(self) -> bool:
        stream = self.stream()
        # The default stream cannot be captured.
        return bool(stream.ptr and stream.is_capturing())


class _TorchArrays(Arrays):
    kind = "torch"

    def __init__(self, device: str) -> None:
        with needs_extra("train", 'arrays="torch"'):
            import torch

        super().__init__(device)
        self.xp = torch
        self._device = torch.device(device)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        return self.xp.empty(shape, dtype=_torch_dtype(dtype), device=self._device)

    def write(self, array: Array, values: NDArray[Any]) -> None:
        array.copy_(self.xp.from_numpy(np.array(values, order="C")))

    def download(self, array: Array) -> NDArray[Any]:
        if array.dtype == self.xp.bfloat16:
            array = array.float()
        return np.array(array.numpy(force=True), order="C")

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def addresses(self, arrays: list[Array]) -> Iterable[int]:
        return map(self.xp.Tensor.data_ptr, arrays)

    def mark_written(self, arrays: list[Array]) -> None:
        self.xp.autograd.graph.increment_version(arrays)

    def is_plain(self, value: Any) -> bool:
        is_here = type(value) is self.xp.Tensor and value.device == self._device
        return is_here and value.is_contiguous()

    def is_contiguous(self, array: Array) -> bool:
        return bool(array.is_contiguous())

    def contiguous(self, array: Array) -> Array:
        return array.contiguous()

    def stream(self) -> Any:
        # As torch's own compiled kernels ask. `current_stream` builds an object at each call.
        return _borrowed_stream(self.index, self.xp._C._cuda_getCurrentRawStream(self.index))


@functools.cache
def _torch_dtype(dtype: np.dtype[Any]) -> Any:
    return getattr(sys.modules["torch"], str(dtype))


class _StreamHandle:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


@functools.cache
def _borrowed_stream(index: int, handle: int) -> Any:
    import cupy

    from gpu_pz._backends.cuda_context import OnDevice

    with OnDevice(index):
        return cupy.cuda.Stream.from_external(_StreamHandle(handle))


@functools.cache
def arrays_for(kind: str, device: str) -> Arrays:
    libraries: dict[str, Any] = {"numpy": _NumpyArrays, "cupy": _CupyArrays, "torch": _TorchArrays}
    arrays: Arrays = libraries[kind](device)
    return arrays


NUMPY = arrays_for("numpy", "cpu")


@functools.cache
def _torch_arrays(device: Any) -> Arrays:
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"gpu_pz cannot read a tensor on {device}; move it to the CPU or to CUDA")
    return arrays_for("torch", "cpu" if device.type == "cpu" else str(device))


def arrays_of(value: Any) -> Arrays | None:
    """The library and device of an array, or None for anything else."""
    if issubclass(type(value), np.ndarray):  # A proxy can deceive `isinstance`, but has no data.
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return _torch_arrays(value.device)
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return arrays_for("cupy", f"cuda:{value.device.id}")
    return None


def to_host(value: Any) -> NDArray[Any]:
    """Any array, list or number as a NumPy array. It copies unless it is given one."""
    arrays = arrays_of(value)
    return np.asarray(value) if arrays is None or arrays is NUMPY else arrays.download(value)
