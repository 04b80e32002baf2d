"""PettingZoo's Hanabi, which is the Hanabi Learning Environment's."""

from functools import partial

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Score, Spec, Team, Values
from gpu_pz.envs._hanabi.attributes import attributes
from gpu_pz.envs._hanabi.keys import keys
from gpu_pz.envs._hanabi.sizes import Sizes
from gpu_pz.envs._rules import RULES
from gpu_pz.options import flag, one_of, whole_number

_MOST_TOKENS = 1000
_OBSERVATION_TYPES = ("minimal", "card_knowledge", "seer")


def spec(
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
    sizes = Sizes(
        whole_number("colors", colors, 2, 5),
        whole_number("ranks", ranks, 2, 5),
        whole_number("players", players, 2, 5),
        whole_number("hand_size", hand_size, 2, 5),
        whole_number("max_information_tokens", max_information_tokens, 0, _MOST_TOKENS),
        whole_number("max_life_tokens", max_life_tokens, 1, _MOST_TOKENS),
    )
    if sizes.players > sizes.colors:
        raise ValueError(f"{players} players need at least {players} colors, not {colors}")
    if sizes.cards_held > sizes.deck_size:
        raise ValueError(
            f"A deck of {sizes.deck_size} cards cannot fill {players} hands of {hand_size}. "
            "Lower hand_size, or raise colors or ranks."
        )
    with_knowledge = one_of("observation_type", observation_type, _OBSERVATION_TYPES) != "minimal"

    return Spec(
        name="hanabi_v5",
        rules=RULES / "hanabi" / "hanabi.cuh",
        teams=[
            Team(
                "player",
                [f"player_{i}" for i in range(sizes.players)],
                spaces.Box(0, 1, (sizes.observation_size(with_knowledge),), np.uint8),
                spaces.Discrete(sizes.num_actions),
            )
        ],
        state=sizes.state_fields(),
        constants={
            "COLORS": sizes.colors,
            "RANKS": sizes.ranks,
            "HAND_SIZE": sizes.hand_size,
            "DECK_SIZE": sizes.deck_size,
            "MAX_INFORMATION_TOKENS": sizes.max_information_tokens,
            "MAX_LIFE_TOKENS": sizes.max_life_tokens,
            "SHOW_KNOWLEDGE": with_knowledge,
            "SEER": observation_type == "seer",
        },
        params={
            "random_start_player": flag("random_start_player", random_start_player),
            "truncate_long_games": flag("truncate_long_games", truncate_long_games),
        },
        tables={"lowest_cards": sizes.lowest_cards},
        agents_wait=True,
        action_mask="strict",
        check_state=sizes.check_state,
        attributes=attributes,
        draw=partial(_draw, sizes),
        render_fps=2,
        score=Score("points"),
        keys=keys(sizes),
        training={
            "total_steps": 15_000_000,
            "hidden": (128, 64),
            "epochs": 1,
            "entropy_bonus": 0.02,
            "gamma": 0.97,
            "gae_lambda": 0.8,
        },
    )


def _draw(sizes: Sizes, state: Values) -> NDArray[np.uint8]:
    from gpu_pz.envs._hanabi.drawing import draw_table  # Pillow is optional

    return draw_table(sizes, state)
