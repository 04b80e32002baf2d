"""PettingZoo's Atari games. `make parity` compares them all with the originals.

The quick tests share one compile: two players, a plain cartridge and 210 rows in colour."""

import pickle
import shutil

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test

import gpu_pz
from gpu_pz._registry.atari_ids import MULTIPLAYER_IDS
from gpu_pz.envs import boxing_v2, pong_v3, tennis_v3
from gpu_pz.envs._atari.formulas import tally_size
from gpu_pz.wrappers import ParallelEnv
from tests.envs import atari_programs as programs
from tests.originals.atari_multiplayer import ROMS, assert_same, assert_same_play, both, set_ram

pytestmark = pytest.mark.filterwarnings("ignore:The old environment creation API")


@pytest.mark.parametrize("game", ["pong_v3", "tennis_v3"])
def test_every_frame_is_the_same(game):
    rewards, _ = assert_same_play(game, 700, max_cycles=450)
    assert rewards


def test_a_win_ends_the_episode_for_both():
    ours, theirs = both("boxing_v2")
    ours.reset(seed=1), theirs.reset(seed=1)
    set_ram(ours, theirs, {0x93: 0xC0})
    actions = dict.fromkeys(ours.agents, 0)
    results = ours.step(actions)
    assert_same(ours, theirs, results, theirs.step(actions), "After the knockout")
    assert (results[1], ours.agents) == ({"first_0": -100, "second_0": 100}, [])


def test_turns_are_the_same_when_a_player_leaves_and_the_other_plays_on():
    ours, theirs = both("wizard_of_wor_v3", "env", max_cycles=12)
    ours.reset(seed=1), theirs.reset(seed=1)
    set_ram(ours, theirs, {0x8D: 0})
    turns = []
    for agent in theirs.agent_iter():
        assert (ours.agent_selection, set(ours.agents)) == (agent, set(theirs.agents))
        (seen, *outcome), (expected, *their_outcome) = ours.last(), theirs.last()
        assert np.array_equal(seen, expected)
        assert outcome == their_outcome
        turns.append(agent)
        for env in ours, theirs:
            env.step(None if outcome[1] or outcome[2] else len(turns) % 9)
    assert not ours.agents
    assert turns.count("first_0") < 5 < turns.count("second_0")


def test_the_seed_option_and_later_seeds_are_the_originals():
    ours, theirs = both("surround_v2", seed=5)
    starts = set()
    for seed in (None, None, 6, None, 5):
        assert_same(ours, theirs, ours.reset(seed=seed), theirs.reset(seed=seed), f"From {seed}")
        starts.add(theirs.unwrapped.ale.getRAM().tobytes())
    assert len(starts) > 2


def test_a_seed_of_0_gives_one_episode_though_the_original_takes_the_time():
    first, second = (tennis_v3.parallel_env() for _ in "ab")
    first.reset(seed=0), second.reset(seed=3), second.reset(seed=0)
    assert np.array_equal(first.batch.state["twister"], second.batch.state["twister"])


def test_a_seed_does_not_outlast_its_reset():
    env, starts = tennis_v3.parallel_env(), set()
    env.reset(seed=5)
    with pytest.raises(ValueError, match="negative"):
        env.reset(seed=-1)
    for seed in (6, 7):
        env.batch.reset(seed=seed)
        starts.add(env.batch.state["twister_seed"].item())
    assert len(starts) == 2


@pytest.mark.parametrize("options", [{}, {"full_action_space": True}])
def test_the_attributes_are_the_originals(options):
    ours, theirs = both("pong_v3", **options)
    for env in ours, theirs:
        env.reset(seed=1)
        env.step(dict.fromkeys(env.agents, 0))
    for name in (
        *("obs_type", "full_action_space", "num_players", "mode"),
        *("action_mapping", "rom_path", "frame", "max_cycles"),
    ):
        assert np.array_equal(getattr(ours, name), getattr(theirs.unwrapped, name)), name
    with pytest.raises(AttributeError, match="obs_type="):
        ours.obs_type = "ram"
    with pytest.raises(AttributeError, match="snapshot"):
        ours.clone_state()


def test_pettingzoos_own_tests_pass():
    api_test(boxing_v2.env(max_cycles=10), num_cycles=30)
    parallel_api_test(pettingzoo.make("parallel", "gpu_pz/pong_v3", max_cycles=10), num_cycles=30)


def test_a_copy_plays_on_as_its_source_does():
    env = pong_v3.parallel_env(render_mode="rgb_array")
    env.reset(seed=1)
    twin, actions = pickle.loads(pickle.dumps(env)), {"first_0": 4, "second_0": 3}
    for _ in range(80):
        assert np.array_equal(twin.step(actions)[0]["second_0"], env.step(actions)[0]["first_0"])
    assert np.array_equal(twin.render(), env.render())


@pytest.mark.parametrize("place", [".", "roms", "ROM/pong"])
def test_a_rom_is_found_where_pettingzoo_looks(place, tmp_path):
    with pytest.raises(FileNotFoundError, match="leave auto_rom_install_path out"):
        gpu_pz.spec("pong_v3", auto_rom_install_path=tmp_path)
    (tmp_path / place).mkdir(parents=True, exist_ok=True)
    shutil.copy(ROMS / "pong.bin", tmp_path / place)
    own = gpu_pz.spec("pong_v3", auto_rom_install_path=tmp_path)
    assert np.array_equal(own.tables["rom"], gpu_pz.spec("pong_v3").tables["rom"])


