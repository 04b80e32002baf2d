"""A game's picture beside a panel of text, and the keys that are pressed over it."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_pz._cli.playing.keys import QUIT
from gpu_pz._extras import needs_extra
from gpu_pz.drawing import Color, Palette, mix

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with needs_extra("render", "A window"):
    import pygame

_MODIFIERS = {"shift+": pygame.KMOD_SHIFT, "ctrl+": pygame.KMOD_CTRL, "alt+": pygame.KMOD_LALT}
# What SDL falls back on where it finds no display.
_INVISIBLE_DRIVERS = ("dummy", "offscreen", "evdev")
_MARGIN, _LINE, _GAP = 18, 24, 14
_LEAST_WIDTH, _LEAST_ROWS = 320, 11
_DIMMED = mix(Palette.SLATE, Palette.GREY, 0.5)
_NO_DISPLAY = (
    "There is no display to open a window on. Run it on a desktop, or over `ssh -X`; "
    "`gpu-pz render` records a game without one."
)


class KeyRow(NamedTuple):
    key: str
    meaning: str
    available: bool


class Panel(NamedTuple):
    title: str
    score: str
    notes: tuple[str, str]
    keys: Sequence[KeyRow]


class Window:
    def __init__(self, caption: str) -> None:
        try:
            pygame.display.init()
        except pygame.error as error:
            raise RuntimeError(f"{_NO_DISPLAY} SDL says: {error}") from None
        asked_for = os.environ.get("SDL_VIDEODRIVER")
        if pygame.display.get_driver() in _INVISIBLE_DRIVERS and not asked_for:
            self.close()
            raise RuntimeError(_NO_DISPLAY)
        pygame.display.set_caption(caption)
        pygame.font.init()
        self._small, self._large = pygame.font.Font(None, 22), pygame.font.Font(None, 34)

    def close(self) -> None:
        pygame.display.quit()

    @staticmethod
    def has_key(name: str) -> bool:
        try:
            return pygame.key.name(pygame.key.key_code(name)) == name
        except ValueError:
            return False

    def events(self) -> Iterator[tuple[str, bool]]:
        """Each key's name, and whether it went down. Closing the window counts as the quit key."""
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                yield QUIT, True
            elif event.type == pygame.WINDOWEXPOSED:
                pygame.display.flip()
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP) and (
                key := pygame.key.name(event.key)
            ):
                modifier = next((name for name, bit in _MODIFIERS.items() if event.mod & bit), "")
                yield modifier + key, event.type == pygame.KEYDOWN

    def show(self, frame: NDArray[np.uint8], panel: Panel) -> None:
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        text = self._drawn(panel, picture.get_height())
        size = picture.get_width() + text.get_width(), text.get_height()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = pygame.display.set_mode(size)
        screen.fill(Palette.INK)
        screen.blit(picture, (0, (size[1] - picture.get_height()) // 2))
        screen.blit(text, (picture.get_width(), 0))
        pygame.display.flip()

    def _drawn(self, panel: Panel, least_height: int) -> pygame.Surface:
        """Its size depends on the keys alone, which fill as many columns as they need."""
        top = _MARGIN + 5 * _LINE
        rows = max(min(len(panel.keys), _LEAST_ROWS), (least_height - top - _MARGIN) // _LINE)
        columns = [panel.keys[first : first + rows] for first in range(0, len(panel.keys), rows)]
        lines: list[tuple[str, int, int, Color]] = [
            (panel.title, _MARGIN, _MARGIN, Palette.MIST),
            (panel.notes[0], _MARGIN, top - 5 * _LINE // 2, Palette.ORANGE),
            (panel.notes[1], _MARGIN, top - 3 * _LINE // 2, Palette.MIST),
        ]
        left = _MARGIN
        for column in columns:
            middle = left + max(self._small.size(row.key)[0] for row in column) + _GAP
            for index, row in enumerate(column):
                y = top + index * _LINE
                lines.append((row.key, left, y, Palette.YELLOW if row.available else _DIMMED))
                lines.append((row.meaning, middle, y, Palette.WHITE if row.available else _DIMMED))
            left = middle + max(self._small.size(row.meaning)[0] for row in column) + _MARGIN
        height = max(least_height, top + len(columns[0]) * _LINE + _MARGIN)
        surface = pygame.Surface((max(left, _LEAST_WIDTH), height))
        surface.fill(Palette.INK)
        surface.blit(
            self._large.render(panel.score, True, Palette.WHITE), (_MARGIN, _MARGIN + _LINE)
        )
        for text, x, y, color in lines:
            surface.blit(self._small.render(text, True, color), (x, y))
        return surface
