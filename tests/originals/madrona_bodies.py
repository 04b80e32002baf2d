"""The geometry that the references for Madrona's games share, in float64.

A float32 game cannot be held to an answer that turns on its last bits. So each question is asked
of every body both grown and shrunk by SLACK, and the answer is all that lies between: a set of
choices, or a `Range` of values. Nearly always that is one choice, or a range about SLACK wide.
"""

import itertools
from typing import NamedTuple

import numpy as np

# About 25 steps of a float32 near 40, which is the size of both worlds.
SLACK = 1e-4
NONE, BOX, WEDGE, FLOOR = range(4)
MISS = -1
UP = np.array([0.0, 0.0, 1.0])
LIDAR_RANGE = 200

_BOX_FACES = np.concatenate([np.eye(3), -np.eye(3)])
_BOX_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
# The ramp about its origin, which is a third above its centre of mass.
_RAMP_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y, z in ((-2, -1), (1, -1), (1, 1))])
_RAMP_FACES = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1), (0, -2, 3)])
_RAMP_NORMS = np.linalg.norm(_RAMP_FACES, axis=1)


class Range(NamedTuple):
    low: float
    high: float


def about(value, slack=SLACK):
    return Range(value - slack, value + slack)


def exactly(*values):
    return [about(float(value), 0) for value in values]


def angle(radians, slack, unit=1.0):
    """At the cut, either end is right."""
    if abs(radians) + slack > np.pi:
        return about(0, (np.pi + SLACK) / unit)
    return about(radians / unit, slack / unit)


def outside(values, ranges):
    """Each value that is not in its range, by index."""
    low, high = np.array(ranges, float).T
    return {
        int(i): (float(values[i]), ranges[i])
        for i in np.flatnonzero(~((low <= values) & (values <= high)))
    }


def at_least(value, bound):
    """The truth values that `value >= bound` may take."""
    return {bool(value + SLACK >= bound), bool(value - SLACK >= bound)}


def rotation(quaternions):
    w, x, y, z = np.moveaxis(quaternions / np.linalg.norm(quaternions, axis=-1)[..., None], -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def yaw_of(axes):
    return np.arctan2(axes[..., 1, 0], axes[..., 0, 0])


class Hit(NamedTuple):
    bodies: set
    distance: Range


class Scene:
    """One env's bodies. `origin` is each one's centre, or a ramp's origin."""

    def __init__(self, state):
        self.shape = state["body_shape"]
        self.size = state["body_size"].astype(float)
        self.present = np.flatnonzero(self.shape != NONE)
        self.axes = np.tile(np.eye(3), (len(self.shape), 1, 1))
        self.axes[self.present] = rotation(state["body_orientation"][self.present].astype(float))
        self.origin = state["body_position"].astype(float)
        ramps = self.shape == WEDGE
        self.origin[ramps] += self.axes[ramps, :, 2] / 3

    def bounds(self, body):
        """The lowest and highest corners of its axis-aligned bounds."""
        corners = _RAMP_CORNERS if self.shape[body] == WEDGE else _BOX_CORNERS * self.size[body]
        corners = self.origin[body] + corners @ self.axes[body].T
        return corners.min(0), corners.max(0)

    def in_axes_of(self, body, vector):
        return vector @ self.axes[body]

    def _faces(self):
        """Six outward normals for each body that is present, and their planes' offsets."""
        shape = self.shape[self.present]
        normals = np.tile(_BOX_FACES, (len(shape), 1, 1))
        offsets = np.tile(self.size[self.present] / 2, 2)
        normals[shape == WEDGE] = _RAMP_FACES / _RAMP_NORMS[:, None]
        offsets[shape == WEDGE] = 1 / _RAMP_NORMS
        normals[shape == FLOOR], offsets[shape == FLOOR] = UP, 0
        normals = normals @ self.axes[self.present].swapaxes(1, 2)
        return normals, offsets + (normals * self.origin[self.present, None]).sum(-1)

    def cast(self, start, directions, reach):
        """What each ray may hit first, and how far away. It ignores a body that it starts in."""
        normals, offsets = (faces.swapaxes(0, 1) for faces in self._faces())
        room = (offsets - normals @ start)[..., None]
        rate = normals @ np.transpose(directions)
        rate[rate == 0] = 1e-300

        def entry(growth):
            crossing = (room + growth) / rate
            enters = np.where(rate < 0, crossing, 0).max(0).clip(min=0)
            leaves = np.where(rate > 0, crossing, np.inf).min(0)
            return np.where(enters <= leaves, enters, np.inf)

        soonest, latest = entry(SLACK), entry(-SLACK)
        soonest[latest == 0] = np.inf
        latest[(latest == 0) | (soonest == 0)] = np.inf
        soonest[soonest > reach] = latest[latest > reach] = np.inf
        may_be_first = np.isfinite(soonest) & (soonest <= latest.min(0))
        return [
            Hit({*self.present[may].tolist(), *[MISS] * int(far == np.inf)}, Range(near, far))
            for may, near, far in zip(may_be_first.T, soonest.min(0), latest.min(0), strict=True)
        ]

    def lidar(self, agent, start):
        """30 level rays, anticlockwise from ahead. A miss reads 0."""
        turns = yaw_of(self.axes[agent]) + np.radians(12) * np.arange(30)
        directions = np.stack([-np.sin(turns), np.cos(turns), 0 * turns], axis=1)
        return [
            Hit(hit.bodies, Range(0, LIDAR_RANGE * (len(hit.bodies) > 1)))
            if MISS in hit.bodies
            else hit
            for hit in self.cast(start, directions, LIDAR_RANGE)
        ]

    def in_reach(self, agent, origin, reach):
        """What the grab ray may hit."""
        return self.cast(origin + 0.5 * UP, [self.axes[agent, :, 1]], reach)[0].bodies

    def is_clear(self, agent, margin):
        """Whether it stands on the floor, with nothing within `margin` of its bounds."""
        low, high = self.bounds(agent)
        others = (body for body in self.present if body != agent and self.shape[body] != FLOOR)
        return abs(low[2]) < 0.01 and not any(
            overlap((low, high), self.bounds(body)) > -margin for body in others
        )


def overlap(first, second):
    """How deeply two bounds overlap, or less than 0 if they are apart."""
    return min((first[1] - second[0]).min(), (second[1] - first[0]).min())


def held_bodies(state):
    """What each agent holds, or None."""
    return tuple(None if a == b else int(max(a, b)) for a, b in state["joint_bodies"])


def free_motion(force, inertia, seconds):
    """How far four substeps of semi-implicit Euler take a body from rest."""
    return force / inertia * (seconds / 4) ** 2 * (1 + 2 + 3 + 4)


def moved(before, after, body):
    """Its level step, and its turn."""
    turn = yaw_of(after.axes[body] @ before.axes[body].T)
    return after.origin[body, :2] - before.origin[body, :2], turn
