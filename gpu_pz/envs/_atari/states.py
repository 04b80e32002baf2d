"""What atari.cuh keeps beside the console, and which restored states the emulator can run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Values
from gpu_pz.envs._atari.chips import CHIPS, RESISTANCES
from gpu_pz.options import INT32_MAX

# The places in `w.counts`, by their names in ale-py's infos.
COUNTS = ("lives", "episode_frame_number", "frame_number")
# All are persistent, since `life_loss_info` carries a game on into the next episode.
BOOKKEEPING = {
    "last_input": Field((), np.uint32, persistent=True),
    "menu_frames": Field((), np.uint16, persistent=True),
    "idle_frames": Field((), np.uint16, persistent=True),
    "episode_frames": Field((), np.int32, low=0, persistent=True),
    "total_frames": Field((), np.uint32, persistent=True),
    "counts": Field((len(COUNTS),), np.int32, persistent=True),
    "game_goes_on": Field((), bool, persistent=True),
}

_MOST_CYCLES, _BANK_SIZE = 2**28, 4096
# Whatever is an index or a shift, or could overflow. The other places may hold anything.
_RANGES = {
    **dict.fromkeys(("BUS", "TIMER_VALUE"), (0, 255)),
    **dict.fromkeys(RESISTANCES, (0, 1_000_000)),
    "PC": (0, 0xFFFF),
    "SCREEN": (0, 1),
    "TIMER_SHIFT": (0, 10),
    "BEAM": (0, 2**16),
    "CYCLE": (0, _MOST_CYCLES),
    "VSYNC_LONG_ENOUGH_AT": (0, INT32_MAX),
}


def check(machine: Mapping[str, Field], scheme: str, key: int, values: Values) -> None:
    """`machine` has the fields of which `kept_start` is a copy."""
    if np.any(values["game_key"] != key):
        raise ValueError("This state is of another Atari game, mode or difficulty")
    copied = {name: field.size for name, field in machine.items() if not field.in_place}
    parts = np.split(values["kept_start"], np.cumsum([*copied.values()])[:-1], axis=1)
    kept = dict(zip(copied, parts, strict=True))
    _check_chips("chips", values["chips"], scheme)
    _check_chips("kept_start", kept["chips"], scheme)
    if np.any(kept["tia"] >> 8):
        raise ValueError("kept_start has a register of the TIA that is not a byte")


def _check_chips(field: str, chips: NDArray[Any], scheme: str) -> None:
    for name, (low, high) in _RANGES.items():
        column = chips[:, CHIPS.index(name)]
        if np.any((column < low) | (column > high)):
            raise ValueError(f"{name} in {field} must be from {low:,} to {high:,}")
    banks = range(0, {"F8": 2, "F6": 4}.get(scheme, 1) * _BANK_SIZE, _BANK_SIZE)
    # Under E0 the cartridge reads only the bits that mean something.
    if scheme != "E0" and not np.isin(chips[:, CHIPS.index("BANK")], banks).all():
        raise ValueError(f"BANK in {field} must be one of {list(banks)}")
