"""The 3D pictures of Escape Room and Hide and Seek."""

import dataclasses
import itertools

import numpy as np
import pytest

import gpu_pz
from gpu_pz.drawing import Palette
from gpu_pz.envs._madrona.drawing import _phase
from gpu_pz.envs._madrona.hide_and_seek import FIRST_PAID_STEP
from gpu_pz.envs._madrona.solids import BOX, WEDGE, Solid, Stage, solids_in
from gpu_pz.envs._madrona.view import Camera, View
from tests.helpers import make

GAMES = ["escape_room_v0", "hide_and_seek_v0"]
UNTURNED = (1, 0, 0, 0)
# From (0, -20, 0) along +y, with x = 0 and z = 0 at the middle and 4 pixels to a unit there.
LEVEL = Camera((64, 64), (0, 0, 0), yaw=0, pitch=0, distance=20, scale=4)
STAND = [5, 5, 5, 0, 0]
FIRST_BOX, FIRST_RAMP, FIRST_DOOR = 5, 14, 7


def started(game, num_envs=1):
    """An env whose `render` gives the values, and the function that draws them."""
    spec = gpu_pz.spec(game)
    env = make(dataclasses.replace(spec, draw=dict), num_envs, autoreset="disabled")
    env.reset(seed=0)
    return env, spec.draw


def scene(game):
    env, draw = started(game)
    return {name: np.array(value) for name, value in env.render().items()}, draw


def where(frame, color):
    """The rows and columns of a colour, between the heading and the legend."""
    return np.argwhere((frame[30:-30] == color).all(axis=2))


def upright_square(y, half):
    return [(-half, y, -half), (half, y, -half), (half, y, half), (-half, y, half)]


def test_a_nearer_polygon_hides_a_farther_one_and_looks_larger():
    for order in itertools.permutations([(-10, 1, Palette.RED), (20, 8, Palette.BLUE)]):
        view = View(LEVEL)
        for y, half, color in order:
            view.polygon(upright_square(y, half), color)
        row = view.pixels()[32]
        assert (row == Palette.RED).all(axis=1).sum() == 16
        assert (row == Palette.BLUE).all(axis=1).sum() == pytest.approx(32 - 16, abs=1)


def test_walls_that_cross_each_hide_half_of_the_other():
    view = View(LEVEL)
    for lean, color in ((1, Palette.RED), (-1, Palette.BLUE)):
        view.polygon([(x, lean * x, z) for x, _, z in upright_square(0, 5)], color)
    row = view.pixels()[32]
    assert (row[20:31] == Palette.RED).all()
    assert (row[33:44] == Palette.BLUE).all()


def test_only_what_is_in_front_of_the_camera_shows():
    view = View(LEVEL)
    view.polygon(upright_square(-30, 5), Palette.RED)
    view.polygon([(x, z, -1) for x, _, z in upright_square(0, 1e4)], Palette.GREEN)
    frame = view.pixels()
    assert (frame[:31] == Palette.PAPER).all()
    assert (frame[33:] == Palette.GREEN).all()


def test_a_body_is_cut_off_at_the_floor():
    def drawn(height, z):
        stage = Stage(LEVEL._replace(pitch=40))
        stage.solid(Solid(BOX, (4, 4, height), (0, 0, z), UNTURNED), Palette.RED)
        return stage.pixels()

    np.testing.assert_array_equal(drawn(6, -1), drawn(2, 1))
    assert (drawn(6, -3.1) == Palette.PAPER).all()


@pytest.mark.parametrize(("body", "shape"), [(FIRST_BOX, BOX), (FIRST_RAMP, WEDGE)])
def test_a_body_at_any_angle_is_drawn_where_the_lidar_finds_it(body, shape):
    count, rng = 24, np.random.default_rng(0)
    env, _ = started("hide_and_seek_v0", count)
    turns = rng.normal(size=(count, 4))
    env.state["body_shape"][:, 1:-1] = 0
    env.state["body_shape"][:, body] = shape
    env.state["body_locked"][:, body] = True
    env.state["body_size"][:, body] = 4, 6, 3
    env.state["body_position"][:, [0, body]] = (0, 0, 1), (0, 8, 1.2)
    env.state["body_orientation"][:, 0] = UNTURNED
    env.state["body_orientation"][:, body] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    lidar = env.step(np.tile(STAND, (count, 5, 1))).obs[:, 0, -30:]
    assert (lidar[:, 0] > 0).all()
    for index, ray in itertools.product(range(count), (-2, -1, 0, 1, 2)):
        solids, yaw = solids_in(env.render(index)), np.radians(12 * ray)
        target = np.add(solids[0].position, (-np.sin(yaw), np.cos(yaw), 0))
        stage = Stage(Camera((4, 4), tuple(target), 12 * ray, 0, distance=1, scale=1e4))
        stage.solid(solids[body], Palette.RED)
        nearness = stage._nearness[4, 4]
        assert (nearness and 1 / nearness) == pytest.approx(lidar[index, ray], abs=0.01)


