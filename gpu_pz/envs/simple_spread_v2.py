"""The rules of `pettingzoo.mpe.simple_spread_v2`, from PettingZoo 1.22."""

from gpu_pz.envs._mpe.methods import SpreadMethods
from gpu_pz.wrappers._pettingzoo.dropin import drop_in

env, parallel_env, raw_env = drop_in(
    __name__, methods=SpreadMethods, render_mode_after="continuous_actions"
)
