"""The 3D games against what was measured of Madrona's own CPU build. Its physics is not ours, so
these hold the tuning to 10%, and no trajectory."""

import numpy as np
import pytest

from tests.helpers import make
from tests.physics import escaping


def stride_and_turn(game, action):
    env = make(game, 8)
    env.reset(seed=0)
    first_prop = len(env.agents)
    env.state["body_shape"][:, first_prop:-1] = 0
    env.state["body_position"][:, :first_prop, 0] = 10 * np.arange(first_prop)
    before = np.array(env.state["body_position"][:, 0]), yaw(env)
    env.step(np.tile(action, (8, first_prop, 1)))
    stride = np.linalg.norm(env.state["body_position"][:, 0] - before[0], axis=1)
    return stride, yaw(env) - before[1]


def yaw(env):
    w, _, _, z = env.state["body_orientation"][:, 0].T
    return 2 * np.arctan2(z, w)


@pytest.mark.parametrize(
    ("game", "action", "stride", "turn"),
    [
        ("escape_room_v0", [1, 0, 3, 0], 0.3329, 0.239),
        ("escape_room_v0", [2, 3, 4, 0], 0.6662, 0.478),
        ("escape_room_v0", [3, 6, 0, 0], 0.9995, -0.478),
        ("hide_and_seek_v0", [5, 10, 10, 0, 0], 0.333, 0.1665),
    ],
)
def test_a_free_agent_strides_and_turns_as_far(game, action, stride, turn):
    ours = stride_and_turn(game, action)
    assert ours[0] == pytest.approx(stride, rel=0.01)
    assert ours[1] == pytest.approx(turn, rel=0.02)


def test_a_cube_is_dragged_as_far():
    assert np.median(escaping.drags(escaping.start(64))) == pytest.approx(2.8, rel=0.1)


def test_scripted_agents_pass_the_doors_as_soon_and_as_often():
    passed = escaping.steps_to_pass(escaping.start(128))
    assert np.median(passed[..., 0]) == pytest.approx(16, rel=0.1)
    assert np.isfinite(passed[..., 1]).mean() == pytest.approx(0.91, rel=0.1)


def random_episode(game, num_envs):
    env = make(game, num_envs, autoreset="disabled")
    env.reset(seed=0)
    return [env.step(env.sample_actions()) for _ in range(env.spec.time_limit)]


def test_random_play_in_escape_room_returns_as_much():
    returns = random_episode("escape_room_v0", 256)[-1].episode_return
    assert returns.mean() == pytest.approx(-0.53, rel=0.1)


@pytest.mark.thorough
def test_random_play_opens_a_door_as_often_as_the_originals_rules_imply():
    env = make("escape_room_v0", 8192, autoreset="disabled")
    env.reset(seed=0)
    for _ in range(env.spec.time_limit):
        env.step(env.sample_actions())
    expected = escaping.doors_opened_by_a_random_walk(20_000)
    assert env.state["door_open"][:, 0].mean() == pytest.approx(expected, rel=0.1)


def test_random_hiders_are_seen_as_often():
    seen = [step.info["hiders_seen"].mean() for step in random_episode("hide_and_seek_v0", 192)]
    assert np.mean(seen[95:]) == pytest.approx(0.53, rel=0.1)
