"""The Gymnasium ids of the Atari games, beside ale-py's."""

import copy
import pickle

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common import atari_wrappers
from stable_baselines3.common.env_util import make_atari_env

import gpu_pz
from tests.helpers import run_python

gymnasium.register_envs(ale_py)
pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")
CONTINUOUS = {"obs_type": "grayscale", "continuous": True}


def ours(their_id):
    return "gpu_pz/" + their_id.removeprefix("ALE/")


def assert_same_steps(theirs, mine, steps, seed=3):
    """Returns how many episodes ended."""
    assert mine.observation_space == theirs.observation_space
    assert mine.action_space == theirs.action_space
    assert data_equivalence(mine.reset(seed=seed), theirs.reset(seed=seed), exact=True)
    theirs.action_space.seed(seed)
    ended = 0
    for t in range(steps):
        action = theirs.action_space.sample()
        expected = theirs.step(action)
        assert data_equivalence(mine.step(action), expected, exact=True), t
        if expected[2] or expected[3]:
            assert data_equivalence(mine.reset(), theirs.reset(), exact=True), t
            ended += 1
    return ended


def test_every_id_of_ale_py_has_ours_with_the_same_keywords():
    theirs = [spec for spec in gymnasium.registry.values() if "ale_py" in str(spec.entry_point)]
    assert len(theirs) >= 352
    for spec in theirs:
        mine = gymnasium.spec(ours(spec.id))
        assert (mine.kwargs, mine.max_episode_steps) == (spec.kwargs, spec.max_episode_steps)
        assert bool(mine.vector_entry_point) == bool(spec.vector_entry_point)


def test_the_ids_import_no_game_and_a_game_imports_no_ale_py():
    code = """
        import sys, gymnasium, gpu_pz
        print(gymnasium.spec("gpu_pz/Pong-v5").name, "gpu_pz.envs._atari" in sys.modules)
        gpu_pz.spec("atari_v0")
        print("ale_py" in sys.modules)
    """
    assert run_python(code).split() == ["Pong", "False", "False"]


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("Breakout-v4", {}),
        ("BerzerkNoFrameskip-v4", {"max_num_frames_per_episode": 90, "mode": 2}),
        ("ALE/Pong-v5", {"repeat_action_probability": 0, "max_num_frames_per_episode": 302}),
        ("ALE/Breakout-v5", {"repeat_action_probability": 0, "full_action_space": True}),
        *[
            pytest.param(env_id, keywords, marks=pytest.mark.thorough)
            for env_id, keywords in [
                ("Breakout-v4", {"obs_type": "ram"}),
                ("Breakout-v4", CONTINUOUS),
                ("Skiing-v4", {**CONTINUOUS, "max_num_frames_per_episode": 900}),
            ]
        ],
    ],
)
def test_one_env_gives_the_originals_episodes_for_a_seed(env_id, keywords):
    theirs, mine = gymnasium.make(env_id, **keywords), gymnasium.make(ours(env_id), **keywords)
    assert mine.metadata == theirs.metadata
    assert assert_same_steps(theirs, mine, 500) > 0


def preprocessed(env):
    env = wrappers.AtariPreprocessing(env, terminal_on_life_loss=True)
    return wrappers.FrameStackObservation(env, 4)


def as_in_cleanrl(env):
    env = atari_wrappers.MaxAndSkipEnv(atari_wrappers.NoopResetEnv(env, noop_max=30), skip=4)
    env = atari_wrappers.FireResetEnv(atari_wrappers.EpisodicLifeEnv(env))
    env = wrappers.ResizeObservation(atari_wrappers.ClipRewardEnv(env), (84, 84))
    return wrappers.FrameStackObservation(wrappers.GrayscaleObservation(env), 4)


@pytest.mark.parametrize("wrap", [preprocessed, as_in_cleanrl])
def test_the_usual_wrappers_give_the_same_frames(wrap):
    env_id = "BreakoutNoFrameskip-v4"
    theirs, mine = wrap(gymnasium.make(env_id)), wrap(gymnasium.make(ours(env_id)))
    assert assert_same_steps(theirs, mine, 220) > 0


def test_make_atari_env_gives_the_same_frames():
    env_id = "BreakoutNoFrameskip-v4"
    theirs, mine = (make_atari_env(each, n_envs=2, seed=1) for each in (env_id, ours(env_id)))
    assert np.array_equal(mine.reset(), theirs.reset())
    for actions in np.random.default_rng(0).integers(4, size=(80, 2)):
        for found, expected in zip(mine.step(actions)[:3], theirs.step(actions)[:3], strict=True):
            assert np.array_equal(found, expected)


