"""Adapters for Gymnasium, PettingZoo and other libraries."""

from gpu_pz.wrappers._aec import AECEnv
from gpu_pz.wrappers._batched_parallel import BatchedParallelEnv
from gpu_pz.wrappers._parallel import ParallelEnv
from gpu_pz.wrappers._vector_env import GpuVectorEnv
from gpu_pz.wrappers._vector_wrappers import (
    NormalizeObservation,
    NormalizeReward,
    RecordEpisodeStatistics,
)

__all__ = [
    "AECEnv",
    "BatchedParallelEnv",
    "GpuVectorEnv",
    "NormalizeObservation",
    "NormalizeReward",
    "ParallelEnv",
    "RecordEpisodeStatistics",
]
