"""The running statistics are NumPy's, for tables of any shape, and on any number of threads."""

from collections import deque

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gpu_pz._statistics import EpisodeLog, Launcher, RunningMoments, standardise

HERE = Launcher("numpy", "cpu")


def moments_of(*batches, launcher=HERE, counted=None):
    moments = RunningMoments(launcher, batches[0].shape[1:])
    moments.count = 0
    for rows in batches:
        moments.update(rows, counted, launcher=launcher)
    return moments


@given(st.integers(1, 300), st.integers(1, 600), st.booleans())
@example(20_001, 1, True)
@example(20_001, 3, False)
@example(6000, 255, True)
@example(40, 257, False)
def test_moments_and_standardised_rows_are_numpys(rows, columns, masked):
    random = np.random.default_rng([rows, columns])
    batches = (random.normal(size=(2, rows, columns)) + np.arange(columns)).astype(np.float32)
    counted = (random.random(rows) < 0.5) | (np.arange(rows) == 0) | (not masked)
    batches[:, ~counted] = np.nan
    moments = moments_of(*batches, counted=counted if masked else None)
    taken = batches[:, counted].reshape(-1, columns).astype(np.float64)
    assert moments.count == len(taken)
    assert_allclose(moments.mean, taken.mean(0), atol=1e-9)
    assert_allclose(moments.var, taken.var(0), atol=1e-8)
    expected = (batches - moments.mean) / np.sqrt(moments.var + 0.5)
    assert_allclose(standardise(moments, HERE, 0.5, *batches), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "uint64"])
def test_whole_numbers_are_read_exactly(dtype):
    top = 1 if dtype == "bool" else min(np.iinfo(dtype).max, 2**31 - 1)
    rows = (top - np.arange(600).reshape(100, 2, 3) // 6 % 2).astype(dtype)
    moments = RunningMoments(HERE, (2, 3))
    moments.mean, moments.count = np.full((2, 3), top), 0
    moments.update(rows)
    assert_array_equal([moments.mean, moments.var], np.full((3, 2, 2), [top - 0.5, 0.25]).T)
    assert_array_equal(standardise(moments, HERE, 0, rows)[0], np.where(rows == top, 1, -1))


def test_a_mean_far_from_zero_costs_a_large_batch_no_precision():
    rows = (1e6 + np.random.default_rng(0).normal(size=(4, 1_000_000, 2))).astype(np.float32)
    moments = moments_of(*rows)
    assert_allclose(moments.mean, rows.mean((0, 1), np.float64), rtol=1e-12)
    assert_allclose(moments.var, rows.astype(np.float64).var((0, 1)), rtol=1e-3)
    # The float nearest to the mean is up to 0.03 away from it.
    moments.mean = moments.mean + 0.02
    assert standardise(moments, HERE, 0, rows)[0].mean() == pytest.approx(-0.02, abs=1e-4)


def test_no_rows_change_nothing():
    moments = moments_of(np.zeros((0, 2), np.float32))
    moments.update(np.ones((3, 2), np.float32), np.zeros(3, bool))
    assert [moments.mean.tolist(), moments.var.tolist(), moments.count] == [[0, 0], [1, 1], 0]


def test_threads_change_no_bit():
    rows = np.random.default_rng(0).normal(size=(30_000, 13)).astype(np.float32)
    results = []
    for launcher in (HERE, Launcher("numpy", "cpu", 5)):
        moments = moments_of(rows, launcher=launcher)
        results.append([moments.mean, moments.var, standardise(moments, launcher, 0, rows)])
    np.testing.assert_equal(*results)


@pytest.mark.parametrize(
    ("rows", "counted", "message"),
    [
        (np.ones(2), None, r"rows of shape \(2,\)"),
        (np.ones((4, 3)), None, r"mean must have shape \(3,\), not \(2,\)"),
        (np.ones((4, 2)), np.ones(3, bool), r"counted must have shape \(4,\)"),
        ([["a", "b"]], None, "must hold real numbers"),
    ],
)
def test_rows_that_do_not_fit_never_reach_a_kernel(rows, counted, message):
    with pytest.raises((ValueError, TypeError), match=message):
        RunningMoments(HERE, (2,)).update(rows, counted)


@given(st.integers(1, 9000), st.integers(1, 49), st.integers(1, 300), st.sampled_from([1e-4, 0.3]))
@example(2_500_000, 1, 200, 1e-4)
def test_the_log_keeps_the_latest_episodes_in_order(envs, agents, length, chance):
    random, slots = np.random.default_rng(envs), envs * agents
    log, expected, count = EpisodeLog.start(HERE, slots, length), deque(maxlen=length), 0
    returns, lengths = np.arange(slots, dtype=np.float32), np.arange(envs, dtype=np.int32)
    for _ in range(3):
        terminated, truncated = random.random((2, slots)) < chance
        totals, done = log.record(HERE, terminated, truncated, returns, lengths)
        assert_array_equal(done, terminated | truncated)
        assert_array_equal(totals["l"], lengths.repeat(agents) * done)
        expected.extend(returns[done][-length:])
        count += done.sum()
        assert (log.latest("r"), log.count) == (list(expected), count)
