"""A port of PettingZoo's tictactoe_v3, whose `legal` does not ask whose turn it is."""

from pathlib import Path

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Spec, Team


def tic_tac_toe(board_game=True, prize=1.0):
    planes = spaces.Box(0, 1, (3, 3, 2), np.int8)
    return Spec(
        name="tic_tac_toe",
        rules=Path(__file__).with_suffix(".cuh"),
        teams=[Team("player", ["player_1", "player_2"], planes, spaces.Discrete(9))],
        state={"board": Field((9,), np.int8, 0, 2)},
        params={"prize": prize},
        agents_wait=True,
        action_mask="strict",
        board_game=board_game,
    )
