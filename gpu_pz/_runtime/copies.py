"""Copies envs over one another, within a batch or between two batches of one game."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._codegen.schema import RANDOM_COUNTERS, Schema
from gpu_pz._runtime.arrays import Array, to_host
from gpu_pz._runtime.storage import Storage


def paired_indices(
    src: Any, dst: Any, sizes: tuple[int, int], one_batch: bool
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    sources, destinations = _indices("src", src, sizes[0]), _indices("dst", dst, sizes[1])
    if len(sources) not in (1, len(destinations)):
        raise ValueError(f"src has {len(sources)} envs, but dst has {len(destinations)}")
    if len(np.unique(destinations)) < len(destinations):
        raise ValueError("dst names an env twice")
    if one_batch and len(both := np.intersect1d(sources, destinations)):
        raise ValueError(f"Env {both[0]} is in both src and dst")
    return sources, destinations


def _indices(name: str, indices: Any, num_envs: int) -> NDArray[np.int64]:
    array = np.atleast_1d(to_host(indices))
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be an env's index or a list of them")
    if len(outside := array[(array < 0) | (array >= num_envs)]):
        raise IndexError(f"{name} names env {outside[0]}, but the last is {num_envs - 1}")
    return array.astype(np.int64)


def check_same_game(source: Schema, target: Schema) -> None:
    """State means something only beside the constants and tables that it was made with."""
    for what, theirs in source.identity.items():
        if theirs != target.identity[what]:
            raise ValueError(
                f"Envs of the source's {source.spec.name} cannot be copied into this "
                f"{target.spec.name}: they differ in {what}. Make both with the same options."
            )
    for theirs, ours in zip(source.stored, target.stored, strict=True):
        if theirs.per_env and not ours.per_env:
            raise ValueError(
                f"The source has a value of {ours.name} for each env, and this batch has one for "
                f"all. Pass per_env=[{ours.name!r}] to make."
            )


def copy_envs(
    source: Storage, src: NDArray[np.int64], target: Storage, dst: NDArray[np.int64], rng: bool
) -> None:
    skipped = () if rng else RANDOM_COUNTERS
    with source.arrays.guard():
        rows = source.arrays.upload(src)
    with target.arrays.guard():
        places = target.arrays.upload(dst)
    for key, item in target.items.items():
        if not item.per_env or key in skipped:
            continue
        with source.arrays.guard():
            values = _signed(source, key)
            values = values[rows] if source.items[key].per_env else values
        if source.arrays is not target.arrays:
            values = target.arrays.upload(np.ascontiguousarray(to_host(values)))
        with target.arrays.guard():
            _signed(target, key)[places] = values


def _signed(storage: Storage, key: str) -> Array:
    """Torch cannot gather or scatter the wider unsigned types."""
    view, dtype = storage.view(key), storage.items[key].field.dtype
    if dtype.kind != "u":
        return view
    return view.view(getattr(storage.arrays.xp, f"int{8 * dtype.itemsize}"))
