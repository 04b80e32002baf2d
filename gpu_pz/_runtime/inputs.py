"""Brings the caller's actions, masks and seeds to where a kernel can read them."""

import numbers
import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._codegen.arguments import ACTION_TYPES, KEEP_SEED
from gpu_pz._runtime.arrays import NUMPY, Array, Arrays, arrays_of, to_host

ACTION_CODES = {name: code for code, name in enumerate(ACTION_TYPES)}


@dataclass(slots=True)
class Input:
    """A contiguous array on the env's device. Holding this keeps its memory alive."""

    array: Array
    address: int
    dtype_name: str
    from_host: bool
    # Set if another library's stream wrote it.
    foreign: Arrays | None


def bring(
    name: str, value: Any, shape: tuple[int, ...], target: Arrays, will_wait: bool = False
) -> Input:
    """A caller that `will_wait` for the device before it returns is spared a wait here."""
    if target.is_plain(value) and value.shape == shape:
        dtype_name = target.dtype_name(value)
        if dtype_name in ACTION_CODES:
            return Input(value, target.address(value), dtype_name, not target.on_cuda, None)
    source = arrays_of(value)
    if source is None or source.device != target.device:
        if source is not None and source.on_cuda and target.on_cuda:
            raise ValueError(f"{name} are on {source.device}, but the env is on {target.device}")
        source, value = NUMPY, to_host(value)
    value = source.contiguous(value)
    dtype_name = source.dtype_name(value)
    if dtype_name not in ACTION_CODES:
        raise TypeError(f"{name} must be an array of integers or floats, not of {dtype_name}")
    if value.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {tuple(value.shape)}")
    from_host = not source.on_cuda
    if target.on_cuda and from_host:
        source, value = target, target.send(value) if will_wait else target.upload(value)
    foreign = source if source.on_cuda and source is not target else None
    return Input(value, source.address(value), dtype_name, from_host, foreign)


def convert(name: str, value: Any, shape: tuple[int, ...] | None, target: Arrays) -> Array:
    """A caller's array of any kind, checked and made one of `target`'s."""
    array = bring(name, value, tuple(np.shape(value) if shape is None else shape), target).array
    source = arrays_of(array)
    if source is target:
        return array
    if source and source.on_cuda:
        with target.guard():
            return target.xp.from_dlpack(array.detach() if source.kind == "torch" else array)
    return target.upload(to_host(array))


def _seed_word(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral):
        raise TypeError(f"A seed must be a whole number or None, not {seed!r}")
    if int(seed) < 0:
        raise ValueError(f"A seed cannot be negative, but is {seed}")
    if int(seed) < 2**63:
        return int(seed)
    return int(np.random.SeedSequence(int(seed)).generate_state(1, np.uint64)[0]) >> 1


def seed_words(seed: Any, num_envs: int, first_time: bool) -> int | NDArray[np.int64]:
    """One seed for the batch, or one for each env, as the kernel takes them."""

    def word(seed: Any) -> int:
        if seed is not None:
            return _seed_word(seed)
        return secrets.randbits(63) if first_time else KEEP_SEED

    if arrays_of(seed):
        seed = to_host(seed).tolist()
    if not isinstance(seed, list | tuple | range):
        return word(seed)
    if len(seed) != num_envs:
        raise ValueError(f"A list of seeds needs one for each of {num_envs} envs, not {len(seed)}")
    return np.array([word(one) for one in seed], np.int64)
