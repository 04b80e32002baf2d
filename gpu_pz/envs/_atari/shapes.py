"""The tables from which tia_shapes.cuh puts together the pixels that each object covers."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._atari.chips import WIDTH

# For each value of NUSIZ's low bits, how far from a player its copies start, and their width.
_COPIES = (
    ((0,), 8),
    ((0, 16), 8),
    ((0, 32), 8),
    ((0, 16, 32), 8),
    ((0, 64), 8),
    ((0,), 16),
    ((0, 32, 64), 8),
    ((0,), 32),
)
# The register and bit behind each block of four pixels in the playfield's left half.
_BLOCKS = (
    *((0, bit) for bit in range(4, 8)),
    *((1, bit) for bit in reversed(range(8))),
    *((2, bit) for bit in range(8)),
)
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1


@functools.cache
def tables() -> dict[str, NDArray[np.uint32]]:
    before = np.arange(WIDTH) < np.arange(WIDTH + 1)[:, None]
    return {
        "graphics": _words(_graphics(), 1)[..., 0],
        "pixels_before": _words(before, 8),
        "copies": _words(_copies(), 8),
        "playfields": _words(_playfields(), 8),
    }


def _words(pixels: NDArray[Any], count: int) -> NDArray[np.uint32]:
    """Each row of pixels as so many words. A line has eight, which the CPU loads at once."""
    padded = np.zeros((*pixels.shape[:-1], 32 * count), bool)
    padded[..., : pixels.shape[-1]] = pixels
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint32)


def _graphics() -> NDArray[Any]:
    """32 pixels of a player that repeats, by its scale, its reflection and its byte."""
    either_way = np.array([_BITS[:, ::-1], _BITS])
    return np.array([np.tile(either_way.repeat(scale, -1), 4 // scale) for scale in (1, 2, 4)])


def _copies() -> NDArray[Any]:
    """By whether the first is hidden, NUSIZ, and any position that a snapshot could hold."""
    past = (np.arange(WIDTH) - np.arange(257)[:, None]) % WIDTH
    covered = np.zeros((2, len(_COPIES), WIDTH), bool)
    for nusiz, (starts, width) in enumerate(_COPIES):
        for start in starts:
            covered[: 2 if start else 1, nusiz, start : start + width] = True
    return covered[..., past]


def _playfields() -> NDArray[Any]:
    """By whether the right half is reflected, the register and its byte."""
    left = np.zeros((3, 256, len(_BLOCKS)), bool)
    for block, (register, bit) in enumerate(_BLOCKS):
        left[register, :, block] = _BITS[:, bit]
    return np.array([np.dstack([left, right]) for right in (left, left[..., ::-1])]).repeat(4, -1)
