"""The memory in which a child process leaves word of what the rules were doing when it died."""

import ctypes
import enum
import mmap
import threading
import time
from ctypes import c_char, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p

from gpu_pz._backends.sanitisers import SHADOW_OFFSET

# A sanitised function takes several times the stack of a plain one.
STACK_BYTES = 2**26
_STACK_TO_SPARE = 2**23
_MOST_PLACES = 64


class Finding(enum.IntEnum):
    NOTHING = 0
    ZERO_DIVISOR = 1
    OVERFLOW = 2
    BAD_SHIFT = 3
    BAD_CAST = 4
    BAD_INDEX = 5
    BAD_READ = 6
    BAD_WRITE = 7
    TOO_DEEP = 8
    OVERDUE = 9
    BAD_QUOTIENT = 10


class Watch(ctypes.Structure):
    """engine/sanitiser.cpp's, and then what only Python uses. A place is an address of code."""

    _fields_ = (
        *((name, c_uint64) for name in ("stack_low", "stack_high", "overdue", "engines_fault")),
        ("finding", c_int64),
        ("value", c_int64),
        ("type", c_char * 64),
        ("file", c_char * 1024),
        ("line", c_int64),
        ("last_place", c_uint64),
        ("callers", c_uint64 * _MOST_PLACES),
        ("loop", c_uint64 * _MOST_PLACES),
        ("library_start", c_uint64),
        ("step", c_int64),
        ("call_began", ctypes.c_double),
    )

    @classmethod
    def shared(cls) -> "Watch":
        """One that a fork does not copy."""
        return cls.from_buffer(mmap.mmap(-1, ctypes.sizeof(cls)))

    def begin_call(self, step: int) -> None:
        self.step, self.call_began = step, time.process_time()

    def take_over_the_stack(self, shadowed: bool) -> None:
        """Before this thread loads a sanitised library. A thread's id is the top of its stack."""
        top = threading.get_ident() // 2**20 * 2**20
        self.stack_low, self.stack_high = top - STACK_BYTES + _STACK_TO_SPARE, top + 2**21
        start = (top - STACK_BYTES) // 8 + SHADOW_OFFSET
        allocate = ctypes.CDLL(None).mmap
        allocate.restype, allocate.argtypes = c_void_p, [c_void_p, c_size_t, *[c_int] * 3, c_int64]
        access, kind = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        if shadowed and allocate(start, (STACK_BYTES + 2**21) // 8, access, kind, -1, 0) != start:
            raise OSError("The addresses that the check of local arrays needs are taken")

    def attach(self, library: ctypes.CDLL) -> None:
        pointer = c_void_p.in_dll(library, "gpz_watch")
        pointer.value = ctypes.addressof(self)
        about = _LibraryInfo()
        ctypes.CDLL(None).dladdr(ctypes.byref(pointer), ctypes.byref(about))
        self.library_start = about.start


class _LibraryInfo(ctypes.Structure):
    _fields_ = (("path", c_char_p), ("start", c_uint64), ("symbol", c_char_p), ("at", c_void_p))
