"""Ctrl-C raises KeyboardInterrupt, and leaves the env, the cache and saved files whole."""

import signal
import time

import numpy as np
import pytest

import gpu_pz
from gpu_pz._runtime.storage import Storage
from tests.helpers import assert_same, finish, make, run_python, start_python

# A process that a shell starts in the background ignores SIGINT.
HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"


def test_ctrl_c_in_a_long_call_is_raised_once_every_env_has_stepped():
    code = f"""
        {HEED_CTRL_C}
        import os, threading, time
        from tests.helpers import assert_same, make

        env, calm = (
            make("smax_v0", 256, num_threads=2, world_steps_per_env_step=1000) for _ in range(2)
        )
        for each in (env, calm):
            each.reset(seed=0)
            actions = each.sample_actions()
        steps = env._runner().storage.view("engine.steps")

        def press_ctrl_c():
            while not steps.any():
                time.sleep(0.0005)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=press_ctrl_c, daemon=True).start()
        try:
            env.step(actions)
            time.sleep(60)
        except KeyboardInterrupt:
            calm.step(actions)
            assert_same(env.step(actions), calm.step(actions))
            print("carried on")
    """
    assert run_python(code) == "carried on\n"


def test_ctrl_c_in_a_compile_ends_it_at_once_and_leaves_the_cache_usable(tmp_path):
    compiler, started, cache = tmp_path / "slow", tmp_path / "started", tmp_path / "cache"
    compiler.write_text(f"#!/bin/sh\ntouch {started}\nexec sleep 600\n")
    compiler.chmod(0o755)
    code = f"""
        {HEED_CTRL_C}
        import os
        from gpu_pz._backends.compiler import load_library
        source = 'extern "C" int answer() {{ return 42; }}'
        try:
            load_library(source)
        except KeyboardInterrupt:
            del os.environ["CXX"]
            print(load_library(source).answer())
    """
    process = start_python(code, CXX=compiler, GPU_PZ_CACHE_DIR=cache)
    while not started.exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert finish(process) == "42\n"
    assert [path.suffix for path in cache.iterdir() if path.suffix != ".lock"] == [".so"]


def interrupt_second_call(patch, owner, name):
    real, calls = getattr(owner, name), []

    def interrupted(*arguments, **keywords):
        calls.append(name)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments, **keywords)

    patch.setattr(owner, name, interrupted)


def test_ctrl_c_in_a_save_keeps_the_earlier_file(tmp_path, monkeypatch):
    env, path = make("cartpole_v1", 4), tmp_path / "run.npz"
    env.reset(seed=0)
    env.save(path)
    saved = env.snapshot()
    env.step(env.sample_actions())
    interrupt_second_call(monkeypatch, np, "save")
    with pytest.raises(KeyboardInterrupt):
        env.save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert_same(gpu_pz.load(path, "cpu").snapshot(), saved)


def test_a_restore_that_ctrl_c_cut_short_cannot_be_stepped_but_can_be_repeated(monkeypatch):
    env = make("cartpole_v1", 4)
    first = env.reset(seed=0)
    snapshot, actions = env.snapshot(), env.sample_actions()
    env.step(actions)
    interrupt_second_call(monkeypatch, Storage, "write")
    with pytest.raises(KeyboardInterrupt):
        env.restore(snapshot)
    with pytest.raises(RuntimeError, match=r"Call reset\(\)"):
        env.step(actions)
    assert (env.restore(snapshot).obs == first.obs).all()
