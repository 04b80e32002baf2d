"""Refuses a request for more memory than there is.

The system would grant it, and kill the process once it was used.
"""

import functools
import resource
from pathlib import Path

import psutil

from gpu_pz._arrays import Arrays

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# By controller. The one hierarchy of cgroups version 2 has no name.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def refuse_what_cannot_fit(what: str, size: int, device: Arrays) -> None:
    most, whose = _device_memory(device) if device.on_cuda else _host_memory()
    if size > most:
        raise MemoryError(
            f"{what} would take {size / 1e9:,.1f} GB, but {whose} {most / 1e9:,.1f} GB"
        )


def _device_memory(device: Arrays) -> tuple[int, str]:
    from gpu_pz._cuda import total_memory

    return total_memory(device.index), f"{device.device} has"


def _host_memory() -> tuple[int, str]:
    limits = [(_machine_memory(), "this machine has")]
    limits += [(limit, "this container or job is limited to") for limit in _cgroup_limits()]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append((address_space, "`ulimit -v` allows"))
    return min(limits)


@functools.cache
def _machine_memory() -> int:
    """Remembered, because asking takes longer than a small rollout."""
    return int(psutil.virtual_memory().total)


@functools.cache
def _cgroup_limits() -> list[int]:
    """Those of the process's own group and of every group above it, as far as they can be seen."""
    limits = []
    for line in _read(_MEMBERSHIPS).splitlines():
        _, controller, path = line.split(":", 2)
        if controller in _LIMIT_FILES:
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                limits.append(_read(_CGROUPS / controller / group / _LIMIT_FILES[controller]))
    return [int(limit) for limit in limits if limit.isdigit()]


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8").strip()
    except OSError:  # Not Linux, or a group that is outside the container's view.
        return ""
