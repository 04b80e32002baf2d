"""Thousands of RL games per CUDA launch, behind Gymnasium and PettingZoo."""

from gpu_pz import testing
from gpu_pz._env import Env
from gpu_pz._gymnasium_ids import register_with_gymnasium as _register_with_gymnasium
from gpu_pz._make import load, make
from gpu_pz._recording import record_episode
from gpu_pz._registry import list_envs, register
from gpu_pz._spec import Field, Param, Spec, Team
from gpu_pz._timestep import TimeStep

_register_with_gymnasium()

__all__ = [
    "Env",
    "Field",
    "Param",
    "Spec",
    "Team",
    "TimeStep",
    "list_envs",
    "load",
    "make",
    "record_episode",
    "register",
    "testing",
]
