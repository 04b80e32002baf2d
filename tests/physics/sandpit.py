"""One game for all the tests of physics, and what they measure of its bodies, in float64."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
from gymnasium import spaces
from scipy.spatial.transform import Rotation

from gpu_pz import Field, Spec, Team
from gpu_pz.rigid_bodies import Bodies, Shape
from tests.helpers import make

_, BOX, WEDGE, FLOOR = Shape
MOVING, STATIC, JOINTS, RAYS = 9, 7, 2, 13
G = 9.8


def spec():
    bodies = Bodies(MOVING, STATIC, JOINTS)
    hits = spaces.Box(-np.inf, np.inf, (RAYS + 1, 2))
    return Spec(
        name="sandpit",
        rules=Path(__file__).with_suffix(".cuh"),
        teams=[Team("hand", ["hand"], hits, spaces.Discrete(2))],
        constants={**bodies.constants, "RAYS": RAYS},
        state={
            **bodies.state,
            "given": Field((MOVING + STATIC, 22), in_place=True),
            **dict.fromkeys(("force", "torque"), Field((MOVING, 3))),
            "wanted_joints": Field((JOINTS, 2), np.int32),
            "wanted_locks": Field((MOVING,), bool),
            "touching": Field((MOVING + STATIC,), bool),
            "extra_lock": Field((), np.int32),
            "eye": Field((3,)),
            "rays": Field((RAYS, 3)),
        },
        scratch={**bodies.scratch, "hits": Field((RAYS, 2))},
        params={"seconds": 0.04, "substeps": 4, "gravity": [0, 0, -G], "reach": 100.0},
        cooperative=True,
    )


@dataclasses.dataclass
class Body:
    position: tuple = (0, 0, 0)
    size: tuple = (2, 2, 2)
    shape: int = BOX
    turn: Rotation = dataclasses.field(default_factory=Rotation.identity)
    mass: float = 1
    friction: float = 0.5
    restitution: float = 0
    upright: bool = False
    inertia_scale: float = 1
    velocity: tuple = (0, 0, 0)
    spin: tuple = (0, 0, 0)

    def row(self):
        pose = [*self.size, *self.position, *np.roll(self.turn.as_quat(), 1)]
        stuff = [self.mass, self.friction, self.restitution, self.upright, self.inertia_scale]
        return [self.shape, *pose, *stuff, *self.velocity, *self.spin]


def floor(**options):
    return Body(shape=FLOOR, **options)


def about(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True)


class Sandpit:
    """Each scene is an env: a list of moving bodies, and a list of static ones."""

    def __init__(self, *scenes, device="cpu", **params):
        self.env = make(spec(), len(scenes), device)
        self.env.reset(seed=0)
        given = np.zeros((len(scenes), MOVING + STATIC, 22), np.float32)
        for rows, (moving, static) in zip(given, scenes, strict=True):
            for place, body in [*enumerate(moving), *enumerate(static, MOVING)]:
                rows[place] = body.row()
        self.set(given=given)
        self.env.params["seconds"] = 0
        self.step()
        self.seconds = params.setdefault("seconds", 0.04)
        for name, value in params.items():
            self.env.params[name] = value

    def set(self, **fields):
        for name, value in fields.items():
            self.env.state[name] = value

    def __getitem__(self, name):
        return np.array(self.env.state[name], np.float64)

    def step(self, wake=False):
        return self.env.step(np.full((self.env.num_envs, 1), int(wake)))

    def run(self, seconds, wake=False):
        for _ in range(round(seconds / self.seconds)):
            self.step(wake)
        return self

    @property
    def position(self):
        return self["body_position"]

    @property
    def axes(self):
        """Matrices whose columns are each body's axes."""
        q = self["body_orientation"]
        flat = Rotation.from_quat(np.roll(q.reshape(-1, 4), -1, axis=1))
        return flat.as_matrix().reshape(*q.shape[:2], 3, 3)

    @property
    def mass(self):
        return self["body_mass"] * (self["body_shape"][:, :MOVING] > 0)

    def spin_momentum(self):
        shapes, sizes = self["body_shape"][:, :MOVING], self["body_size"][:, :MOVING]
        own = unit_inertia(shapes, sizes) * self.mass[..., None, None]
        axes = self.axes[:, :MOVING]
        return np.einsum("ebij,ebjk,eblk,ebl->ebi", axes, own, axes, self["body_spin"])

    def momentum(self):
        return (self.mass[..., None] * self["body_velocity"]).sum(1)

    def angular_momentum(self):
        orbit = np.cross(self.position[:, :MOVING], self.mass[..., None] * self["body_velocity"])
        return (orbit + self.spin_momentum()).sum(1)

    def energy(self, gravity=G):
        moving = self.mass * (self["body_velocity"] ** 2).sum(2)
        turning = (self.spin_momentum() * self["body_spin"]).sum(2)
        return ((moving + turning) / 2 + self.mass * gravity * self.position[:, :MOVING, 2]).sum(1)

    def corners(self):
        return corners_of(self.env.state)


_SIGNS = np.array([*itertools.product((-1, 1), repeat=3)], float)
# A wedge lacks the two corners at -y and +z, so it has two others twice.
_WEDGE = np.where((_SIGNS[:, 1] < _SIGNS[:, 2])[:, None], _SIGNS * [1, 1, -1], _SIGNS)
_WEDGE -= [0, 1 / 3, -1 / 3]


def own_corners(shape, size):
    """About the centre of mass."""
    is_wedge = (np.asarray(shape) == WEDGE)[..., None, None]
    return np.where(is_wedge, _WEDGE, _SIGNS) * np.asarray(size)[..., None, :] / 2


def corners_of(state):
    """Shaped [env, body, corner, 3]."""
    own = own_corners(state["body_shape"], state["body_size"])
    w, u = np.split(np.array(state["body_orientation"], float)[:, :, None], [1], axis=3)
    twice = 2 * np.cross(u, own)
    return own + w * twice + np.cross(u, twice) + state["body_position"][:, :, None]


def unit_inertia(shape, size):
    """Of a solid of mass 1. A triangle's second moments are a quarter of its corners'."""
    box = np.eye(3) / 12
    triangle = np.array([[0, -2, -1], [0, 1, -1], [0, 1, 2]]) / 3
    wedge = triangle.T @ triangle / 12 + np.diag([1 / 12, 0, 0])
    moments = np.where((shape == WEDGE)[..., None, None], wedge, box)
    moments = moments * size[..., :, None] * size[..., None, :]
    return np.trace(moments, axis1=-2, axis2=-1)[..., None, None] * np.eye(3) - moments


def depths(first, second):
    """How far pairs of hulls overlap, from their corners alone: the least over every axis that two
    of their edges are at right angles to. It is negative if they are apart."""
    edges = np.concatenate(
        [c[..., [1, 3, 3, 4], :] - c[..., [0, 1, 2, 0], :] for c in (first, second)]
        + [c[..., [2], :] - c[..., [0], :] for c in (first, second)],
        axis=-2,
    )
    i, j = np.triu_indices(edges.shape[-2], 1)
    axes = np.cross(edges[..., i, :], edges[..., j, :])
    size = np.linalg.norm(axes, axis=-1, keepdims=True)
    a, b = (axes / np.maximum(size, 1e-12) @ np.swapaxes(c, -1, -2) for c in (first, second))
    overlap = np.minimum(a.max(-1) - b.min(-1), b.max(-1) - a.min(-1))
    return np.where(size[..., 0] > 1e-6, overlap, np.inf).min(-1)
