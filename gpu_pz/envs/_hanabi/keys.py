"""Hanabi's keys: a row of the keyboard for each kind of move."""

from gpu_pz.envs._hanabi.sizes import Sizes

_COLORS = ("red", "yellow", "green", "white", "blue")
# For hints to the next player, and to each one after.
_MODIFIERS = ("", "shift+", "ctrl+", "alt+")


def keys(sizes: Sizes) -> dict[str, int]:
    """In the order of the actions."""
    slots, others = range(sizes.hand_size), range(sizes.players - 1)
    whom = [f" to player +{other + 1}" * (sizes.players > 2) for other in others]
    names = [f"{'qwert'[slot]}: discard card {slot + 1}" for slot in slots]
    names += [f"{slot + 1}: play card {slot + 1}" for slot in slots]
    for row, hints in (("asdfg", _COLORS[: sizes.colors]), ("zxcvb", "12345"[: sizes.ranks])):
        names += [
            f"{_MODIFIERS[other]}{key}: hint {hint}{whom[other]}"
            for other in others
            for key, hint in zip(row, hints, strict=False)
        ]
    return {name: action for action, name in enumerate(names)}
