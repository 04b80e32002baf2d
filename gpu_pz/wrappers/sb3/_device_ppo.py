"""SB3's PPO, with a rollout that stays in tensors on the env's device."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecTransposeImage

from gpu_pz import TimeStep, to_numpy
from gpu_pz._learning.horizon import is_terminal
from gpu_pz.options import whole_number
from gpu_pz.wrappers._shared.arrays import Array
from gpu_pz.wrappers._shared.observations import map_parts
from gpu_pz.wrappers.sb3._deferred import Deferred
from gpu_pz.wrappers.sb3._tensor_buffer import TensorBuffer
from gpu_pz.wrappers.sb3._vec_env import SB3VecEnv

# At a constant rate, a policy that has stopped failing drifts until it fails again.
_FALLING_RATE = LinearSchedule(2e-3, 1e-4, 1.0)
_MINIBATCHES = 4
_LARGEST_DEFAULT_BATCH = 8192


def _bare_env(env: Any) -> SB3VecEnv:
    # SB3 adds this one wrapper by itself, to observations that look like pictures.
    bare = env.venv if isinstance(env, VecTransposeImage) else env
    if not isinstance(bare, SB3VecEnv):
        raise TypeError(
            f"DevicePPO needs a bare SB3VecEnv, not a {type(bare).__name__}: VecEnv wrappers work "
            "in NumPy, on the host. Episodes are logged without VecMonitor; for other wrappers "
            "and other envs, use SB3's own PPO."
        )
    if bare._needs_masks:
        raise ValueError(f"DevicePPO does not mask actions. {bare._mask_advice}")
    return bare


@contextlib.contextmanager
def _unvalidated_distributions() -> Iterator[None]:
    """torch reads a tensor on the host to check each distribution. Training still checks them."""
    distribution = torch.distributions.Distribution
    before = distribution._validate_args
    distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        distribution.set_default_validate_args(before)


class DevicePPO(PPO):
    """PPO for an `SB3VecEnv`. It takes PPO's arguments, with defaults for large batches.

    `batch_size` defaults to a quarter of a rollout, up to 8,192, and `device` to the env's.
    """

    rollout_buffer: TensorBuffer

    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: Any = _FALLING_RATE,
        n_steps: int = 32,
        batch_size: int | None = None,
        n_epochs: int = 4,
        gamma: float = 0.98,
        *args: Any,
        device: torch.device | str = "auto",
        **kwargs: Any,
    ) -> None:
        if kwargs.get("rollout_buffer_class") or kwargs.get("rollout_buffer_kwargs"):
            raise ValueError("DevicePPO has its own rollout buffer; for another, use SB3's PPO")
        samples = whole_number("n_steps", n_steps, low=1)
        if env is not None:
            bare = _bare_env(env)
            samples *= bare.num_envs
            device = bare.batch.device if device == "auto" else device
        if batch_size is None:
            batch_size = min(max(samples // _MINIBATCHES, 2), _LARGEST_DEFAULT_BATCH)
        batch_size = whole_number("batch_size", batch_size, low=2)
        # PPO warns of a short last minibatch unless the size divides a rollout. Here there is none.
        kwargs["device"] = device
        super().__init__(
            policy, env, learning_rate, n_steps, samples, n_epochs, gamma, *args, **kwargs
        )
        self.batch_size = batch_size

    def _setup_model(self) -> None:
        self.rollout_buffer_class, self.rollout_buffer_kwargs = TensorBuffer, {}
        super()._setup_model()

    def _maybe_recommend_cpu(self, mlp_class_name: str = "") -> None:
        """The advice is about copying each step to the GPU, which this class does not do."""

    def _excluded_save_params(self) -> list[str]:
        """With these left out, stock PPO opens the file where gpu_pz is not installed."""
        return [*super()._excluded_save_params(), "rollout_buffer_class", "_last_obs"]

    def train(self) -> None:
        if self.rollout_buffer.alive.any():
            super().train()

    def collect_rollouts(
        self, env: Any, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int
    ) -> bool:
        bare = _bare_env(env)
        bare._settle()
        slots = bare._slots
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        if self.use_sde:
            with _unvalidated_distributions():
                self.policy.reset_noise(env.num_envs)
        callback.on_rollout_start()

        obs, alive = self._decision(bare, slots.latest)
        starts = self._tensor(slots.of_env(slots.latest.done | (slots.latest.episode_length == 0)))
        episodes = []
        for step in range(n_rollout_steps):
            with torch.no_grad(), _unvalidated_distributions():
                if self.use_sde and self.sde_sample_freq > 0 and step % self.sde_sample_freq == 0:
                    self.policy.reset_noise(env.num_envs)
                actions, values, log_probs = self.policy(obs)
            env_actions = self._env_actions(actions)
            timestep = slots.step(env_actions)
            rewards = self._tensor(slots.of(timestep.reward))
            dones = self._tensor(slots.of_env(timestep.done))
            next_obs, next_alive = self._decision(bare, timestep)
            if bare.render_mode == "human":
                bare.render()

            self.num_timesteps += env.num_envs
            arrays = {"actions": actions, "clipped_actions": env_actions, "new_obs": next_obs}
            callback.update_locals(
                {
                    "env": env,
                    "rollout_buffer": rollout_buffer,
                    "n_rollout_steps": n_rollout_steps,
                    "n_steps": step,
                    "obs_tensor": obs,
                    "values": values,
                    "log_probs": log_probs,
                    "infos": Deferred(bare._infos, timestep),
                    **self._as_numpy(rewards=rewards, dones=dones, **arrays),
                }
            )
            if not callback.on_step():
                return False

            rewards = rewards + self._value_lost_to_time_limit(bare, timestep)
            rollout_buffer.add(obs, actions, rewards, starts, values, log_probs, alive)
            episodes.append((timestep.done, timestep.episode_return, timestep.episode_length))
            obs, alive, starts = next_obs, next_alive, dones

        with torch.no_grad():
            last_values = self.policy.predict_values(obs).flatten() * alive
        rollout_buffer.compute_returns_and_advantage(last_values, starts)
        bare.batch.synchronize()
        self._log_episodes(bare, episodes)
        callback.on_rollout_end()
        return True

    @property
    def _on_host(self) -> bool:
        """Whether looking at a tensor is free."""
        return self.device.type == "cpu"

    def _tensor(self, array: Array) -> torch.Tensor:
        if not isinstance(array, np.ndarray | torch.Tensor):
            array = torch.from_dlpack(array)
        return torch.as_tensor(array, device=self.device)

    def _as_numpy(self, **tensors: Any) -> dict[str, Any]:
        convert = torch.Tensor.numpy if self._on_host else functools.partial(Deferred, to_numpy)
        return {
            name: map_parts(convert, value) if type(value) is dict else convert(value)
            for name, value in tensors.items()
        }

    def _observations(self, env: SB3VecEnv, obs: Array) -> Any:
        """A tensor, or a dict of them."""
        values = env._slots.values(self._tensor(env._slots.rows(obs)))
        if not isinstance(self.env, VecTransposeImage) or self.env.skip:
            return values
        if not isinstance(values, dict):
            return values.permute(0, 3, 1, 2)
        return values | {key: values[key].permute(0, 3, 1, 2) for key in self.env.image_space_keys}

    def _decision(self, env: SB3VecEnv, timestep: TimeStep) -> tuple[Any, torch.Tensor]:
        return self._observations(env, timestep.obs), self._tensor(env._slots.of(timestep.alive))

    def _env_actions(self, actions: torch.Tensor) -> torch.Tensor:
        """The kernel clips Box actions, so only squashed ones need scaling."""
        if not (isinstance(self.action_space, spaces.Box) and self.policy.squash_output):
            return actions
        low, high = self.rollout_buffer.action_bounds
        return low + (actions + 1) / 2 * (high - low)

    def _value_lost_to_time_limit(self, env: SB3VecEnv, timestep: TimeStep) -> Any:
        terminated, truncated = map(self._tensor, env._slots.flags(timestep))
        cut_short = truncated & ~is_terminal(env.batch.spec, terminated, truncated)
        if self._on_host and not cut_short.any():
            return 0
        with torch.no_grad():
            values = self.policy.predict_values(self._observations(env, timestep.final_obs))
        return self.gamma * values.flatten() * cut_short

    def _log_episodes(self, env: SB3VecEnv, steps: list[tuple[Array, Array, Array]]) -> None:
        """Fills SB3's window of recent episodes, looking back no further than it reaches."""
        assert self.ep_info_buffer is not None
        slots, window, seconds = env._slots, self._stats_window_size, env._seconds()
        recent: list[dict[str, Any]] = []
        for done, totals, lengths in reversed(steps):
            if len(recent) >= window:
                break
            ended = np.flatnonzero(to_numpy(slots.of_env(done)))[-window:]
            totals, lengths = to_numpy(slots.of(totals)), to_numpy(slots.of_env(lengths))
            recent[:0] = [
                {"r": float(totals[i]), "l": int(lengths[i]), "t": seconds} for i in ended
            ]
        self.ep_info_buffer.extend(recent)
