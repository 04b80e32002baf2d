"""A drop-in for `pettingzoo.classic.hanabi_v5`."""

from gpu_pz.envs._hanabi.aec import HanabiAEC, punish_illegal_moves
from gpu_pz.wrappers._pettingzoo.dropin import drop_in

env, parallel_env, raw_env = drop_in(
    __name__, aec=HanabiAEC, wrap=punish_illegal_moves, render_mode_after="random_start_player"
)
