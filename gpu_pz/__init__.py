"""Thousands of RL games per CUDA launch, behind Gymnasium and PettingZoo."""

from gpu_pz._env import Env
from gpu_pz._make import load, make
from gpu_pz._registry import list_envs, register
from gpu_pz._spec import Field, Param, Spec, Team
from gpu_pz._timestep import TimeStep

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
    "register",
]
