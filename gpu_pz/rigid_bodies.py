"""The fields and constants that rules need for `rigid_bodies.cuh`."""

import enum

import numpy as np

from gpu_pz._spec import Field
from gpu_pz.options import whole_number

__all__ = ["Bodies", "Shape"]

# A joint names its bodies in a byte, and a link its place in 15 bits.
_MOST_BODIES, _MOST_CONTACTS = 256, 2**15 - 1
_FLOATS_A_LINK, _BODIES_A_WORD = 48, 16


class Shape(enum.IntEnum):
    """The values of `body_shape`."""

    NONE = 0
    BOX = 1
    WEDGE = 2
    FLOOR = 3


class Bodies:
    """Slots for `moving` bodies, and after them for `static` ones. Merge `state`, `scratch` and
    `constants` into the Spec's.

    `contacts` is the most pairs of bodies that may be joined or near each other at once.
    """

    def __init__(
        self, moving: int, static: int = 1, joints: int = 0, contacts: int | None = None
    ) -> None:
        moving = whole_number("moving", moving, 1, _MOST_BODIES)
        count = moving + whole_number("static", static, 0, _MOST_BODIES - moving)
        joints = whole_number("joints", joints, 0, _MOST_BODIES)
        if contacts is None:
            every_pair = moving * (moving - 1) // 2 + moving * (count - moving)
            contacts = max(min(every_pair, 10 * moving) + joints, 1)
        contacts = whole_number("contacts", contacts, 1, _MOST_CONTACTS)
        self.constants: dict[str, int] = {
            "MOVING_BODIES": moving,
            "NUM_BODIES": count,
            "JOINTS": joints,
            "MOST_CONTACTS": contacts,
        }
        self.state: dict[str, Field] = _state(
            moving, count, max(joints, 1), min(contacts, 3 * moving)
        )
        self.scratch: dict[str, Field] = _scratch(moving, count, contacts)


# What the solver reads at each visit stays on chip. The rest is in place, so that a GPU block has
# room for more worlds.
def _state(moving: int, count: int, joints: int, remembered: int) -> dict[str, Field]:
    return {
        "body_shape": Field((count,), np.uint8, high=int(Shape.FLOOR)),
        "body_size": Field((count, 3), low=0, in_place=True),
        "body_position": Field((count, 3)),
        "body_orientation": Field((count, 4), in_place=True),
        "body_friction": Field((count,), low=0, in_place=True),
        "body_restitution": Field((count,), low=0, high=1, in_place=True),
        "body_velocity": Field((moving, 3), in_place=True),
        "body_spin": Field((moving, 3), in_place=True),
        "body_mass": Field((moving,), low=0, in_place=True),
        "body_inertia_scale": Field((moving,), low=0, in_place=True),
        "body_damping": Field((moving,), low=0, in_place=True),
        "body_upright": Field((moving,), bool),
        "body_locked": Field((moving,), bool),
        "body_still_for": Field((moving,), low=0),
        "joint_bodies": Field((joints, 2), np.uint8, high=count - 1),
        "joint_offset": Field((joints, 3), in_place=True),
        "joint_turn": Field((joints, 4), in_place=True),
        "physics_kept": Field((), np.int32, 0, remembered),
        "physics_kept_keys": Field((remembered,), np.int32, in_place=True),
        "physics_kept_impulses": Field((remembered, 8), in_place=True),
    }


def _scratch(moving: int, count: int, contacts: int) -> dict[str, Field]:
    words = -(-count // _BODIES_A_WORD)
    return {
        "physics_load": Field((moving, 2, 3), in_place=True),
        "physics_motion": Field((2, moving, 2, 3)),
        "physics_inverse_mass": Field((moving, 7)),
        "physics_travel": Field((moving,), in_place=True),
        "physics_is_linked": Field((moving,), bool),
        "physics_round": Field((moving,), np.int16),
        "physics_stirred_at": Field((moving,), np.int32),
        "physics_bounds": Field((6, words * _BODIES_A_WORD), in_place=True),
        "physics_neighbours": Field((moving, words), np.uint16),
        "physics_links": Field((contacts, _FLOATS_A_LINK), in_place=True),
        "physics_order": Field((contacts,), np.uint16, in_place=True),
        "physics_rank_end": Field((contacts,), np.uint16, in_place=True),
        "physics_counts": Field((4,), np.int32),
    }
