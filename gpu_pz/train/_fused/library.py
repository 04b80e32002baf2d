"""Builds the one library that serves every shape of network, and calls it."""

import array
import ctypes
import functools
from pathlib import Path
from typing import Any

import torch

from gpu_pz._backends import native
from gpu_pz.train._fused.arguments import Arguments

_HEADERS = (
    *("vectors", "products", "workers", "tables", "weights", "perceptron"),
    *("heads", "losses", "inference", "crews", "descent", "entry"),
)
# Of multiplying and adding. Below this, handing work to another thread costs more than it saves.
_WORK_WORTH_A_THREAD = 2**19

_Entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


def source() -> str:
    own = [Path(__file__).parent / "native" / f"{name}.h" for name in _HEADERS]
    return native.source_of([native.ENGINE / "statistics" / "adam.cuh", *own])


@functools.cache
def _entry(name: str) -> Any:
    return _Entry((f"gpz_{name}", native.load(source())))


class Call:
    """An entry with its arguments, its threads and the memory that it works in."""

    def __init__(self, name: str, work: int, arguments: Arguments) -> None:
        threads = native.threads(min(torch.get_num_threads(), work // _WORK_WORTH_A_THREAD))
        self._entry, self._arguments, self._first = _entry(name), arguments, len(threads)
        self._words = array.array("q", [*threads, *arguments.words])
        self._address = self._words.buffer_info()[0]
        size = self._entry(self._address, None)
        self._memory = torch.empty(size, dtype=torch.uint8, device="cpu")

    def __setitem__(self, place: int, word: int) -> None:
        self._words[self._first + place] = word

    def __call__(self) -> None:
        self._entry(self._address, self._memory.data_ptr())
