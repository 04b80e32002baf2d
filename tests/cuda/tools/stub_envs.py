"""What the tests on the stub driver share."""

import contextlib
from unittest import mock

import numpy as np

from gpu_pz._runtime import arrays

from . import games

GAME = "cartpole_v1"
# These read or set the calling thread's state, and never reach the device.
_HARMLESS = {"getDevice", "setDevice", "ctxGetCurrent", "ctxSetCurrent", "_ensure_context"}


def started(driver, size=33, device="cuda", game=GAME, **settings):
    """A batch that has been reset, with actions and an `out` for it, and the logs emptied."""
    env = games.make(game, size, device=device, **settings)
    out, actions = env.reset(seed=0), env.sample_actions()
    env.synchronize()
    driver.forget()
    return env, actions, out


def effects(driver):
    return [call for call in driver.calls if call not in _HARMLESS]


@contextlib.contextmanager
def torch_on(driver, stream):
    """Gives torch this current stream, and envs host tensors over the stub's device memory."""
    import torch

    class StandIn(arrays._TorchArrays):
        def empty(self, shape, dtype):
            size = int(np.prod(shape)) * dtype.itemsize
            memory = driver.allocations[driver.malloc(size)].data
            return torch.from_numpy(memory.view(dtype).reshape(shape))

    def arrays_for(kind, device):
        return StandIn(device) if kind == "torch" else arrays.arrays_for(kind, device)

    with (
        mock.patch("torch.cuda.is_available", return_value=True),
        mock.patch("torch.cuda.is_initialized", return_value=True),
        mock.patch("torch.cuda.current_device", return_value=0),
        mock.patch("torch._C._cuda_getCurrentRawStream", return_value=stream.ptr, create=True),
        mock.patch("gpu_pz._runtime.runner.arrays_for", arrays_for),
    ):
        yield