def test_ale_answers_as_the_originals_does():
    keywords = {"repeat_action_probability": 0, "render_mode": "rgb_array"}
    envs = [
        gymnasium.make(f"{name}/Seaquest-v5", **keywords).unwrapped for name in ("ALE", "gpu_pz")
    ]
    for env in envs:
        env.reset(seed=0)
        env.ale.setRAM(0x3B, 1)
        env.step(3)
    theirs, mine = envs
    assert mine.ale.lives() == 2
    for name in (
        *("lives", "game_over", "game_truncated", "getFrameNumber", "getEpisodeFrameNumber"),
        *("getRAM", "getRAMSize", "getScreen", "getScreenDims", "getScreenRGB"),
        *("getScreenGrayscale", "getAvailableModes", "getAvailableDifficulties"),
    ):
        assert np.array_equal(getattr(mine.ale, name)(), getattr(theirs.ale, name)()), name
    for name in ("getMinimalActionSet", "getLegalActionSet"):
        assert getattr(mine.ale, name)() == [a.value for a in getattr(theirs.ale, name)()]
    for name in ("get_action_meanings", "get_keys_to_action", "render"):
        assert data_equivalence(getattr(mine, name)(), getattr(theirs, name)(), exact=True)
    assert mine.np_random_seed == theirs.np_random_seed
    with pytest.raises(AttributeError, match="through the env's step"):
        mine.ale.act(0)
    with pytest.raises(ValueError, match="index must be from 0 to 127"):
        mine.ale.setRAM(128, 0)


def test_a_cloned_state_a_copy_and_a_pickle_all_play_on_alike():
    env = gymnasium.make("gpu_pz/Breakout-v5", max_num_frames_per_episode=100).unwrapped
    env.reset(seed=0)
    env.step(1)
    state, copies = env.clone_state(True), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]

    def future(player):
        return [player.step(2 + t % 2) for t in range(24)], player.ale.getRAM()

    expected = future(env)
    ended = env.ale.cloneState()
    fresh = gymnasium.make("gpu_pz/Breakout-v5", max_num_frames_per_episode=100).unwrapped
    for player in (env, fresh):
        player.restore_state(state)
        assert not player.ale.game_over()
    for player in (env, fresh, *copies):
        assert data_equivalence(future(player), expected, exact=True)
    env.reset()
    env.restore_state(ended)
    assert env.ale.game_truncated()
    with pytest.raises(ValueError, match="another Atari game"):
        gymnasium.make("gpu_pz/Pong-v5").unwrapped.restore_state(state)


def test_gymnasiums_checker_passes():
    check_env(gymnasium.make("gpu_pz/Pong-v5").unwrapped, skip_render_check=True)


@pytest.mark.parametrize(
    "keywords", [{}, {"life_loss_info": True}, {"autoreset_mode": "SameStep", "batch_size": 2}]
)
def test_make_vec_gives_the_originals_steps_and_infos(keywords):
    keywords = {"repeat_action_probability": 0.0, "noop_max": 0, "num_threads": 1, **keywords}
    theirs = gymnasium.make_vec("ALE/Breakout-v5", 2, **keywords)
    mine = gymnasium.make_vec("gpu_pz/Breakout-v5", 2, exact_resets=True, **keywords)
    assert mine.observation_space == theirs.observation_space
    assert mine.action_space == theirs.action_space
    assert mine.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    results = [(mine.reset(seed=0), theirs.reset(seed=0))]
    results += [(mine.step(np.ones(2, int)), theirs.step(np.ones(2, int))) for _ in range(130)]
    for (*found, info), (*expected, their_info) in results:
        assert all(map(np.array_equal, found, expected))
        assert all(np.array_equal(info[name], their_info[name]) for name in their_info)
    assert info["episode_frame_number"][0] < info["frame_number"][0]


@pytest.mark.parametrize(
    ("make", "keyword", "value"),
    [
        (gymnasium.make, "sound_obs", True),
        (gymnasium.make_vec, "batch_size", 3),
        (gymnasium.make_vec, "thread_affinity_offset", 0),
    ],
)
def test_what_cannot_take_effect_is_refused(make, keyword, value):
    with pytest.raises(ValueError, match=keyword):
        make("gpu_pz/Pong-v5", **{keyword: value})


@pytest.mark.parametrize(("given", "exact"), [(None, True), (False, False)])
def test_one_env_has_exact_resets_unless_it_is_told_otherwise(given, exact):
    """Assault's start varies with the RAM that the last episode left."""
    options = {"game": "assault", "obs_type": "rgb", "noop_max": 0, "exact_resets": given}
    env, starts = gpu_pz.make_single("atari_v0", **options), set()
    for seed in (0, None, None):
        env.reset(seed=seed)
        starts.add(env.state["ram"].tobytes())
    assert (len(starts) > 1) == exact
