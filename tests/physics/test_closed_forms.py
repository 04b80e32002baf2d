"""Scenes whose outcome is known exactly. MuJoCo plays the same ones, as a second opinion."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.physics.sandpit import (
    BOX,
    FLOOR,
    MOVING,
    RAYS,
    WEDGE,
    Body,
    G,
    Sandpit,
    about,
    floor,
    own_corners,
)

mujoco = pytest.importorskip("mujoco")

STEEP = np.degrees(np.arctan2(2, 3))
# Sleep must not be what holds a body.
asleep_or_not = pytest.mark.parametrize("wake", [False, True])


def in_mujoco(moving, static):
    """With the cone of friction and the short steps at which it is near the exact answers."""
    spec = mujoco.MjSpec()
    spec.option.gravity, spec.option.timestep = [0, 0, -G], 0.002
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    for place, body in enumerate([*moving, *static]):
        frame = spec.worldbody.add_body(pos=body.position, quat=np.roll(body.turn.as_quat(), 1))
        geom = frame.add_geom(size=np.divide(body.size, 2), friction=[body.friction, 0, 0])
        kinds = {BOX: "mjGEOM_BOX", WEDGE: "mjGEOM_MESH", FLOOR: "mjGEOM_PLANE"}
        geom.type = getattr(mujoco.mjtGeom, kinds[body.shape])
        if body.shape == WEDGE:
            corners = np.unique(own_corners(WEDGE, body.size), axis=0)
            geom.meshname = spec.add_mesh(name=f"wedge {place}", uservert=corners.ravel()).name
        if place < len(moving):
            geom.mass = body.mass
            frame.add_freejoint()
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qvel = np.ravel([[*body.velocity, *body.turn.inv().apply(body.spin)] for body in moving])
    mujoco.mj_forward(model, data)
    return model, data


def travels(scene, seconds, device, wake=False):
    """How far each moving body goes, here and in MuJoCo."""
    starts = np.array([body.position for body in scene[0]])
    ours = Sandpit(scene, device=device).run(seconds, wake).position[0, : len(starts)]
    model, data = in_mujoco(*scene)
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    return ours - starts, data.qpos.reshape(-1, 7)[:, :3] - starts


def on_a_slope(degrees):
    tilt = about("x", degrees)
    return [Body(tilt.apply([0, 0, 1.5]), turn=tilt)], [Body(size=(40, 40, 1), turn=tilt)]


@pytest.mark.parametrize("degrees", [0, 45])
def test_a_slide_is_as_long_in_every_direction(degrees, device):
    way = about("z", degrees).apply([1, 0, 0])
    ours, mujocos = travels(([Body((0, 0, 1), velocity=5 * way)], [floor()]), 2, device)
    exact = 5**2 / (2 * 0.5 * G)
    assert np.linalg.norm(ours[0] - exact * way) < 0.03 * exact
    assert np.linalg.norm(ours - mujocos) < 0.03 * exact


def test_a_box_slides_down_a_steep_slope(device):
    ours, mujocos = travels(on_a_slope(STEEP), 2, device)
    assert np.linalg.norm(ours) == pytest.approx(2.718, rel=0.03)
    assert np.linalg.norm(ours - mujocos) < 0.03 * 2.718


def test_a_box_slides_down_a_wedge_as_down_any_slope(device):
    tilt = about("x", STEEP)
    wedge = Body((0, 5, -10 / 3), (6, 30, 20), WEDGE)
    ours, _ = travels(([Body(tilt.apply([0, 0, 1]), turn=tilt)], [wedge]), 2, device)
    assert np.linalg.norm(ours[0] - tilt.apply([0, -2.718, 0])) < 0.03 * 2.718


@asleep_or_not
def test_a_box_stays_on_a_gentle_slope(wake, device):
    for travel in travels(on_a_slope(20), 2, device, wake):
        assert np.linalg.norm(travel) < 0.01


STACKS = {
    "three": [Body((0, 0, z)) for z in (1, 3, 5)],
    "six": [Body((0, 0, z)) for z in (1, 3, 5, 7, 9, 11)],
    "askew": [Body((0.2 * z, 0, z), turn=about("z", 20 * z)) for z in (1, 3, 5)],
    "top-heavy": [Body((0, 0, 1)), Body((0, 0, 3), mass=13)],
    "wedge on a box": [Body((0, 0, 1), (4, 4, 2)), Body((0, 0, 2 + 2 / 3), (2, 3, 2), WEDGE)],
}


@asleep_or_not
@pytest.mark.parametrize("name", STACKS)
def test_a_stack_stands(name, wake, device):
    for travel in travels((STACKS[name], [floor()]), 8, device, wake):
        assert np.linalg.norm(travel, axis=1).max() < 0.02


def test_a_box_tips_only_once_its_centre_is_past_the_edge(device):
    table = Body((-5, 0, 0), (10, 10, 2))
    pit = Sandpit(*[([Body((x, 0, 2))], [table]) for x in (-0.05, 0.05)], device=device).run(4)
    assert pit.position[0, 0] == pytest.approx([-0.05, 0, 2], abs=0.01)
    assert pit.position[1, 0, 2] < -5


def test_two_edges_that_cross_hold_each_other(device):
    ridge = Body(size=(8, 2, 2), turn=about("x", 45))
    plank = Body((0, 0, 3), (2, 8, 2), turn=about("y", 45))
    height = Sandpit(([plank], [ridge]), device=device).run(0.4).position[0, 0, 2]
    assert height == pytest.approx(2 * np.sqrt(2), abs=0.01)


@pytest.mark.parametrize("restitution", [0, 0.3, 0.8])
def test_a_bounce_keeps_its_share_of_the_speed(restitution, device):
    bouncy = {"restitution": restitution, "friction": 0}
    pair = [Body((0, 0, 0), velocity=(6, 0, 0), **bouncy), Body((3, 0, 0), mass=2, **bouncy)]
    pit = Sandpit((pair, []), device=device, gravity=[0, 0, 0]).run(1)
    exact = [2 - 4 * restitution, 2 + 2 * restitution]
    assert pit["body_velocity"][0, :2, 0] == pytest.approx(exact, abs=0.03)


def test_a_spinning_box_stops_as_its_corners_friction_says(device):
    pit = Sandpit(([Body((0, 0, 1), spin=(0, 0, 5))], [floor()]), device=device).run(1)
    braking = 0.5 * G * np.sqrt(2) / (2 / 3)
    turned = Rotation.from_matrix(pit.axes[0, 0]).as_rotvec()
    assert turned == pytest.approx([0, 0, 5**2 / (2 * braking)], rel=0.03, abs=1e-3)


@pytest.mark.parametrize("shape", [BOX, WEDGE])
def test_a_body_tumbles_as_in_mujoco(shape, device):
    body = Body(size=(4, 1.5, 2.5), shape=shape, turn=about("x", 30), spin=(3, 1, 2))
    pit = Sandpit(([body], []), device=device).run(2)
    model, data = in_mujoco([body], [])
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    mujoco.mj_step(model, data, 1000)
    mujoco.mj_forward(model, data)
    assert pit.axes[0, 0] == pytest.approx(data.xmat[1].reshape(3, 3), abs=0.01)


def test_rays_hit_what_mujocos_do(device):
    rng = np.random.default_rng(0)

    def anything():
        place, size = rng.uniform(-5, 5, 3), rng.uniform(1, 4, 3)
        return Body(place, size, rng.choice([BOX, WEDGE]), Rotation.random(rng=rng))

    ground = [floor(position=(0, 0, -9))]
    scenes = [([anything() for _ in range(MOVING)], ground) for _ in range(16)]
    # The eyes are outside every body, since MuJoCo's rays hit one from inside.
    eyes = np.float32(Rotation.random(16, rng=rng).apply([8, 0, 0]) * [2, 2, 0] + [0, 0, 9])
    rays = np.float32(rng.uniform(-5, 5, (16, RAYS, 3)) - eyes[:, None])
    rays[:, -1] *= -1
    pit = Sandpit(*scenes, device=device, seconds=0)
    pit.set(eye=eyes, rays=rays)
    found, kinds = pit.step().obs[:, 0], []
    for scene, eye, fan, hits in zip(scenes, eyes, rays, found, strict=True):
        model, data = in_mujoco(*scene)
        model.geom_size[-1, :2] = 0  # An endless plane.
        for ray, (body, distance) in zip(np.float64(fan), hits, strict=False):
            geom, unit = np.zeros(1, np.int32), ray / np.linalg.norm(ray)
            far = mujoco.mj_ray(model, data, np.float64(eye), unit, None, 1, -1, geom)
            assert (body, distance) == pytest.approx((geom[0], far if far >= 0 else 100), abs=1e-4)
            kinds.append([*scene[0], *scene[1]][geom[0]].shape if far >= 0 else None)
    assert all(kinds.count(kind) > 10 for kind in (BOX, WEDGE, FLOOR, None))
    np.testing.assert_array_equal(found[:, RAYS], found[:, 0])


def test_a_ray_ignores_the_body_that_it_starts_in_and_stops_at_its_reach(device):
    row = [Body((x, 0, 0)) for x in (0, 5)] + [Body((-12, 0, 0))]
    pit = Sandpit((row, []), device=device, seconds=0, reach=10.5)
    rays = np.zeros((1, RAYS, 3), np.float32)
    rays[0, :2, 0] = 7, -1
    pit.set(rays=rays)
    assert pit.step().obs[0, 0, :3].tolist() == [[1, 4], [-1, 10.5], [-1, 10.5]]
