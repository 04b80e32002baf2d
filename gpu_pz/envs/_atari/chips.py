"""The emulator's state and constant data, by the names that its headers use."""

import numpy as np

from gpu_pz import Field
from gpu_pz.envs._atari import processor

WIDTH = 160
SCHEMES = ("PLAIN", "F8", "F6", "E0", "FE")
# A player's input. The directions are in the order of a joystick's port.
INPUTS = {
    **{"UP": 1, "DOWN": 2, "LEFT": 4, "RIGHT": 8},
    **{"FIRE": 16, "GAME_RESET": 32, "GAME_SELECT": 64},
    "NOVICE": 128,  # Both difficulty switches at B, wherever the user has put them.
}
# The bit from which an input has the second player's directions and FIRE.
SECOND_PLAYER = 16
# The places in `w.console`.
CONSOLE = (
    *("HEIGHT", "ROW_WORDS", "FIRST_LINE", "LAST_LINE", "IS_PAL", "BLANKS_EDGE", "DIFFICULTY"),
    *("MOST_RESISTANCE", "FOUR_PADDLES", "SWAPPED"),
)
# Cycles, which move back as the count does.
_MOMENTS = ("TIMER_SET_AT", "HMOVE_AT", "GROUNDED_UNTIL")
RESISTANCES = ("RESISTANCE", "SECOND_RESISTANCE", "THIRD_RESISTANCE", "FOURTH_RESISTANCE")
# The places in `w.chips`.
CHIPS = (
    *("PC", "REGISTERS", "STATUS", "BUS", "BANK", "CYCLE"),
    *("TIMER_VALUE", "TIMER_SHIFT", "TIMER_OVERRUN", "PORTS", "TRIGGERS"),
    *RESISTANCES,
    *("COLLISIONS", "BEAM", "SCREEN"),
    *("FRAME_START", "FRAME_UNFINISHED", "CYCLES_ALLOWED", "VSYNC_LONG_ENOUGH_AT"),
    *_MOMENTS,
)


def constants(scheme: str, extra_ram: bool) -> dict[str, int]:
    numbered = {name: n for names in (SCHEMES, CONSOLE, CHIPS) for n, name in enumerate(names)}
    return {
        **numbered,
        **INPUTS,
        "SECOND_PLAYER": SECOND_PLAYER,
        **processor.CONSTANTS,
        **{f"ENTRY_{n:02X}": int(entry) for n, entry in enumerate(processor.opcode_table())},
        "FIRST_MOMENT": numbered[_MOMENTS[0]],
        "LAST_MOMENT": numbered[_MOMENTS[-1]],
        "SCHEME": numbered["PLAIN" if scheme in ("2K", "4K") else scheme],
        "HAS_EXTRA_RAM": extra_ram,
    }


def state(extra_ram: bool) -> dict[str, Field]:
    return {
        "ram": Field((128,), np.uint8, persistent=True),
        "extra_ram": Field((128 * extra_ram,), np.uint8, persistent=True),
        # Bytes would do, but a compiler must assume that a byte's store changes anything at all.
        "tia": Field((64,), np.uint16, high=255, persistent=True),
        "chips": Field((len(CHIPS),), np.int32, persistent=True),
    }
