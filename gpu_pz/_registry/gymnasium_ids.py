"""Gives each built-in environment a Gymnasium id, without importing it."""

from typing import Any

import gymnasium

from gpu_pz._registry import BUILT_IN
from gpu_pz._registry.atari_ids import register_atari_ids

# What Gymnasium itself registers for the games that it has.
_ORIGINALS: dict[str, dict[str, Any]] = {
    "cartpole_v1": {"id": "gpu_pz/CartPole-v1", "max_episode_steps": 500, "reward_threshold": 475.0}
}


def register_with_gymnasium() -> None:
    """Makes "simple_tag_v4" known as "gpu_pz/SimpleTag-v4", and so on."""
    for env_id in BUILT_IN:
        name, _, version = env_id.rpartition("_")
        derived = {"id": f"gpu_pz/{name.title().replace('_', '')}-{version}"}
        gymnasium.register(
            # A saved EnvSpec holds these, so they name no module that may move.
            entry_point="gpu_pz.wrappers:_GymnasiumEnv",
            vector_entry_point="gpu_pz.wrappers:GpuVectorEnv",
            kwargs={"id_or_spec": env_id},
            **_ORIGINALS.get(env_id, derived),
        )
    register_atari_ids()
