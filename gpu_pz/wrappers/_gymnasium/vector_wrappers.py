"""Gymnasium's statistics and normalisation wrappers, for any array and with no host wait."""

import functools
import math
from collections import deque
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from gpu_pz._statistics import DiscountedReturns, EpisodeLog, Launcher, RunningMoments, standardise
from gpu_pz.options import real_number, whole_number
from gpu_pz.wrappers._gymnasium import box_parts
from gpu_pz.wrappers._gymnasium.vector_env import GpuVectorEnv
from gpu_pz.wrappers._shared.arrays import Array, on_device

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

    @functools.cached_property
    def _launcher(self) -> Launcher:
        return Launcher.of(self.batch)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_launcher"}

    def _reset_slots(self, seed: Any, options: _Info | None) -> tuple[Array, _Info, Array]:
        """Resets, and adds which slots started again, or None if all did."""
        mask = (options or {}).get("reset_mask")  # A wrapper below may pop it.
        obs, info = self.env.reset(seed=seed, options=options)
        if mask is None:
            return obs, info, None
        return obs, info, self._slots.of_env(self._slots.envs_of(mask))


class RecordEpisodeStatistics(_DeviceWrapper):
    """Adds `info["episode"]`: the return "r", length "l" and seconds "t" where `info["_episode"]`.

    Returns are the game's own, whatever other wrappers do to the rewards. Reading `episode_count`
    or a queue of the last `buffer_length` episodes waits for the device; stepping does not.
    """

    def __init__(self, env: VectorEnv, buffer_length: int = 100, stats_key: str = "episode"):
        super().__init__(env)
        self._stats_key = stats_key
        length = whole_number("buffer_length", buffer_length, low=1)
        self._log = EpisodeLog.start(self._launcher, self.num_envs, length)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_log" not in state:  # From version 0.1.0, whose rings have a spare last place.
            pop = vars(self).pop
            length = pop("_length")
            rings = {key: ring[:length] for key, ring in pop("_rings").items()}
            self._log = EpisodeLog(rings, pop("_count"), pop("_start_times"), pop("_last_call"))

    @property
    def episode_count(self) -> int:
        return int(self._log.count)

    @property
    def return_queue(self) -> deque[float]:
        return deque(self._log.latest("r"), self._log.length)

    @property
    def length_queue(self) -> deque[float]:
        return deque(self._log.latest("l"), self._log.length)

    @property
    def time_queue(self) -> deque[float]:
        return deque(self._log.latest("t"), self._log.length)

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Array, _Info]:
        result = self.env.reset(seed=seed, options=options)
        self._log.restart_clock()
        return result

    def step(self, actions: Array) -> _Step:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        if self._stats_key in info:
            raise ValueError(f"info already has {self._stats_key!r}; pass another stats_key")
        latest = self._slots.latest
        returns = self._slots.of(latest.episode_return)
        info[self._stats_key], info[f"_{self._stats_key}"] = self._log.record(
            self._launcher, terminated, truncated, returns, latest.episode_length
        )
        return obs, reward, terminated, truncated, info


