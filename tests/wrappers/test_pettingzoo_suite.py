"""PettingZoo's own tests, SuperSuit and the originals, over every built-in game."""

import functools
import importlib
import importlib.util
import pickle
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pettingzoo
import pettingzoo.test as official
import pygame
import pytest
import supersuit
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from gpu_pz._registry import BUILT_IN
from tests.helpers import thorough_for

# The tests' advice on style, such as on infinite bounds, applies to the originals just as much.
pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test"),
    pytest.mark.filterwarnings("error:(Live agent|Agent was given|No agents present)"),
]
every_game = pytest.mark.parametrize("game", thorough_for(BUILT_IN, "hide_and_seek_v0"))
IN_MPE2 = [game for game in BUILT_IN if importlib.util.find_spec(f"mpe2.{game}")]


def module_of(game):
    return importlib.import_module(f"gpu_pz.envs.{game}")


def seeded(env):
    """PettingZoo's tests often neither seed nor mask their actions."""
    game = env.unwrapped
    game.np_random = np.random.default_rng(0)
    for index, agent in enumerate(env.possible_agents):
        space = env.action_space(agent)
        space.seed(index)
        if game.batch._spec.action_mask == "strict":
            space.sample = functools.partial(legal_sample, game, agent, space.sample)
    return env


def legal_sample(game, agent, sample, mask=None):
    return sample(game._infos(stepped=False)[agent]["action_mask"] if mask is None else mask)


def repeatable(game):
    module = module_of(game)
    return SimpleNamespace(
        env=lambda **options: seeded(module.env(**options)),
        parallel_env=lambda **options: seeded(module.parallel_env(**options)),
    )


def random_actions(env, infos):
    return {a: env.action_space(a).sample(infos[a].get("action_mask")) for a in env.agents}


@every_game
def test_api_test_passes(game):
    official.api_test(repeatable(game).env(max_cycles=20), num_cycles=30)


@every_game
def test_parallel_api_test_passes(game):
    official.parallel_api_test(repeatable(game).parallel_env(), num_cycles=30)


@every_game
def test_the_seed_tests_pass(game):
    official.seed_test(repeatable(game).env, num_cycles=10)
    official.parallel_seed_test(repeatable(game).parallel_env, num_cycles=10)


@every_game
def test_state_test_passes(game):
    official.state_test(repeatable(game).env(), repeatable(game).parallel_env(), num_cycles=3)


@every_game
def test_render_test_passes(game, monkeypatch):
    monkeypatch.setattr(pygame.time, "Clock", lambda: SimpleNamespace(tick=lambda fps: None))
    assert module_of(game).env().metadata["render_modes"] == ["human", "rgb_array"]
    official.render_test(repeatable(game).env)


@every_game
def test_max_cycles_test_passes(game):
    module = repeatable(game)
    if module.env().metadata["is_parallelizable"]:
        official.max_cycles_test(module)
    else:
        # The official test expects every agent to act in every cycle.
        env = module.parallel_env(max_cycles=1)
        _, infos = env.reset(seed=0)
        truncations = env.step(random_actions(env, infos))[3]
        assert all(truncations.values())
        assert not env.agents


@every_game
def test_pettingzoo_make_gives_the_drop_in(game):
    raw_env = module_of(game).raw_env
    assert isinstance(pettingzoo.make("aec", f"gpu_pz/{game}").unwrapped, raw_env)
    assert isinstance(pettingzoo.make("parallel", f"gpu_pz/{game}"), raw_env._Parallel)


@every_game
@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_a_pickled_env_goes_on_alike_into_its_next_episode(game, pickler):
    env = module_of(game).parallel_env()
    _, infos = env.reset(seed=1)
    twin = pickler.loads(pickler.dumps(env))
    assert type(twin) is type(env)
    actions = random_actions(env, infos)
    assert data_equivalence(env.step(actions), twin.step(actions), exact=True)
    assert data_equivalence(env.reset(), twin.reset(), exact=True)


