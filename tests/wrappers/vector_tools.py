"""What the tests of the vector adapters share."""

import dataclasses

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch.overrides import TorchFunctionMode

import gpu_pz
from gpu_pz import Team
from tests.toy_games import echo, survivors

LIMIT = 14


class OneCartPole(gymnasium.Env):
    """Env `index` of a batch, with no autoreset, so that a stock vector env resets it."""

    def __init__(self, index):
        settings = {"first_env": index, "autoreset": "disabled", "max_episode_steps": LIMIT}
        self.index, self.env = index, gpu_pz.make("cartpole_v1", device="cpu", **settings)
        self.observation_space = self.env.observation_space("agent_0")
        self.action_space = self.env.action_space("agent_0")

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=None if seed is None else seed - self.index).obs[0, 0], {}

    def step(self, action):
        ts = self.env.step([[action]])
        return ts.obs[0, 0], ts.reward.item(), ts.terminated.item(), ts.truncated.item(), {}


def equal_survivors(**options):
    """Survivors in which the keeper has a runner's two actions."""
    spec = survivors(**options)
    keeper, runners = spec.teams
    teams = [dataclasses.replace(keeper, action_space=runners.action_space), runners]
    return dataclasses.replace(spec, teams=teams)


def bounded_echo():
    """Echo with Boxes of different lengths and finite bounds, which SB3 insists on."""
    spec = echo(continuous=True)
    long, short = spec.teams
    short = Team("short", ["short"], short.observation_space, spaces.Box(0, 5, (2,)))
    return dataclasses.replace(spec, teams=[long, short])


def arrays_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [array for item in value for array in arrays_in(item)]
    return [value] if isinstance(value, np.ndarray | torch.Tensor) else []


def assert_never_overwritten(step, steps=8):
    first = arrays_in(step())
    copies = [np.asarray(array).copy() for array in first]
    for _ in range(steps):
        step()
    assert first
    for array, copy in zip(first, copies, strict=True):
        np.testing.assert_array_equal(array, copy)


class NoHostReads(TorchFunctionMode):
    """Fails on whatever would make the host wait if the tensors were on a GPU."""

    WAITS = frozenset(
        {"item", "tolist", "numpy", "cpu", "nonzero", "masked_select", "unique", "__array__"}
        | {"__bool__", "__int__", "__float__", "__index__"}
    )
    watching = True

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = getattr(function, "__name__", "")
        if self.watching:
            assert name not in self.WAITS, f"{name} reads a tensor on the host"
            if name in ("__getitem__", "__setitem__"):
                masks = [index for index in arrays_in([args[1]]) if index.dtype == torch.bool]
                assert not masks, "indexing by a mask counts it on the host"
        return function(*args, **(kwargs or {}))
