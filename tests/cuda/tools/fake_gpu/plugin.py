"""Runs a pytest session on the fake GPU.

python -m pytest -p tests.cuda.tools.fake_gpu.plugin -m "gpu or fake_gpu" [FILE ...]
"""

import os
import re

import pytest

from gpu_pz._backends.devices import cuda_obstacle
from tests.cuda.tools import driver

from . import memory, patches
from .calls import Calls
from .machine import gpu
from .operators import Operators

_BANNER = "FAKE GPU: all of this ran on the CPU, and none of it on a card"

# On import, because conftest.py looks for GPUs as it loads. A real card is kept out of it.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ["CUPY_ACCELERATORS"] = ""  # CUB would go round the stub driver.
driver.install(gpu)
patches.apply()


def pytest_configure():
    """With no GPU found, no test would be marked `gpu`, and the rest would pass."""
    if obstacle := cuda_obstacle("torch"):
        raise pytest.UsageError(f"gpu_pz cannot use the fake GPU: {obstacle}")


@pytest.fixture(autouse=True)
def fake_gpu():
    """The `FakeGpu`. A test fails if it leaves a refusal or a kernel's fault behind."""
    gpu.forget()
    # NVRTC has tests of its own, and the emulator runs the source.
    with gpu.skipping_nvrtc(), Operators() as operators, Calls(operators):
        yield gpu
        memory.release_unused()
        gpu.finish()


def pytest_make_parametrize_id(val):
    return f"fake-{val}" if isinstance(val, str) and re.fullmatch(r"cuda:\d+", val) else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    unfit = [item for item in items if _why_it_needs_a_card(item)]
    config.hook.pytest_deselected(items=unfit)
    items[:] = [item for item in items if item not in unfit]


def _why_it_needs_a_card(item):
    mark = item.get_closest_marker("real_gpu")
    return mark and mark.kwargs.get("reason")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"Skipped on the fake GPU, with no `real_gpu` mark: {report.longrepr}"
    return report


def pytest_report_header():
    return _BANNER


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_sep("=", _BANNER, yellow=True)
