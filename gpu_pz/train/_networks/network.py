"""What every network shares: its runs' parameters in one tensor, and standardised inputs."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gpu_pz.train._networks.fronts import RELU_GAIN, Front
from gpu_pz.train._networks.moments import LEAST_INPUT_SPREAD, Moments


class History(NamedTuple):
    """Makes T * S rows into S sequences. Row t * S + s is step t of sequence s.

    Attributes:
        start: [runs, S, width]. Each one's memory before its first row.
        fresh: [runs, T * S]. The row begins an episode. With None, no row does.
        seen: [runs, T * S]. The row goes into memory. With None, every row does.
    """

    start: Tensor
    fresh: Tensor | None = None
    seen: Tensor | None = None


class Layer(NamedTuple):
    """`gain` scales its first weights."""

    inputs: int
    outputs: int
    gain: float = RELU_GAIN


class Network(nn.Module):
    """`features` turns [runs, n, inputs] into what `forward` makes [runs, n, outputs] of.

    A row of `flat` holds one run: the parameters of any `front`, each layer's weight [out, in] and
    then its bias, and last the `extras` that belong to no layer. Other `parts` may stand in
    for its own.
    """

    flat: Tensor
    memory_width = 0

    def __init__(
        self,
        runs: int,
        sizes: Sequence[int],
        layers: Sequence[Layer],
        extras: int,
        front: Front | None = None,
    ) -> None:
        super().__init__()
        self.runs, self.sizes, self.inputs, self.extras = runs, tuple(sizes), sizes[0], extras
        self.front = front
        self.moments = Moments(runs, self.inputs, LEAST_INPUT_SPREAD)
        shapes = [((layer.outputs, layer.inputs), (layer.outputs, 1)) for layer in layers]
        self._shapes = [
            *([(1, front.size)] if front else []),
            *itertools.chain(*shapes),
            (1, extras),
        ]
        self._lengths = list(map(math.prod, self._shapes))
        self._gains = [layer.gain for layer in layers[:-1]]
        self.register_buffer("flat", torch.zeros(runs, sum(self._lengths), dtype=torch.float32))

    def parts(self, flat: Tensor | None = None) -> list[Tensor]:
        """Views of `flat`: [runs, out, in] and [runs, out, 1] for a layer, or [runs, 1, n]."""
        flat = self.flat if flat is None else flat
        pieces = zip(flat.split(self._lengths, 1), self._shapes, strict=True)
        return [piece.unflatten(1, shape) for piece, shape in pieces]

    def layers_in(self, parts: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
        own = parts[1 if self.front else 0 : -1]
        return list(zip(own[::2], own[1::2], strict=True))

    def encoded(self, rows: Tensor, parts: Sequence[Tensor]) -> Tensor:
        """What its first layer takes."""
        if self.front:
            return self.front(rows, parts[0][:, 0], self.moments)
        return self.moments.standardised(rows)

    def randomise(self, generators: Sequence[torch.Generator], last_gain: float) -> None:
        weights = [weight for weight, _ in self.layers_in(self.parts())]
        for run, generator in enumerate(generators):
            if self.front:
                self.flat[run, : self.front.size] = self.front.first_parameters(generator)
            for weight, gain in zip(weights, [*self._gains, last_gain], strict=True):
                nn.init.orthogonal_(weight[run], gain, generator)

    def features(
        self, rows: Tensor, history: History | None, parts: Sequence[Tensor] | None = None
    ) -> Tensor:
        """The rows themselves, or for a network that has one, its memory after each."""
        return rows
