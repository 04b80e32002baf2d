"""A port of a board game: PettingZoo's connect_four_v3, the same at every turn.

    python examples/connect_four.py
    gpu-pz bench examples/connect_four.py

The rules are in connect_four.cuh. The original needs pygame, which is in the `render` extra.
"""

from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils import wrappers

import gpu_pz
import gpu_pz.wrappers
from gpu_pz import Field, Spec, Team

ROWS, COLUMNS = 6, 7


def spec() -> Spec:
    planes = spaces.Box(0, 1, (ROWS, COLUMNS, 2), np.int8)
    return Spec(
        name="connect_four",
        rules=Path(__file__).with_suffix(".cuh"),
        teams=[Team("player", ["player_0", "player_1"], planes, spaces.Discrete(COLUMNS))],
        state={"board": Field((ROWS, COLUMNS), np.int8, 0, 2), "turn": Field((), np.int32, 0, 1)},
        constants={"ROWS": ROWS, "COLUMNS": COLUMNS},
        agents_wait=True,
        action_mask="strict",
        board_game=True,
    )


gpu_pz.register("connect_four", spec)


def env() -> AECEnv:
    """As the original's `env()`: an illegal move ends the game, and costs its player 1."""
    game = wrappers.TerminateIllegalWrapper(gpu_pz.wrappers.AECEnv(spec()), illegal_reward=-1)
    return wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(game))


def main() -> None:
    from pettingzoo.classic.connect_four import connect_four as original

    summary = gpu_pz.testing.compare(env(), original.env(), episodes=200)
    print(f"{summary['ended']} games are the original's, in all their {summary['steps']} turns.")

    batch = gpu_pz.make("connect_four", num_envs=4096, arrays="numpy")
    batch.reset(seed=0)
    results = []
    for _ in range(200):
        ts = batch.step(batch.sample_actions())
        results.append(ts.reward[ts.done, 0])
    first = np.concatenate(results)
    print(
        f"In {len(first):,} random games, the first player won {np.mean(first > 0):.1%} "
        f"and drew {np.mean(first == 0):.1%}."
    )


if __name__ == "__main__":
    main()
