"""PPO's losses: their gradients, and whole epochs of descent."""

import torch
from torch import Tensor

from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._fused.arguments import KINDS, Arguments
from gpu_pz.train._fused.library import Call
from gpu_pz.train._networks.heads import Choices, Gaussian
from gpu_pz.train._networks.perceptron import Perceptron


class Loss:
    """A loss whose tables are listed once, for all its minibatches."""

    def __init__(self, kind: str, network: Perceptron, tables: Arguments, terms: int) -> None:
        self._kind, self._shape, self._tables, self._terms = kind, network.flat.shape, tables, terms

    @classmethod
    def of_policy(
        cls,
        network: Perceptron,
        head: Choices | Gaussian,
        observations: Tensor,
        legal: Tensor | None,
        actions: Tensor,
        old_log_probs: Tensor,
        advantages: Tensor,
        clip: Tensor,
        entropy_bonus: Tensor,
    ) -> "Loss":
        """As `PolicyLoss`."""
        tables = Arguments(network, observations[:, : actions.shape[1]])
        tables.space(head)
        tables.read(legal, head.outputs, torch.bool)
        tables.read(actions.to(head.action_dtype), head.columns, head.action_dtype)
        tables.read(old_log_probs, 1)
        tables.read(advantages, 1)
        tables.dense(clip, (network.runs,))
        tables.dense(entropy_bonus, (network.runs,))
        return cls(KINDS[type(head)], network, tables, terms=3)

    @classmethod
    def of_values(
        cls, network: Perceptron, inputs: Tensor, targets: Tensor, counted: Tensor
    ) -> "Loss":
        """As `ValueLoss`."""
        tables = Arguments(network, inputs[:, : targets.shape[1]])
        tables.read(targets, network.sizes[-1])
        tables.read(counted, network.sizes[-1], torch.bool)
        return cls("critic", network, tables, terms=1)

    def gradient(self, rows: Tensor, weights: Tensor, out: Tensor) -> Tensor:
        """As the torch loss's."""
        shape = len(out), rows.shape[1]
        arguments, sums = self._lesson(shape[1], out)
        arguments.dense(rows, shape, torch.int64)
        arguments.dense(weights, shape)
        Call(f"{self._kind}_gradient", 3 * shape[1] * out.numel(), arguments)()
        return sums

    def epoch(
        self, order: Tensor, counted: Tensor, adam: Adam, rate: Tensor, most_norm: Tensor
    ) -> Tensor:
        """A step of `adam` for each minibatch of `order`, [runs, minibatches, m].

        Gives each term's mean over the rows that are `counted`.
        """
        runs, (_, minibatches, size), rows = self._shape[0], order.shape, self._tables.leading[1]
        arguments, means = self._lesson(size, adam.gradient)
        arguments.numbers(minibatches, rows)
        arguments.dense(order, (runs, minibatches, size), torch.int64)
        arguments.dense(counted.contiguous(), (runs, rows), torch.bool)
        arguments.dense(adam.mean, self._shape)
        arguments.dense(adam.square, self._shape)
        arguments.dense(adam.steps, (runs,), torch.int64)
        arguments.dense(rate, (runs,))
        arguments.dense(most_norm, (runs,))
        Call(f"{self._kind}_epoch", 3 * size * self._shape.numel(), arguments)()
        return means

    def _lesson(self, size: int, gradient: Tensor) -> tuple[Arguments, Tensor]:
        arguments, figures = self._tables.branch(), gradient.new_empty((len(gradient), self._terms))
        arguments.numbers(size)
        arguments.dense(gradient, self._shape)
        arguments.dense(figures, figures.shape)
        return arguments, figures
