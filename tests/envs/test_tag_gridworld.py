import functools
import inspect

import numpy as np
import pytest

import gpu_pz
from gpu_pz._registry import default_options
from gpu_pz.envs import tag_gridworld_v0
from tests.originals import warpdrive

SMALL = {
    "num_taggers": 3,
    "grid_length": 5,
    "episode_length": 30,
    "starting_location_x": np.array([0.0, 5, 5, 2]),
    "starting_location_y": np.array([0.0, 0, 5, 3]),
    "wall_hit_penalty": 0.3,
    "tag_reward_for_tagger": 4.0,
    "tag_penalty_for_runner": 1.5,
    "step_cost_for_tagger": 0.05,
    "use_full_observation": False,
}

make = functools.partial(gpu_pz.make, "tag_gridworld_v0", arrays="numpy", autoreset="disabled")


def test_the_options_are_warpdrives():
    theirs = inspect.signature(warpdrive.TagGridWorld).parameters
    expected = {name: parameter.default for name, parameter in theirs.items()}
    assert default_options("tag_gridworld_v0") == {**expected, "env_backend": None}


@pytest.mark.parametrize(
    "options", [{"episode_length": 40}, {"grid_length": 7, "episode_length": 20}, SMALL]
)
def test_whole_episodes_are_warpdrives(options, device):
    env, game = make(device=device, **options), warpdrive.TagGridWorld(**options)
    endings = set()
    for seed in range(25):
        ts = env.reset(seed=seed)
        assert np.array_equal(ts.obs[0], warpdrive.stacked(game.reset()).astype(np.float32))
        while not ts.done[0]:
            actions = env.sample_actions()
            ts = env.step(actions)
            obs, rewards, done = warpdrive.step(game, actions[0])
            assert np.array_equal(ts.obs[0], obs.astype(np.float32))
            np.testing.assert_allclose(ts.reward[0], rewards, atol=1e-6)
            assert ts.done[0] == done
        tagged = bool(rewards[0] > 1)
        assert (ts.terminated == tagged).all()
        assert (ts.truncated != tagged).all()
        endings.add(tagged)
    assert endings == {True, False}


def test_the_grid_can_differ_between_envs(device):
    env = make(2, device=device, per_env=["grid_length"])
    env.params["grid_length"] = [4, 20]
    env.reset(seed=0)
    for _ in range(5):
        env.step(np.ones((2, 11), int) * (np.arange(11) < 10))
    assert env.snapshot()["loc_x"][:, 0].tolist() == [4, 15]


def test_given_starts_survive_saving(tmp_path):
    env = make(device="cpu", **SMALL)
    first = env.reset(seed=0).obs
    env.save(tmp_path / "tag.npz")
    assert np.array_equal(gpu_pz.load(tmp_path / "tag.npz", "cpu").reset().obs, first)


def test_the_drop_in_module_ends_for_everyone_at_a_tag():
    env = tag_gridworld_v0.parallel_env(grid_length=2)
    env.reset(seed=0)
    env.step({**dict.fromkeys(env.agents, 2), "runner_0": 0})
    _, rewards, terminated, _, _ = env.step({**dict.fromkeys(env.agents, 4), "runner_0": 0})
    assert (rewards["tagger_9"], rewards["runner_0"]) == (10, -2)
    assert all(terminated.values())
    assert not env.agents


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env_backend": "pycuda"}, 'Pass device="cuda"'),
        ({"num_taggers": 0}, "num_taggers must be from 1"),
        ({"grid_length": 0}, "grid_length must be from 1"),
        ({**SMALL, "grid_length": 4}, "starting_location_x must hold whole numbers from 0 to 4"),
        ({**SMALL, "starting_location_y": [0, 1, 2, 2.5]}, "starting_location_y .* not 2.5"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**options)
