"""The sizes of a game of Hanabi, and the state that goes with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Values

NONE = -1


@dataclass(frozen=True)
class Sizes:
    colors: int
    ranks: int
    players: int
    hand_size: int
    max_information_tokens: int
    max_life_tokens: int

    @property
    def cards(self) -> int:
        return self.colors * self.ranks

    @property
    def copies(self) -> NDArray[Any]:
        """How many of each card the whole deck has."""
        return np.tile([3, *[2] * (self.ranks - 2), 1], self.colors)

    @property
    def deck_size(self) -> int:
        return int(self.copies.sum())

    @property
    def cards_held(self) -> int:
        return self.players * self.hand_size

    @property
    def num_actions(self) -> int:
        return 2 * self.hand_size + (self.players - 1) * (self.colors + self.ranks)

    @property
    def lowest_cards(self) -> NDArray[Any]:
        """For each set of colours, as bits, the set of those colours' lowest cards."""
        colors = np.arange(self.colors)
        return (np.arange(2**self.colors)[:, None] >> colors & 1) @ (1 << colors * self.ranks)

    def observation_size(self, with_knowledge: bool) -> int:
        hints = self.colors + self.ranks
        hands = (self.cards_held - self.hand_size) * self.cards + self.players
        tokens = self.max_information_tokens + self.max_life_tokens
        board = self.deck_size - self.cards_held + self.cards + tokens + self.deck_size
        last_turn = 2 * self.players + 4 + hints + 2 * self.hand_size + self.cards + 2
        knowledge = self.cards_held * (self.cards + hints) if with_knowledge else 0
        return hands + board + last_turn + knowledge

    def state_fields(self) -> dict[str, Field]:
        slots = (self.players, self.hand_size)
        return {
            "deck": Field((self.cards,), np.uint8, 0, self.copies),
            "deck_size": Field((), np.uint8, 0, self.deck_size - self.cards_held),
            "hands": Field(slots, np.int8, NONE, self.cards - 1),
            "possible_colors": Field(slots, np.uint8, 0, 2**self.colors - 1),
            "possible_ranks": Field(slots, np.uint8, 0, 2**self.ranks - 1),
            "color_told": Field(slots, bool),
            "rank_told": Field(slots, bool),
            "fireworks": Field((self.colors,), np.uint8, 0, self.ranks),
            "discards": Field((self.cards,), np.uint8, 0, self.copies),
            "information_tokens": Field((), np.int16, 0, self.max_information_tokens),
            "life_tokens": Field((), np.int16, 0, self.max_life_tokens),
            "player": Field((), np.uint8, 0, self.players - 1),
            "turns_left": Field((), np.uint8, 0, self.players),
            "last_action": Field((), np.int8, NONE, self.num_actions - 1),
            "last_card": Field((), np.uint8, 0, self.cards - 1),
            "last_hinted": Field((), np.uint8, 0, 2**self.hand_size - 1),
            "last_scored": Field((), bool),
            "last_won_token": Field((), bool),
        }

    def check_state(self, state: Values) -> None:
        hands, cards = state["hands"], np.arange(self.cards)
        held = (hands[..., None] == cards).sum(axis=(1, 2))
        played = state["fireworks"][:, cards // self.ranks] > cards % self.ranks
        missing = (hands == NONE).sum(axis=(1, 2))
        ended_early = (state["life_tokens"] == 0) | played.all(axis=1)
        last_turns = self.players - state["turns_left"].astype(int)
        faults = {
            "deck_size is not the sum of deck": state["deck"].sum(axis=1) != state["deck_size"],
            "deck, hands, fireworks and discards do not make up one whole deck": (
                state["deck"] + held + played + state["discards"] != self.copies
            ).any(axis=1),
            "a hand lacks a card that is not its last": (hands[:, :, :-1] == NONE).any(axis=(1, 2)),
            "the last round has begun with cards still in the deck": (last_turns > 0)
            & (state["deck_size"] > 0),
            "hands lack cards that would have been dealt": missing > last_turns + ended_early,
        }
        for complaint, envs in faults.items():
            if envs.any():
                raise ValueError(f"In env {envs.argmax()}, {complaint}")
