"""The games of pettingzoo.atari: each one's own options, and the ROM and mode that they choose."""

import inspect
from collections.abc import Callable
from typing import Any

from gpu_pz import Spec
from gpu_pz.envs._atari.multiplayer import Choice, spec
from gpu_pz.options import flag, one_of, whole_number

# The modes of Video Olympics, by the number of players.
_PONG = {
    2: {
        **{"classic": 4, "two_paddles": 10, "soccer": 14, "foozpong": 19, "hockey": 27},
        **{"handball": 35, "volleyball": 39, "basketball": 45},
    },
    4: {
        **{"classic": 6, "two_paddles": 11, "soccer": 16, "foozpong": 21, "hockey": 29},
        **{"quadrapong": 33, "handball": 37, "volleyball": 41, "basketball": 49},
    },
}
_PLANES = {"bi-plane": 15, "jet": 21}
_MAZES = {"robbers": 4, "race": 0, "capture": 44}


def _factory(env_id: str, choose: Callable[..., Choice]) -> Callable[..., Spec]:
    """It takes the options of `choose`, and those that all the games have."""
    own = inspect.signature(choose).parameters
    shared = [p for p in inspect.signature(spec).parameters.values() if p.kind is p.KEYWORD_ONLY]

    def factory(**options: Any) -> Spec:
        chosen = {name: options.pop(name) for name in own if name in options}
        return spec(env_id, choose(**chosen), **options)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own.values()]
    factory.__signature__ = inspect.Signature([*keywords, *shared])  # type: ignore[attr-defined]
    return factory


def _game(choose: Callable[..., Choice]) -> Callable[..., Spec]:
    return _factory(choose.__name__, choose)


def _without_options(env_id: str, *choice: Any) -> Callable[..., Spec]:
    return _factory(env_id, lambda: Choice(*choice))


def _pong(num_players: int, game_version: str) -> Choice:
    players = whole_number("num_players", num_players)
    if players not in _PONG:
        raise ValueError(f"num_players must be 2 or 4, not {players}")
    version = one_of(f"game_version for {players} players", game_version, _PONG[players])
    return Choice("pong", _PONG[players][version], players)


@_game
def pong_v3(num_players: int = 2, game_version: str = "classic") -> Choice:
    return _pong(num_players, game_version)


@_game
def basketball_pong_v3(num_players: int = 2) -> Choice:
    return _pong(num_players, "basketball")


@_game
def foozpong_v3(num_players: int = 4) -> Choice:
    return _pong(num_players, "foozpong")


@_game
def volleyball_pong_v3(num_players: int = 4) -> Choice:
    return _pong(num_players, "volleyball")


@_game
def quadrapong_v4() -> Choice:
    return _pong(4, "quadrapong")


@_game
def combat_plane_v2(game_version: str = "bi-plane", guided_missile: bool = True) -> Choice:
    guided = _PLANES[one_of("game_version", game_version, _PLANES)]
    return Choice("combat", guided + (not flag("guided_missile", guided_missile)))


@_game
def combat_tank_v2(
    has_maze: bool = True, is_invisible: bool = False, billiard_hit: bool = True
) -> Choice:
    by_hit = (10, 13) if flag("is_invisible", is_invisible) else (1, 8)
    return Choice("combat", by_hit[flag("billiard_hit", billiard_hit)] + flag("has_maze", has_maze))


@_game
def maze_craze_v3(game_version: str = "robbers", visibilty_level: int = 0) -> Choice:
    """The second option is spelt as in PettingZoo."""
    first = _MAZES[one_of("game_version", game_version, _MAZES)]
    return Choice("maze_craze", first + whole_number("visibilty_level", visibilty_level, 0, 3))


@_game
def space_invaders_v2(
    alternating_control: bool = False,
    moving_shields: bool = True,
    zigzaging_bombs: bool = False,
    fast_bomb: bool = False,
    invisible_invaders: bool = False,
) -> Choice:
    bits = (
        flag("moving_shields", moving_shields),
        flag("zigzaging_bombs", zigzaging_bombs),
        flag("fast_bomb", fast_bomb),
        flag("invisible_invaders", invisible_invaders),
        flag("alternating_control", alternating_control),
    )
    return Choice("space_invaders", 33 + sum(bit << place for place, bit in enumerate(bits)))


boxing_v2 = _without_options("boxing_v2", "boxing", 2)
double_dunk_v3 = _without_options("double_dunk_v3", "double_dunk", 16)
entombed_competitive_v3 = _without_options("entombed_competitive_v3", "entombed", 2)
entombed_cooperative_v3 = _without_options("entombed_cooperative_v3", "entombed", 3)
flag_capture_v2 = _without_options("flag_capture_v2", "flag_capture", 1)
ice_hockey_v2 = _without_options("ice_hockey_v2", "ice_hockey", 1)
joust_v3 = _without_options("joust_v3", "joust", 1)
mario_bros_v3 = _without_options("mario_bros_v3", "mario_bros", 2)
othello_v3 = _without_options("othello_v3", "othello", 4)
space_war_v2 = _without_options("space_war_v2", "space_war", 1)
surround_v2 = _without_options("surround_v2", "surround", 1)
tennis_v3 = _without_options("tennis_v3", "tennis", 2)
video_checkers_v4 = _without_options("video_checkers_v4", "video_checkers", 10)
warlords_v3 = _without_options("warlords_v3", "warlords", 1, 4)
wizard_of_wor_v3 = _without_options("wizard_of_wor_v3", "wizard_of_wor", 1)
