"""A drop-in for `pettingzoo.atari.tennis_v3`."""

from gpu_pz.envs._atari.methods import SeedsTheConsole
from gpu_pz.wrappers._pettingzoo.dropin import drop_in

env, parallel_env, raw_env = drop_in(__name__, methods=SeedsTheConsole)
