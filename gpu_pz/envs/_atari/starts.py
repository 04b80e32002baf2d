"""What ale-py plays to start each game: the selection of a mode, and the starting actions."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._atari import orders
from gpu_pz.envs._atari.orders import RESET, Byte, Orders, hold, tap, until


class _Modes(NamedTuple):
    """Attributes:
    numbers: The first is the default.
    select: What is played for a mode, between the two holds of RESET that every game gets.
    """

    numbers: Iterable[int]
    select: Callable[[int], Orders]


def _select(frames: int, *wanted: Byte) -> Orders:
    return until(wanted, tap("GAME_SELECT", frames)) + RESET


def _in_byte(
    numbers: Iterable[int],
    address: int,
    value: Callable[[int], int] = int,
    *,
    frames: int = 2,
    first: Orders = (),
) -> _Modes:
    """After `first`, SELECT is held for `frames` at a time until a byte has the mode's value."""
    return _Modes(numbers, lambda mode: first + _select(frames, Byte(address, value(mode))))


def _bcd(number: int) -> int:
    return number // 10 * 16 + number % 10


def _from_one(mode: int) -> int:
    return mode + 1


def _from_zero(mode: int) -> int:
    return mode - 1


def _adventure(mode: int) -> Orders:
    """The time that passes decides where the third game hides its objects."""
    press = hold("GAME_SELECT", 2, or_up_to=257) + hold("NOOP", 2)
    return until([Byte(0xDD, 2 * mode, mask=6)], press) + RESET


def _dunk_menu(mode: int) -> Orders:
    """Each bit of the mode turns a rule on, in a row of the menu. The fifth adds a player."""
    played = tap("GAME_SELECT")
    if mode & 16:
        played += until([Byte(0x80, 0x40, mask=0x40)], tap("RIGHT"))
    for bit, flag in enumerate((0x08, 0x10, 0x04, 0x20)):
        is_on = mode >> bit & 1
        played += until([Byte(0xB0, 2 + bit)], tap("DOWN"))
        played += until([Byte(0x80, flag * is_on, mask=flag)], tap("RIGHT" if is_on else "LEFT"))
    return played + RESET


def _human_cannonball(mode: int) -> Orders:
    return _select(2, Byte(0xB6, mode + 1), Byte(0xB7, 1))


def _ms_pacman(mode: int) -> Orders:
    return _select(10, Byte(0x99, max(mode, 1)), Byte(0xA1, int(mode == 0)))


def _pacman(mode: int) -> Orders:
    return _select(2, Byte(0xCC, mode + 1), Byte(0xE6, 0))


def _video_cube(mode: int) -> Orders:
    """The hundreds are the number of the cube."""
    cube, game = divmod(mode, 100)
    played = _select(2, Byte(0xFB, (0, 2, 8)[game], mask=0x1F))
    return played + until([Byte(0x9F, _bcd(max(cube, 1)))], hold("RIGHT"))


