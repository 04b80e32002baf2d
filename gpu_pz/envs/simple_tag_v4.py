"""A drop-in for `mpe2.simple_tag_v4`."""

from gpu_pz.envs._mpe.methods import TagMethods
from gpu_pz.wrappers._pettingzoo.dropin import drop_in

env, parallel_env, raw_env = drop_in(
    __name__, methods=TagMethods, render_mode_after="continuous_actions"
)
