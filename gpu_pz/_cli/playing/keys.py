"""The keys that a Spec gives a seat, and which of them are down."""

import re
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gpu_pz import Env
from gpu_pz.options import one_of

NO_KEY = ""
QUIT = "escape"
_MODIFIER = re.compile(r"^(shift|ctrl|alt)\+(?=.)")
_TAP = "tap "
_MOST_TAPS_KEPT = 3


class Binding(NamedTuple):
    key: str
    meaning: str
    action: Any
    repeats: bool = True


def bare(key: str) -> str:
    """Without its modifier."""
    return _MODIFIER.sub("", key)


def bindings_of(env: Env, agent: str) -> dict[str, Binding]:
    """By key, and checked against the agent's actions."""
    name, keys = env.spec.name, env.spec.keys or {}
    if not isinstance(keys, Mapping):
        raise TypeError(f"The keys of {name} must be a dict such as {{'up': 0}}, not {keys!r}")
    entries = []
    for text, value in keys.items():
        if not isinstance(value, Mapping):
            entries.append((text, value))
        elif agent in env.teams[one_of(f"team in the keys of {name}:", text, env.teams)]:
            entries += value.items()
    bindings: dict[str, Binding] = {}
    for text, action in entries:
        if not isinstance(text, str):
            raise TypeError(f"The keys of {name} must be named by strings, not by {text!r}")
        key, _, meaning = text.removeprefix(_TAP).partition(": ")
        if key in bindings:
            raise ValueError(f"The keys of {name} give {agent} the key {key!r} twice")
        if bare(key) == QUIT:
            raise ValueError(f"The keys of {name} cannot have {key!r}, which closes the window")
        try:
            env.check_action(agent, action)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The key {key!r} of {name} cannot be played. {error}") from None
        repeats = not text.startswith(_TAP)
        bindings[key] = Binding(key, meaning or f"action {action}", action, repeats)
    if not bindings.keys() - {NO_KEY}:
        raise ValueError(
            f"{name} cannot be played as {agent}: its Spec has no `keys` for that seat"
        )
    return bindings


class Keyboard:
    """A tap counts once, however short. A key that stays down repeats after `repeat_delay`."""

    def __init__(self, bindings: Mapping[str, Binding], repeat_delay: float) -> None:
        self._bindings, self._repeat_delay = bindings, repeat_delay
        self._taps: deque[Binding] = deque(maxlen=_MOST_TAPS_KEPT)
        self._held: dict[str, tuple[Binding, float]] = {}

    def press(self, key: str, now: float) -> Binding | None:
        """Gives what the key is bound to, if anything."""
        binding = self._bindings.get(key) or self._bindings.get(bare(key))
        if binding:
            self._taps.append(binding)
        if binding and binding.repeats:
            self._held[bare(key)] = binding, now + self._repeat_delay
        return binding

    def release(self, key: str) -> None:
        self._held.pop(bare(key), None)

    def forget(self) -> None:
        self._taps.clear()
        self._held.clear()

    def take(self, now: float, allowed: Callable[[Binding], bool]) -> Binding | None:
        """The oldest tap, or else the newest held key, among those that are allowed."""
        while self._taps:
            if allowed(tap := self._taps.popleft()):
                return tap
        repeating = (binding for binding, since in reversed(self._held.values()) if now >= since)
        return next(filter(allowed, repeating), None)
