"""The stack of small images that a learner sees, as stack.cuh and resizing.cuh make it."""

import functools
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field
from gpu_pz.envs._atari.chips import WIDTH
from gpu_pz.envs._atari.games import FOR_SEVERAL, GAMES
from gpu_pz.options import flag, whole_number

_DEFAULTS = {"img_height": 84, "img_width": 84, "grayscale": True, "stack_num": 4, "maxpool": True}
_MOST_IMAGES = 64
_HEIGHTS = {game.height for game in (*GAMES.values(), *FOR_SEVERAL.values())}
# OpenCV leaves out a pixel of which it would take no more than this.
_SLIVER = 1e-3


class Stack:
    """The options that shape it, for a screen of so many `rows`."""

    def __init__(
        self,
        rows: int,
        img_height: int,
        img_width: int,
        grayscale: bool,
        stack_num: int,
        maxpool: bool,
    ) -> None:
        self.rows = rows
        self.img_height = _side("img_height", img_height, rows)
        self.img_width = _side("img_width", img_width, WIDTH)
        self.grayscale = flag("grayscale", grayscale)
        self.stack_num = whole_number("stack_num", stack_num, 1, _MOST_IMAGES)
        self.maxpool = flag("maxpool", maxpool)
        self.channels = 1 if grayscale else 3
        # Enough for a screen of any height, so that all share a build.
        self.row_taps = max(_taps(n, self.img_height) for n in _HEIGHTS if n >= self.img_height)
        self.shape = (self.stack_num, self.img_height, self.img_width, *[3] * (not grayscale))

    def refuse_options(self, obs_type: str) -> None:
        for name, default in _DEFAULTS.items():
            if getattr(self, name) != default:
                raise ValueError(f'{name} needs obs_type="stack", since "{obs_type}" is one frame')

    def constants(self) -> dict[str, int]:
        return {
            "IMAGE_HEIGHT": self.img_height,
            "IMAGE_WIDTH": self.img_width,
            "CHANNELS": self.channels,
            "STACK_SIZE": self.stack_num,
            "ROW_TAPS": self.row_taps,
            "COLUMN_TAPS": _taps(WIDTH, self.img_width),
        }

    def state(self, in_use: bool) -> dict[str, Field]:
        images = (self.stack_num, math.prod(self.shape[1:]) * in_use)
        return {
            "pooled_sources": Field((), np.uint8, persistent=True),
            "images": Field(images, np.uint8, in_place=True, persistent=True),
            "newest_image": Field((), np.uint8, 0, self.stack_num - 1, persistent=True),
        }

    def scratch(self, in_use: bool, screen_words: int) -> dict[str, Field]:
        # The last row's sums run on past its end, with no weight.
        size = (self.channels * self.row_taps + 1) * WIDTH
        return {
            "pooled_rows": Field((size * in_use,), np.uint8, in_place=True),
            "earlier_screens": Field((2, screen_words * in_use), np.uint32, in_place=True),
        }

    def tables(self) -> dict[str, NDArray[Any]]:
        first_row, row_weights = _overlaps(self.rows, self.img_height)
        first_column, weights = _overlaps(WIDTH, self.img_width)
        scales = (_scale(self.rows, self.img_height), _scale(WIDTH, self.img_width))
        finish = [1.0, 0.0]
        if all(abs(scale - round(scale)) < sys.float_info.epsilon for scale in scales):
            # OpenCV adds whole blocks up before it divides, and rounds a block of 2 by 2 upward.
            row_weights, weights = np.sign(row_weights), np.sign(weights)
            finish = [1 / math.prod(map(round, scales)), 0.125 * (scales == (2, 2))]
        column_weights = np.zeros((weights.shape[1], WIDTH), np.float32)
        column_weights[:, first_column] = weights.T
        return {
            "first_row": first_row,
            "last_row": (first_row + np.count_nonzero(row_weights, axis=1) - 1).astype(np.uint8),
            "first_column": first_column,
            "row_weights": np.pad(row_weights, [(0, 0), (0, self.row_taps - row_weights.shape[1])]),
            "column_weights": column_weights,
            "area_finish": np.array(finish, np.float32),
        }


def _side(name: str, size: int, screen: int) -> int:
    if whole_number(name, size, 1) > screen:
        raise ValueError(
            f"{name} must be at most the screen's {screen}, not {size}: images are never enlarged"
        )
    return int(size)


def _scale(source: int, size: int) -> float:
    return 1 / (size / source)  # With OpenCV's rounding.


def _taps(source: int, size: int) -> int:
    return int(_overlaps(source, size)[1].shape[1])


@functools.cache
def _overlaps(source: int, size: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """The first source pixel that each new one covers, and the weights from that one on."""
    scale, edges = _scale(source, size), np.arange(2 * source)
    starts = np.arange(size)[:, None] * scale
    covered = np.minimum(starts + scale, np.minimum(edges + 1, source)) - np.maximum(starts, edges)
    weights = np.where(covered > _SLIVER, covered / np.minimum(scale, source - starts), 0)
    first = (weights > 0).argmax(axis=1)
    taps = first[:, None] + np.arange(np.count_nonzero(weights, axis=1).max())
    return first.astype(np.uint8), np.take_along_axis(weights, taps, axis=1).astype(np.float32)