class NormalizeObservation(_DeviceWrapper):
    """Scales observations, final ones too, by the running mean and variance in `obs_rms`.

    Agents that have left are not counted. Set `update_running_mean` to False to freeze it.
    Of a Dict it scales only the Boxes, whose statistics lie flat in `obs_rms`.
    """

    # The shapes of a Dict's Boxes, and None for any other space.
    _boxes: box_parts.Shapes | None = None

    def __init__(self, env: VectorEnv, epsilon: float = 1e-8) -> None:
        super().__init__(env)
        self.epsilon = real_number("epsilon", epsilon, low=_SMALLEST_EPSILON)
        space = env.single_observation_space
        shape = space.shape or ()
        if isinstance(space, spaces.Dict):
            self._boxes = box_parts.box_shapes(space)
            shape = (sum(map(math.prod, self._boxes.values())),)
            self.single_observation_space = box_parts.with_unbounded_boxes(space)
        else:
            self.single_observation_space = spaces.Box(-np.inf, np.inf, shape, np.float32)
        self.obs_rms = RunningMoments(self._launcher, shape)
        self.update_running_mean = True

    @functools.cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Array, _Info]:
        obs, info, restarted = self._reset_slots(seed, options)
        if self.update_running_mean:
            with on_device(self.batch):
                counted = info["alive"] if restarted is None else restarted & info["alive"]
            self.obs_rms.update(self._table(obs), counted, launcher=self._launcher)
        return self.observations(obs), info

    def step(self, actions: Array) -> _Step:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        given = tables = [info["final_obs"], obs] if "final_obs" in info else [obs]
        if boxes := self._boxes:
            tables = [box_parts.side_by_side(boxes, each) for each in given]
        if self.update_running_mean:
            counted = info["alive"] if self.batch.spec.agents_leave else None
            self.obs_rms.update(tables[-1], counted, launcher=self._launcher)
        if _function_of(self.observations) is _OWN_OBSERVATIONS:
            own = boxes is not None or self._owns_obs()
            scaled = standardise(self.obs_rms, self._launcher, self.epsilon, *tables, overwrite=own)
            if boxes:
                pairs = zip(given, scaled, strict=True)
                scaled = [box_parts.with_boxes_from(boxes, *pair) for pair in pairs]
            *final, obs = scaled
        else:
            *final, obs = map(self.observations, given)
        if final:
            info["final_obs"] = final[0]
        return obs, reward, terminated, truncated, info

    def observations(self, obs: Array) -> Array:
        """Normalises without updating the statistics."""
        (scaled,) = standardise(self.obs_rms, self._launcher, self.epsilon, self._table(obs))
        return box_parts.with_boxes_from(self._boxes, obs, scaled) if self._boxes else scaled

    def _table(self, obs: Array) -> Array:
        return box_parts.side_by_side(self._boxes, obs) if self._boxes else obs

    def _owns_obs(self) -> bool:
        """Whether a step's observations have passed no one who might keep them.

        Opponents do, and so may any other wrapper. Writing over them is three times as fast.
        """
        env: Any = self.env
        while _function_of(env.step) in _STEPS_THAT_KEEP_NO_OBS:
            env = env.env
        return _function_of(env.step) is _OWN_STEP and self._slots.whole


class NormalizeReward(_DeviceWrapper):
    """Scales rewards by the running deviation of a discounted sum of them, kept in `return_rms`.

    Agents that have left are not counted. Set `update_running_mean` to False to freeze it.
    """

    def __init__(self, env: VectorEnv, gamma: float = 0.99, epsilon: float = 1e-8) -> None:
        super().__init__(env)
        self.gamma = real_number("gamma", gamma, 0, 1)
        self.epsilon = real_number("epsilon", epsilon, low=_SMALLEST_EPSILON)
        self.return_rms = RunningMoments(self._launcher, ())
        self.update_running_mean = True
        self._returns = DiscountedReturns.start(self._launcher, self.num_envs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_returns" not in state:  # From version 0.1.0.
            names = ("accumulated_reward", "_alive", "_finished")
            self._returns = DiscountedReturns(*map(vars(self).pop, names))

    @property
    def accumulated_reward(self) -> Array:
        return self._returns.sums

    @accumulated_reward.setter
    def accumulated_reward(self, sums: Array) -> None:
        self._returns.sums = sums

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Array, _Info]:
        obs, info, restarted = self._reset_slots(seed, options)
        self._returns.restart(self._launcher, restarted, info["alive"])
        return obs, info

    def step(self, actions: Array) -> _Step:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        reward = self._returns.scale(
            self._launcher,
            self.return_rms,
            reward,
            (terminated, truncated, info["alive"]),
            gamma=self.gamma,
            epsilon=self.epsilon,
            autoreset=self.autoreset_mode.name.lower(),
            update=self.update_running_mean,
        )
        return obs, reward, terminated, truncated, info


# A subclass or a patch may replace any of these, and is then treated as any other code is.
_OWN_STEP, _OWN_OBSERVATIONS = GpuVectorEnv.step, NormalizeObservation.observations
_STEPS_THAT_KEEP_NO_OBS = (RecordEpisodeStatistics.step, NormalizeReward.step)


def _function_of(method: Any) -> Any:
    return getattr(method, "__func__", None)
