"""The orders that start.cuh follows, and ale-py's whole reset made of them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._atari.chips import INPUTS, SECOND_PLAYER

_NAMES = (
    *("END", "HOLD", "POWER_ON", "RESET_CONSOLE", "ALLOW_LINES", "CLEAR_SCORE"),
    *("SKIP_UNLESS", "SKIP", "KEEP_START", "USE_KEPT_START"),
)
_MOST_ORDERS, _ORDER_SIZE = 128, 5
NTSC_LINES, PAL_LINES = 290, 342
CONSTANTS = {
    **{name: number for number, name in enumerate(_NAMES)},
    # Beside an input's bits: ale-py's frame numbers include this frame.
    "COUNTED": 1 << 15,
    **{"FROM_POWER_OFF": 0, "FROM_LAST_GAME": 1, "FROM_KEPT_START": 2},
}

Orders = tuple[tuple[int, ...], ...]


class Byte(NamedTuple):
    """A value to wait for, in the console's RAM or, from 0x1000 on, in the cartridge's."""

    address: int
    value: int
    mask: int = 255


def _order(name: str, *operands: int) -> Orders:
    return ((CONSTANTS[name], *operands),)


def input_of(action: str) -> int:
    """Of an action's name, or of "GAME_RESET" or "GAME_SELECT"."""
    return sum(bit for name, bit in INPUTS.items() if name in action)


def hold(action: str, frames: int = 1, or_up_to: int = 0) -> Orders:
    """With `or_up_to`, the number of frames is random."""
    return _order("HOLD", input_of(action), frames, max(or_up_to - frames, 0))


def tap(action: str, frames: int = 1) -> Orders:
    return hold(action, frames) + hold("NOOP")


def by_both_players(holds: Orders) -> Orders:
    """multi-agent-ale-py plays a game's starting actions on each side, with an idle frame after."""
    second = tuple((name, pressed << SECOND_PLAYER, *rest) for name, pressed, *rest in holds)
    return holds + hold("NOOP") + second + hold("NOOP")


def until(wanted: Iterable[Byte], body: Orders) -> Orders:
    """Repeats `body` for as long as any of the bytes differs."""
    loop = body
    for byte in wanted:
        loop += _order("SKIP_UNLESS", *byte, -len(loop) - 1)
    return _order("SKIP", len(body)) + loop


RESET = hold("GAME_RESET", 4)


def table(select_default: Orders, select_mode: Orders, actions: Orders) -> NDArray[np.int32]:
    """It begins with a jump for each way in: with a seed, from the last game, and from a copy."""
    opening = _order("RESET_CONSOLE") + hold("NOOP", 60) + RESET + _order("CLEAR_SCORE")
    # As it loads a ROM, ale-py times 60 frames to tell PAL from NTSC, and then starts a game. The
    # user's mode and difficulty are not set yet, and that game's RAM is left to the next.
    timing = _order("RESET_CONSOLE") + _order("ALLOW_LINES", NTSC_LINES) + hold("NOOP", 60)
    first_game = _order("RESET_CONSOLE") + opening + _counted(select_default) + RESET + actions
    loading = _as_novice(_order("POWER_ON") + timing + first_game)
    # The copy is from two frames before the end, so that playing those paints both screens.
    early, last_frames = _split_off(RESET + actions, 2)
    ending = last_frames + _order("END")
    game = opening + _counted(select_mode) + early + _order("KEEP_START") + ending
    kept = _order("USE_KEPT_START") + ending
    jumps = _order("SKIP", 2) + _order("SKIP", 1 + len(loading))
    jumps += _order("SKIP", len(loading) + len(game))
    rows = np.zeros((_MOST_ORDERS, _ORDER_SIZE), np.int32)
    for index, order in enumerate(jumps + loading + game + kept):
        rows[index, : len(order)] = order
    return rows


def _as_novice(orders: Orders) -> Orders:
    return tuple(
        (order[0], order[1] | INPUTS["NOVICE"], *order[2:])
        if order[0] == CONSTANTS["HOLD"]
        else order
        for order in orders
    )


def _counted(selection: Orders) -> Orders:
    """Of a mode's selection, the frames in which no switch is held."""
    switches = input_of("GAME_RESET GAME_SELECT")
    return tuple(
        (order[0], order[1] | CONSTANTS["COUNTED"], *order[2:])
        if order[0] == CONSTANTS["HOLD"] and not order[1] & switches
        else order
        for order in selection
    )


def _split_off(holds: Orders, frames: int) -> tuple[Orders, Orders]:
    late: Orders = ()
    for _ in range(frames):
        name, pressed, count = holds[-1][:3]
        holds = holds[:-1] + ((name, pressed, count - 1),) * (count > 1)
        late = ((name, pressed, 1), *late)
    return holds, late