def test_an_agents_arrow_points_the_way_that_it_walks():
    env, draw = started("hide_and_seek_v0")
    env.state["body_shape"][0, 1:-1] = 0
    for yaw in (0.3, 2, 4):
        env.state["body_position"][0, 0] = 0, 0, 1
        env.state["body_orientation"][0, 0] = np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)
        before = draw(env.render())
        for _ in range(10):
            env.step([[[5, 10, 5, 0, 0], *[STAND] * 4]])
        top = where(before, Palette.BLUE)
        way = where(draw(env.render()), Palette.BLUE).mean(axis=0) - top.mean(axis=0)
        arrow = where(before, Palette.WHITE)
        arrow = arrow[arrow[:, 0] < top[:, 0].max() - 1]
        # An arrowhead tails off towards its point.
        along = (arrow - arrow.mean(axis=0)) @ way
        assert (along**3).mean() > 0


@pytest.mark.parametrize(("team", "color"), [(1, Palette.RED), (2, Palette.BLUE)])
@pytest.mark.parametrize("body", [FIRST_BOX, FIRST_RAMP])
def test_a_lock_has_its_teams_colour(body, team, color):
    values, draw = scene("hide_and_seek_v0")
    before = len(where(draw(values), color))
    values["locked_by"][body - FIRST_BOX] = team
    assert len(where(draw(values), color)) > before + 50


def test_a_sight_line_joins_the_seeker_to_the_hider_that_it_sees():
    values, draw = scene("hide_and_seek_v0")
    values["body_shape"][FIRST_BOX:] = 0
    values["body_position"][:5, :2] = (0, 15), (-15, 0), (15, 0), (0, -15), (0, 0)
    unseen = draw(values)
    for hider, side in ((1, -1), (2, 1)):
        values["sightings"][:] = False
        values["sightings"][1, hider] = True
        frame = draw(values)
        rows, columns = where(np.where(frame == unseen, 0, frame), Palette.RED).T
        assert (side * (columns - 320) > 0).all()
        assert len(set(columns)) > 150
        assert np.ptp(rows) < 100


def test_the_countdown_is_the_one_that_agents_observe():
    env, _ = started("hide_and_seek_v0")
    for step in range(1, 100):
        left = int(env.step([[STAND] * 5]).obs[0, 0, 0])
        heading, _ = _phase(FIRST_PAID_STEP - step, np.zeros(3, bool))
        assert heading.endswith(f"seekers move in {left}" if left else "none is seen")


def test_a_pressed_button_turns_green_and_an_open_door_sinks_from_sight():
    values, draw = scene("escape_room_v0")
    shut = draw(values)
    assert not len(where(shut, Palette.GREEN))
    values["button_pressed"][0, 0] = True
    pressed = draw(values)
    assert len(where(pressed, Palette.GREEN)) > 100
    values["door_open"][:] = True
    values["body_position"][FIRST_DOOR : FIRST_DOOR + 3, 2] -= 4.8
    opened = draw(values)
    assert len(where(opened, Palette.GREEN)) > len(where(pressed, Palette.GREEN)) + 500

    def purple(frame):
        red, green, blue = frame[30:-30].astype(int).transpose(2, 0, 1)
        return ((blue > green + 40) & (red > green + 15)).sum()

    assert purple(shut) > 2000
    assert purple(opened) == 0


@pytest.mark.parametrize(("game", "held"), list(zip(GAMES, (2, FIRST_BOX), strict=True)))
def test_a_grip_and_the_players_seat_are_marked(game, held):
    values, draw = scene(game)
    free = draw(values)
    assert not len(where(free, Palette.ORANGE))
    first, second = (where(draw(values | {"play.seat": k}), Palette.ORANGE) for k in (0, 1))
    assert np.abs(first.mean(axis=0) - second.mean(axis=0)).max() > 10
    values["joint_bodies"][1] = 1, held
    assert len(where(draw(values), Palette.INK)) > len(where(free, Palette.INK)) + 20


@pytest.mark.parametrize("game", GAMES)
def test_a_picture_does_not_depend_on_those_before_it(game):
    env, draw = started(game, 6)
    forwards = [draw(env.render(index)) for index in range(6)]
    assert len({frame.tobytes() for frame in forwards}) == 6
    for index in reversed(range(6)):
        np.testing.assert_array_equal(draw(env.render(index)), forwards[index])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("game", GAMES)
def test_any_state_can_be_drawn(game):
    values, draw = scene(game)
    shape, rng = draw(values).shape, np.random.default_rng(0)
    odd = [0, 1e-30, -3, 60, -90, 1e6, 3e38, -3e38, np.inf, -np.inf, np.nan]

    def spoiled(value, share):
        if value.dtype.kind != "f":
            return rng.integers(0, 3, value.shape).astype(value.dtype)
        return np.where(rng.random(value.shape) < share, rng.choice(odd, value.shape), value)

    states = [{name: np.zeros_like(value) for name, value in values.items()}]
    for share in (0.05, 0.1, 0.2, 0.3, 0.5, 1):
        states.append({name: spoiled(value, share) for name, value in values.items()})
    for state in states:
        assert draw(state | {"play.seat": 0}).shape == shape
