"""What rules can do to bodies: loads, locks, joints and sleep, and what is refused."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import gpu_pz
from gpu_pz.rigid_bodies import Bodies
from tests.physics.sandpit import FLOOR, JOINTS, MOVING, WEDGE, Body, G, Sandpit, about, floor, spec

WEIGHTLESS = {"gravity": [0, 0, 0]}


def on_body(body, value):
    values = np.zeros((1, MOVING, 3), np.float32)
    values[0, body] = value
    return values


def joints(*pairs):
    return np.int32([[*pairs, *[(0, 0)] * (JOINTS - len(pairs))]])


def locks(*bodies):
    return np.isin(np.arange(MOVING), bodies)[None]


def is_asleep(pit):
    return pit["body_still_for"][0] >= 0.2


def test_a_load_acts_on_the_mass_and_the_scaled_inertia(device):
    pit = Sandpit(([Body(mass=3, inertia_scale=2)], []), device=device, **WEIGHTLESS)
    pit.set(force=on_body(0, [6, 0, 0]), torque=on_body(0, [0, 2, 0]))
    pit.run(1)
    assert pit["body_velocity"][0, 0] == pytest.approx([2, 0, 0], abs=1e-4)
    assert pit["body_spin"][0, 0] == pytest.approx([0, 0.5, 0], abs=1e-4)


def test_the_inertia_follows_a_mass_that_is_written(device):
    pit = Sandpit(([Body()], []), device=device, **WEIGHTLESS)
    pit.set(body_mass=np.full((1, MOVING), 100), torque=on_body(0, [0, 0, 1]))
    assert pit.run(1)["body_spin"][0, 0, 2] == pytest.approx(0.015, rel=1e-3)


def test_sleep_does_not_cancel_a_gentle_push_or_a_gentle_fall(device):
    pit = Sandpit(
        ([Body((0, 0, 1), mass=100, friction=0), Body((0, 9, 9))], [floor()]),
        device=device,
        gravity=[0, 0, -0.09],
    )
    pit.set(force=on_body(0, [9, 0, 0]))
    assert pit.run(10).position[0, :2] == pytest.approx(
        np.array([[4.5, 0, 1], [0, 9, 4.5]]), abs=0.01
    )


def test_an_upright_wedge_rests_on_its_lowest_corner(device):
    turns = Rotation.random(64, rng=np.random.default_rng(0))
    wedges = [Body((0, 0, 3), (2, 3, 2), WEDGE, turn, upright=True) for turn in turns]
    pit = Sandpit(*[([wedge], [floor()]) for wedge in wedges], device=device).run(2)
    assert pit.corners()[:, 0, :, 2].min(1) == pytest.approx(0, abs=0.005)


def test_bodies_know_what_they_touch_even_asleep(device):
    others = [Body((0, 0, 3)), Body((2.1, 0, 1)), Body((-2.2, 2.2, 1), turn=about("z", 45))]
    pit = Sandpit(([Body((0, 0, 1)), *others], [floor(), Body((0, -2, 1))]), device=device).run(1)
    assert is_asleep(pit)[0]
    assert np.flatnonzero(pit["touching"][0]).tolist() == [0, 1, MOVING, MOVING + 1]


def test_damping_takes_speed_away_at_its_rate(device):
    pit = Sandpit(([Body(velocity=(4, 0, 0))], []), device=device, **WEIGHTLESS)
    pit.set(body_damping=np.full((1, MOVING), 2, np.float32))
    assert pit.run(1)["body_velocity"][0, 0, 0] == pytest.approx(4 * np.exp(-2), rel=0.03)


def test_an_upright_body_turns_only_about_z(device):
    pair = [Body((0, 0, 1), upright=True), Body((-3, 0.9, 2.5), velocity=(15, 0, 0), mass=5)]
    pit = Sandpit((pair, [floor()]), device=device).run(1)
    w, x, y, z = pit["body_orientation"][0, 0]
    assert (x, y) == (0, 0)
    assert abs(w * z) > 0.01
    assert pit.position[0, 0, 0] > 3


def test_a_locked_body_hangs_where_it_is_until_it_is_freed(device):
    pit = Sandpit(([Body((0, 0, 5)), Body((0, 0, 8))], [floor()]), device=device)
    pit.set(wanted_locks=locks(0), force=on_body(0, [50, 0, 0]))
    assert pit.run(2).position[0, 0].tolist() == [0, 0, 5]
    assert pit.position[0, 1, 2] == pytest.approx(7, abs=0.01)
    assert is_asleep(pit)[1]
    pit.set(wanted_locks=locks(), force=on_body(0, 0))
    assert pit.run(3).position[0, :2, 2] == pytest.approx([1, 3], abs=0.02)


def test_a_sleeper_wakes_for_a_load_a_speed_or_a_blow(device):
    scene = [Body((x, 0, 1)) for x in (0, 10, 20, 23, 25)], [floor()]
    pit = Sandpit(scene, device=device).run(1)
    before = pit.position[0]
    assert is_asleep(pit)[:5].all()
    np.testing.assert_array_equal(pit.run(1).position[0], before)
    pit.set(force=on_body(0, [0, 10, 0]), body_velocity=on_body(2, [12, 0, 0]))
    moved = np.linalg.norm(pit.run(0.4).position[0] - before, axis=1)[:5]
    assert (moved > 0.1).tolist() == [True, False, True, True, True]
    assert pit.position[0, :5, 2] == pytest.approx(1, abs=0.01)


def test_a_sleeper_falls_when_what_it_lay_on_slides_away(device):
    scene = [Body((0, 0, 1), friction=0), Body((0, 0, 3), upright=True)], [floor()]
    pit = Sandpit(scene, device=device).run(1)
    pit.set(body_velocity=on_body(0, [30, 0, 0]))
    assert pit.run(2).position[0, 1] == pytest.approx([0, 0, 1], abs=0.01)


def relative_pose(pit, first, second):
    axes, position = pit.axes[0], pit.position[0]
    return axes[first].T @ np.c_[axes[second], position[second] - position[first]]


@pytest.mark.parametrize("ends", [(0, 1), (1, 0)])
@pytest.mark.parametrize("upright", [(False, False), (True, False), (True, True)])
def test_a_joint_keeps_the_pose_of_a_long_heavy_arm(ends, upright, device):
    hand = Body(upright=upright[0])
    arm = Body((5, 1, 0.5), (8, 1.5, 2), turn=about("z", 25), mass=10, upright=upright[1])
    pit = Sandpit(([hand, arm], []), device=device, **WEIGHTLESS)
    before = relative_pose(pit, 0, 1)
    pit.set(wanted_joints=joints(ends), force=on_body(0, [20, 40, 10]), torque=on_body(0, 60))
    for _ in range(50):
        pit.step()
        assert relative_pose(pit, 0, 1) == pytest.approx(before, abs=0.01)
    assert pit.momentum()[0] == pytest.approx([40, 80, 20], rel=1e-3)


@pytest.mark.parametrize("ends", [(0, MOVING), (MOVING, 0)])
def test_a_body_hangs_from_a_static_one_until_it_is_released(ends, device):
    pit = Sandpit(([Body((4, 0, 0))], [Body()]), device=device)
    pit.set(wanted_joints=joints(ends))
    assert pit.run(1).position[0, 0] == pytest.approx([4, 0, 0], abs=1e-3)
    pit.set(wanted_joints=joints())
    assert pit.run(1).position[0, 0, 2] == pytest.approx(-G / 2, rel=0.02)


def test_a_joint_that_is_used_again_drops_what_hung_from_it(device):
    pit = Sandpit(([Body((4, 0, 0)), Body((-4, 0, 0))], [Body()]), device=device)
    pit.set(wanted_joints=joints((MOVING, 0)), wanted_locks=locks(1))
    pit.run(1).set(wanted_joints=joints((MOVING, 1)))
    assert pit.run(1).position[0, 0, 2] == pytest.approx(-G / 2, rel=0.02)


@pytest.mark.parametrize(("side", "mass"), [(1, 2), (1, 3), (2, 10)])
def test_two_joints_in_a_row_hold_a_weight_out(side, mass, device):
    arm = [Body((3, 0, 0), [side] * 3), Body((6, 0, 0), [side] * 3, mass=mass)]
    pit = Sandpit((arm, [Body()]), device=device)
    pit.set(wanted_joints=joints((MOVING, 0), (0, 1)))
    for _ in range(100):
        pit.step()
        assert pit.position[0, 1] == pytest.approx([6, 0, 0], abs=0.1)


def test_a_fast_body_does_not_pass_through_a_thin_wall(device):
    shots = [Body(size=(0.3, 0.3, 0.3), turn=about("z", 30), velocity=(v, 0, 0)) for v in (30, 300)]
    wall = Body((7.3, 0, 0), (0.1, 900, 900))
    pit = Sandpit(*[([shot], [wall]) for shot in shots], device=device, **WEIGHTLESS).run(1)
    assert (pit.position[:, 0, 0] < 7.3).all()


def test_a_body_does_not_trip_on_the_seam_of_two_slabs(device):
    slabs = [Body((x, 0, -1), (6, 4, 2), friction=0) for x in (0, 6, 12, 18)]
    pit = Sandpit(([Body((0, 0, 0.998), velocity=(8, 0, 0))], slabs), device=device).run(2)
    assert pit.position[0, 0] == pytest.approx([16, 0, 1], abs=0.01)


def test_bodies_that_start_inside_each_other_part_and_gain_no_speed(device):
    pit = Sandpit(([Body(), Body((0.3, 0.1, 0))], []), device=device, **WEIGHTLESS).run(1)
    assert pit.position[0, 1, 0] - pit.position[0, 0, 0] == pytest.approx(2, abs=0.01)
    assert not pit["body_velocity"].any()


@pytest.mark.parametrize("wrong", [{"mass": 0}, {"size": (1, 0, 1)}, {"shape": FLOOR}])
def test_a_body_that_cannot_move_is_refused_a_moving_slot(wrong):
    with pytest.raises(AssertionError, match="with a size and a mass"):
        Sandpit(([Body(**wrong)], [])).step()


@pytest.mark.parametrize(
    "wrong",
    [
        {"friction": -0.5},
        {"restitution": 3},
        {"shape": 7},
        {"size": (1, -1, 1)},
        {"position": (1e30, 0, 0)},
    ],
)
def test_even_a_static_body_must_make_sense(wrong):
    with pytest.raises(AssertionError, match="Finite, not negative"):
        Sandpit(([], [Body(**wrong)]))


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"extra_lock": [MOVING]}, "body < MOVING_BODIES"),
        ({"extra_lock": [-1]}, "body >= 0"),
        ({"wanted_joints": joints((0, -1))}, "is_body.second"),
        ({"body_mass": np.zeros((1, MOVING))}, "with a size and a mass"),
        ({"force": on_body(0, 3e38)}, "Its load and its speed"),
    ],
)
def test_a_wrong_body_or_load_is_reported_before_it_does_harm(fields, complaint):
    pit = Sandpit(([Body()], []))
    pit.set(**fields)
    with pytest.raises(AssertionError, match=complaint):
        pit.step()


def test_too_many_contacts_are_reported():
    # All 36 pairs, and each body against 7 more: 99, where there is room for 92.
    crowd = Sandpit(([Body()] * MOVING, [Body()] * 7))
    with pytest.raises(AssertionError, match="Raise `contacts=`"):
        crowd.step()


def test_sizes_are_checked():
    with pytest.raises(ValueError, match="static must be from 0 to 56"):
        Bodies(moving=200, static=57)
    with pytest.raises(ValueError, match="moving must be from 1"):
        Bodies(moving=0)
    with pytest.raises(TypeError, match="contacts must be a whole number"):
        Bodies(moving=1, contacts="many")


def test_a_game_that_is_not_cooperative_is_told_so():
    with pytest.raises(RuntimeError, match="needs cooperative=True"):
        gpu_pz.make(dataclasses.replace(spec(), cooperative=False), device="cpu")
