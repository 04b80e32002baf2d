"""Counts a launch's memory traffic from the emulator's record of its accesses.

A GPU moves memory in 32-byte sectors. When a warp's 32 threads run one load or store together,
that is one request, and it costs as many sectors as their addresses touch.
"""

from dataclasses import dataclass

import numpy as np

SECTOR = 32
WARP = 32


@dataclass(frozen=True)
class Traffic:
    """In bytes. Loads and stores are counted apart, then added."""

    used: int  # Distinct bytes.
    moved: int  # Distinct sectors: what crosses the memory bus, if the cache merges the rest.
    requested: int  # The sectors of every request: what the warps ask of the cache.


def count(accesses):
    """The `Traffic` of an array of `emulator.ACCESS`."""
    if not accesses.size:
        return Traffic(0, 0, 0)
    owner, sector = _spread(accesses, SECTOR)
    byte_owner, byte = _spread(accesses, 1)
    return Traffic(
        used=_distinct(accesses["is_store"][byte_owner], byte),
        moved=SECTOR * _distinct(accesses["is_store"][owner], sector),
        requested=SECTOR * _distinct(_requests(accesses)[owner], sector),
    )


def within(accesses, start, size):
    """The accesses that fall in one stretch of memory."""
    return accesses[(accesses["address"] >= start) & (accesses["address"] < start + size)]


def _spread(accesses, unit):
    """Every `unit` of memory that each access touches, as (index of the access, of the unit)."""
    address = accesses["address"].astype(np.int64)
    first, last = address // unit, (address + accesses["size"] - 1) // unit
    owner = np.repeat(np.arange(accesses.size), last - first + 1)
    return owner, first[owner] + _rank(owner)


def _requests(accesses):
    """Numbers the requests. A warp's threads are together on their nth visit to an instruction."""
    site = _groups(accesses["block"], accesses["barriers_passed"], accesses["instruction"])
    visit = _rank(_groups(site, accesses["thread"]))
    return _groups(site, accesses["thread"] // WARP, visit)


def _groups(*columns):
    """One number for each distinct row."""
    order = np.lexsort(columns)
    changes = np.any([column[order][1:] != column[order][:-1] for column in columns], axis=0)
    groups = np.empty(order.size, np.int64)
    groups[order] = np.concatenate([[0], np.cumsum(changes)])
    return groups


def _distinct(*columns):
    return int(_groups(*columns).max()) + 1


def _rank(groups):
    """How many earlier elements are in the same group."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty(groups.size, np.int64)
    rank[order] = np.arange(groups.size) - np.searchsorted(groups[order], groups[order])
    return rank
