"""What `gymnasium.make_vec` gives for an Atari id: a batch that behaves as AtariVectorEnv does."""

import contextlib
from typing import Any

import numpy as np

from gpu_pz import on_device
from gpu_pz.envs._atari.states import COUNTS
from gpu_pz.options import flag
from gpu_pz.wrappers import GpuVectorEnv


class AtariVectorEnv(GpuVectorEnv):
    """It takes AtariVectorEnv's arguments, and those of GpuVectorEnv and `atari_v0` too."""

    # The flag alone is set, where the option of `atari_v0` would spend a step on a reset.
    life_loss_info: bool

    def __init__(
        self,
        game: Any,
        num_envs: int = 1,
        *,
        batch_size: int = 0,
        num_threads: int | None = 0,
        thread_affinity_offset: int = -1,
        life_loss_info: bool = False,
        **arguments: Any,
    ) -> None:
        if batch_size not in (0, num_envs):
            raise ValueError("All envs step together, so batch_size must be 0 or num_envs")
        if thread_affinity_offset != -1:
            raise ValueError(
                "Threads are not pinned, so thread_affinity_offset must be -1. "
                "To choose the process's cores, use taskset."
            )
        self.life_loss_info = flag("life_loss_info", life_loss_info)
        threads = num_threads or None
        super().__init__("atari_v0", num_envs, game=game, num_threads=threads, **arguments)
        self._env_ids = self.batch.asarray(np.arange(self.num_envs, dtype=np.int32))

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        obs, info = super().reset(seed=seed, options=options)
        return obs, self._with_counts(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        obs, reward, terminated, truncated, info = super().step(actions)
        if self.life_loss_info:
            with self._on_device():
                terminated = terminated | info["life_lost"]
        return obs, reward, terminated, truncated, self._with_counts(info)

    def _on_device(self) -> contextlib.AbstractContextManager[Any]:
        on_cupy = self.batch.settings.arrays == "cupy"
        return on_device(self.batch.device) if on_cupy else contextlib.nullcontext()

    def _with_counts(self, info: dict[str, Any]) -> dict[str, Any]:
        """They are those of the new episode, in an env that has just been reset."""
        with self._on_device():
            counts = self.batch.asarray(self.batch.state["counts"]) + 0
            added = {"env_id": self._env_ids + 0, **dict(zip(COUNTS, counts.T, strict=True))}
        return info | added | {f"_{name}": info["_alive"] for name in added}