@every_game
def test_a_batch_shows_each_agent_its_part_of_the_native_step(game):
    env = module_of(game).parallel_env(num_envs=3, device="cpu", max_cycles=3)
    env.reset(seed=0)
    native = pickle.loads(pickle.dumps(env.batch))
    for _ in range(4):
        actions = native.sample_actions()
        columns = {}
        for index, agent in enumerate(env.agents):
            columns[agent] = actions[:, index][(..., *map(slice, env.action_space(agent).shape))]
        observations, rewards, terminations, truncations, _ = env.step(columns)
        expected = native.step(actions)
        for index, agent in enumerate(env.agents):
            seen = observations[agent]
            seen = seen["observation"] if isinstance(seen, dict) else seen
            length = native.observation_space(agent).shape[0]
            np.testing.assert_array_equal(seen, expected.obs[:, index, :length], strict=True)
            np.testing.assert_array_equal(rewards[agent], expected.reward[:, index])
            np.testing.assert_array_equal(terminations[agent], expected.terminated[:, index])
            np.testing.assert_array_equal(truncations[agent], expected.truncated[:, index])
    assert all(env.state_space.contains(row) for row in env.state())


def through_supersuit(env, **options):
    if not isinstance(env.action_space(env.possible_agents[0]), spaces.MultiDiscrete):
        env = supersuit.pad_action_space_v0(env)
    env = supersuit.black_death_v3(supersuit.pad_observations_v0(env))
    return supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 2, **options)


@every_game
def test_supersuits_usual_pipeline_runs_across_episodes(game):
    env = module_of(game).parallel_env(max_cycles=3)
    if env.batch._spec.action_mask == "strict":
        pytest.skip("SuperSuit's padding takes no Dict observations")
    vector = through_supersuit(env, base_class="stable_baselines3")
    vector.action_space.seed(0)
    vector.venv.reset(seed=0)
    ended = np.zeros(vector.num_envs, bool)
    for _ in range(7):
        actions = np.array([vector.action_space.sample() for _ in range(vector.num_envs)])
        observations, _, dones, _ = vector.step(actions)
        ended |= dones.astype(bool)
    assert observations.shape == (2 * env.max_num_agents, *vector.observation_space.shape)
    assert ended.all()


def assert_close(ours, theirs):
    """Whole results, to the float32 rounding that an episode adds up."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, atol=2e-3, rtol=1e-4)


@pytest.mark.parametrize("game", IN_MPE2)
def test_a_seed_gives_mpe2s_episodes(game):
    ours = module_of(game).parallel_env()
    theirs = importlib.import_module(f"mpe2.{game}").parallel_env()
    seeded(ours)
    for seed in (0, None, 2**70):
        assert_close(ours.reset(seed=seed), theirs.reset(seed=seed))
        while theirs.agents:
            actions = {agent: ours.action_space(agent).sample() for agent in ours.agents}
            assert_close(ours.step(actions), theirs.step(actions))
            assert ours.agents == theirs.agents
        assert_close(ours.state(), theirs.state())


def test_the_aec_form_takes_mpe2s_turns():
    ours = seeded(module_of("simple_tag_v4").env())
    theirs = importlib.import_module("mpe2.simple_tag_v4").env()
    ours.reset(seed=4)
    theirs.reset(seed=4)
    for agent, expected in zip(ours.agent_iter(), theirs.agent_iter(), strict=True):
        assert agent == expected
        assert_close(ours.last(), theirs.last())
        action = None if any(ours.last()[2:4]) else ours.action_space(agent).sample()
        ours.step(action)
        theirs.step(action)
        assert_close(ours.rewards, theirs.rewards)


def test_supersuit_gives_what_it_gives_with_mpe2():
    modules = module_of("simple_tag_v4"), importlib.import_module("mpe2.simple_tag_v4")
    ours, theirs = (
        through_supersuit(supersuit.frame_stack_v1(module.parallel_env(max_cycles=5), 2))
        for module in modules
    )
    assert_close(ours.reset(seed=3), theirs.reset(seed=3))
    for actions in np.random.default_rng(0).integers(5, size=(12, ours.num_envs)):
        assert_close(ours.step(actions), theirs.step(actions))
