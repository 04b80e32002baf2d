"""Turns keys and the passing of time into steps, and says what the window shows."""

from collections.abc import Mapping
from time import monotonic, sleep

import numpy as np

from gpu_pz._cli.playing.keys import NO_KEY, QUIT, Binding, Keyboard, bare
from gpu_pz._cli.playing.match import Match
from gpu_pz._cli.playing.window import KeyRow, Panel, Window

_AGAIN = ("return", "enter")
_POLL_SECONDS = 0.004
# In a game that waits for keys, a press of ordinary length must be one move.
_REPEAT_DELAY = 0.25


class Loop:
    def __init__(
        self, match: Match, bindings: Mapping[str, Binding], window: Window, fps: float
    ) -> None:
        for key in bindings:
            if key != NO_KEY and not window.has_key(bare(key)):
                raise ValueError(
                    f"The keys of {match.env.spec.name} have {key!r}, which is no key. Use "
                    "pygame's names, such as 'a', '1', 'up', 'space' or 'shift+a'."
                )
        self._match, self._bindings, self._window, self._period = match, bindings, window, 1 / fps
        self._keyboard = Keyboard(bindings, 0 if NO_KEY in bindings else _REPEAT_DELAY)
        self._due = monotonic() + self._period
        self._under_way = False
        self._refusal = ""

    def run(self) -> None:
        """Until the person quits. Prints the score of each episode that ends."""
        shown = None
        while self._read_keys(now := monotonic()):
            if not self._match.is_over and now >= self._due:
                self._advance(now)
            if (panel := self._panel()) != shown:
                self._window.show(self._match.picture(), shown := panel)
            sleep(_POLL_SECONDS)

    def _read_keys(self, now: float) -> bool:
        """False once the person has quit."""
        match = self._match
        for key, is_down in self._window.events():
            if not is_down:
                self._keyboard.release(key)
            elif bare(key) == QUIT:
                return False
            elif match.is_over and key in _AGAIN:
                match.begin()
                self._under_way, self._due = False, now + self._period
            elif match.has_turn and (binding := self._keyboard.press(key, now)):
                self._refusal = "" if self._allows(binding) else f"Not now: {binding.meaning}"
        return True

    def _advance(self, now: float) -> None:
        match = self._match
        if not match.has_turn:
            match.step()
        elif binding := self._chosen(now):
            match.step(binding.action)
            self._under_way = True
        else:
            return
        # It keeps the pace, but does not hurry to make up for a wait.
        self._due = (self._due if now - self._due < self._period else now) + self._period
        self._refusal = ""
        if not match.has_turn:
            self._keyboard.forget()
        if match.is_over:
            print(f"Episode {match.episode}: {self._score()} in {match.steps:,} steps", flush=True)

    def _chosen(self, now: float) -> Binding | None:
        if binding := self._keyboard.take(now, self._allows):
            return binding
        idle = self._bindings.get(NO_KEY)
        if idle and self._allows(idle) and (self._under_way or not self._has_a_legal_key()):
            return idle
        if not self._has_a_legal_key():
            raise RuntimeError(
                f"None of the keys of {self._match.env.spec.name} is a legal action here. "
                "Its Spec needs keys for more of its actions."
            )
        return None

    def _has_a_legal_key(self) -> bool:
        return any(self._allows(each) for each in self._bindings.values() if each.key != NO_KEY)

    def _allows(self, binding: Binding) -> bool:
        return self._match.has_turn and self._match.allows(binding.action)

    def _score(self) -> str:
        return f"{self._match.score_name} {round(self._match.score, 2) + 0:,.10g}"

    def _panel(self) -> Panel:
        match = self._match
        rows = [
            KeyRow(each.key or "no key", each.meaning, self._allows(each))
            for each in self._bindings.values()
        ]
        return Panel(
            f"{match.seat}, episode {match.episode}, step {match.steps:,}",
            self._score(),
            (self._prompt(), self._last_move()),
            [*rows, KeyRow(QUIT, "quit", True)],
        )

    def _prompt(self) -> str:
        if self._match.is_over:
            return "Over. Press Enter to play again"
        if not self._match.has_turn:
            return "The others are playing"
        if self._refusal:
            return self._refusal
        if NO_KEY not in self._bindings:
            return "Your move"
        return "" if self._under_way else "Play a key to begin"

    def _last_move(self) -> str:
        """In the words of the seat's own keys, which hold for its teammates only."""
        match = self._match
        agent, action = match.lone_move or ("", ())
        if agent not in match.env.teams[match.team]:
            return ""
        same = (each for each in self._bindings.values() if np.array_equal(each.action, action))
        return next((f"{agent}: {each.meaning}" for each in same), "")
