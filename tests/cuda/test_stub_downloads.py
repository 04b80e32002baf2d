"""NumPy results come from a GPU in one copy, after one wait, and are still the caller's own."""

import copy

import numpy as np
import pytest

from gpu_pz._timestep import flatten
from tests.cuda.tools import games
from tests.cuda.tools.stub_envs import GAME, effects, started
from tests.cuda.tools.worker import on_stub_driver
from tests.helpers import assert_same

UP, DOWN = (False, True), (True, False)


@pytest.mark.parametrize("with_out", [False, True])
@on_stub_driver
def test_a_step_or_a_reset_is_one_download_and_one_wait(driver, with_out):
    env, actions, out = started(driver, arrays="numpy", final_obs=True)
    out = out if with_out else None
    for call, copies in [
        (lambda: env.step(actions, out), [UP, DOWN]),
        (lambda: env.reset(out=out), [DOWN]),
        (lambda: env.reset(mask=np.ones(33, bool), out=out), [UP, DOWN]),
        (lambda: env.reset(seed=range(33), out=out), [UP, DOWN]),
    ]:
        driver.forget()
        result = call()
        assert (driver.copies, driver.waits) == (copies, ["streamSynchronize"])
        assert (result is out) == with_out


@pytest.mark.parametrize("with_out", [False, True])
@on_stub_driver
def test_a_rollout_is_one_download_and_waits_only_for_that(driver, with_out):
    env, _, _ = started(driver, arrays="numpy")
    env.rollout(np.zeros((4, 33, 1), int), env.empty(4) if with_out else None)
    assert [ends for ends in driver.copies if not all(ends)] == [UP, DOWN]
    # A copy to memory that is not pinned blocks by itself, which leaves the stream empty.
    calls = [call for call in effects(driver) if call != "free"]
    assert driver.waits == calls[-2:] == ["memcpy", "streamSynchronize"]


@on_stub_driver
def test_results_are_fresh_arrays_with_the_cpus_values(driver):
    games.assert_tour_matches_the_cpu(GAME, 33, "cuda", arrays="numpy", final_obs=True)
    env, actions, _ = started(driver, arrays="numpy")
    first = env.step(actions)
    expected = copy.deepcopy(first)
    env.step(actions)
    del env
    assert_same(first, expected)
    assert all(array.flags.owndata for array in flatten(first).values())


@pytest.mark.parametrize("arrays", ["cupy", "numpy"])
@on_stub_driver
def test_a_bad_host_action_changes_nothing(driver, arrays):
    env, good, out = started(driver, 129, arrays=arrays)
    before = env.snapshot()
    bad = np.where(np.arange(129) == 128, 2, 0)[:, None]
    with pytest.raises(ValueError, match="in env 128"):
        env.step(bad, out)
    assert_same(out, games.make(GAME, 129, device="cpu").reset(seed=0))
    with pytest.raises(ValueError, match="in env 128 at step 1"):
        env.rollout(np.stack([0 * bad, bad]))
    assert_same(env.snapshot(), before)
    assert env.step(good).episode_length.tolist() == [1] * 129
