"""Gradient clipping and Adam, with a limit and a rate for each run."""

import torch
from torch import Tensor, nn

from gpu_pz.train import _ranks
from gpu_pz.train._kernels import cells, launch


class Adam(nn.Module):
    """For parameters that are [runs, P]. A loss writes into `gradient`, and `step` follows it."""

    mean: Tensor
    square: Tensor
    steps: Tensor
    gradient: Tensor

    def __init__(self, parameters: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros_like(parameters))
        self.register_buffer("square", torch.zeros_like(parameters))
        self.register_buffer("steps", parameters.new_zeros(len(parameters), dtype=torch.int64))
        self.register_buffer("gradient", torch.zeros_like(parameters), persistent=False)

    def step(self, parameters: Tensor, rate: Tensor, most_norm: Tensor) -> None:
        """`rate` and `most_norm` are float32 [runs]."""
        gradient = _ranks.mean(self.gradient)
        norm = torch.linalg.vector_norm(gradient, dim=1)
        tensors = [parameters, self.mean, self.square, gradient, norm, most_norm, rate]
        launch("adam_step", cells(*parameters.shape), [*tensors, self.steps.add_(1)])
