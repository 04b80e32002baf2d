"""A value for callbacks that costs nothing unless one of them looks at it."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class Deferred(NDArrayOperatorsMixin):
    """Stands in for the list or NumPy array that `compute` returns."""

    def __init__(self, compute: Callable[..., Any], *args: Any) -> None:
        self._value = functools.cache(functools.partial(compute, *args))

    def __len__(self) -> int:
        return len(self._value())

    def __iter__(self) -> Iterator[Any]:
        return iter(self._value())

    def __getitem__(self, index: Any) -> Any:
        return self._value()[index]

    def __bool__(self) -> bool:
        return bool(self._value())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._value(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._value(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if any(isinstance(target, Deferred) for target in kwargs.get("out", ())):
            raise TypeError("This is a copy of a tensor on the device; changing it has no effect")
        values = [value._value() if isinstance(value, Deferred) else value for value in inputs]
        return getattr(ufunc, method)(*values, **kwargs)
