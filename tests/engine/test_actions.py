"""Actions of every kind reach the rules intact, and bad ones never do."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import assert_same, make
from tests.toy_games import echo, nim

GOOD = np.array([[[1, 2, 99], [3, 4, 0]]])


def started(spec, device, num_envs=1):
    env = make(spec, num_envs, device)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
@pytest.mark.parametrize("order", "<>")
def test_any_ordinary_dtype_is_read(device, dtype, order):
    assert started(echo(), device).step(GOOD.astype(order + dtype)).obs.tolist() == GOOD.tolist()


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda a: np.broadcast_to(a, a.shape),
        lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
        torch.tensor,
        lambda a: torch.tensor(a, dtype=torch.bfloat16),
        lambda a: torch.tensor(a, dtype=torch.float32, requires_grad=True),
        lambda a: torch.tensor(a.T.copy()).permute(2, 1, 0),
    ],
)
def test_any_kind_of_array_is_read(device, convert):
    assert started(echo(), device).step(convert(GOOD)).obs.tolist() == GOOD.tolist()


@given(
    value=st.one_of(
        st.floats(allow_nan=False, allow_infinity=False),
        st.floats(-3, 3),
        st.floats(width=16, allow_nan=False, allow_infinity=False).map(np.float16),
    )
)
def test_finite_box_actions_round_as_a_cast_does_and_are_clipped(device, value):
    obs = started(echo(continuous=True), device).step(np.full((1, 2, 3), value)).obs[0]
    limits = np.finfo(np.float32)
    cast = np.float32(np.clip(float(value), float(limits.min), float(limits.max)))
    np.testing.assert_allclose(obs[0], np.clip(cast, -1, 2), rtol=0, atol=limits.tiny)
    np.testing.assert_allclose(obs[1], [cast, cast, 0], rtol=0, atol=limits.tiny)


@pytest.mark.parametrize(
    ("continuous", "value"),
    [
        *((False, v) for v in (5, -1, 2**32, -(2**32), 2**32 + 1, 1.5, 1 + 1e-12, 1e-300, 1e30)),
        (False, np.uint64(2**63)),
        (False, np.int8(-128)),
        *((kind, v) for kind in (False, True) for v in (np.nan, np.inf, np.float16("-inf"))),
        (True, np.float32("nan")),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(device, continuous, value):
    env = started(echo(continuous), device, 200)
    before = env.snapshot()
    actions = np.ones((200, 2, 3), np.asarray(value).dtype)
    actions[130, 1, 1] = value
    with pytest.raises(ValueError, match="column 1 for agent 'short' in env 130") as error:
        env.step(actions)
    assert f"Bad action {actions[130, 1, 1].item()} " in str(error.value)
    assert_same(env.snapshot(), before)
    assert env.step(np.ones((200, 2, 3))).episode_length.tolist() == [1] * 200


@pytest.mark.parametrize("continuous", [False, True])
def test_padding_is_ignored(device, continuous):
    actions = np.array([[[1, 1, 1], [1, 1, np.nan]]])
    assert started(echo(continuous), device).step(actions).obs[0, 1].tolist() == [1, 1, 0]


def test_a_masked_out_action_is_a_fault_only_if_the_spec_is_strict(device):
    strict, advisory = (started(nim(mode), device) for mode in ("strict", "advisory"))
    for env in (strict, advisory):
        env.rollout([[[2, 0]], [[0, 2]]])
    with pytest.raises(ValueError, match=r"2 for agent 'player_0' in env 0\. It is not legal"):
        strict.step([[2, 0]])
    assert advisory.step([[2, 0]]).done[0]


def test_a_bad_action_late_in_a_rollout_changes_nothing(device):
    env = started(nim(), device)
    before = env.snapshot()
    with pytest.raises(ValueError, match="in env 0 at step 2"):
        env.rollout([[[2, 0]], [[0, 2]], [[2, 0]]])
    assert_same(env.snapshot(), before)


def test_a_bare_launch_skips_the_bad_env_and_the_next_call_raises():
    env = started(echo(), "cpu", 3)
    before = env.step(np.ones((3, 2, 3)))
    actions, out, kernel = np.zeros((3, 2, 3), np.int32), env.empty(), env.kernel
    actions[1, 0, 0] = 2
    kernel.function(kernel.grid, kernel.block, kernel.pack(actions, out))
    assert out.episode_length.tolist() == [2, 1, 2]
    np.testing.assert_array_equal(out.obs[1], before.obs[1])
    with pytest.raises(ValueError, match="'long' in env 1"):
        env.synchronize()
    env.synchronize()


@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        (np.zeros((2, 3)), ValueError, r"must have shape \(1, 2, 3\), not \(2, 3\)"),
        (np.zeros((1, 2, 3), complex), TypeError, "integers or floats"),
        ({"long": 0}, TypeError, "integers or floats"),
        (None, TypeError, "integers or floats"),
    ],
)
def test_actions_of_the_wrong_form_are_refused(device, actions, error, message):
    with pytest.raises(error, match=message):
        started(echo(), device).step(actions)


@pytest.mark.parametrize("actions", [3, GOOD, np.zeros((0, 1, 2, 3))])
def test_a_rollout_needs_a_leading_axis_of_steps(device, actions):
    with pytest.raises(ValueError, match=r"must have shape \(T, 1, 2, 3\)"):
        started(echo(), device).rollout(actions)


def test_sampled_actions_are_uniform_over_each_space(device):
    discrete = started(echo(), device, 20_000).sample_actions()
    for column, size in zip(discrete.reshape(-1, 6).T, [2, 3, 100, 4, 5, 1], strict=True):
        np.testing.assert_allclose(np.bincount(column) * size / 20_000, np.ones(size), atol=0.3)
    continuous = started(echo(continuous=True), device, 20_000).sample_actions()
    np.testing.assert_allclose(np.quantile(continuous[:, 0], [0, 0.5, 1]), [-1, 0.5, 2], atol=0.05)
    assert np.isfinite(continuous).all()


def test_sampled_actions_are_uniform_over_the_legal_ones(device):
    env = started(nim(), device, 4000)
    env.state["stones"] = 2
    np.testing.assert_allclose(np.bincount(env.sample_actions()[:, 0]), [2000, 2000], atol=150)
