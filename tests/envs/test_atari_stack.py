"""Atari's stacked observation and its options, beside ale-py's AtariVectorEnv."""

import ale_py
import cv2
import numpy as np
import pytest
from ale_py.vector_env import AtariVectorEnv

import gpu_pz
from gpu_pz.envs._atari.games import GAMES
from gpu_pz.envs._atari.stacking import Stack
from tests.envs import atari_programs as programs
from tests.originals.atari import original
from tests.originals.atari_vector import assert_same_stacks

NOOP, FIRE, RIGHT, LEFT = range(4)


def make(game, num_envs=1, **options):
    return gpu_pz.make("atari_v0", num_envs, device="cpu", game=game, **options)


def step(env, action):
    return env.step(np.full(env.action_shape, action))


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("breakout", {"num_envs": 2}),
        ("breakout", {"episodic_life": True, "life_loss_info": True, "frameskip": 5}),
        ("seaquest", {"reward_clipping": False, "use_fire_reset": False, "frameskip": 8}),
        ("berzerk", {"max_num_frames_per_episode": 500, "full_action_space": True}),
    ],
)
def test_whole_episodes_are_the_originals(game, options):
    assert assert_same_stacks(game, 400, **options) > 0


@pytest.mark.parametrize(
    ("frameskip", "maxpool", "limit"),
    [(4, True, limit) for limit in range(25, 29)]
    + [(1, True, 9), (2, True, 15), (2, True, 16), (3, True, 21), (3, False, 21), (4, False, 28)],
)
def test_a_step_that_is_cut_short_pools_the_same_stale_frames(frameskip, maxpool, limit):
    options = {"frameskip": frameskip, "maxpool": maxpool, "max_num_frames_per_episode": limit}
    assert assert_same_stacks("freeway", 24, **options) >= 2


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("seaquest", {"grayscale": False, "stack_num": 2, "img_height": 96, "img_width": 70}),
        ("breakout", {"continuous": True}),
        ("seaquest", {"continuous": True, "continuous_action_threshold": 0.3}),
    ],
)
def test_the_options_that_are_compiled_in_are_the_originals(game, options):
    assert assert_same_stacks(game, 300, max_num_frames_per_episode=800, **options) > 0


@pytest.mark.parametrize("pause", [55, 110, 165])
def test_frames_that_outlast_ale_pys_patience_are_pooled_as_it_shows_them(pause, tmp_path):
    """Each frame has a new colour, and every 16th stops halfway for one to three more."""
    op, counter = programs.op, programs.RESULTS[0]
    spin = op("LDY", "IMMEDIATE", 0) + op("DEY") + op("BNE", "IMMEDIATE", -3)
    wait = programs.repeat(pause, spin)
    frame = op("INC", "ZERO_PAGE", counter) + op("LDA", "ZERO_PAGE", counter) + op("CLC")
    frame += (
        op("ADC", "ZERO_PAGE", counter)
        + op("STA", "ZERO_PAGE", programs.COLUBK)
        + programs.lines(120)
    )
    frame += op("AND", "IMMEDIATE", 30) + op("BNE", "IMMEDIATE", len(wait)) + wait
    programs.rom(frame + programs.lines(139)).tofile(path := tmp_path / "seaquest.bin")
    for frameskip in (4, 5):
        env, ale = make(path, noop_max=0, use_fire_reset=False, frameskip=frameskip), original(path)
        env.reset(seed=0)
        for t in range(24):
            screens = [(ale.act(NOOP), ale.getScreenGrayscale())[1] for _ in range(frameskip)]
            expected = cv2.resize(np.maximum(*screens[-2:]), (84, 84), interpolation=cv2.INTER_AREA)
            assert np.array_equal(step(env, NOOP).obs[0, 0, -1], expected), (frameskip, t)


def resized_by_tables(screen, height, width):
    tables = Stack(len(screen), height, width, True, 4, True).tables()
    padded = np.pad(screen, [(0, side) for side in screen.shape]).astype(np.float32)
    columns, rows = tables["first_column"].astype(int), tables["first_row"].astype(int)
    along = sum(padded[:, columns + i] * w[columns] for i, w in enumerate(tables["column_weights"]))
    down = sum(along[rows + i] * w[:, None] for i, w in enumerate(tables["row_weights"].T))
    scale, bias = tables["area_finish"]
    return np.rint(down * scale + bias)


