"""Arguments may be spelled as the originals let people spell them."""

import inspect
import math
import pickle
import pydoc
import sys

import gymnasium
import numpy as np
import pytest
from mpe2.all_modules import mpe_environments
from pettingzoo.classic import hanabi_v5

import gpu_pz
from gpu_pz._registry import factory_of
from gpu_pz.options import INT32_MAX
from gpu_pz.wrappers._pettingzoo import one_env
from tests.originals.mpe import drop_in, original, play_both

ORIGINALS = {
    **{name.removeprefix("mpe/"): module for name, module in mpe_environments.items()},
    "hanabi_v5": hanabi_v5,
}
LIMITS = {
    "cartpole_v1": "max_episode_steps",
    "overcooked_v0": "horizon",
    "simple_tag_v4": "max_cycles",
    "smax_v0": "max_steps",
    "tag_continuous_v0": "episode_length",
    "tag_gridworld_v0": "episode_length",
}
ENDLESS = [math.inf, np.float32("inf"), 1e10, sys.maxsize]


@pytest.mark.parametrize("game", ORIGINALS)
def test_positions_mean_what_they_mean_in_the_original(game, monkeypatch):
    given = {}
    monkeypatch.setattr(one_env.OneEnv, "__init__", lambda _, env_id, **named: given.update(named))
    names = list(inspect.signature(ORIGINALS[game].raw_env).parameters)
    drop_in(game).parallel_env(*names)
    assert given == {name: name for name in names}


def test_every_form_takes_positions():
    module = drop_in("simple_spread_v4")
    values = (3, 0.25, 7, False, "rgb_array")
    for env in (
        module.raw_env(*values),
        module.env(*values),
        module.parallel_env(*values),
        module.parallel_env(*values, num_envs=2, device="cpu"),
    ):
        assert (env.max_cycles, env.render_mode) == (7, "rgb_array")
        assert env.batch.params["local_ratio"] == 0.25
    assert pickle.loads(pickle.dumps(module.raw_env(*values))).max_cycles == 7


@pytest.mark.parametrize(
    ("game", "values", "named", "complaint"),
    [
        ("simple_spread_v4", [3], {"N": 3}, "multiple values for keyword argument 'N'"),
        ("simple_v3", [1] * 6, {}, "at most 5 options, not 6"),
        ("overcooked_v0", ["cramped_room"], {}, "by keyword, such as layout="),
    ],
)
def test_a_position_without_one_meaning_is_refused(game, values, named, complaint):
    with pytest.raises(TypeError, match=complaint):
        drop_in(game).raw_env(*values, **named)


def test_help_shows_a_games_options():
    text = pydoc.plain(pydoc.render_doc(factory_of("simple_tag_v4")))
    assert "(num_good: int = 1, " in text
    assert "Predators chase prey" in text


def test_a_float_limit_ends_the_episode_where_the_original_does():
    game = "simple_spread_v4"
    ours, theirs = drop_in(game).parallel_env(max_cycles=1e1), original(game, max_cycles=1e1)
    assert len(play_both(ours, theirs, seed=0)) == 10


@pytest.mark.parametrize(("game", "name"), LIMITS.items())
def test_every_time_limit_may_be_a_float_or_endless(game, name):
    def limit(value):
        return gpu_pz.spec(game, **{name: value}).time_limit

    assert repr(limit(1e3)) == repr(limit(np.float32(1000))) == repr(limit(1000))
    assert [limit(value) for value in ENDLESS] == [None] * len(ENDLESS)
    for bad in (2.5, math.nan, -math.inf, True, False, "10"):
        with pytest.raises(TypeError, match=f"{name} must be a whole number"):
            limit(bad)


@pytest.mark.parametrize(("given", "limit"), [(1e3, 1000), (math.inf, None)])
def test_the_adapters_own_limits_may_be_floats(given, limit):
    env = drop_in("cartpole_v1").parallel_env(max_cycles=given)
    assert env.max_cycles == limit
    env.max_cycles = 5.0
    assert env.max_cycles == 5
    vector = gymnasium.make_vec("gpu_pz/SimpleTag-v4", 2, device="cpu", max_episode_steps=given)
    assert vector.batch.params["time_limit"] == (limit or INT32_MAX)


@pytest.mark.parametrize("game", gpu_pz.list_envs())
def test_every_whole_option_may_be_a_float(game):
    defaults = gpu_pz.default_options(game)
    floats = {name: float(value) for name, value in defaults.items() if type(value) is int}
    ours, expected = gpu_pz.spec(game, **floats), gpu_pz.spec(game)
    assert ours.teams == expected.teams
    assert repr((ours.constants, ours.params)) == repr((expected.constants, expected.params))


def test_an_endless_env_is_saved_and_loaded(tmp_path):
    env = gpu_pz.make("simple_tag_v4", 2e0, device="cpu", max_cycles=math.inf)
    env.reset(seed=0)
    env.save(tmp_path / "env.npz")
    assert gpu_pz.load(tmp_path / "env.npz", "cpu").params["time_limit"] == INT32_MAX
