"""Both 3D games restore whatever play reaches, and refuse bodies that physics cannot move."""

import numpy as np
import pytest

from gpu_pz.rigid_bodies import Shape
from tests.helpers import GAMES_IN_3D, assert_same, make

pytestmark = pytest.mark.parametrize("game", GAMES_IN_3D)


def test_every_state_of_random_play_can_be_restored(game):
    env, other = make(game, 16), make(game, 16)
    env.reset(seed=0)
    position = env.state["body_position"]
    position[:, 0, :2] = position[:, len(env.agents), :2] - [0, 3]  # Near something to grab.
    joints = 0
    for _ in range(env.spec.time_limit + 1):
        other.restore(env.snapshot())
        actions = env.sample_actions()
        assert_same(other.step(actions), env.step(actions))
        joints += np.diff(env.state["joint_bodies"]).any()
    assert joints


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("body_mass", 0, r"body_mass\[1, 0\] is under 0.001"),
        ("body_size", [2, 0, 2], r"body_size\[1, 0\] is under 0.001"),
        ("body_shape", Shape.FLOOR, "a floor of a body that moves"),
        ("body_velocity", [0, 1e19, 0], r"body_velocity\[1, 0, 1\] is beyond"),
        ("body_orientation", 0, r"body_orientation\[1, 0\] is not a quaternion"),
        ("joint_bodies", [0, 3], r"joint_turn\[1, 0\] is not a quaternion"),
    ],
)
def test_a_body_that_cannot_be_moved_is_refused_and_nothing_changes(game, name, value, reason):
    env = make(game, 2)
    env.reset(seed=0)
    before, broken = env.snapshot(), env.snapshot()
    broken[name][1, 0] = value
    with pytest.raises(ValueError, match=reason):
        env.restore(broken)
    assert_same(env.snapshot(), before)
