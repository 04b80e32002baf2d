"""A drop-in for `mpe2.simple_formation_v2`."""

from gpu_pz.envs._mpe.methods import Methods
from gpu_pz.wrappers._pettingzoo.dropin import drop_in

env, parallel_env, raw_env = drop_in(
    __name__, methods=Methods, render_mode_after="continuous_actions"
)
