"""Escape Room's rules, without its physics. A set holds every right answer."""

import itertools

import numpy as np

from tests.originals.madrona_bodies import (
    MISS,
    SLACK,
    UP,
    Range,
    about,
    angle,
    at_least,
    exactly,
    free_motion,
    held_bodies,
    overlap,
    yaw_of,
)

STEPS, SECONDS = 200, 0.04
ROOM_LENGTH, DOOR_HEIGHT = 40 / 3, 4.375
AGENTS, CUBES, DOORS = range(2), range(2, 7), range(7, 10)
END_WALLS, OUTER_WALLS = range(10, 16), range(16, 19)
CUBES_OF_ROOM = ((), (2, 3, 4), (5, 6))
NOTHING, BUTTON, CUBE, WALL, AGENT, DOOR = range(6)


def base(scene, agent):
    return scene.origin[agent] - UP


def stride(scene, agent, action):
    """The step and the turn of an agent that meets nothing."""
    heading = yaw_of(scene.axes[agent]) - np.radians(45) * action[1]
    force = action[0] * 1000 / 3 * np.array([-np.sin(heading), np.cos(heading)])
    return free_motion(force, 1, SECONDS), free_motion((action[2] - 2) * 160, 2 / 3, SECONDS)


def door_base(z, is_open):
    """Where a step takes the foot of a door."""
    if is_open:
        return z - 1.2 if z > -4.5 else z
    return min(z + 1.2, 0)


def grab(scene, agent, held):
    if held is not None:
        return {None}
    reached = scene.in_reach(agent, base(scene, agent), 2)
    return {body if body in CUBES else None for body in reached}


def pressed(scene, button):
    volume = np.array([*(button - 0.65), 0]), np.array([*(button + 0.65), 0.25])
    return at_least(max(overlap(volume, scene.bounds(body)) for body in (*AGENTS, *CUBES)), 0)


def door_is_open(room, was_open, buttons):
    return all(buttons) or (was_open and room != 2)


def best_y(scene, best):
    return np.maximum(best, np.minimum(scene.origin[:2, 1], 80))


def rewards(gain, bests):
    """Positions are given, so a gain is exact. The distance between the bests is rounded."""
    if gain <= 0:
        return {-0.005}
    return {0.05 * gain * (1.25 if near else 1) for near in at_least(2, abs(bests[0] - bests[1]))}


def kind_of(body):
    kinds = {AGENT: AGENTS, CUBE: CUBES, DOOR: DOORS, NOTHING: (MISS,)}
    return next((kind for kind, bodies in kinds.items() if body in bodies), WALL)


def _polar(scene, agent, point):
    right, ahead, _ = scene.in_axes_of(agent, np.append(point[:2] - scene.origin[agent, :2], 0))
    distance = np.hypot(right, ahead)
    bearing = angle(np.arctan2(right, ahead), SLACK / max(distance, SLACK / 4), np.pi)
    return [about(distance / 40, SLACK / 40), bearing]


def _observation(scene, state, steps, agent, room, lidar):
    x, y, z = base(scene, agent)
    holding = [body is not None for body in held_bodies(state)]
    own = (x / 10, y / ROOM_LENGTH - room, x / 40, y / 40, z / 40, state["best_y"][agent] / 40)
    values = [about(value, SLACK / 40) for value in own]
    values += [angle(yaw_of(scene.axes[agent]), SLACK / 10, np.pi), *exactly(holding[agent])]
    values += _polar(scene, agent, scene.origin[1 - agent]) + exactly(holding[1 - agent])
    things = [(button, BUTTON) for button in state["button_position"][room]]
    things += [(scene.origin[cube], CUBE) for cube in CUBES_OF_ROOM[room]]
    for point, kind in things:
        values += [*_polar(scene, agent, point), about(kind / 6, 1e-7)]
    values += exactly(0, 1, 0) * (6 - len(things))
    values += _polar(scene, agent, scene.origin[DOORS[room]]) + exactly(state["door_open"][room])
    for hit in lidar:
        kinds = [kind_of(body) / 6 for body in hit.bodies]
        values.append(Range(hit.distance.low / 40, hit.distance.high / 40))
        values.append(Range(min(kinds) - 1e-7, max(kinds) + 1e-7))
    return [*values, about((STEPS - steps) / STEPS, 1e-7), *exactly(agent)]


def observations(scene, state, steps, agent):
    """The 94 ranges, for each room that the agent may be counted in."""
    y = scene.origin[agent, 1]
    passed = itertools.product(at_least(y, ROOM_LENGTH), at_least(y, 2 * ROOM_LENGTH))
    lidar = scene.lidar(agent, base(scene, agent) + 0.5 * UP)
    return [_observation(scene, state, steps, agent, sum(ends), lidar) for ends in passed]
