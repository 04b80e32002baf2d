"""Perceptrons on the CPU, in native passes over blocks of rows that stay in the first cache.

The torch code that each part stands in for is the reference, and serves every other case.
"""

from typing import TypeGuard

from gpu_pz.train._fused.inference import acting, values
from gpu_pz.train._fused.losses import Loss
from gpu_pz.train._networks.perceptron import Perceptron

__all__ = ["Loss", "acting", "serves", "values"]

# Of one run. Every block reads all the weights, so at twice as many torch is as fast on one core.
_MOST_PARAMETERS = 2**19


def serves(network: object) -> TypeGuard[Perceptron]:
    if type(network) is not Perceptron:
        return False
    return network.flat.is_cpu and network.flat.shape[1] <= _MOST_PARAMETERS
