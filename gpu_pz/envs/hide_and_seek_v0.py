"""Madrona's Hide and Seek behind PettingZoo's APIs."""

from gpu_pz.wrappers._pettingzoo.dropin import drop_in

env, parallel_env, raw_env = drop_in(__name__)
