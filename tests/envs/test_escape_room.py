from collections import Counter

import numpy as np
import pytest

from tests.envs.madrona_tools import (
    LEVELS,
    assert_episodes_follow_from_the_seed,
    assert_stride,
    assert_uniform,
    count_loose,
    is_free,
    put,
    skip_to,
    worlds,
)
from tests.helpers import make, quick_only
from tests.originals import madrona_escape_room as rules
from tests.originals.madrona_bodies import BOX, FLOOR, held_bodies, outside, rotation, yaw_of
from tests.originals.madrona_escape_room import AGENTS, CUBES, DOOR_HEIGHT, DOORS, ROOM_LENGTH

STAND, FORWARD, GRAB = [0, 0, 2, 0], [3, 0, 2, 0], [0, 0, 2, 1]


def start(num_envs=1, seed=0):
    env = make("escape_room_v0", num_envs, autoreset="disabled")
    env.reset(seed=seed)
    return env


class Referee:
    """Steps an env, holds all but its physics to the reference, and counts the cases met."""

    def __init__(self, env):
        self.env, self.met = env, Counter()
        for world, obs in zip(worlds(env), env.observe().obs, strict=True):
            self.check_observations(*world, obs)

    def step(self, actions):
        actions = np.reshape(actions, self.env.action_shape)
        earlier = worlds(self.env)
        ts = self.env.step(actions)
        for i, (before, after) in enumerate(zip(earlier, worlds(self.env), strict=True)):
            self.check_strides(before, after, actions[i])
            self.check_door_motion(*before, after[1])
            self.check_grabs(*before, after[0], actions[i])
            self.check_buttons(before[0], *after)
            self.check_rewards(before[0], *after, ts.reward[i], ts.info["doors_passed"][i])
            self.check_observations(*after, ts.obs[i])
            assert ts.done[i] == (after[0]["engine.steps"] == rules.STEPS)
        return ts

    def check_strides(self, before, after, actions):
        for agent in AGENTS:
            if is_free(agent, before, after):
                expected = rules.stride(before[1], agent, actions[agent])
                assert_stride(before[1], after[1], agent, expected)
                self.met["a free stride"] += 1
        assert not after[0]["body_velocity"][:2, :2].any()
        assert not after[0]["body_spin"][:2].any()
        assert (after[0]["body_velocity"][:2, 2] <= 0).all()

    def check_door_motion(self, state, scene, after):
        """It moves the doors in `scene`, since grabs come next."""
        for door, is_open in zip(DOORS, state["door_open"], strict=True):
            z = scene.origin[door, 2] - DOOR_HEIGHT / 2
            rise = rules.door_base(z, is_open) - z
            scene.origin[door, 2] += rise
            self.met["a door sinks"] += rise < -1
            self.met["a door rises"] += rise > 1
        np.testing.assert_allclose(after.origin[DOORS[0] :], scene.origin[DOORS[0] :], atol=1e-5)

    def check_grabs(self, state, scene, after, actions):
        for agent, was, now in zip(AGENTS, held_bodies(state), held_bodies(after), strict=True):
            assert now in (rules.grab(scene, agent, was) if actions[agent, 3] else {was})
            if actions[agent, 3]:
                self.met["lets go" if was else "grabs" if now else "grabs nothing"] += 1

    def check_buttons(self, before, state, scene):
        for room, buttons in enumerate(state["button_pressed"]):
            for at, is_pressed in zip(state["button_position"][room], buttons, strict=True):
                assert is_pressed in rules.pressed(scene, at.astype(float))
            was_open, is_open = before["door_open"][room], state["door_open"][room]
            assert is_open == rules.door_is_open(room, was_open, buttons)
            self.met["one button is not enough"] += any(buttons) and not is_open
            self.met[f"door {room} opens"] += is_open and not was_open
            self.met[f"door {room} stays open"] += is_open and not any(buttons)
            self.met[f"door {room} shuts"] += was_open and not is_open

    def check_rewards(self, before, state, scene, rewards, doors_passed):
        bests = rules.best_y(scene, before["best_y"])
        assert state["best_y"].tolist() == bests.tolist()
        for gain, reward in zip(bests - before["best_y"], rewards, strict=True):
            assert any(reward == pytest.approx(right) for right in rules.rewards(gain, bests))
            self.met[
                "no gain" if gain == 0 else "together" if reward > 0.06 * gain else "apart"
            ] += 1
        passed = [min(min(best) // ROOM_LENGTH, 3) for best in (before["best_y"], bests)]
        assert doors_passed.tolist() == [passed[1] - passed[0]] * 2
        self.met["both pass a door"] += doors_passed[0]

    def check_observations(self, state, scene, obs):
        for agent in AGENTS:
            choices = rules.observations(scene, state, state["engine.steps"], agent)
            assert not min((outside(obs[agent], ranges) for ranges in choices), key=len)
            self.met["values"] += len(choices[0])
            self.met["loose values"] += count_loose(choices[0])
            self.met.update(f"lidar meets kind {round(6 * kind)}" for kind in obs[agent, 33:92:2])


def to_the_buttons_and_then_the_door(state, scene):
    actions = []
    for agent in AGENTS:
        here = scene.origin[agent, :2]
        room = int(np.clip((here[1] - 1) // ROOM_LENGTH, 0, 2))
        goal = state["button_position"][room, 1 - agent]
        if state["door_open"][room]:
            goal = scene.origin[DOORS[room], :2] + (1.3 - 2.6 * agent, 4)
            goal[1] -= 7 * (abs(goal[0] - here[0]) > 1)
        right, ahead, _ = scene.in_axes_of(agent, np.append(goal - here, 0))
        bearing = round(np.arctan2(right, ahead) / np.radians(45)) % 8
        actions.append([min(int(3 * np.hypot(right, ahead)), 3), bearing, 2, 0])
    return actions


@pytest.mark.parametrize(
    ("rounds", "steps"), quick_only({"brief": [1, 40], "whole": [2, rules.STEPS]}, "brief")
)
def test_every_step_of_random_and_scripted_play_follows_the_rules(rounds, steps):
    """Each room has a random pair and a scripted one."""
    env = start(6 * rounds, seed=rounds)
    skip_to(env, rules.STEPS - steps)
    for i in range(env.num_envs):
        env.state["body_position"][i, :2, 1] += ROOM_LENGTH * (i // 2 % 3)
    for i in range(2, env.num_envs, 6):
        for agent in AGENTS:
            x, y, _ = env.state["body_position"][i, CUBES[2 * agent]]
            put(env, i, agent, x, y - 3)
    env.state["best_y"] = env.state["body_position"][:, :2, 1]
    referee = Referee(env)
    for step in range(steps):
        actions = env.sample_actions()
        actions[1::2] = [to_the_buttons_and_then_the_door(*world) for world in worlds(env)[1::2]]
        if step == 0:
            actions[2::6] = GRAB
        ts = referee.step(actions)
    assert ts.truncated.all()
    assert not ts.terminated.any()
    met = +referee.met
    assert met.keys() >= {
        *("a free stride", "grabs", "grabs nothing", "lets go", "one button is not enough"),
        *("door 0 opens", "door 1 opens", "door 2 opens", "a door sinks", "a door rises"),
        *("door 0 stays open", "door 1 stays open", "door 2 shuts", "both pass a door"),
        *("no gain", "together", "apart"),
        *(f"lidar meets kind {kind}" for kind in (rules.CUBE, rules.WALL, rules.AGENT, rules.DOOR)),
    }
    assert met["loose values"] < 0.002 * met["values"]


def test_cubes_can_hold_the_last_door_open_and_lidar_looks_out_of_it():
    env = start()
    for cube, button in zip(CUBES[3:], env.state["button_position"][0, 2], strict=True):
        put(env, 0, cube, np.clip(button[0], -8.4, 8.4), button[1])
    put(env, 0, 0, env.state["body_position"][0, DOORS[2], 0], 37)
    referee = Referee(env)
    for _ in range(8):
        ts = referee.step([STAND, STAND])
    assert env.state["door_open"][0].tolist() == [False, False, True]
    assert env.state["body_position"][0, DOORS[2], 2] == pytest.approx(DOOR_HEIGHT / 2 - 4.8)
    assert ts.obs[0, 0, 31:34].tolist() == [1, 0, 0]


@pytest.mark.parametrize(("gap", "held"), [(1.99, CUBES[3]), (2.01, None)])
def test_both_agents_can_hold_one_cube_from_within_reach(gap, held):
    env = start()
    put(env, 0, CUBES[3], 0, 7)
    put(env, 0, 0, 0, 5.5 - gap)
    put(env, 0, 1, 1.5 + gap, 7, np.pi / 2)
    ts = Referee(env).step([GRAB, GRAB])
    assert held_bodies(worlds(env)[0][0]) == (held, held)
    assert (ts.obs[0][:, [7, 10]] == (held is not None)).all()


def test_partners_and_walls_cannot_be_grabbed_nor_a_cube_behind_them():
    env = start(2)
    put(env, 0, 0, 0, 3)
    put(env, 0, 1, 0, 5.1, np.pi)
    # Half a unit of wall lies between the agent's centre and the cube.
    env.state["body_size"][1, rules.END_WALLS[0], 1] = 0.5
    x, y, _ = env.state["body_position"][1, rules.END_WALLS[0]]
    put(env, 1, 0, x, y - 1.3)
    put(env, 1, CUBES[3], x, y + 1.8)
    referee = Referee(env)
    referee.step([GRAB] * 4)
    assert referee.met["grabs nothing"] == 4


def test_progress_is_paid_up_to_twice_the_length_of_the_world():
    env = start()
    for agent in AGENTS:
        put(env, 0, agent, 5 * agent, 79.5)
    env.state["best_y"] = 79.5
    referee = Referee(env)
    rewards = [referee.step([FORWARD, FORWARD]).reward[0, 0] for _ in range(2)]
    assert rewards == pytest.approx([0.5 * 0.05 * 1.25, -0.005])


def test_an_episode_depends_on_its_seed_and_not_on_the_batch():
    assert_episodes_follow_from_the_seed("escape_room_v0")


@pytest.fixture(scope="module")
def levels():
    return start(LEVELS).snapshot()


def test_agents_start_by_the_first_wall(levels):
    x, y, z = levels["body_position"][:, :2].T
    for agent, middle in enumerate((5, -5)):
        assert_uniform(x[agent], middle - 3.75, middle + 3.75)
        assert_uniform(y[agent], 1.1, 2)
    assert_uniform(yaw_of(rotation(levels["body_orientation"][:, :2])), -np.pi / 8, np.pi / 8)
    assert (z == 1).all()
    assert (levels["best_y"] == y.T).all()


def test_each_room_ends_in_a_wall_with_a_door_in_its_gap(levels):
    centre, size = levels["body_position"], levels["body_size"]
    low, high = centre - size / 2, centre + size / 2
    for room, door in enumerate(DOORS):
        x, end = centre[:, door, 0], (room + 1) * ROOM_LENGTH
        assert_uniform(x, -5, 5)
        left, right = rules.END_WALLS[2 * room : 2 * room + 2]
        spans = {left: (-10, x - 10 / 3), door: (x - 8 / 3, x + 8 / 3), right: (x + 10 / 3, 10)}
        for body, (begins, ends) in spans.items():
            assert np.allclose(low[:, body, 0], begins, atol=1e-5)
            assert np.allclose(high[:, body, 0], ends, atol=1e-5)
            assert np.allclose(low[:, body, 1:], (end - 1, 0))
            assert np.allclose(high[:, body, 1:], (end, DOOR_HEIGHT))
    assert (low[:, rules.OUTER_WALLS] == [(-11, -1, 0), (-11, 0, 0), (10, 0, 0)]).all()
    assert (high[:, rules.OUTER_WALLS] == [(11, 0, 5), (-10, 40, 5), (11, 40, 5)]).all()
    assert (levels["body_shape"] == [BOX] * 19 + [FLOOR]).all()
    assert not levels["door_open"].any()


def test_buttons_and_cubes_lie_in_their_ranges(levels):
    for room, side in np.ndindex(3, 2):
        x, y = (levels["button_position"][:, room, side] - (0, room * ROOM_LENGTH)).T
        assert_uniform(x if side else -x, 6.3 if room else 1.3, 8.7)
        assert_uniform(y, *((1.3, 10) if room else (ROOM_LENGTH / 4, ROOM_LENGTH - 1.65)))
    centre = levels["body_position"]
    from_door = centre[:, CUBES[:3], :2] - centre[:, DOORS[1], None, :2]
    assert np.allclose(from_door, [(-3, -2), (0, -2), (3, -2)], atol=1e-5)
    for cube, sign in zip(CUBES[3:], (-1, 1), strict=True):
        assert_uniform(sign * centre[:, cube, 0], 1.5, 5)
        assert_uniform(centre[:, cube, 1], 2 * ROOM_LENGTH + 2, 37)
    assert (centre[:, CUBES, 2] == 1.5).all()
    assert (levels["body_size"][:, :7].T == [[2]] * 2 + [[3]] * 5).all()


def test_masses_and_inertias_are_the_originals(levels):
    assert np.allclose(levels["body_mass"], [1] * 2 + [1 / 0.075] * 5)
    inertia = (
        levels["body_mass"] * levels["body_size"][:, :7, 0] ** 2 / 6 * levels["body_inertia_scale"]
    )
    assert np.allclose(inertia, [2 / 3] * 2 + [1 / 0.1125] * 5)


def test_the_parts_of_a_level_are_drawn_independently(levels):
    centre = levels["body_position"]
    parts = (levels["button_position"], centre[:, DOORS, 0], centre[:, [0, 1, 5, 6], :2])
    correlations = np.corrcoef(np.hstack([part.reshape(LEVELS, -1) for part in parts]).T)
    assert abs(np.triu(correlations, 1)).max() < 4.5 / np.sqrt(LEVELS)
