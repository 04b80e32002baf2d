"""What the TIA paints on, and with."""

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Values
from gpu_pz.envs._atari.chips import WIDTH
from gpu_pz.envs._atari.palettes import palette, picture


def state(height: int) -> dict[str, Field]:
    return {"screens": Field((2, height, WIDTH // 8), np.int64, in_place=True, persistent=True)}


def scratch() -> dict[str, Field]:
    return {"shapes": Field((3, 6), np.int64), "changed_rows": Field((8,), np.uint32)}


def draw(is_pal: bool, values: Values) -> NDArray[np.uint8]:
    return picture(values["screens"], values["chips"], palette(is_pal)[:, :3])
