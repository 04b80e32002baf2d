"""How a game declares the attributes that its original has, for the adapters to show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from gpu_pz.options import one_of

LIFETIMES = ("step", "episode", "env")


@dataclass(frozen=True)
class Attribute:
    """One attribute of an adapter.

    Attributes:
        read: Gives a NumPy array whose first axis is 1 or the envs, or anything else that holds
            for all of them. A dict of Attributes is shown as an object, and so is one inside it or
            in a list. Without `read`, the attribute is absent.
        write: Takes an array with the same first axis. Without it, a change is refused.
        advice: What to do instead, for the error about an absent attribute or a refused change.
        env_axis: Where a batch shows its env axis. By default it is first, or left out if it is 1.
        live_for: How long one env's array stays tied to the game after it is read: until the next
            "step", for the "episode", or as long as the "env".
    """

    read: Callable[[], Any] | None = None
    write: Callable[[NDArray[Any]], None] | None = None
    advice: str = ""
    env_axis: int | None = None
    live_for: str = "env"

    def __post_init__(self) -> None:
        one_of("live_for", self.live_for, LIFETIMES)
