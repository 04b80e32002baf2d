"""Plays a game beside ale-py, which is used only as a black box."""

import ale_py
import numpy as np
from ale_py import roms

import gpu_pz
from gpu_pz.envs._atari.palettes import colour_numbers

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

# The options with which a step is one `act` and a reset is one `reset_game`.
BARE = {
    **{"frameskip": 1, "exact_resets": True, "autoreset": "disabled"},
    **{"noop_max": 0, "use_fire_reset": False, "reward_clipping": False},
}
_OBSERVED = {"ram": "getRAM", "rgb": "getScreenRGB", "grayscale": "getScreenGrayscale"}


def original(game, mode=None, difficulty=None, random_seed=0):
    """As Gymnasium's seeded reset leaves it. `game` is a name, or the path of a ROM."""
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.setInt("random_seed", random_seed)
    ale.loadROM(roms.get_rom_path(game) if isinstance(game, str) else game)
    if mode is not None:
        ale.setMode(mode)
    if difficulty is not None:
        ale.setDifficulty(difficulty)
    ale.reset_game()
    return ale


def _assert_equal(ours, theirs, what, when):
    if ours.tobytes() != theirs.tobytes():
        first = tuple(np.argwhere(ours != theirs)[0].tolist())
        raise AssertionError(f"{when}, {what}{list(first)} is {ours[first]}, not {theirs[first]}")


def _frame_check(env, ale):
    """It compares colour numbers, which costs far less than comparing their colours."""
    ram, chips, screens = (env.state[name][0] for name in ("ram", "chips", "screens"))
    height, _ = ale.getScreenDims()

    def check(when):
        _assert_equal(ram, ale.getRAM(), "RAM", when)
        _assert_equal(colour_numbers(screens, chips, height), ale.getScreen(), "screen", when)

    return check


def assert_same_play(
    game, frames, *, episode_frames=3000, seed=0, full=False, obs_type="ram", ale=None, **options
):
    """Compares every frame. Stretches in which actions are held alternate with stretches in which
    they change at every frame, and an episode is reset at its end or after `episode_frames`."""
    ale, rng = ale or original(game, **options), np.random.default_rng(seed)
    actions = ale.getLegalActionSet() if full else ale.getMinimalActionSet()
    options |= {"game": game, "obs_type": obs_type, "full_action_space": full}
    env = gpu_pz.make("atari_v0", device="cpu", **BARE, **options)
    assert env.action_space("player_0").n == len(actions)
    ts, action = env.reset(seed=seed), np.zeros((1, 1), np.int32)
    assert_same_frame, observed = _frame_check(env, ale), getattr(ale, _OBSERVED[obs_type])

    def assert_same_start(when):
        assert_same_frame(when)
        _assert_equal(ts.obs[0, 0], observed(), "observation", when)

    assert_same_start("At the start")
    changes = (np.arange(frames) // 200 % 2 == 1) | (rng.random(frames) < 0.08)
    choices = rng.integers(len(actions), size=frames)
    for frame in range(frames):
        if changes[frame]:
            action[0, 0] = choices[frame]
        reward, when = ale.act(actions[action.item()]), f"At frame {frame}"
        env.step(action, ts)
        assert_same_frame(when)
        ours = ts.reward.item(), ts.terminated.item(), ts.info["lives"].item()
        theirs = reward, ale.game_over(), ale.lives()
        assert ours == theirs, f"{when}, the reward, end and lives are {ours}, not {theirs}"
        if frame % 100 == 0:
            _assert_equal(ts.obs[0, 0], observed(), "observation", when)
            _assert_equal(env.render(), ale.getScreenRGB(), "picture", when)
        if ts.terminated.item() or ts.episode_length.item() == episode_frames:
            ale.reset_game()
            env.reset(out=ts)
            assert_same_start(f"After the reset at frame {frame}")
