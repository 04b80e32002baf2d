"""Gymnasium's statistics and normalisation wrappers, for any array and with no host wait."""

import functools
import time
from collections import deque
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from gpu_pz._arrays import Array, Arrays, to_host
from gpu_pz._checks import real_number, whole_number
from gpu_pz.wrappers._running_moments import RunningMoments
from gpu_pz.wrappers._vector_env import GpuVectorEnv

_Info = dict[str, Any]
_Step = tuple[Array, Array, Array, Array, _Info]
_SMALLEST_EPSILON = 1e-30


class _DeviceWrapper(VectorWrapper):
    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, GpuVectorEnv):
            raise TypeError(
                f"{type(self).__name__} wraps a GpuVectorEnv, not {env.unwrapped}. "
                "For other envs, use the one in gymnasium.wrappers.vector."
            )
        self.batch, self.autoreset_mode = env.unwrapped.batch, env.unwrapped.autoreset_mode
        self._slots = env.unwrapped._slots

    @property
    def _arrays(self) -> Arrays:
        return self.batch._arrays

    def _zeros(self, dtype: Any) -> Array:
        return self._arrays.upload(np.zeros(self.num_envs, dtype))

    def _reset_slots(self, seed: Any, options: _Info | None) -> tuple[Array, _Info, Array]:
        """Resets, and adds which slots started again. A wrapper below may pop the mask."""
        mask = (options or {}).get("reset_mask")
        obs, info = self.env.reset(seed=seed, options=options)
        if mask is None:
            return obs, info, info["_alive"]
        return obs, info, self._slots.of_env(self._slots.envs_of(mask))

    def _as_float32(self, array: Array) -> Array:
        return array.float() if self._arrays.kind == "torch" else array.astype(np.float32)


class RecordEpisodeStatistics(_DeviceWrapper):
    """Adds `info["episode"]`: the return "r", length "l" and seconds "t" where `info["_episode"]`.

    Returns are the game's own, whatever other wrappers do to the rewards. Reading `episode_count`
    or a queue of the last `buffer_length` episodes waits for the device; stepping does not.
    """

    def __init__(self, env: VectorEnv, buffer_length: int = 100, stats_key: str = "episode"):
        super().__init__(env)
        self._stats_key = stats_key
        self._length = whole_number("buffer_length", buffer_length, low=1)
        # Rings, each with one more place that takes the writes of slots that did not finish.
        dtypes = {"r": np.float32, "l": np.int32, "t": np.float64}
        self._rings = {
            key: self._arrays.upload(np.zeros(self._length + 1, dtype))
            for key, dtype in dtypes.items()
        }
        self._count = self._arrays.upload(np.array(0, np.int64))
        self._start_times = self._zeros(np.float64)
        self._last_call = time.perf_counter()

    @property
    def episode_count(self) -> int:
        return int(self._count)

    @property
    def return_queue(self) -> deque[float]:
        return self._queue("r")

    @property
    def length_queue(self) -> deque[float]:
        return self._queue("l")

    @property
    def time_queue(self) -> deque[float]:
        return self._queue("t")

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Array, _Info]:
        result = self.env.reset(seed=seed, options=options)
        self._last_call = time.perf_counter()
        return result

    def step(self, actions: Array) -> _Step:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        if self._stats_key in info:
            raise ValueError(f"info already has {self._stats_key!r}; pass another stats_key")
        slots, where = self._slots, self._arrays.xp.where
        with self._arrays.guard():
            done, lengths = terminated | truncated, slots.of_env(slots.latest.episode_length)
            self._start_times = where(lengths == 1, self._last_call, self._start_times)
            self._last_call = time.perf_counter()
            totals = {
                "r": slots.of(slots.latest.episode_return),
                "l": lengths,
                "t": self._last_call - self._start_times,
            }
            stats = {key: where(done, values, 0) for key, values in totals.items()}
            if not self._skips_quiet_steps or done.any():
                self._remember(stats, done)
        info[self._stats_key], info[f"_{self._stats_key}"] = stats, done
        return obs, reward, terminated, truncated, info

    @property
    def _skips_quiet_steps(self) -> bool:
        """On a GPU, asking whether any episode ended would wait."""
        return not self._arrays.on_cuda

    def _remember(self, stats: dict[str, Array], done: Array) -> None:
        number = self._count + done.cumsum(0)
        self._count = number[-1]
        kept = done & (number > self._count - self._length)
        places = self._arrays.xp.where(kept, (number - 1) % self._length, self._length)
        for key, ring in self._rings.items():
            ring[places] = stats[key]

    def _queue(self, key: str) -> deque[float]:
        count = self.episode_count
        places = np.arange(max(count - self._length, 0), count) % self._length
        return deque(to_host(self._rings[key])[places].tolist(), self._length)