def test_a_program_that_never_reaches_the_games_mode_is_refused(tmp_path):
    programs.rom([]).tofile(tmp_path / "space_invaders.bin")
    with pytest.raises(ValueError, match="not a ROM of space_invaders, since it never reaches"):
        gpu_pz.make_single("space_invaders_v2", auto_rom_install_path=tmp_path)


def test_resets_are_exact_by_default_in_one_env_alone():
    assert pong_v3.env().batch.params["exact_resets"].all()
    assert ParallelEnv(gpu_pz.spec("pong_v3")).batch.params["exact_resets"].all()
    assert not pong_v3.parallel_env(exact_resets=False).batch.params["exact_resets"].any()
    assert not gpu_pz.spec("pong_v3").params["exact_resets"].value


@pytest.mark.parametrize("game", MULTIPLAYER_IDS)
def test_every_game_has_a_spec_with_pettingzoos_defaults(game):
    spec = gpu_pz.spec(game)
    assert (spec.name, spec.time_limit) == (game, 100_000)
    assert spec.state["tally"].size == tally_size(len(spec.teams))


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("pong_v3", {"num_players": 3}, "num_players must be 2 or 4"),
        ("pong_v3", {"game_version": "quadrapong"}, "game_version for 2 players"),
        ("pong_v3", {"obs_type": "rgb"}, "rgb_image"),
        ("pong_v3", {"img_height": 42}, 'img_height needs obs_type="stack"'),
        ("boxing_v2", {"num_players": 2}, "unexpected keyword argument"),
        ("maze_craze_v3", {"visibilty_level": 4}, "visibilty_level must be from 0 to 3"),
        ("boxing_v2", {"seed": -1}, "seed must be"),
    ],
)
def test_a_bad_option_is_named(game, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gpu_pz.spec(game, **options)


@pytest.mark.thorough
@pytest.mark.parametrize("obs_type", ["grayscale_image", "ram"])
def test_the_other_observations_are_the_same(obs_type):
    assert_same_play("boxing_v2", 100, obs_type=obs_type)


@pytest.mark.thorough
def test_supersuits_usual_wrappers_give_the_originals_observations():
    import supersuit

    def played(env):
        env = supersuit.frame_skip_v0(supersuit.max_observation_v0(env, 2), 4)
        env = supersuit.resize_v1(supersuit.color_reduction_v0(env, mode="B"), 84, 84)
        env = supersuit.agent_indicator_v0(supersuit.frame_stack_v1(env, 4), type_only=False)
        env = supersuit.pettingzoo_env_to_vec_env_v1(env)
        env = supersuit.concat_vec_envs_v1(env, 2, num_cpus=0, base_class="gymnasium")
        env.reset(seed=3)
        return [env.step(row)[0] for row in np.random.default_rng(0).integers(6, size=(30, 4))]

    assert np.array_equal(*map(played, both("pong_v3")))


@pytest.mark.thorough
def test_a_stack_is_made_of_the_originals_frames():
    import cv2

    _, theirs = both("pong_v3")
    env = gpu_pz.make("pong_v3", 2, device="cpu", obs_type="stack", frameskip=4)
    env.params["console_seed"] = 1
    env.reset(seed=0), theirs.reset(seed=1)
    images, total = [], 0
    for step in range(200):
        actions, frames, reward = [step // 4 % 6, step // 7 % 6], [], np.zeros(2)
        for _ in range(4):
            reward += list(theirs.step(dict(zip(theirs.agents, actions, strict=True)))[1].values())
            frames.append(theirs.unwrapped.ale.getScreenGrayscale())
        images.append(cv2.resize(np.maximum(*frames[2:]), (84, 84), interpolation=cv2.INTER_AREA))
        ts = env.step([actions] * 2)
        assert np.array_equal(ts.reward[1], reward)
        assert np.array_equal(ts.obs[1, 1, -len(images) :], images[-4:])
        total += abs(reward).sum()
    assert total


@pytest.mark.thorough
def test_a_batch_is_saved_copied_and_restarted(tmp_path):
    options = {"obs_type": "stack", "frameskip": 4, "max_cycles": 30}
    env = gpu_pz.make("surround_v2", 3, device="cpu", **options)
    env.reset(seed=0)
    assert len(np.unique(env.state["twister_seed"])) == 3
    for _ in range(20):
        env.step(env.sample_actions())
    env.copy_state(0, 1)
    env.save(tmp_path / "run.npz")
    loaded, ends = gpu_pz.load(tmp_path / "run.npz", "cpu"), 0
    for step in range(20):
        ts, again = (batch.step(np.full((3, 2), step % 5)) for batch in (env, loaded))
        assert np.array_equal(ts.obs, again.obs)
        assert np.array_equal(ts.obs[0], ts.obs[1])
        ends += ts.done.sum()
    assert ends == 3


@pytest.mark.thorough
def test_it_trains_on_stacks():
    from gpu_pz.train import train

    brief = {"total_steps": 160, "num_envs": 4, "episodes": 2, "progress": False}
    (run,) = train("boxing_v2", options={"max_cycles": 20}, device="cpu", **brief).runs
    assert run.settings["network"] == "centred_conv"
    assert run.evaluation.returns["first"].mean == -run.evaluation.returns["second"].mean


@pytest.mark.thorough
@pytest.mark.parametrize("options", [{}, {"max_cycles": 5}, {"game_version": "capture"}])
def test_a_true_rom_that_is_slow_to_draw_passes_its_trial(options):
    gpu_pz.make_single("maze_craze_v3", auto_rom_install_path=ROMS, **options).close()
