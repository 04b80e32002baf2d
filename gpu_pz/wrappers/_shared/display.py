"""`render_mode` for every adapter: a frame as an array, or in a window."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Env
from gpu_pz._extras import needs_extra
from gpu_pz.options import one_of

RENDER_MODES = ("human", "rgb_array")


class Display:
    """Shows one env of a batch. An adapter takes `metadata` as its own, and adds to it."""

    def __init__(self, batch_env: Env, render_mode: str | None) -> None:
        spec = batch_env.spec
        self.render_mode: str | None = None
        self.metadata: dict[str, Any] = {
            "render_modes": list(RENDER_MODES) if spec.draw else [],
            "render_fps": spec.render_fps,
        }
        self._batch = batch_env
        self._clock: Any = None
        self.change_mode(render_mode)

    def change_mode(self, render_mode: str | None) -> None:
        spec = self._batch.spec
        if render_mode is not None:
            one_of("render_mode", render_mode, RENDER_MODES)
            if spec.draw is None:
                raise ValueError(f"{spec.name} has no picture: its Spec has no `draw`")
        if render_mode != self.render_mode:
            self.close()
        self.render_mode = render_mode

    def render(self, index: int = 0) -> NDArray[np.uint8] | None:
        if self.render_mode is None:
            warnings.warn(
                'render() needs the env to be made with render_mode="rgb_array" or "human"',
                stacklevel=3,
            )
            return None
        frame = self._batch.render(index)
        if self.render_mode == "rgb_array":
            return frame
        self._show(frame)
        return None

    def close(self) -> None:
        if self._clock is not None:
            self._clock = None
            _pygame().display.quit()

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens a window of its own."""
        return {**self.__dict__, "_clock": None}

    def _show(self, frame: NDArray[np.uint8]) -> None:
        pygame = _pygame()
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        # pygame has one window, which another env may have resized or closed.
        pygame.display.init()
        window = pygame.display.get_surface()
        if window is None or window.get_size() != picture.get_size():
            window = pygame.display.set_mode(picture.get_size())
        pygame.display.set_caption(self._batch.spec.name)
        window.blit(picture, (0, 0))
        pygame.event.pump()
        if self._clock is None:
            self._clock = pygame.time.Clock()
        self._clock.tick(self.metadata["render_fps"])
        pygame.display.flip()


def _pygame() -> Any:
    with needs_extra("render", "A window"):
        import pygame
    return pygame
