"""Plays one episode and saves it as an animation."""

from collections.abc import Callable, Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from gpu_pz._env import Env
from gpu_pz._extras import needs_extra
from gpu_pz._files import PathLike, user_path, write_atomically
from gpu_pz._runtime.arrays import Array
from gpu_pz._timestep import TimeStep
from gpu_pz.options import real_number, whole_number

_FORMATS = {".gif": "GIF", ".webp": "WEBP"}
# GIF counts hundredths of a second, and viewers slow down anything faster than this.
MOST_FPS = 50
_PAUSE_AT_THE_END_MS = 1000


def record_episode(
    env: Env,
    path: PathLike,
    policy: Callable[[TimeStep], Array] | None = None,
    *,
    seed: int | None = None,
    index: int = 0,
    max_steps: int = 1000,
    fps: float | None = None,
) -> TimeStep:
    """Resets `env`, and records env `index` until its episode ends or `max_steps` have passed.

    `policy` maps a TimeStep to the batch's actions; by default they are random. Make the env with
    `autoreset="disabled"`, or the episode's last position is gone before it can be drawn and is
    left out. Returns the last TimeStep.
    """
    path = user_path(path)
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"Cannot write {path}: its name must end in {' or '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder")
    max_steps = whole_number("max_steps", max_steps, low=1)
    fps = min(env.spec.render_fps, MOST_FPS) if fps is None else fps
    duration = round(100 / real_number("fps", fps, 0.1, MOST_FPS)) * 10
    with needs_extra("render", "Recording"):
        from PIL import Image

    timestep = env.reset(seed=seed)

    def frames() -> Iterator[NDArray[np.uint8]]:
        nonlocal timestep
        yield env.render(index)
        for _ in range(max_steps):
            timestep = env.step(policy(timestep) if policy else env.sample_actions())
            done = bool(timestep.done[index])
            if not done or env.settings.autoreset != "same_step":
                yield env.render(index)
            if done:
                return

    # A palette a frame takes a third of the memory, and is what GIF stores anyway.
    images = [Image.fromarray(frame).quantize(dither=Image.Dither.NONE) for frame in frames()]

    def write(file: IO[bytes]) -> None:
        images[0].save(
            file,
            _FORMATS[path.suffix.lower()],
            save_all=True,
            append_images=images[1:],
            duration=[duration] * (len(images) - 1) + [max(duration, _PAUSE_AT_THE_END_MS)],
            loop=0,
            lossless=True,
        )

    write_atomically(path, write)
    return timestep
