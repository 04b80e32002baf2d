"""Scripted play of Escape Room, by which its friction is matched to the original's."""

import numpy as np

from tests.helpers import make

STAND, DOORS, ROOM_LENGTH = [0, 0, 2, 0], slice(7, 10), 40 / 3


def start(num_envs, device="cpu"):
    env = make("escape_room_v0", num_envs, device, autoreset="disabled")
    env.reset(seed=0)
    return env


def everyone(env, action):
    return np.tile(action, (env.num_envs, 2, 1))


def drags(env, steps=10):
    """How far the first agent pulls one of room 1's cubes back, from a random place before them."""
    rng, count = np.random.default_rng(0), env.num_envs
    position = env.state["body_position"]
    door = position[:, DOORS][:, 1]
    position[:, 0, 0] = np.clip(door[:, 0] + rng.uniform(-4.2, 4.2, count), -8.9, 8.9)
    position[:, 0, 1] = door[:, 1] - 3.5 - rng.uniform(1.3, 1.9, count)
    yaw = rng.uniform(-0.12, 0.12, count)  # Its turns come in steps of 0.24.
    env.state["body_orientation"][:, 0] = np.c_[np.cos(yaw / 2), 0 * yaw, 0 * yaw, np.sin(yaw / 2)]
    env.step(everyone(env, [0, 0, 2, 1]))
    held = np.array(env.state["joint_bodies"][:, 0, 1])
    assert held.all()
    before = np.array(env.state["body_position"])
    for _ in range(steps):
        env.step(everyone(env, [3, 4, 2, 0]))
    moved = (env.state["body_position"] - before)[np.arange(count), held]
    return np.linalg.norm(moved[:, :2], axis=1)


def doors_opened_by_a_random_walk(count):
    """The share of episodes, by the original's rules and strides, with no physics."""
    rng, shape = np.random.default_rng(0), (count, 2)
    x, y = np.array([5, -5]) + rng.uniform(-3.75, 3.75, shape), rng.uniform(1.1, 2, shape)
    yaw = rng.uniform(-np.pi / 8, np.pi / 8, shape)
    button_x = rng.uniform(1.3, 8.7, (2, count, 1)) * np.reshape([-1, 1], (2, 1, 1))
    button_y = rng.uniform(ROOM_LENGTH / 4, ROOM_LENGTH - 1.65, (2, count, 1))
    opened = np.zeros(count, bool)
    for _ in range(200):
        stride = rng.integers(4, size=shape) * 0.333
        bearing = rng.integers(8, size=shape) * np.pi / 4 - yaw
        yaw += rng.integers(-2, 3, shape) * 0.239
        half = abs(np.cos(yaw)) + abs(np.sin(yaw))
        x = np.clip(x + stride * np.sin(bearing), half - 10, 10 - half)
        y = np.clip(y + stride * np.cos(bearing), half, ROOM_LENGTH - 1 - half)
        pressed = np.maximum(abs(x - button_x), abs(y - button_y)) < half + 0.65
        opened |= pressed.any(axis=2).all(axis=0)
    return opened.mean()


def towards_goals(env):
    """Each agent goes to its side's button until the door is open, and then just past the door."""
    state = env.state
    here = state["body_position"][:, :2, :2]
    envs = np.arange(env.num_envs)[:, None]
    room = np.clip(here[..., 1] // ROOM_LENGTH, 0, 2).astype(int)
    button = state["button_position"][envs, room, [1, 0]]
    door = state["body_position"][:, DOORS, :2][envs, room]
    to = np.where(state["door_open"][envs, room][..., None], np.add(door, [0, 2]), button) - here
    q = state["body_orientation"][:, :2]
    bearing = np.arctan2(to[..., 0], to[..., 1]) + 2 * np.arctan2(q[..., 3], q[..., 0])
    actions = everyone(env, STAND)
    actions[..., 0] = np.minimum(np.round(np.linalg.norm(to, axis=2) * 3), 3)
    actions[..., 1] = np.round(bearing / (np.pi / 4)) % 8
    return actions


def steps_to_pass(env):
    """Shaped [env, agent, door], and infinite for a door that an agent never passes."""
    passed = np.full((env.num_envs, 2, 3), np.inf)
    for step in range(1, 201):
        env.step(towards_goals(env))
        beyond = env.state["best_y"][..., None] > ROOM_LENGTH * np.arange(1, 4)
        passed = np.where(beyond, np.minimum(passed, step), passed)
    return passed
