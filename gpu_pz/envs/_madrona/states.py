"""Which restored states the physics can play on."""

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.rigid_bodies import Shape

# Far from anything that play reaches, and near enough that the solver's products stay finite.
_LEAST, _MOST = 1e-3, 1e6
_BULK = ("body_size", "body_mass", "body_inertia_scale")
_BOUNDED = (
    *_BULK,
    "body_position",
    "body_orientation",
    "body_velocity",
    "body_spin",
    "body_friction",
    "body_damping",
    "joint_offset",
    "physics_kept_impulses",
)


def check(state: Values) -> None:
    """An empty slot has no bulk and no orientation, and a free joint no turn."""
    for name in _BOUNDED:
        _refuse(name, abs(state[name]) > _MOST, f"is beyond ±{_MOST:g}")
    shapes = state["body_shape"]
    moving = shapes[:, : state["body_mass"].shape[1]]
    _refuse("body_shape", moving == Shape.FLOOR, "makes a floor of a body that moves")
    for name in _BULK:
        values = np.atleast_3d(state[name])[:, : moving.shape[1]]
        slight = (values < _LEAST).any(axis=-1) & (moving != Shape.NONE)
        _refuse(name, slight, f"is under {_LEAST:g}, in a body that moves")
    first, second = np.moveaxis(state["joint_bodies"], -1, 0)
    for name, in_use in (
        ("body_orientation", shapes != Shape.NONE),
        ("joint_turn", first != second),
    ):
        lengths = np.linalg.norm(state[name].astype(np.float64), axis=-1)
        _refuse(name, in_use & (abs(lengths - 1) > 0.01), "is not a quaternion of length 1")


def _refuse(name: str, wrong: NDArray[np.bool_], reason: str) -> None:
    if wrong.any():
        raise ValueError(f"{name}{np.argwhere(wrong)[0].tolist()} {reason}")
