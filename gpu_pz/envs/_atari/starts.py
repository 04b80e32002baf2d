"""What ale-py plays to start each game: the selection of a mode, and the starting actions."""

from gpu_pz.envs._atari.orders import RESET, Orders, hold

_STARTING_ACTIONS = {
    **dict.fromkeys(("asterix", "enduro", "up_n_down"), hold("FIRE")),
    "beam_rider": hold("RIGHT"),
}


def modes(game: str) -> list[int]:
    """The first is the default."""
    return [0]


def select_mode(game: str, mode: int) -> Orders:
    return RESET if game in ("pong", "space_invaders", "ms_pacman") else []


def starting_actions(game: str) -> Orders:
    return _STARTING_ACTIONS.get(game, [])
