import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gpu_pz._learning.advantages import lambda_returns
from gpu_pz.train import Trainer
from tests.toy_games import survivors
from tests.train.brief import BRIEF, values_and_returns

YES, NO = True, False


def returns_of(reward, next_value, acts_next, terminated, truncated, gamma=0.5, gae_lambda=0.25):
    return lambda_returns(
        reward=torch.tensor(reward, dtype=torch.float32),
        next_value=torch.tensor(next_value, dtype=torch.float32),
        acts_next=torch.tensor(acts_next),
        terminated=torch.tensor(terminated),
        truncated=torch.tensor(truncated),
        gamma=gamma,
        gae_lambda=gae_lambda,
    ).tolist()


# Rewards are 1, 2, 4 and the values after each step 8, 16, 32, with gamma 1/2 and lambda 1/4.
@pytest.mark.parametrize(
    ("acts_next", "terminated", "truncated", "expected"),
    [
        # 4 + 32/2 = 20;  2 + (12 + 20/4)/2 = 10.5;  1 + (6 + 10.5/4)/2 = 5.3125
        pytest.param([YES] * 3, [NO] * 3, [NO] * 3, [5.3125, 10.5, 20], id="no end"),
        # 1 + (6 + 2/4)/2
        pytest.param([YES] * 3, [NO, YES, NO], [NO] * 3, [4.25, 2, 20], id="terminated"),
        # 2 + 16/2 = 10;  1 + (6 + 10/4)/2
        pytest.param([YES] * 3, [NO] * 3, [NO, YES, NO], [5.25, 10, 20], id="time limit"),
        pytest.param([YES] * 3, [NO, YES, NO], [NO, YES, NO], [4.25, 2, 20], id="both flags"),
        # 1 + 2/2 + 4/4 + 32/8, whatever the critic thinks meanwhile
        pytest.param([NO, NO, YES], [NO] * 3, [NO] * 3, [7, 12, 20], id="waiting"),
        pytest.param([NO, NO, YES], [NO, NO, YES], [NO] * 3, [3, 4, 4], id="waiting to the end"),
    ],
)
def test_returns_equal_those_worked_by_hand(acts_next, terminated, truncated, expected):
    assert returns_of([1, 2, 4], [8, 16, 32], acts_next, terminated, truncated) == expected


def weighted_n_step_returns(steps, gamma, gae_lambda):
    """Sutton and Barto's forward view, in which an n-step return may stop only at a decision."""
    earned, discount, weight_left, total = 0.0, 1.0, 1.0, 0.0
    for n, (reward, next_value, acts_next, terminated, truncated) in enumerate(steps, 1):
        earned, discount = earned + discount * reward, discount * gamma
        n_step_return = earned + (0 if terminated else discount * next_value)
        if terminated or truncated or n == len(steps):
            return total + weight_left * n_step_return
        if acts_next:
            total += weight_left * (1 - gae_lambda) * n_step_return
            weight_left *= gae_lambda


numbers, rarely = st.floats(-4, 4, width=32), st.sampled_from([NO, NO, NO, NO, YES])


@given(
    st.lists(st.tuples(numbers, numbers, st.booleans(), rarely, rarely), min_size=1, max_size=12),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_returns_are_the_weighted_mean_of_n_step_returns(steps, gamma, gae_lambda):
    expected = [weighted_n_step_returns(steps[t:], gamma, gae_lambda) for t in range(len(steps))]
    found = returns_of(*zip(*steps, strict=True), gamma, gae_lambda)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("critic", ["independent", "central"])
def test_a_time_limit_bootstraps_from_the_last_observation_and_not_the_next_episodes(critic):
    settings = BRIEF | {"num_envs": 32, "rollout_steps": 4, "gamma": 0.5, "gae_lambda": 1}
    trainer = Trainer(survivors(time_limit=2), critic=critic, **settings)
    keeper, rollout = trainer._cohort.learners[0], trainer._cohort.rollout
    # Values a state at ten times its step count, which both kinds of input begin with.
    keeper.critic.values = lambda rows, wanted: 10 * rows[..., :1] * wanted
    rollout.collect(trainer._cohort._draws)
    values, returns = values_and_returns(trainer)

    after = rollout.after
    out_of_time = after.truncated[1, :, 0] & ~after.terminated[1, :, 0]
    ended_too = after.truncated[1, :, 0] & after.terminated[1, :, 0]
    assert values[:2, out_of_time, 0].T.unique(dim=0).tolist() == [[0, 10]]
    assert returns[:2, out_of_time, 0].T.unique(dim=0).tolist() == [[1 + 11 / 2, 1 + 20 / 2]]
    assert returns[:2, ended_too, 0].T.unique(dim=0).tolist() == [[1 + 1 / 2, 1]]
