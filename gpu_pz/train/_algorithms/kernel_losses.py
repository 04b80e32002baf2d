"""The losses as a GPU takes them: torch runs the layers, and one kernel all that follows them.

The losses in `losses` are their reference.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from gpu_pz.train._algorithms.losses import Loss, PolicyLoss, ValueLoss, take
from gpu_pz.train._kernels import cells, launch
from gpu_pz.train._networks.heads import Choices
from gpu_pz.train._networks.perceptron import Perceptron


class KernelLoss:
    """`kernel` takes a `Minibatch`, and then the `tables` and the `numbers`."""

    def __init__(
        self,
        network: Perceptron,
        inputs: Tensor,
        kernel: str,
        terms: int,
        tables: Sequence[Tensor],
        numbers: Sequence[int],
    ) -> None:
        self.network, self._inputs = network, network.moments.standardised(inputs)
        self._kernel, self._terms, self._numbers = kernel, terms, numbers
        self._tables = [table.contiguous() for table in tables]

    def gradient(self, rows: Tensor, weights: Tensor, out: Tensor) -> Tensor:
        parts = [part.detach().requires_grad_() for part in self.network.parts()[:-1]]
        with torch.enable_grad():
            outputs = self.network.layers(take(self._inputs, rows), parts, with_kernel=True)
        slopes = torch.empty_like(outputs)
        terms = weights.new_empty((len(rows), self._terms, rows.shape[1]))
        minibatch = [outputs, slopes, terms, rows.contiguous(), weights.contiguous()]
        launch(self._kernel, cells(*rows.shape), [*minibatch, *self._tables], *self._numbers)
        torch.cat([x.flatten(1) for x in torch.autograd.grad(outputs, parts, slopes)], 1, out=out)
        return terms.sum(2)


def with_kernel(loss: Loss) -> Loss | KernelLoss:
    """The same loss in fewer launches, if there is a kernel for it."""
    if not isinstance(network := loss.network, Perceptron):
        return loss
    outputs = network.sizes[-1]
    if isinstance(loss, ValueLoss):
        tables, numbers = [loss.targets, loss.counted], [loss.targets.shape[1], outputs]
        return KernelLoss(network, loss.inputs, "value_slopes", 1, tables, numbers)
    if isinstance(loss, PolicyLoss) and isinstance(head := loss.actor.head, Choices):
        tables = [head.size_table, loss.actions.int(), loss.old_log_probs, loss.advantages]
        tables += [loss.clip, loss.entropy_bonus, *([] if loss.legal is None else [loss.legal])]
        numbers = [loss.actions.shape[1], head.columns, outputs]
        return KernelLoss(network, loss.observations, "policy_slopes", 3, tables, numbers)
    return loss
