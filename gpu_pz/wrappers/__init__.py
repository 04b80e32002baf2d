"""Adapters for Gymnasium, PettingZoo and other libraries."""

from gpu_pz.wrappers._aec import AECEnv
from gpu_pz.wrappers._batched_parallel import BatchedParallelEnv
from gpu_pz.wrappers._parallel import ParallelEnv

__all__ = [
    "AECEnv",
    "BatchedParallelEnv",
    "ParallelEnv",
]
