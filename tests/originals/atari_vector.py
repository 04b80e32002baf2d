"""Plays `atari_v0` beside ale-py's AtariVectorEnv, which is used only as a black box."""

import numpy as np
from ale_py.vector_env import AtariVectorEnv

import gpu_pz

RESULTS = ("obs", "reward", "terminated", "truncated")
INFOS = ("lives", "episode_frame_number", "frame_number")


def assert_same_stacks(game, steps, *, num_envs=1, seed=0, **options):
    """Returns how many episodes ended. No-ops are random on each side, so there are none."""
    options = {"noop_max": 0, **options}
    theirs = AtariVectorEnv(game, num_envs, num_threads=1, **options)
    ours = gpu_pz.make(
        "atari_v0", num_envs, game=game, exact_resets=True, autoreset="next_step", **options
    )
    assert ours.observation_space("player_0") == theirs.single_observation_space
    assert ours.action_space("player_0") == theirs.single_action_space
    np.testing.assert_array_equal(ours.reset(seed=seed).obs[:, 0], theirs.reset(seed=seed)[0])
    theirs.action_space.seed(seed)
    ended, playing = 0, np.ones(num_envs, bool)
    for step in range(steps):
        if step % 5 == 0 or step // 50 % 2:
            actions = theirs.action_space.sample()
        *expected, info = theirs.step(actions)
        ts, when = ours.step(actions[:, None]), f"at step {step}"
        for name, wanted in zip(
            ("obs", "reward", "terminated", "truncated"), expected, strict=True
        ):
            assert np.array_equal(getattr(ts, name)[:, 0], wanted), f"{name} {when}"
        for name in INFOS:
            assert np.array_equal(ts.info[name][playing, 0], info[name][playing]), f"{name} {when}"
        ended, playing = ended + ts.done.sum(), ~ts.done
    return ended
