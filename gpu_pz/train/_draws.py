"""Each run's own random numbers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gpu_pz.train._kernels import cells, launch

# With fewer bits, a shuffle of a handful of rows would favour some orders.
_LEAST_BITS = 6


def _word(*words: int) -> int:
    return int(np.random.SeedSequence(words).generate_state(1, np.uint64)[0])


def seeded_generator(device: str, *words: int) -> torch.Generator:
    return torch.Generator(device).manual_seed(_word(*words))


class Draws:
    """A draw is a hash of the run's seed, the rank, the tensor `steps` and the draw's turn.

    So there is no state to save, and a replayed graph draws anew once `steps` has moved.
    """

    def __init__(self, seeds: Sequence[int], rank: int, steps: Tensor) -> None:
        keys = [_word(seed, rank) >> 1 for seed in seeds]
        self._dice, self._runs = [torch.tensor(keys, device=steps.device), steps], len(seeds)
        self._turn = 0

    def restart(self) -> None:
        """Begins an iteration."""
        self._turn = 0

    def fill(self, noise: Tensor, gaussian: bool) -> None:
        """Normal or Gumbel noise, for a contiguous [T, the envs of all runs, ...]."""
        rows = len(noise) * self._runs
        tiling = cells(rows, noise.numel() // rows)
        launch("draw_noise", tiling, [*self._dice, noise], self._next_turn(), self._runs, gaussian)

    def order(self, size: int, first: int | None = None) -> Tensor:
        """[runs, size]: a shuffle of range(size) for each run, or only its `first` places."""
        shape = self._runs, min(size, first or size)
        order = self._dice[0].new_empty(shape)
        bits = max((size - 1).bit_length(), _LEAST_BITS)
        launch("draw_order", cells(*shape), [*self._dice, order], self._next_turn(), size, bits)
        return order

    def _next_turn(self) -> int:
        self._turn += 1
        return self._turn
