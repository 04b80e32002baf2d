"""The orders that start.cuh follows, and ale-py's whole reset made of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._atari.chips import INPUTS

_NAMES = (
    *("END", "HOLD", "POWER_ON", "RESET_CONSOLE", "ALLOW_LINES", "CLEAR_SCORE", "POKE"),
    *("SKIP_IF", "SKIP", "KEEP_START", "USE_KEPT_START"),
)
_MOST_ORDERS, _ORDER_SIZE = 128, 5
NTSC_LINES, PAL_LINES = 290, 342

Orders = list[tuple[int, ...]]


def _order(name: str, *operands: int) -> Orders:
    return [(_NAMES.index(name), *operands)]


def input_of(action: str) -> int:
    """Of an action's name, or of "GAME_RESET" or "GAME_SELECT"."""
    return sum(bit for name, bit in INPUTS.items() if name in action)


def hold(action: str, frames: int = 1) -> Orders:
    return _order("HOLD", input_of(action), frames)


def poke(address: int, value: int) -> Orders:
    return _order("POKE", address, value)


def until(address: int, value: int, body: Orders, mask: int = 255) -> Orders:
    """Repeats `body` for as long as that byte of RAM differs."""
    test = _order("SKIP_IF", address, mask, value, len(body) + 1)
    return test + body + _order("SKIP", -len(body) - 2)


RESET = hold("GAME_RESET", 4)
CONSTANTS = {
    **{name: number for number, name in enumerate(_NAMES)},
    **{"FROM_POWER_OFF": 0, "FROM_LAST_GAME": 1, "FROM_KEPT_START": 2},
}


def start_table(select_mode: Orders, starting_actions: Orders) -> NDArray[np.int32]:
    """It begins with a jump for each way in: with a seed, from the last game, and from a copy."""
    opening = _order("RESET_CONSOLE") + hold("NOOP", 60) + RESET + _order("CLEAR_SCORE")
    # The copy is from two frames before the end, so that playing those paints both screens.
    early, last_frames = _split_off(RESET + starting_actions, 2)
    game_reset = opening + select_mode + early
    # ale-py times 60 frames to tell PAL from NTSC, and resets once as it loads and once when asked.
    loading = [
        *_order("POWER_ON") + _order("RESET_CONSOLE") + _order("ALLOW_LINES", NTSC_LINES),
        *hold("NOOP", 60) + _order("RESET_CONSOLE") + game_reset + last_frames,
    ]
    seeded = game_reset + _order("KEEP_START") + last_frames + _order("END")
    kept = _order("USE_KEPT_START") + last_frames + _order("END")
    jumps = [2, 1 + len(loading), len(loading) + len(seeded)]
    orders = [*(order for n in jumps for order in _order("SKIP", n)), *loading, *seeded, *kept]
    table = np.zeros((_MOST_ORDERS, _ORDER_SIZE), np.int32)
    for index, order in enumerate(orders):
        table[index, : len(order)] = order
    return table


def _split_off(holds: Sequence[tuple[int, ...]], frames: int) -> tuple[Orders, Orders]:
    early = list(holds)
    late: Orders = []
    for _ in range(frames):
        name, pressed, count = early.pop()
        early += [(name, pressed, count - 1)] * (count > 1)
        late.insert(0, (name, pressed, 1))
    return early, late
