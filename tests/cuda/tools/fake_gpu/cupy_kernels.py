"""CuPy's own ufuncs, copies and simple reductions, which the emulator cannot build, in NumPy."""

import ctypes
import re

import numpy as np

from tests.cuda.tools.driver import DriverError

_DTYPES = {
    "bool": "?",
    "float": "f4",
    "double": "f8",
    "signed char": "i1",
    "short": "i2",
    "int": "i4",
    "long long": "i8",
    "unsigned char": "u1",
    "unsigned short": "u2",
    "unsigned int": "u4",
    "unsigned long long": "u8",
}
_ELEMENTWISE = {
    **{name: value for name, value in vars(np).items() if isinstance(value, np.ufunc)},
    "copy": np.asarray,
    "fill": np.asarray,
    "where": np.where,
    "clip": np.clip,
}
_REDUCTIONS = {"any": np.any, "all": np.all, "sum": np.sum, "max": np.max, "min": np.min}


class _Strided:
    """An array as CuPy's kernels take it: address, size, shape and strides."""

    def __init__(self, argument, dtype, ndim):
        address, _, *layout = (ctypes.c_ssize_t * (2 + 2 * ndim)).from_address(argument)
        self.__array_interface__ = {
            "data": (address, False),
            "typestr": dtype.str,
            "shape": tuple(layout[:ndim]),
            "strides": tuple(layout[ndim:]),
            "version": 3,
        }


class Kernel:
    def __init__(self, source, name):
        self._operation = name.removeprefix("cupy_").partition("__")[0]
        signature = re.search(rf"{name}\((.*?), CIndexer", source)
        if not signature or self._operation not in _ELEMENTWISE | _REDUCTIONS:
            raise DriverError(f"{name} is one of CuPy's own kernels that cannot run here")
        # Each is "CArray<TYPE, NDIM, ...> name" or "TYPE name". The last is the output.
        declared = re.findall(
            r"(?:const )?(?:CArray<(.+?), (\d+).*?>|(.+?)) \w+, ", f"{signature[1]}, "
        )
        self._parameters = [
            (np.dtype(_DTYPES[element or number]), int(ndim) if element else None)
            for element, ndim, number in declared
        ]

    def bind(self, params):
        """Reads a launch's arguments, and returns the work."""
        arguments = (ctypes.c_size_t * len(self._parameters)).from_address(params)
        *inputs, output = (
            np.frombuffer(ctypes.string_at(argument, dtype.itemsize), dtype)[0]
            if ndim is None
            else np.asarray(_Strided(argument, dtype, ndim))
            for argument, (dtype, ndim) in zip(arguments, self._parameters, strict=True)
        )

        @np.errstate(all="ignore")
        def work():
            if reduce := _REDUCTIONS.get(self._operation):  # CuPy has put the reduced axes first.
                output[...] = reduce(inputs[0].reshape(-1, *output.shape), axis=0)
            else:
                output[...] = _ELEMENTWISE[self._operation](*inputs)

        return work
