"""Draws a game of Hanabi from above, with every hand face up but that of a person who plays."""

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.drawing import Canvas, Color, Palette, Point, mix
from gpu_pz.envs._hanabi.sizes import NONE, Sizes
from gpu_pz.envs._seat import seat_in

_SUITS = (Palette.RED, Palette.YELLOW, Palette.GREEN, Palette.WHITE, Palette.BLUE)
_FELT = mix(Palette.SLATE, Palette.INK, 0.55)
_EMPTY = mix(_FELT, Palette.SLATE, 0.7)
_WIDTH, _MARGIN, _CARDS_LEFT, _SIDE_LEFT = 520, 18, 96, 380
_CARD_WIDTH, _CARD_HEIGHT, _CARD_PITCH = 44, 58, 52
_HANDS_TOP, _HAND_PITCH = 106, 94


def draw_table(sizes: Sizes, state: Values) -> NDArray[np.uint8]:
    canvas = Canvas((_WIDTH, _HANDS_TOP + sizes.players * _HAND_PITCH + 4), background=_FELT)
    canvas.text((_MARGIN, _MARGIN + _CARD_HEIGHT / 2), "Fireworks", 13, Palette.MIST, anchor="lm")
    for color, height in enumerate(state["fireworks"]):
        corner = (_CARDS_LEFT + color * _CARD_PITCH, _MARGIN)
        _draw_card(canvas, corner, _SUITS[color], int(height))
    for player in range(sizes.players):
        _draw_hand(canvas, sizes, state, player)
    _draw_counts(canvas, sizes, state)
    _draw_discards(canvas, sizes, state)
    return canvas.pixels()


def _draw_card(canvas: Canvas, corner: Point, suit: Color, number: int) -> None:
    """Number 0 is a firework not yet begun."""
    left, top = corner
    opposite = (left + _CARD_WIDTH, top + _CARD_HEIGHT)
    if number == 0:
        canvas.rectangle(corner, opposite, radius=6, outline=mix(_FELT, suit, 0.6), width=2)
    else:
        canvas.rectangle(corner, opposite, suit, radius=6)
        canvas.text((left + _CARD_WIDTH / 2, top + _CARD_HEIGHT / 2), str(number), 30, bold=True)


def _draw_hand(canvas: Canvas, sizes: Sizes, state: Values, player: int) -> None:
    """Under each card are the colours and ranks that its holder has not ruled out."""
    top = _HANDS_TOP + player * _HAND_PITCH
    to_move = player == state["player"]
    label = Palette.ORANGE if to_move else Palette.MIST
    middle = (_MARGIN, top + _CARD_HEIGHT / 2)
    hidden = player == seat_in(state)
    canvas.text(
        middle, "You" if hidden else f"Player {player}", 13, label, anchor="lm", bold=to_move
    )
    for slot, card in enumerate(state["hands"][player].tolist()):
        if card == NONE:
            continue
        left = _CARDS_LEFT + slot * _CARD_PITCH
        if hidden:
            canvas.rectangle(
                (left, top), (left + _CARD_WIDTH, top + _CARD_HEIGHT), Palette.SLATE, radius=6
            )
            canvas.text(
                (left + _CARD_WIDTH / 2, top + _CARD_HEIGHT / 2), f"#{slot + 1}", 14, Palette.MIST
            )
        else:
            _draw_card(canvas, (left, top), _SUITS[card // sizes.ranks], card % sizes.ranks + 1)
        for color in range(sizes.colors):
            possible = state["possible_colors"][player, slot] >> color & 1
            center = (left + 5 + color * 8.5, top + _CARD_HEIGHT + 8)
            canvas.circle(center, 3, _SUITS[color] if possible else _EMPTY)
        for rank in range(sizes.ranks):
            possible = state["possible_ranks"][player, slot] >> rank & 1
            center = (left + 5 + rank * 8.5, top + _CARD_HEIGHT + 19)
            canvas.text(center, str(rank + 1), 10, Palette.MIST if possible else _EMPTY)


def _draw_counts(canvas: Canvas, sizes: Sizes, state: Values) -> None:
    counts = {
        "Hints": f"{state['information_tokens']} / {sizes.max_information_tokens}",
        "Lives": f"{state['life_tokens']} / {sizes.max_life_tokens}",
        "Deck": str(state["deck_size"]),
    }
    for row, (name, count) in enumerate(counts.items()):
        y = _MARGIN + 8 + 21 * row
        canvas.text((_SIDE_LEFT, y), name, 13, Palette.MIST, anchor="lm")
        canvas.text((_WIDTH - _MARGIN, y), count, 14, Palette.WHITE, anchor="rm", bold=True)


def _draw_discards(canvas: Canvas, sizes: Sizes, state: Values) -> None:
    """A pip for every copy of every card, by colour and rank, lit once it is gone."""
    canvas.text((_SIDE_LEFT, _HANDS_TOP + 7), "Discards", 13, Palette.MIST, anchor="lm")
    for rank in range(sizes.ranks):
        y = _HANDS_TOP + 34 + 26 * rank
        canvas.text((_SIDE_LEFT, y), str(rank + 1), 12, Palette.GREY, anchor="lm")
        for color in range(sizes.colors):
            card, left = color * sizes.ranks + rank, _SIDE_LEFT + 15 + 22 * color
            for copy in range(sizes.copies[card]):
                fill = _SUITS[color] if copy < state["discards"][card] else _EMPTY
                x = left + 6.5 * copy
                canvas.rectangle((x, y - 8), (x + 5, y + 8), fill, radius=1.5)
