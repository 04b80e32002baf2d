"""A unit's keys: arrows to walk, and one for each opponent to attack it."""

from string import ascii_lowercase
from typing import Any

# The picture shows each opponent's. Any further opponents have none.
TARGET_KEYS = "1234567890" + ascii_lowercase
_ORDERS = ("up: walk north", "right: walk east", "down: walk south", "left: walk west", ": stop")


def keys(opponents: int) -> dict[str, Any]:
    attacks = [f"{key}: attack {key}" for key in TARGET_KEYS[:opponents]]
    return {name: action for action, name in enumerate([*_ORDERS, *attacks])}
