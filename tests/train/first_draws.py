"""With these, today's trainer must make the update that release 0.1.0 made."""

import torch

from gpu_pz.train._draws import seeded_generator
from gpu_pz.train._networks.heads import Choices


class FirstReleasesDraws:
    """For one run with discrete actions, in which every agent always acts."""

    def __init__(self, seeds, rank, steps):
        self._words, self._steps = (*seeds, rank), steps

    def restart(self):
        self._generator = seeded_generator("cpu", *self._words, int(self._steps) + 1)

    def fill(self, noise, gaussian):
        Choices([]).draw_noise(noise, self._generator)

    def order(self, size, first=None):
        return torch.randperm(size, generator=self._generator)[None, :first]
