"""Runs tests in a second process, where CuPy sits on the stub driver."""

import functools
import importlib
import inspect
import multiprocessing
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import metadata

import pytest

from . import build, driver


def missing():
    """Why the stub driver cannot run here, or None."""
    releases = [metadata.version(name) for name in _distributions().get("cupy", [])]
    if not any(release.startswith(driver.CUPY_RELEASE) for release in releases):
        return f"the stub driver needs CuPy {driver.CUPY_RELEASE}x"
    return build.missing()


def on_stub_driver(test):
    """Moves a test to the worker. Its first parameter is the `Driver`; the rest are pickled."""

    @pytest.mark.skipif(bool(missing()), reason=missing() or "")
    @functools.wraps(test)
    def proxy(**arguments):
        try:
            failure = _worker().submit(_run, test.__module__, test.__name__, arguments).result()
        except BrokenProcessPool:
            _worker.cache_clear()
            raise
        if failure:
            pytest.fail(failure, pytrace=False)

    signature = inspect.signature(test)
    proxy.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return proxy


def on_emulator(test):
    """As `on_stub_driver`, without NVRTC."""

    @functools.wraps(test)
    def skipping(stub, **arguments):
        with stub.skipping_nvrtc():
            test(stub, **arguments)

    return on_stub_driver(skipping)


@functools.cache
def _distributions():
    return metadata.packages_distributions()


@functools.cache
def _worker():
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, spawn, initializer=driver.install)


def _run(module, name, arguments):
    """Returns a report of the test's failure, or None."""
    stub = driver.install()
    test = getattr(importlib.import_module(module), name).__wrapped__
    reports = []
    stub.forget()
    for stage in (lambda: test(stub, **arguments), stub.finish):
        try:
            stage()
        except (Exception, pytest.fail.Exception) as error:
            reports.insert(0, traceback.format_exc() + _variables(error, test))
    return "\n".join(reports) or None


def _variables(error, test):
    """A plain assert explains nothing outside pytest's own process, so show the test's values."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    code = inspect.unwrap(test).__code__
    values = next((frame.f_locals for frame in frames if frame.f_code is code), {})
    return "".join(
        f"  {name} = {' '.join(repr(value).split()):.600}\n" for name, value in values.items()
    )
