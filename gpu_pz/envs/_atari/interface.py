"""`env.unwrapped.ale`: the part of ale-py's ALEInterface that wrappers and scripts use."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Env
from gpu_pz.envs._atari import starts
from gpu_pz.envs._atari.games import ACTIONS, GAMES
from gpu_pz.envs._atari.palettes import palette, picture
from gpu_pz.envs._atari.states import COUNTS
from gpu_pz.options import whole_number

_Bytes = NDArray[np.uint8]


class Interface:
    """Reads the console of a Gymnasium env, which alone steps and resets it."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._batch: Env = env.batch
        self._game = Path(self._batch.options["game"]).stem
        self._setup = GAMES[self._game]
        colours = palette(self._setup.is_pal)
        self._rgb, self._grey = colours[:, :3].copy(), colours[:, 3].copy()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"ale has no {name} here. Play through the env's step and reset, and give settings as "
            "options when it is made."
        )

    def lives(self) -> int:
        return self._count("lives")

    def getFrameNumber(self) -> int:
        return self._count("frame_number")

    def getEpisodeFrameNumber(self) -> int:
        return self._count("episode_frame_number")

    def game_over(self, with_truncation: bool = True) -> bool:
        return self._env._ending[0] or (with_truncation and self.game_truncated())

    def game_truncated(self) -> bool:
        return self._env._ending[1]

    def getRAMSize(self) -> int:
        return self._batch.spec.state["ram"].size

    def getRAM(self, out: _Bytes | None = None) -> _Bytes | None:
        return _given(self._batch.state["ram"][0].copy(), out)

    def setRAM(self, index: int, value: int) -> None:
        index = whole_number("index", index, high=self.getRAMSize() - 1)
        self._batch.state["ram"][0, index] = whole_number("value", value, high=255)

    def getScreenDims(self) -> tuple[int, ...]:
        return self._screen(self._grey).shape

    def getScreen(self, out: _Bytes | None = None) -> _Bytes | None:
        return _given(self._screen(np.arange(256, dtype=np.uint8)), out)

    def getScreenRGB(self, out: _Bytes | None = None) -> _Bytes | None:
        return _given(self._screen(self._rgb), out)

    def getScreenGrayscale(self, out: _Bytes | None = None) -> _Bytes | None:
        return _given(self._screen(self._grey), out)

    def getMinimalActionSet(self) -> list[int]:
        return [ACTIONS.index(action) for action in self._setup.actions(False)]

    def getLegalActionSet(self) -> list[int]:
        return [ACTIONS.index(action) for action in self._setup.actions(True)]

    def getAvailableModes(self) -> list[int]:
        return starts.modes(self._game)

    def getAvailableDifficulties(self) -> list[int]:
        return [*map(int, self._setup.difficulties)]

    def cloneState(self, include_rng: bool = False) -> Any:
        return self._env.clone_state(include_rng)

    def cloneSystemState(self) -> Any:
        return self.cloneState(include_rng=True)

    def restoreState(self, state: Any) -> None:
        self._env.restore_state(state)

    restoreSystemState = restoreState

    def _count(self, name: str) -> int:
        return int(self._batch.state["counts"][0, COUNTS.index(name)])

    def _screen(self, colours: _Bytes) -> _Bytes:
        state = self._batch.state
        return picture(state["screens"][0], state["chips"][0], self._setup.height, colours)


def _given(values: _Bytes, out: _Bytes | None) -> _Bytes | None:
    """As in ale-py, a call with an array fills it and returns nothing."""
    if out is None:
        return values
    # A grey screen may go into an array with one channel.
    np.copyto(out, values[..., None] if out.shape == (*values.shape, 1) else values)
    return None