def test_the_weights_give_opencvs_bits_at_any_size():
    rng = np.random.default_rng(0)
    for rows in sorted({game.height for game in GAMES.values()}):
        screen = rng.integers(256, size=(rows, 160), dtype=np.uint8)
        whole = [(rows // n, 160 // m) for n in (1, 2, 5, rows) for m in (1, 2, 4, 160)]
        for height, width in [*whole, *rng.integers(1, [rows, 160], (60, 2)).tolist()]:
            expected = cv2.resize(screen, (width, height), interpolation=cv2.INTER_AREA)
            assert np.array_equal(resized_by_tables(screen, height, width), expected), (
                height,
                width,
            )


def test_every_number_of_noops_gives_the_originals_episode():
    theirs, ours = AtariVectorEnv("breakout", 1, noop_max=4), make("breakout", 12, noop_max=4)
    expected = {}
    for episode in range(10):
        theirs.reset(seed=None if episode else 0)
        for _ in range(8):
            obs, *_, info = theirs.step(np.array([NOOP]))
        expected[info["episode_frame_number"][0]] = obs[0]
    ours.reset(seed=0)
    for _ in range(8):
        ts = step(ours, NOOP)
    frames = ts.info["episode_frame_number"][:, 0]
    assert set(frames) == set(expected) == {33, 34, 35}
    assert np.array_equal(ts.obs[:, 0], [expected[count] for count in frames])


def test_a_game_that_ends_during_the_noops_starts_again():
    env = make("pong", 2, noop_max=10_000, use_fire_reset=False)
    env.reset(seed=1)
    _, in_episode, in_all = env.state["counts"].T
    assert (in_episode < in_all).any()
    assert not step(env, NOOP).done.any()


def test_a_lost_life_ends_the_episode_but_not_the_game_with_life_loss_info():
    theirs = AtariVectorEnv("breakout", 1, noop_max=0, life_loss_info=True)
    ours = make("breakout", noop_max=0, life_loss_info=True)
    theirs.reset(seed=0)
    ours.reset(seed=0)
    ends = 0
    for _ in range(110):
        (obs, _, terminated, _, info), ts = theirs.step(np.array([FIRE])), step(ours, FIRE)
        assert np.array_equal(ts.obs[0], obs)
        assert (ts.terminated[0], ts.info["lives"][0]) == (terminated, info["lives"])
        ends += terminated[0]
    assert ends == 4


def test_a_stored_start_is_the_seeded_one():
    env = make("seaquest", noop_max=0, max_num_frames_per_episode=40)
    episodes = [[env.reset(seed=0).obs], []]
    for t in range(19):
        episodes[t >= 9].append(step(env, RIGHT).obs)
    assert np.array_equal(*episodes)


def test_actions_stick_for_as_many_frames_as_in_ale_py():
    """The paddle's place tells for how many of a step's four frames the last action stayed."""
    steps, sticky, paddle = 600, 0.5, 72
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", sticky)
    ale.setInt("random_seed", 1)
    ale.loadROM(ale_py.roms.get_rom_path("breakout"))
    env = make("breakout", noop_max=0, use_fire_reset=False, repeat_action_probability=sticky)
    env.reset(seed=0)
    start, snapshot = ale.cloneState(), env.snapshot()
    places = np.zeros((2, steps), int)
    for trial in range(steps):
        # A restored state keeps the last action, so that is worn off first.
        for action, frames in (ale_py.Action.NOOP, 8), (ale_py.Action.LEFT, 4):
            ale.restoreState(start)
            for _ in range(frames):
                ale.act(action)
        for name in ("ram", "chips", "tia", "last_input"):
            env.state[name][...] = snapshot[name]
        step(env, LEFT)
        places[:, trial] = ale.getRAM()[paddle], env.state["ram"][0, paddle]
    values = np.unique(places)
    theirs, ours = (places[:, :, None] == values).mean(axis=1)
    assert len(values) >= 3
    np.testing.assert_allclose(ours, theirs, atol=0.09)


def test_a_reward_as_large_as_a_score_stays_exact():
    env, ale = make("seaquest", noop_max=0, reward_clipping=False), original("seaquest")
    env.reset(seed=0)
    for address in range(0x38, 0x3B):
        env.state["ram"][0, address] = 0x99
        ale.setRAM(address, 0x99)
    ts = step(env, NOOP)
    assert ts.reward.item() == ts.info["points"].item() == ale.act(ale_py.Action.NOOP) == 999_999
