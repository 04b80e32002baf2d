"""`copy_state(..., source=other)`."""

import dataclasses
import threading

import numpy as np
import pytest

import gpu_pz
from tests.helpers import assert_same, make, play
from tests.toy_games import large, nim, survivors


def under_way(game, num_envs, seed=0, **settings):
    env = gpu_pz.make(game, num_envs, **{"device": "cpu", "arrays": "numpy", **settings})
    env.reset(seed=seed)
    play(env, 3)
    return env


@pytest.mark.parametrize("arrays", [("numpy", "numpy"), ("torch", "torch"), ("numpy", "torch")])
@pytest.mark.parametrize("game", ["overcooked_v0", large.arcade()], ids=["overcooked", "arcade"])
def test_a_copy_with_its_streams_goes_on_as_its_source_does(game, arrays, device):
    real = under_way(game, 3, arrays=arrays[0], device=device)
    for where in {device, "cpu"}:
        trials = under_way(game, 300, seed=9, arrays=arrays[1], device=where, first_env=7)
        before = trials.snapshot()
        trials.copy_state([2, 0, 1], [1, 2, 3], rng=True, source=real)
        for name, values in trials.snapshot().items():
            np.testing.assert_array_equal(values[4:], before[name][4:])
    trials.copy_state([0, 1, 2], [0, 1, 2], rng=True, source=real)
    for ours, theirs in zip(play(trials, 12), play(real, 12), strict=True):
        assert_same(ours[:3], theirs)


def test_one_env_fills_a_batch_whose_streams_stay_its_own():
    real, trials = under_way("cartpole_v1", 2), under_way("cartpole_v1", 40, seed=1)
    trials.copy_state(1, range(40), source=real)
    assert (trials.observe().obs == real.observe().obs[1]).all()
    assert len(np.unique(trials.reset().obs, axis=0)) == 40


def test_parameters_come_along_wherever_an_env_has_its_own():
    shared, own = under_way("cartpole_v1", 2), under_way("cartpole_v1", 3, per_env=["length"])
    shared.params["length"], shared.params["gravity"] = 2, 1
    own.copy_state([0, 1], [2, 0], source=shared)
    assert own.params["length"].tolist() == [2, 0.5, 2]
    assert own.params["gravity"] == pytest.approx(9.8)
    with pytest.raises(ValueError, match=r"Pass per_env=\['length'\]"):
        shared.copy_state(0, 0, source=own)


def test_a_finished_env_does_not_stand_still_under_same_step():
    real, trials = under_way("cartpole_v1", 1, autoreset="disabled"), under_way("cartpole_v1", 2)
    while not real.step([[1]]).done:
        pass
    trials.copy_state(0, 1, source=real)
    assert trials.step([[0], [0]]).episode_length.tolist() == [4, 1]


def test_a_single_env_can_be_the_source():
    real, trials = gpu_pz.make_single("cartpole_v1"), under_way("cartpole_v1", 2)
    obs = real.reset(seed=0).obs
    trials.copy_state(0, [0, 1], source=real)
    assert (trials.observe().obs == obs).all()


@pytest.mark.usefixtures("debug_build")
def test_another_game_is_refused_and_nothing_changes():
    def with_table(values):
        return dataclasses.replace(nim(), tables={"spare": values})

    env = under_way(with_table([1, 2]), 2)
    before = env.snapshot()
    for other, what in [(survivors(), "name"), (with_table([1, 3]), "tables")]:
        with pytest.raises(ValueError, match=f"differ in {what}"):
            env.copy_state(0, 1, source=under_way(other, 2))
    with pytest.raises(RuntimeError, match=r"Call reset\(\) before copy_state"):
        env.copy_state(0, 1, source=make(with_table([1, 2])))
    with pytest.raises(IndexError, match="src names env 1, but the last is 0"):
        env.copy_state(1, 1, source=under_way(with_table([1, 2]), 1))
    with pytest.raises(TypeError, match="source must be an Env"):
        env.copy_state(0, 1, source=before)
    assert_same(env.snapshot(), before)


def test_threads_may_copy_in_opposite_ways():
    pair = under_way("cartpole_v1", 2), under_way("cartpole_v1", 2, seed=1)

    def copy(env, source):
        for _ in range(300):
            env.copy_state(0, 1, source=source)

    threads = [threading.Thread(target=copy, args=p, daemon=True) for p in (pair, pair[::-1])]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert not any(thread.is_alive() for thread in threads)
    assert pair[0].state["x"][1] == pair[1].state["x"][0]
