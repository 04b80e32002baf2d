"""A dropped env's memory outlives its kernels, and dropping it never spoils a graph capture."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cuda.tools.stub_envs import started, torch_on
from tests.cuda.tools.worker import on_stub_driver


def on_another_thread(doomed):
    with ThreadPoolExecutor(1) as thread:
        thread.submit(doomed.clear).result()


WAYS_TO_GO = {
    "dropped": list.clear,
    "closed": lambda doomed: doomed.pop().close(),  # As TorchRL does when its env is dropped.
    "collected elsewhere": on_another_thread,
}


@on_stub_driver
def test_dropping_an_env_waits_for_its_steps_on_other_streams(driver):
    import cupy

    env, actions, out = started(driver)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        env.step(actions, out)
    del env
    assert "freeHost" in driver.calls
    cupy.cuda.Stream.null.synchronize()  # Its memory is now free for others.
    stream.synchronize()
    assert out.episode_length.get().tolist() == [1] * 33


@pytest.mark.parametrize("way", WAYS_TO_GO)
@pytest.mark.parametrize("arrays", ["cupy", "numpy"])
@on_stub_driver
def test_an_env_that_goes_during_cupys_capture_leaves_the_graph_whole(driver, arrays, way):
    import cupy

    doomed = [started(driver, arrays=arrays)[0]]
    env, actions, out = started(driver)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        WAYS_TO_GO[way](doomed)
        env.step(actions, out)
        stream.end_capture().launch()
        assert not {"deviceSynchronize", "freeHost", "free"} & {*driver.calls}
        assert out.episode_length.get().tolist() == [1] * 33


@pytest.mark.parametrize("way", WAYS_TO_GO)
@pytest.mark.parametrize("device", ["cuda:0", "cuda:1"])
@on_stub_driver
def test_an_env_that_goes_during_torchs_capture_is_freed_by_the_next_wait(driver, device, way):
    import cupy

    survivor = started(driver, device=device)[0]
    env, actions, out = started(driver, device=device)
    with cupy.cuda.Device(out.obs.device), cupy.cuda.Stream(non_blocking=True):
        env.step(actions, out)  # Still queued when the env goes.
    doomed = [env]
    del env
    torchs = cupy.cuda.Stream(non_blocking=True)
    with torch_on(driver, torchs):
        torchs.begin_capture()
        driver.forget()
        WAYS_TO_GO[way](doomed)
        during = {*driver.calls}
        torchs.end_capture()
    assert not {"deviceSynchronize", "freeHost", "free", "moduleUnload"} & during
    survivor.synchronize()
    assert driver.calls.index("deviceSynchronize") < driver.calls.index("free")
    assert "freeHost" in driver.calls
    assert out.episode_length.get().tolist() == [1] * 33
