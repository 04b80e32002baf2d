"""PettingZoo's Hanabi, which is the Hanabi Learning Environment's."""

from pathlib import Path

import numpy as np
from gymnasium import spaces

from gpu_pz import Spec, Team
from gpu_pz._checks import flag, one_of, whole_number
from gpu_pz.envs._hanabi.game import Game

_MOST_TOKENS = 1000
_OBSERVATION_TYPES = ("minimal", "card_knowledge", "seer")


def _spec(
    colors: int = 5,
    ranks: int = 5,
    players: int = 2,
    hand_size: int = 5,
    max_information_tokens: int = 8,
    max_life_tokens: int = 3,
    observation_type: str = "card_knowledge",
    random_start_player: bool = False,
    truncate_long_games: bool = True,
) -> Spec:
    """Players who cannot see their own cards build fireworks together."""
    game = Game(
        whole_number("colors", colors, 2, 5),
        whole_number("ranks", ranks, 2, 5),
        whole_number("players", players, 2, 5),
        whole_number("hand_size", hand_size, 2, 5),
        whole_number("max_information_tokens", max_information_tokens, 0, _MOST_TOKENS),
        whole_number("max_life_tokens", max_life_tokens, 1, _MOST_TOKENS),
    )
    if game.players > game.colors:
        raise ValueError(f"{players} players need at least {players} colors, not {colors}")
    if game.cards_held > game.deck_size:
        raise ValueError(
            f"A deck of {game.deck_size} cards cannot fill {players} hands of {hand_size}. "
            "Lower hand_size, or raise colors or ranks."
        )
    with_knowledge = one_of("observation_type", observation_type, _OBSERVATION_TYPES) != "minimal"

    return Spec(
        name="hanabi_v5",
        rules=Path(__file__).parents[1] / "raw_kernels" / "hanabi.cuh",
        teams=[
            Team(
                "player",
                [f"player_{i}" for i in range(game.players)],
                spaces.Box(0, 1, (game.observation_size(with_knowledge),), np.uint8),
                spaces.Discrete(game.num_actions),
            )
        ],
        state=game.state_fields(),
        constants={
            "COLORS": game.colors,
            "RANKS": game.ranks,
            "HAND_SIZE": game.hand_size,
            "DECK_SIZE": game.deck_size,
            "MAX_INFORMATION_TOKENS": game.max_information_tokens,
            "MAX_LIFE_TOKENS": game.max_life_tokens,
            "SHOW_KNOWLEDGE": with_knowledge,
            "SEER": observation_type == "seer",
        },
        params={
            "random_start_player": flag("random_start_player", random_start_player),
            "truncate_long_games": flag("truncate_long_games", truncate_long_games),
        },
        tables={"lowest_cards": game.lowest_cards},
        agents_wait=True,
        action_mask="strict",
        check_state=game.check_state,
        draw=game.draw,
        render_fps=2,
        training={
            "total_steps": 15_000_000,
            "hidden": (128, 64),
            "epochs": 1,
            "entropy_bonus": 0.02,
            "gamma": 0.97,
            "gae_lambda": 0.8,
        },
    )