_ONE_MODE = _Modes([0], lambda _: ())
_MODES = {
    "adventure": _Modes(range(3), _adventure),
    "air_raid": _in_byte(range(1, 9), 0xAA, frames=10, first=tap("GAME_SELECT", 20)),
    "alien": _in_byte(range(4), 0x81, frames=1),
    "asteroids": _in_byte([*range(32), 128], 0x80),
    "atlantis": _in_byte(range(4), 0x8D),
    "backgammon": _in_byte([0], 0xDC, lambda _: 3, frames=1),
    "bank_heist": _in_byte(range(0, 32, 4), 0x80, frames=1),
    "basic_math": _in_byte(range(5, 9), 0xC5),
    "battle_zone": _in_byte(range(1, 4), 0xA1),
    "berzerk": _in_byte([*range(1, 10), 16, 17, 18], 0x80, first=hold("NOOP", 20)),
    "bowling": _in_byte([0, 2, 4], 0x82),
    "breakout": _in_byte(range(0, 48, 4), 0xB2, frames=1),
    "casino": _in_byte([0, 2, 3], 0xD4),
    "centipede": _in_byte([22, 86], 0xA7),
    "chopper_command": _in_byte([0, 2], 0xE0),
    "crazy_climber": _in_byte(range(4), 0x80),
    "crossbow": _in_byte([0, 2, 4, 6], 0x8D, _from_one),
    "defender": _in_byte([*range(1, 10), 16], 0x9B),
    "demon_attack": _in_byte([1, 3, 5, 7], 0xEA, frames=1),
    "double_dunk": _Modes(range(16), lambda mode: _dunk_menu(mode) + tap("UPFIRE")),
    "et": _in_byte(range(3), 0xEA, _from_one, frames=25),
    "flag_capture": _in_byte([8, 9, 10], 0xD6),
    "freeway": _in_byte(range(8), 0x80, frames=1),
    "frogger": _in_byte(range(3), 0xDD, lambda mode: 2 * mode + 1),
    "frostbite": _in_byte([0, 2], 0x80, frames=1),
    "galaxian": _in_byte(range(1, 10), 0xB3, frames=1),
    "gopher": _in_byte([0, 2], 0xD3, frames=5, first=RESET),
    "gravitar": _in_byte(range(5), 0x80, frames=10),
    "hangman": _in_byte(range(4), 0xEE),
    "haunted_house": _in_byte(range(9), 0xCC),
    "hero": _in_byte(range(5), 0x80, frames=1),
    "human_cannonball": _Modes(range(8), _human_cannonball),
    "ice_hockey": _in_byte([0, 2], 0x80),
    "jamesbond": _Modes([0, 1], lambda mode: _select(20, Byte(0x8C, mode, mask=0xB7))),
    "kangaroo": _Modes([0, 1], lambda mode: _select(2, Byte(0xBA, mode, mask=0x7F))),
    "king_kong": _in_byte(range(4), 0xEC, lambda mode: 2 * mode),
    "klax": _in_byte(range(3), 0x10EA),
    "lost_luggage": _in_byte([0, 1], 0x94, lambda mode: 3 * mode + 1),
    "mario_bros": _in_byte([0, 2, 4, 6], 0x80, frames=5),
    "mr_do": _in_byte(range(4), 0x80, frames=5),
    "ms_pacman": _Modes(range(4), _ms_pacman),
    "name_this_game": _in_byte([8, 24, 40], 0xDE),
    "othello": _in_byte(range(3), 0xDE, _from_one),
    "pacman": _Modes(range(8), _pacman),
    "pong": _in_byte([0, 1], 0x96),
    "pooyan": _in_byte([10, 30, 50, 70], 0xBD, first=tap("GAME_SELECT", 2)),
    "private_eye": _in_byte(range(5), 0x80),
    "space_invaders": _in_byte(range(16), 0xDC),
    "space_war": _in_byte(range(6, 18), 0xA7, _bcd),
    "star_gunner": _in_byte(range(4), 0xF4, frames=15),
    "surround": _in_byte([0, 2], 0xF9, _from_one),
    "tennis": _in_byte([0, 2], 0x80),
    "tic_tac_toe_3d": _in_byte(range(9), 0x88),
    "turmoil": _in_byte(range(9), 0xEA),
    "tutankham": _in_byte([0, 4, 8, 12], 0xAB),
    "video_checkers": _in_byte([*range(1, 10), *range(11, 20)], 0xF6, _bcd, frames=1),
    "video_chess": _in_byte(range(5), 0xEA, frames=1),
    "video_cube": _Modes([100 * cube + n for cube in range(51) for n in range(3)], _video_cube),
    "video_pinball": _in_byte([0, 2], 0xC1),
    "word_zapper": _in_byte(range(24), 0xDB),
    "yars_revenge": _in_byte([0, 32, 64, 96], 0xE3, frames=1, first=tap("GAME_SELECT", 2)),
    "zaxxon": _in_byte([0, 8, 16, 24], 0x82, frames=10),
}

