"""What a network may do to its observations before its hidden layers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gpu_pz.train._networks.moments import LEAST_INPUT_SPREAD, Moments

RELU_GAIN = math.sqrt(2)
# Of one run's inputs that are floats at one time. Frames are a quarter of that as they are stored.
_MOST_CELLS = 2**24


class Front(ABC):
    """Makes `outputs` numbers of each observation, with `size` parameters for each run."""

    size: int
    outputs: int

    @abstractmethod
    def first_parameters(self, generator: torch.Generator) -> Tensor: ...

    @abstractmethod
    def encode(self, rows: Tensor, parameters: Tensor, moments: Moments) -> Tensor:
        """From [runs, n, inputs] as the env gave them, and [runs, size]."""

    def __call__(self, rows: Tensor, parameters: Tensor, moments: Moments) -> Tensor:
        if torch.compiler.is_exporting():  # A batch of any size cannot be split.
            return self.encode(rows, parameters, moments)
        chunks = rows.split(_MOST_CELLS // rows.shape[2] + 1, 1)
        return torch.cat([self.encode(chunk, parameters, moments).float() for chunk in chunks], 1)


class _Filters(NamedTuple):
    channels: int
    side: int
    stride: int = 1
    padding: int = 0


# Those of Mnih et al. (2015), and the least side that they fit.
_FOR_FRAMES, _LEAST_SIDE = (_Filters(32, 8, 4), _Filters(64, 4, 2), _Filters(64, 3)), 36
_FOR_GRIDS = (_Filters(16, 3, padding=1), _Filters(16, 3, padding=1))


class Convolutions(Front):
    """Each run is a group of one convolution, so more runs take no more launches."""

    def __init__(self, shape: Sequence[int], channels_last: bool) -> None:
        if len(shape) not in (2, 3):
            raise ValueError(
                f"Convolutions need observations of 2 or 3 axes, not of shape {tuple(shape)}. "
                "Choose the game's grid or frames among its options, or another network."
            )
        self._shape = (*shape, 1)[:3]
        self._channel_axis = 2 if channels_last else _channel_axis(self._shape)
        sides = list(self._shape)
        channels = sides.pop(self._channel_axis)
        self._layers = _FOR_FRAMES if min(sides) >= _LEAST_SIDE else _FOR_GRIDS
        self._weights, self._lengths = [], []
        for layer in self._layers:
            self._weights.append((layer.channels, channels, layer.side, layer.side))
            self._lengths += [math.prod(self._weights[-1]), channels := layer.channels]
            sides = [(n + 2 * layer.padding - layer.side) // layer.stride + 1 for n in sides]
        self.size, self.outputs = sum(self._lengths), channels * math.prod(sides)

    def first_parameters(self, generator: torch.Generator) -> Tensor:
        parameters = torch.zeros(self.size, dtype=torch.float32)
        for weight, shape in zip(parameters.split(self._lengths)[::2], self._weights, strict=True):
            nn.init.orthogonal_(weight.view(shape), RELU_GAIN, generator)
        return parameters

    def encode(self, rows: Tensor, parameters: Tensor, moments: Moments) -> Tensor:
        runs, parts = len(parameters), parameters.split(self._lengths, 1)
        centre, spread = self._of_channels(moments)
        images = ((self._channels_last(rows).float() - centre) / spread).permute(1, 2, 3, 0, 4)
        images = images.flatten(3).permute(0, 3, 1, 2)
        each = zip(self._layers, self._weights, parts[::2], parts[1::2], strict=True)
        for layer, shape, weight, bias in each:
            filters = weight.reshape(-1, *shape[1:]), bias.flatten()
            images = functional.conv2d(images, *filters, layer.stride, layer.padding, groups=runs)
            images = images.relu_()
        return images.unflatten(1, (runs, -1)).permute(1, 0, 3, 4, 2).flatten(2)

    def _channels_last(self, rows: Tensor) -> Tensor:
        return rows.unflatten(2, self._shape).movedim(2 + self._channel_axis, 4)

    def _of_channels(self, moments: Moments) -> tuple[Tensor, Tensor]:
        """A filter should see the same thing alike in every place, so places share a scale."""
        mean, var = (self._channels_last(x[:, None].float()) for x in (moments.mean, moments.var))
        centre = mean.mean((2, 3), keepdim=True)
        spread = (var + (mean - centre).square()).mean((2, 3), keepdim=True).sqrt()
        is_known = moments.count[:, :1, None, None, None] > 0
        return centre, spread.clamp(min=LEAST_INPUT_SPREAD).where(is_known, 1.0)


def _channel_axis(shape: Sequence[int]) -> int:
    """The last, as on a board of planes, unless the first is the shortest of a square or frame."""
    first, *others = shape
    is_image = others[0] == others[1] or min(others) >= _LEAST_SIDE
    return 0 if is_image and first < min(others) else 2
