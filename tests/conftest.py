import os

import pytest
from hypothesis import HealthCheck, settings

from gpu_pz._backends.devices import cuda_obstacle
from tests.gpus import has_gpu, require_gpu

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def _gpus():
    if obstacle := cuda_obstacle():
        if has_gpu():
            return [pytest.param("cuda:0", marks=pytest.mark.gpu)]
        return [pytest.param("cuda", marks=pytest.mark.skip(reason=f"No GPU: {obstacle}"))]
    import cupy

    count = cupy.cuda.runtime.getDeviceCount()
    return [pytest.param(f"cuda:{index}", marks=pytest.mark.gpu) for index in range(count)]


@pytest.fixture(params=_gpus())
def gpu(request):
    """Every GPU that is present."""
    require_gpu()
    return request.param


@pytest.fixture(params=["cpu", *_gpus()])
def device(request):
    """Every device that is present. With `arrays="numpy"`, one test body serves them all."""
    if request.param != "cpu":
        require_gpu()
    return request.param


@pytest.fixture
def debug_build(monkeypatch):
    """CPU builds check every index, and compile sooner."""
    monkeypatch.setenv("GPU_PZ_DEBUG", "1")
