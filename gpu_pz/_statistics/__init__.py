"""Running statistics that never leave the device, for the vector wrappers and the trainer.

Their kernels are in `raw_kernels/engine/statistics`, and give the same bits on both devices.
"""

from gpu_pz._statistics.episodes import EpisodeLog
from gpu_pz._statistics.launcher import Launcher
from gpu_pz._statistics.moments import RunningMoments, standardise
from gpu_pz._statistics.program import LANES, Tiling
from gpu_pz._statistics.returns import DiscountedReturns

__all__ = [
    "LANES",
    "DiscountedReturns",
    "EpisodeLog",
    "Launcher",
    "RunningMoments",
    "Tiling",
    "standardise",
]
