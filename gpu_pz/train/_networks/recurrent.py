"""A network with memory for each run."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from gpu_pz.train._networks.dense import linear
from gpu_pz.train._networks.fronts import Front
from gpu_pz.train._networks.network import History, Layer, Network


class Recurrent(Network):
    """A perceptron whose last hidden layer is a GRU (Cho et al., 2014), in torch's form of it."""

    def __init__(
        self, runs: int, sizes: Sequence[int], extras: int = 0, front: Front | None = None
    ) -> None:
        *before, width, outputs = [front.outputs, *sizes[1:]] if front else sizes
        layers = [Layer(*pair) for pair in itertools.pairwise(before)]
        layers += [Layer(before[-1], 3 * width, gain=1), Layer(width, 3 * width, gain=1)]
        super().__init__(runs, sizes, [*layers, Layer(width, outputs)], extras, front)
        self.memory_width = width

    def features(
        self, rows: Tensor, history: History | None, parts: Sequence[Tensor] | None = None
    ) -> Tensor:
        assert history is not None
        parts = parts or self.parts()
        *before, from_rows, from_memory, _ = self.layers_in(parts)
        rows = self.encoded(rows, parts)
        for layer in before:
            rows = linear(rows, *layer).relu_()

        memory, memories = history.start, []
        sequences, inputs = memory.shape[1], linear(rows, *from_rows)
        # An exported program takes one step, of a batch whose size `split` could not know.
        steps = [inputs] if inputs.shape[1] == sequences else inputs.split(sequences, 1)
        for t, given in enumerate(steps):
            step = slice(t * sequences, (t + 1) * sequences)
            if history.fresh is not None:
                memory = memory.masked_fill(history.fresh[:, step, None], 0)
            moved = _gated(memory, given, linear(memory, *from_memory))
            memory = (
                moved if history.seen is None else moved.where(history.seen[:, step, None], memory)
            )
            memories.append(memory)
        return torch.cat(memories, 1)

    def forward(self, memories: Tensor, parts: Sequence[Tensor] | None = None) -> Tensor:
        weight, bias, _ = (parts or self.parts())[-3:]
        return linear(memories, weight, bias)


def _gated(memory: Tensor, given: Tensor, recalled: Tensor) -> Tensor:
    widths = [2 * memory.shape[2], memory.shape[2]]
    (given_gates, news), (recalled_gates, olds) = given.split(widths, 2), recalled.split(widths, 2)
    read, keep = (given_gates + recalled_gates).sigmoid_().chunk(2, 2)
    return news.addcmul(read, olds).tanh_().lerp(memory, keep)
