"""Stable-Baselines3's view of a batch, and a PPO whose rollouts stay on the device."""

from gpu_pz._extras import needs_extra as _needs_extra
from gpu_pz._moved import make_portable as _make_portable

with _needs_extra("train", "The Stable-Baselines3 adapter"):
    from gpu_pz.wrappers.sb3._device_ppo import DevicePPO
    from gpu_pz.wrappers.sb3._vec_env import SB3VecEnv

_make_portable(__name__)

__all__ = ["DevicePPO", "SB3VecEnv"]
