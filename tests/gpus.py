"""A test that cannot use the GPU skips where there is none, and fails where there is one."""

import contextlib
import functools

import pytest

import gpu_pz
from gpu_pz._backends.devices import cuda_obstacle
from scripts import cuda_extra

has_gpu = functools.cache(cuda_extra.has_gpu)


def require_gpu(arrays=None):
    obstacle = cuda_obstacle(arrays)
    if obstacle and has_gpu():
        advice = 'To test the CPU alone, set CUDA_VISIBLE_DEVICES="".'
        pytest.fail(f"This machine has a GPU, but {obstacle} {advice}", pytrace=False)
    if obstacle:
        pytest.skip(f"No GPU: {obstacle}")


def current(device):
    """Makes a GPU current, for a test's own operations. The CPU needs nothing."""
    return contextlib.nullcontext() if device == "cpu" else gpu_pz.on_device(device)
