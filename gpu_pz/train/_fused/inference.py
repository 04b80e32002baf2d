"""Actions and values."""

from collections.abc import Callable

import torch
from torch import Tensor

from gpu_pz.train._fused.arguments import KINDS, Arguments
from gpu_pz.train._fused.library import Call
from gpu_pz.train._networks.heads import Choices, Gaussian
from gpu_pz.train._networks.moments import Moments
from gpu_pz.train._networks.perceptron import Perceptron


def acting(
    network: Perceptron,
    head: Choices | Gaussian,
    observations: Tensor,
    wanted: Tensor | None,
    legal: Tensor | None,
    noise: Tensor,
    actions: Tensor,
    log_probs: Tensor | None,
) -> Callable[[int], None]:
    """As `Actor.over_steps`."""
    kind, (steps, envs, agents, _) = KINDS[type(head)], observations.shape
    arguments = Arguments(network, observations)
    place_of_time = len(arguments.words)
    arguments.numbers(0, envs // network.runs, agents)
    arguments.space(head)
    arguments.read(wanted, 1, torch.bool)
    arguments.read(legal, head.outputs, torch.bool)
    arguments.read(noise, head.outputs)
    arguments.write(actions, head.columns, head.action_dtype)
    arguments.write(log_probs, 1)
    call = Call(f"{kind}_act", envs * agents * network.flat.shape[1], arguments)

    def act(step: int) -> None:
        for copy, original in arguments.copies:  # The env has written this step since.
            copy[step] = original[step]
        call[place_of_time] = range(steps)[step]
        call()

    return act


def values(network: Perceptron, returns: Moments, rows: Tensor, wanted: Tensor) -> Tensor:
    """As `Critic.values`."""
    runs, count, outputs = network.runs, rows.shape[1], network.sizes[-1]
    results = network.flat.new_zeros((runs, count, outputs))
    arguments = Arguments(network, rows)
    arguments.numbers(0, count, 1)
    arguments.read(wanted, outputs, torch.bool)
    arguments.write(results, outputs)
    arguments.dense(returns.centre, (runs, 1))
    arguments.dense(returns.spread, (runs, 1))
    Call("critic_value", count * network.flat.numel(), arguments)()
    return results
