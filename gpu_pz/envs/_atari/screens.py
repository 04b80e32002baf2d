"""What the TIA paints on, and with."""

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Values
from gpu_pz.envs._atari import shapes
from gpu_pz.envs._atari.palettes import palette, picture
from gpu_pz.envs._atari.rows import MOST_CHANGES, ROW_WORDS


def state(height: int) -> dict[str, Field]:
    return {"screens": Field((2, height, ROW_WORDS), np.uint32, in_place=True, persistent=True)}


def scratch() -> dict[str, Field]:
    return {
        "colour_changes": Field((MOST_CHANGES // 2 + 1,), np.uint32),
        "changed_rows": Field((2, 8), np.uint32),
    }


def tables() -> dict[str, NDArray[np.uint32]]:
    return shapes.tables()


def draw(is_pal: bool, values: Values) -> NDArray[np.uint8]:
    return picture(values["screens"], values["chips"], palette(is_pal)[:, :3])
