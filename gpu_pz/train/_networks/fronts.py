"""What a network may do to its observations before its hidden layers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gpu_pz.train._networks.moments import LEAST_INPUT_SPREAD, Moments
from gpu_pz.train._networks.precision import rounded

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

    def __init__(
        self, shape: Sequence[int], channels_last: bool, centres_each_cell: bool = False
    ) -> None:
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
        self._block, self._centres_each_cell = self._layers[0].stride, centres_each_cell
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
        runs, parts = len(parameters), rounded(parameters).split(self._lengths, 1)
        centre, spread = self._scales(moments)
        # The runs lie side by side in each place, as groups of its channels.
        images = self._in_blocks(rows).to(torch.float32, copy=True).sub_(centre).div_(spread)
        images = rounded(images).permute(1, 2, 3, 0, 4).flatten(3).permute(0, 3, 1, 2)
        block = self._block
        each = zip(self._layers, self._weights, parts[::2], parts[1::2], strict=True)
        for layer, shape, weight, bias in each:
            filters = functional.pixel_unshuffle(weight.reshape(-1, *shape[1:]), block)
            images = functional.conv2d(
                images, filters, bias.flatten(), layer.stride // block, layer.padding, groups=runs
            ).relu_()
            block = 1
        return images.unflatten(1, (runs, -1)).permute(1, 0, 3, 4, 2).flatten(2)

    def _channels_first(self, rows: Tensor) -> Tensor:
        return rows.unflatten(2, self._shape).movedim(2 + self._channel_axis, 2)

    def _in_blocks(self, rows: Tensor) -> Tensor:
        """[runs, n, down, across, channels], where a place is a square of the first stride's side.

        The first layer gives the same sums from these with a stride of 1. It is several times as
        fast, since convolutions are slow on few channels.
        """
        images, side = self._channels_first(rows), self._block
        down, across = (n // side for n in images.shape[3:])
        images = images[..., : down * side, : across * side]
        blocks = images.unflatten(4, (across, side)).unflatten(3, (down, side))
        return _packed(blocks.permute(0, 1, 3, 5, 2, 4, 6)).flatten(4)

    def _scales(self, moments: Moments) -> tuple[Tensor, Tensor]:
        """A filter should see the same thing alike in every place, so places share a spread."""
        mean, var = (self._channels_first(x[:, None].float()) for x in (moments.mean, moments.var))

        def for_each_block(of_channels: Tensor) -> Tensor:
            repeated = of_channels.expand(-1, -1, -1, self._block, self._block)
            return repeated.flatten(1)[:, None, None, None]

        if self._centres_each_cell:
            centre = self._in_blocks(moments.centre[:, None])
        else:
            overall = mean.mean((3, 4), keepdim=True)
            centre, var = for_each_block(overall), var + (mean - overall).square()
        spread = var.mean((3, 4), keepdim=True).sqrt().clamp(min=LEAST_INPUT_SPREAD)
        is_known = moments.count[:, :1, None, None, None] > 0
        return centre, for_each_block(spread.where(is_known, 1.0))


def _packed(blocks: Tensor) -> Tensor:
    """Contiguous. Four bytes that stay together are moved as one word, which is faster."""
    *strides, last = blocks.stride()
    is_word = blocks.element_size() == last == 1 and blocks.shape[-1] == 4
    if is_word and not any(n % 4 for n in (*strides, blocks.storage_offset())):
        return blocks.view(torch.int32).contiguous().view(blocks.dtype)
    return blocks.contiguous()


def _channel_axis(shape: Sequence[int]) -> int:
    """The last, as on a board of planes, unless the first is the shortest of a square or frame."""
    first, *others = shape
    is_image = others[0] == others[1] or min(others) >= _LEAST_SIDE
    return 0 if is_image and first < min(others) else 2
