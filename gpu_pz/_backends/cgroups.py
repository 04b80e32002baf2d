"""The limits that a container or a cluster's scheduler sets, through cgroups of either version."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


@functools.cache
def memory_limits() -> list[int]:
    """In bytes."""
    limits = [
        _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        for group in _groups("memory")
    ]
    return [int(limit) for limit in limits if limit.isdigit()]


@functools.cache
def cpu_limits() -> list[int]:
    """In cores, rounded up."""
    limits = []
    for group in _groups("cpu"):
        quota, period = _read(group / "cpu.max").split() or (
            _read(group / "cpu.cfs_quota_us"),
            _read(group / "cpu.cfs_period_us"),
        )
        if quota.isdigit() and period.isdigit():  # With no limit, it is "max" or -1.
            limits.append(math.ceil(int(quota) / int(period)))
    return limits


def _groups(controller: str) -> Iterator[Path]:
    """The process's own group and every group above it."""
    for line in _read(_MEMBERSHIPS).splitlines():
        _, names, path = line.split(":", 2)
        # Version 2 has one hierarchy, with no name. In version 1, "cpu" links to "cpu,cpuacct".
        if not names or controller in names.split(","):
            own = Path(path.lstrip("/"))
            for hierarchy in {names, names and controller}:
                yield from (_CGROUPS / hierarchy / group for group in (own, *own.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8").strip()
    except OSError:  # Not Linux, or a group that is outside the container's view.
        return ""
