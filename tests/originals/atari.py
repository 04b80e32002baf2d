"""Plays a game beside ale-py, which is used only as a black box."""

import ale_py
import numpy as np
from ale_py import roms

import gpu_pz

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def original(game, mode=None, difficulty=None):
    """As Gymnasium's seeded reset leaves it. `game` is a name, or the path of a ROM."""
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(roms.get_rom_path(game) if isinstance(game, str) else game)
    if mode is not None:
        ale.setMode(mode)
    if difficulty is not None:
        ale.setDifficulty(difficulty)
    ale.reset_game()
    return ale


def assert_same_frame(env, ts, ale, when):
    for what, ours, theirs in [
        ("RAM", env.state["ram"][0], ale.getRAM()),
        ("screen", ts.obs[0, 0], ale.getScreenRGB()),
    ]:
        if not np.array_equal(ours, theirs):
            first = tuple(np.argwhere(ours != theirs)[0].tolist())
            raise AssertionError(
                f"{when}, {what}{list(first)} is {ours[first]}, not {theirs[first]}"
            )


def assert_same_play(game, frames, *, episode_frames=3000, seed=0, full=False, **options):
    """Compares every frame. Stretches in which actions are held alternate with stretches in which
    they change at every frame, and an episode is reset at its end or after `episode_frames`."""
    ale, rng = original(game, **options), np.random.default_rng(seed)
    actions = ale.getLegalActionSet() if full else ale.getMinimalActionSet()
    settings = {"obs_type": "rgb", "frameskip": 1, "exact_resets": True, "autoreset": "disabled"}
    settings |= {"noop_max": 0, "use_fire_reset": False, "reward_clipping": False}
    env = gpu_pz.make(
        "atari_v0", device="cpu", game=game, full_action_space=full, **settings, **options
    )
    assert env.action_space("player_0").n == len(actions)
    ts, action = env.reset(seed=seed), np.zeros((1, 1), np.int32)
    assert_same_frame(env, ts, ale, "At the start")
    for frame in range(frames):
        if frame // 200 % 2 or rng.random() < 0.08:
            action[0, 0] = rng.integers(len(actions))
        reward, when = ale.act(actions[action.item()]), f"At frame {frame}"
        env.step(action, ts)
        assert_same_frame(env, ts, ale, when)
        assert (ts.reward.item(), ts.terminated.item()) == (reward, ale.game_over()), when
        assert ts.info["lives"].item() == ale.lives(), when
        if ts.done.item() or ts.episode_length.item() == episode_frames:
            ale.reset_game()
            assert_same_frame(env, env.reset(out=ts), ale, f"After the reset at frame {frame}")
