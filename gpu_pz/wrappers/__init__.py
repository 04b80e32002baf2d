"""Adapters for Gymnasium, PettingZoo and other libraries."""

from gpu_pz._moved import make_portable as _make_portable
from gpu_pz.wrappers._gymnasium.env import GymnasiumEnv as _GymnasiumEnv  # noqa: F401
from gpu_pz.wrappers._gymnasium.vector_env import GpuVectorEnv
from gpu_pz.wrappers._gymnasium.vector_wrappers import (
    NormalizeObservation,
    NormalizeReward,
    RecordEpisodeStatistics,
)
from gpu_pz.wrappers._pettingzoo.aec import AECEnv
from gpu_pz.wrappers._pettingzoo.batched_parallel import BatchedParallelEnv
from gpu_pz.wrappers._pettingzoo.parallel import ParallelEnv

_make_portable(__name__)

__all__ = [
    "AECEnv",
    "BatchedParallelEnv",
    "GpuVectorEnv",
    "NormalizeObservation",
    "NormalizeReward",
    "ParallelEnv",
    "RecordEpisodeStatistics",
]
