"""Reads a screen's rows, which screen.cuh describes."""

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._atari.chips import WIDTH

# Where the first colours and the changes lie among a row's bytes.
_COLOURS, _CHANGES = 2 * WIDTH // 8, 2 * WIDTH // 8 + 4
_COLUMNS = np.arange(WIDTH, dtype=np.uint8)


def unpacked(screen: NDArray[np.uint32], height: int) -> NDArray[np.uint8]:
    """Each pixel's colour number."""
    used = screen[: height * (len(screen) // height)]
    rows = np.ascontiguousarray(used).view(np.uint8).reshape(height, -1)
    bits = np.unpackbits(rows[:, :_COLOURS], axis=1, bitorder="little")
    inks = bits[:, :WIDTH] + bits[:, WIDTH:] * np.uint8(2)
    pixels = np.zeros_like(inks)
    for ink, colours in enumerate(rows[:, _COLOURS:_CHANGES].T):
        pixels += (inks == ink) * colours[:, None]
    changing = np.arange(len(rows))
    for starts, colours in rows[:, _CHANGES:].T.reshape(-1, 2, height):
        changing = changing[starts[changing] > 0]
        if not changing.size:
            break
        start = starts[changing]
        ink = inks[changing, np.minimum(start, WIDTH - 1)]
        where = (inks[changing] == ink[:, None]) & (start[:, None] <= _COLUMNS)
        old = pixels[changing]
        pixels[changing] = old ^ where * (old ^ colours[changing, None])
    return pixels
