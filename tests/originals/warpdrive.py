"""The Python of WarpDrive 2.7.1's two games of tag, as oracles."""

import sys

import gymnasium
import numpy as np
import pytest

with pytest.MonkeyPatch.context() as patch:
    patch.setitem(sys.modules, "gym", gymnasium)
    from example_envs.tag_continuous.tag_continuous import TagContinuous
    from example_envs.tag_gridworld.tag_gridworld import TagGridWorld

__all__ = ["MOTION", "TagContinuous", "TagGridWorld", "continuous", "put", "stacked", "step"]

MOTION = ("loc_x", "loc_y", "speed", "acceleration", "direction")


class _TaggersFirst:
    """Stands in for `np.random` while the original draws roles, and starts that go unused."""

    rand = staticmethod(np.zeros)

    @staticmethod
    def choice(among, count, replace):
        return np.zeros(count) if replace else among[:count]


def continuous(**options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np, "random", _TaggersFirst)
        return TagContinuous(**options)


def put(game, state):
    """Overwrites the original's present motion with one env's."""
    for name in MOTION:
        game.global_state[name][game.timestep] = state[name]


def stacked(by_agent):
    return np.array([by_agent[agent] for agent in range(len(by_agent))])


def step(game, actions):
    obs, rewards, done, _ = game.step(dict(enumerate(actions)))
    return stacked(obs), stacked(rewards), bool(done["__all__"])
