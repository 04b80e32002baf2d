"""What the TIA paints on, and with."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Values
from gpu_pz.envs._atari.chips import WIDTH
from gpu_pz.envs._atari.palettes import palette, picture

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


def state(height: int) -> dict[str, Field]:
    return {"screens": Field((2, height, WIDTH // 8), np.int64, in_place=True, persistent=True)}


def scratch() -> dict[str, Field]:
    return {"shapes": Field((3, 6), np.int64), "changed_rows": Field((8,), np.uint32)}


@functools.cache
def tables() -> dict[str, NDArray[np.uint32]]:
    """Sets of a line's pixels. The CPU loads eight words at once, so each table has room after."""
    x = np.arange(WIDTH)
    past = (x - x[:, None]) % WIDTH
    copies = [
        sum(((past >= start) & (past < start + width) for start in starts[hidden:]), 0 * past)
        for hidden in (False, True)
        for starts, width in _COPIES
    ]
    before = x < np.arange(WIDTH + 1)[:, None]
    return {"copies": _packed(np.array(copies)), "pixels_before": _packed(before)}


def _packed(pixels: NDArray[Any]) -> NDArray[np.uint32]:
    return np.pad(np.packbits(pixels, bitorder="little").view(np.uint32), (0, 3))


def draw(is_pal: bool, values: Values) -> NDArray[np.uint8]:
    return picture(values["screens"], values["chips"], palette(is_pal)[:, :3])
