"""Generalised advantage estimation, for agents that wait, leave and run out of time."""

import torch
from torch import Tensor


def lambda_returns(
    *,
    reward: Tensor,
    next_value: Tensor,
    acts_next: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float | Tensor,
    gae_lambda: float | Tensor,
    off_policy: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """The target for each step's value. Less that value, it is the advantage.

    All arrays have time first. `next_value` is the value of what the step led to, before any reset.
    An agent's estimate is mixed in only where it decides again, so all that it earns while it waits
    goes to its last action. With `off_policy`, each step's own value and its importance weight,
    these are the targets of V-trace (Espeholt et al., 2018).
    """
    # How much of the future comes from later rewards, and not from the critic.
    trace = torch.where(acts_next, gae_lambda, 1.0).masked_fill(truncated, 0.0)
    trace[-1].zero_()
    discount = gamma * ~terminated
    returns = reward + discount * (1 - trace) * next_value
    carried = discount * trace
    if off_policy is not None:
        value, weight = off_policy
        returns, carried = value.lerp(returns, weight), carried * weight
    for t in reversed(range(len(returns) - 1)):
        returns[t].addcmul_(carried[t], returns[t + 1])
    return returns
