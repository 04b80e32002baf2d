"""Overcooked as a PettingZoo module, with random layouts, and states as Overcooked-AI's dicts."""

from gpu_pz.envs._overcooked.conversion import get_state, set_state
from gpu_pz.envs._overcooked.generator import generate_layouts
from gpu_pz.wrappers._pettingzoo.dropin import drop_in

__all__ = ["env", "generate_layouts", "get_state", "parallel_env", "raw_env", "set_state"]

env, parallel_env, raw_env = drop_in(__name__)