_STARTING_ACTIONS = {
    **dict.fromkeys(("air_raid", "asterix", "enduro", "gopher", "journey_escape"), hold("FIRE")),
    **dict.fromkeys(("kaboom", "lost_luggage", "mr_do", "turmoil"), hold("FIRE")),
    **dict.fromkeys(("up_n_down", "yars_revenge"), hold("FIRE")),
    **dict.fromkeys(("elevator_action", "gravitar"), hold("FIRE", 16)),
    **dict.fromkeys(("keystone_kapers", "laser_gates"), hold("GAME_RESET")),
    **dict.fromkeys(("pitfall", "private_eye"), hold("UP")),
    "beam_rider": hold("RIGHT"),
    "casino": hold("NOOP", 60) + hold("FIRE", 2),
    "darkchambers": hold("NOOP", 486),
    "double_dunk": hold("UPFIRE"),
    "entombed": hold("FIRE") + hold("NOOP", 5),
    "klax": tap("FIRE"),
    "mario_bros": hold("NOOP", 10) + hold("FIRE", 7),
    "sir_lancelot": hold("GAME_RESET") + hold("LEFT"),
    "skiing": hold("DOWN", 16),
    "video_cube": hold("NOOP", 61) + hold("FIRE") + hold("NOOP", 2),
    "word_zapper": hold("NOOP", 486) + hold("FIRE") + hold("NOOP", 2),
}

# multi-agent-ale-py numbers modes in its own way. Only the one that it loads a ROM in is given.
_MODES_FOR_SEVERAL = {
    "boxing": _in_byte([1], 0x92, frames=1),
    "combat": _in_byte([1], 0x80, _from_zero, frames=1),
    "double_dunk": _Modes([0], _dunk_menu),
    "entombed": _in_byte([1], 0xF4, lambda mode: int(mode == 1), frames=1),
    "flag_capture": _in_byte([8], 0xD6, frames=10),
    "ice_hockey": _in_byte([0], 0x80),
    "joust": _Modes([0], lambda mode: tap("GAME_SELECT") * mode + RESET),
    "mario_bros": _in_byte([1], 0x80, _from_zero, frames=5),
    "maze_craze": _in_byte([0], 0xBD),
    "othello": _in_byte([1], 0xDE),
    "pong": _in_byte([1], 0x96, _from_zero),
    "space_invaders": _in_byte([1], 0xDC, _from_zero),
    "space_war": _in_byte([6], 0xA7),
    "surround": _in_byte([2], 0xF9, _from_zero),
    "tennis": _in_byte([1], 0x80, _from_zero),
    "video_checkers": _in_byte([1], 0xF6, _bcd, frames=1),
    "warlords": _in_byte([4], 0xD9, _from_zero, frames=1),
    "wizard_of_wor": _in_byte([0], 0x81, frames=1),
}
_STARTING_ACTIONS_FOR_SEVERAL = {**_STARTING_ACTIONS, "flag_capture": hold("FIRE", 10)}


def modes(game: str) -> list[int]:
    """The first is the default."""
    return list(_MODES.get(game, _ONE_MODE).numbers)


def start_table(game: str, mode: int) -> NDArray[np.int32]:
    """What start.cuh reads as `w.start`."""
    select = _MODES.get(game, _ONE_MODE).select
    return orders.table(select(modes(game)[0]), select(mode), _STARTING_ACTIONS.get(game, ()))


def multiplayer_table(game: str, mode: int) -> NDArray[np.int32]:
    (default,), select = _MODES_FOR_SEVERAL[game]
    actions = orders.by_both_players(_STARTING_ACTIONS_FOR_SEVERAL.get(game, ()))
    return orders.table(select(default), select(mode), actions)
