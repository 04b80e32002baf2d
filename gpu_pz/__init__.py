"""Thousands of RL games per CUDA launch, behind Gymnasium and PettingZoo."""

import importlib as _importlib
from types import ModuleType as _ModuleType

from gpu_pz import options, rigid_bodies, testing
from gpu_pz._attribute import Attribute
from gpu_pz._backends.devices import on_device
from gpu_pz._env import Env
from gpu_pz._make import load, make, make_single, resolve_device
from gpu_pz._moved import make_portable as _make_portable
from gpu_pz._pickling import _unpickle as _unpickle
from gpu_pz._recording import record_episode
from gpu_pz._registry import default_options, list_envs, register, spec
from gpu_pz._registry.gymnasium_ids import register_with_gymnasium as _register_with_gymnasium
from gpu_pz._runtime.arrays import to_host as to_numpy
from gpu_pz._spec import Field, Param, Score, Spec, Team, Values
from gpu_pz._timestep import TimeStep

_make_portable(__name__)
_register_with_gymnasium()

__all__ = [
    "Attribute",
    "Env",
    "Field",
    "Param",
    "Score",
    "Spec",
    "Team",
    "TimeStep",
    "Values",
    "default_options",
    "list_envs",
    "load",
    "make",
    "make_single",
    "on_device",
    "options",
    "record_episode",
    "register",
    "resolve_device",
    "rigid_bodies",
    "spec",
    "testing",
    "to_numpy",
]


def __getattr__(name: str) -> _ModuleType:
    # It needs Pillow, so it is imported on first use, and `import *` leaves it out.
    if name == "drawing":
        return _importlib.import_module("gpu_pz.drawing")
    raise AttributeError(f"module 'gpu_pz' has no attribute {name!r}")
