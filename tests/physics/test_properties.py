"""What holds of any scene, tried on seeded random ones."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.helpers import assert_same, make
from tests.physics.sandpit import BOX, MOVING, WEDGE, Body, Sandpit, corners_of, depths, floor


def debris(rng, restitution):
    return [
        Body(
            (x, y, rng.uniform(2, 8)),
            rng.uniform(0.7, 2.3, 3),
            rng.choice([BOX, WEDGE]),
            Rotation.random(rng=rng),
            mass=rng.uniform(0.5, 4),
            friction=rng.uniform(0, 1),
            restitution=restitution,
            velocity=rng.normal(0, 4, 3),
            spin=rng.normal(0, 3, 3),
        )
        for x, y in itertools.product((-4, 0, 4), repeat=2)
    ]


def wells(count, restitution):
    rng = np.random.default_rng(0)
    walls = [Body((x, 0, 50), (0.4, 14, 100)) for x in (-6.5, 6.5)]
    walls += [Body((0, y, 50), (14, 0.4, 100)) for y in (-6.5, 6.5)]
    return [(debris(rng, restitution), [*walls, floor()]) for _ in range(count)]


def overlaps(state):
    """The env and the two bodies of each pair whose bounds meet, and how deeply the bodies do."""
    corners, moving = corners_of(state), state["body_mass"].shape[1]
    low, high = corners.min(2), corners.max(2)
    near = ((low[:, :moving, None] < high[:, None]) & (high[:, :moving, None] > low[:, None])).all(
        3
    )
    solid = np.isin(state["body_shape"], (BOX, WEDGE))
    envs, first, second = np.nonzero(np.triu(near, 1) & solid[:, :moving, None] & solid[:, None])
    return envs, first, second, depths(corners[envs, first], corners[envs, second])


def lowest(state):
    moving = state["body_mass"].shape[1]
    heights = corners_of(state)[:, :moving, :, 2].min(2)
    return np.where(state["body_shape"][:, :moving] > 0, heights, 0).min(1)


@pytest.mark.parametrize("joined", [False, True])
def test_collisions_in_empty_space_keep_momentum(joined, device):
    rng = np.random.default_rng(1)
    scenes = [(debris(rng, 0.3), []) for _ in range(32)]
    for body in itertools.chain(*(moving for moving, _ in scenes)):
        body.position = np.multiply(body.position, [1, 1, 0.2])
        body.velocity = rng.normal(-1.5 * body.position, 0.5)
    pit = Sandpit(*scenes, device=device, gravity=[0, 0, 0])
    if joined:
        pit.set(wanted_joints=np.tile(np.int32([[0, 1], [5, 4]]), (32, 1, 1)))
    momentum, angular, energy = pit.momentum(), pit.angular_momentum(), pit.energy(0)
    scale = np.linalg.norm(pit.spin_momentum(), axis=2).sum(1)
    pit.run(2)
    assert pit.momentum() == pytest.approx(momentum, abs=1e-3)
    assert (np.linalg.norm(pit.angular_momentum() - angular, axis=1) < 0.02 * scale).all()
    assert (pit.energy(0) < 0.6 * energy).all()


def test_a_long_tumble_keeps_its_energy_and_its_angular_momentum(device):
    plank = Body(size=(8, 1.5, 2), spin=(3, 1, 2))
    wedge = Body(size=(2, 3, 2), shape=WEDGE, spin=(3, 10, 2))
    pit = Sandpit(([plank], []), ([wedge], []), device=device, gravity=[0, 0, 0])
    angular, energy = pit.angular_momentum(), pit.energy(0)
    pit.run(20)
    assert pit.angular_momentum() == pytest.approx(angular, abs=0.005)
    assert pit.energy(0) == pytest.approx(energy, rel=1e-3)


@pytest.mark.parametrize("restitution", [0, 0.3])
def test_debris_gains_no_energy_stays_apart_and_comes_to_rest(restitution, device):
    pit = Sandpit(*wells(32, restitution), device=device)
    energy = pit.energy()
    # Undoing an overlap can lift a body by a thousandth or two.
    slack = 1e-4 * energy
    for step in range(200):
        pit.step()
        before, energy = energy, pit.energy()
        assert (energy < before + slack).all()
        if step % 10 == 9:
            assert overlaps(pit.env.state)[3].max() < 0.06
            assert lowest(pit.env.state).min() > -0.02
    assert (abs(pit.position[:, :MOVING, :2]) < 6.3).all()
    assert overlaps(pit.env.state)[3].max() < 0.015
    assert (pit["body_still_for"] >= 0.2).mean() > 0.95


def test_a_scene_gives_the_same_bits_alone_as_in_a_batch_on_any_device(device):
    scenes = wells(19, 0.3)
    batch, alone = Sandpit(*scenes, device=device).run(2), Sandpit(scenes[11]).run(2)
    assert_same(
        {name: values[11] for name, values in batch.env.state.items()},
        {name: values[0] for name, values in alone.env.state.items()},
    )


def crosses_a_wall(before, state):
    """For each env, whether a body's centre went from one side of a wall to the other."""
    moving, after = state["body_mass"].shape[1], state["body_position"]
    half = state["body_size"][:, None, moving:] / 2
    was, now = (at[:, :moving, None] - after[:, None, moving:] for at in (before, after))
    within = abs(now) < half
    through = (was * now < 0) & (half <= 0.5) & within[..., [1, 0, 2]] & within[..., 2:]
    return (through[..., :2] & (state["body_shape"][:, :moving, None, None] > 0)).any((1, 2, 3))


@pytest.mark.parametrize("held", [1, 12], ids=["jittering", "pressing on"])
@pytest.mark.parametrize("game", ["escape_room_v0", "hide_and_seek_v0"])
@pytest.mark.parametrize("num_envs", [24, pytest.param(192, marks=pytest.mark.thorough)])
def test_in_long_random_play_nothing_sinks_or_passes_through_a_wall(game, held, num_envs, device):
    env = make(game, num_envs, device, autoreset="disabled")
    env.reset(seed=1)
    if game == "escape_room_v0":  # Among the cubes, which random play seldom reaches.
        env.state["body_position"][:, :2, 1] += 16
    # Hide and Seek keeps a 21st draw even if it puts a box across a wall.
    envs, _, second, depth = overlaps(env.state)
    fair = ~np.isin(np.arange(num_envs), envs[(depth > 0.01) & (second >= len(env.agents))])
    assert fair.mean() > 0.9
    for step in range(env.spec.time_limit):
        if step % held == 0:
            actions = env.sample_actions()
        else:
            actions[..., 3:] = 0
        before = np.array(env.state["body_position"])
        assert np.isfinite(env.step(actions).obs).all()
        assert not crosses_a_wall(before, env.state)[fair].any()
        if step % 20 == 19:
            envs, _, _, depth = overlaps(env.state)
            # Corners that clip each other may overlap for a substep, by what they move in one.
            assert depth[fair[envs]].max(initial=0) < 0.2
            assert lowest(env.state)[fair].min() > -0.02
