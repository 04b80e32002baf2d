"""What the TIA paints on, and with."""

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Values
from gpu_pz.envs._atari import shapes
from gpu_pz.envs._atari.games import Game
from gpu_pz.envs._atari.palettes import palette, picture

# The longest list that a row has: 18 changes of colour.
_LIST_WORDS = 9


def words(players: int) -> int:
    """A screen's size, which its rows share evenly. With the usual stack it keeps the state under
    64,000 bytes. 4,200 words are 210 full rows. Games for several need room for their twister."""
    return 4200 if players == 1 else 3840


def state(size: int) -> dict[str, Field]:
    return {"screens": Field((2, size), np.uint32, in_place=True, persistent=True)}


def scratch() -> dict[str, Field]:
    return {
        "colour_changes": Field((_LIST_WORDS + 1,), np.uint32),
        "changed_rows": Field((2, 8), np.uint32),
    }


def tables() -> dict[str, NDArray[np.uint32]]:
    return shapes.tables()


def draw(setup: Game, values: Values) -> NDArray[np.uint8]:
    return picture(values["screens"], values["chips"], setup.height, palette(setup.is_pal)[:, :3])