class NormalizeObservation(_DeviceWrapper):
    """Scales observations, final ones too, by the running mean and variance in `obs_rms`.

    Agents that have left are not counted. Set `update_running_mean` to False to freeze it.
    """

    def __init__(self, env: VectorEnv, epsilon: float = 1e-8) -> None:
        super().__init__(env)
        self.epsilon = real_number("epsilon", epsilon, low=_SMALLEST_EPSILON)
        shape = env.single_observation_space.shape or ()
        self.single_observation_space = spaces.Box(-np.inf, np.inf, shape, np.float32)
        self.obs_rms = RunningMoments(self._arrays, shape)
        self.update_running_mean = True

    @functools.cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Array, _Info]:
        obs, info, restarted = self._reset_slots(seed, options)
        with self._arrays.guard():
            if self.update_running_mean:
                self.obs_rms.update(obs, restarted & info["alive"])
            return self.observations(obs), info

    def step(self, actions: Array) -> _Step:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        with self._arrays.guard():
            if self.update_running_mean:
                self.obs_rms.update(obs, info["alive"] if self.batch._spec.agents_leave else None)
            if "final_obs" in info:
                info["final_obs"] = self.observations(info["final_obs"])
            return self.observations(obs), reward, terminated, truncated, info

    def observations(self, obs: Array) -> Array:
        """Normalises without updating the statistics."""
        centred = obs - self._as_float32(self.obs_rms.mean)
        centred *= self._as_float32((self.obs_rms.var + self.epsilon) ** -0.5)
        return (
            centred if self._arrays.dtype_name(centred) == "float32" else self._as_float32(centred)
        )


class NormalizeReward(_DeviceWrapper):
    """Scales rewards by the running deviation of a discounted sum of them, kept in `return_rms`.

    Agents that have left are not counted. Set `update_running_mean` to False to freeze it.
    """

    def __init__(self, env: VectorEnv, gamma: float = 0.99, epsilon: float = 1e-8) -> None:
        super().__init__(env)
        self.gamma = real_number("gamma", gamma, 0, 1)
        self.epsilon = real_number("epsilon", epsilon, low=_SMALLEST_EPSILON)
        self.return_rms = RunningMoments(self._arrays, ())
        self.update_running_mean = True
        self.accumulated_reward = self._zeros(np.float32)
        # Who takes part in the next step, and who waits for a reset.
        self._alive, self._finished = self._zeros(bool), self._zeros(bool)

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Array, _Info]:
        obs, info, restarted = self._reset_slots(seed, options)
        with self._arrays.guard():
            self.accumulated_reward = self.accumulated_reward * ~restarted
            self._finished = self._finished & ~restarted
            self._alive = info["alive"] & ~self._finished
        return obs, info

    def step(self, actions: Array) -> _Step:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        with self._arrays.guard():
            done, before = terminated | truncated, self.accumulated_reward
            after = before * self.gamma * ~terminated + reward
            self.accumulated_reward = self._arrays.xp.where(self._alive, after, before)
            if self.update_running_mean:
                self.return_rms.update(after, self._alive)
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                self.accumulated_reward *= ~done
            elif self.autoreset_mode is AutoresetMode.NEXT_STEP:
                self._finished = done
            else:
                self._finished = self._finished | done
            self._alive = info["alive"] & ~self._finished
            scale = self._as_float32((self.return_rms.var + self.epsilon) ** -0.5)
            return obs, reward * scale, terminated, truncated, info
