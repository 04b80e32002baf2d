"""A particle's keys: arrows to move, and letters to speak."""

from typing import Any

from gpu_pz.envs._mpe.scenario import Agents
from gpu_pz.envs._mpe.sketch import letter

MOVES = (": drift", "left: move left", "right: move right", "down: move down", "up: move up")


def keys(agents: Agents, words: int, continuous: bool) -> dict[str, Any]:
    """A discrete action has no way to be silent, so a move says the first word."""
    moves, words = len(MOVES) * agents.moves, words * agents.speaks
    says = [f"{letter(word).lower()}: say {letter(word)}" for word in range(words)]
    if continuous:
        names = [*MOVES[:moves], *says]
        return {name: [float(other == name) for other in names] for name in names}
    too = f", say {letter(0)}" * agents.speaks
    return {
        **{name + too: move for move, name in enumerate(MOVES[:moves])},
        **{name: word * max(moves, 1) for word, name in enumerate(says)},
    }
