"""Refuses a request for more memory than there is.

The system would grant it, and kill the process once it was used.
"""

import functools
import resource
import weakref
from collections.abc import Callable

import psutil

from gpu_pz._backends.cgroups import memory_limits
from gpu_pz._runtime.arrays import Array, Arrays


def refuse_what_cannot_fit(what: str, size: int, device: Arrays) -> None:
    if lack := shortage(what, size, device):
        raise MemoryError(lack)


def shortage(what: str, size: int, device: Arrays) -> str | None:
    most, whose = _device_memory(device) if device.on_cuda else _host_memory()
    if size <= most:
        return None
    return f"{what} would take {size / 1e9:,.1f} GB, but {whose} {most / 1e9:,.1f} GB"


class SoleResult:
    """Follows the last result of a batch that has no room for two."""

    def __init__(self, lack: str) -> None:
        self._lack = lack
        self._last: Callable[[], Array] = lambda: None

    def refuse_another(self) -> None:
        if self._last() is not None:
            raise MemoryError(
                f"{self._lack}. Use fewer envs, or with the native API, let go of the last result "
                "or pass it as out=."
            )

    def follow(self, observations: Array) -> None:
        # A tensor's memory may be held by another tensor alone.
        storage = getattr(observations, "untyped_storage", None)
        self._last = weakref.ref(storage() if storage else observations)


def _device_memory(device: Arrays) -> tuple[int, str]:
    from gpu_pz._backends.cuda import total_memory

    return total_memory(device.index), f"{device.device} has"


def _host_memory() -> tuple[int, str]:
    limits = [(_machine_memory(), "this machine has")]
    limits += [(limit, "this container or job is limited to") for limit in memory_limits()]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        # Libraries alone can take gigabytes of it.
        left = max(address_space - psutil.Process().memory_info().vms, 0)
        limits.append((left, f"`ulimit -v` allows {address_space / 1e9:,.1f} GB, which leaves"))
    return min(limits)


@functools.cache
def _machine_memory() -> int:
    """Remembered, because asking takes longer than a small rollout."""
    return int(psutil.virtual_memory().total)
