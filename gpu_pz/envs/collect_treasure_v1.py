"""A drop-in for `mpe2.collect_treasure_v1`."""

from gpu_pz.envs._mpe.methods import TreasureMethods
from gpu_pz.wrappers._pettingzoo.dropin import drop_in

env, parallel_env, raw_env = drop_in(
    __name__, methods=TreasureMethods, render_mode_after="continuous_actions"
)
