"""Replays launches under the compiler's sanitisers, with `replay.cpp`."""

import struct
import subprocess

from . import build
from .emulator import KernelError

_STRICT = ("-O1", "-g1", "-fno-sanitize-recover=all")
SANITIZERS = {
    "asan+ubsan": ("-fsanitize=address,undefined,float-cast-overflow", *_STRICT),
    "tsan": ("-fsanitize=thread", *_STRICT),
}
_OPTIONS = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "halt_on_error=1"}


def replay(launches, sanitizer):
    """Runs launches of one source, each from its own memory. Raises with the sanitiser's report."""
    (source,) = {launch.source for launch in launches}
    flags = SANITIZERS[sanitizer]
    runtime = build.runtime("threads.cpp")
    command = [build.program("replay.cpp", runtime, flags), build.kernels(source, runtime, flags)]
    recording = _numbers(len(launches)) + b"".join(map(_encode, launches))
    result = subprocess.run(command, input=recording, capture_output=True, env=_OPTIONS)
    if result.returncode:
        raise KernelError(result.stderr.decode()[:6000] or f"exit status {result.returncode}")


def _encode(launch):
    pointers = list(launch.pointers())
    buffers = sorted({start for _, start, _ in pointers})
    return b"".join(
        [
            _sized(launch.name.encode()),
            _numbers(launch.grid, launch.block),
            _sized(launch.args),
            _numbers(len(buffers)),
            *(_sized(launch.memory[start].tobytes()) for start in buffers),
            _numbers(len(pointers)),
            *(_numbers(place, buffers.index(start), offset) for place, start, offset in pointers),
        ]
    )


def _numbers(*numbers):
    return struct.pack(f"{len(numbers)}Q", *numbers)


def _sized(data):
    return _numbers(len(data)) + data
