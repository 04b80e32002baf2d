"""The compiler, its cache and the threads, under the conditions that break such things."""

import shutil
import threading

import numpy as np
import pytest

from gpu_pz._backends import compiler
from tests.helpers import assert_same, finish, make, play, run_python, start_python
from tests.toy_games import large

LOAD = """
    from gpu_pz._backends.compiler import load_library
    print(load_library('extern "C" int answer() { return 42; }').answer())
"""


def test_eight_processes_on_a_cold_cache_compile_once(tmp_path):
    counting = tmp_path / "counting"
    command = " ".join(compiler.find_compiler().command)
    counting.write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/runs\nexec {command} "$@"\n')
    counting.chmod(0o755)
    cache = tmp_path / "cache"
    processes = [start_python(LOAD, GPU_PZ_CACHE_DIR=cache, CXX=counting) for _ in range(8)]
    assert [finish(process) for process in processes] == ["42\n"] * 8
    assert (tmp_path / "runs").read_text().count("-shared") == 1


def test_a_cut_off_library_is_built_again(tmp_path):
    run_python(LOAD, GPU_PZ_CACHE_DIR=tmp_path)
    [library] = tmp_path.glob("*.so")
    library.write_bytes(library.read_bytes()[:2000])
    assert run_python(LOAD, GPU_PZ_CACHE_DIR=tmp_path) == "42\n"


def test_a_cache_that_cannot_be_written_is_a_warning(tmp_path):
    (tmp_path / "file").touch()
    output = run_python(LOAD, GPU_PZ_CACHE_DIR=tmp_path / "file" / "cache")
    assert "Set GPU_PZ_CACHE_DIR" in output
    assert output.endswith("42\n")


def test_ziglang_stands_in_for_a_missing_compiler_threads_and_all(tmp_path):
    code = """
        import gpu_pz
        env = gpu_pz.make("cartpole_v1", 999, device="cpu", num_threads=2)
        env.reset(seed=0)
        print(env.step(env.sample_actions()).obs.tobytes().hex())
    """
    without = run_python(code, PATH=tmp_path, CXX="", GPU_PZ_CACHE_DIR=tmp_path)
    assert without == run_python(code)


def test_no_compiler_at_all_says_what_to_install(monkeypatch):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.setattr(compiler.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(RuntimeError, match=r"Install g\+\+.*pip install ziglang"):
        make("cartpole_v1")


def test_a_forked_child_keeps_stepping_with_threads():
    code = """
        import os, gpu_pz
        env = gpu_pz.make("simple_tag_v4", 2000, device="cpu", num_threads=3)
        env.reset(seed=0)
        env.step(env.sample_actions())
        child = os.fork()
        for _ in range(50):
            ts = env.step(env.sample_actions())
        if child:
            assert os.waitpid(child, 0)[1] == 0
        print(ts.obs.sum(), flush=True)
    """
    from_child, from_parent = run_python(code, PYTHONWARNINGS="ignore").split()
    assert from_child == from_parent


def test_the_default_thread_count_respects_affinity():
    code = """
        import os, psutil, gpu_pz
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        before = psutil.Process().num_threads()
        gpu_pz.make("simple_tag_v4", 50_000, device="cpu").reset()
        print(psutil.Process().num_threads() - before)
    """
    assert run_python(code, OMP_NUM_THREADS="") == "0\n"


def in_threads(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_two_threads_on_one_env_take_turns():
    shared, alone = (make("simple_tag_v4", 3000, num_threads=2) for _ in range(2))
    actions = np.ones((3000, 4), np.int32)

    def run(env):
        for _ in range(40):
            env.step(actions)

    for env in (shared, alone):
        env.reset(seed=0)
    in_threads(lambda: run(shared), lambda: run(shared), lambda: (run(alone), run(alone)))
    assert_same(shared.snapshot(), alone.snapshot())


def test_a_signal_handler_can_save_the_env_whose_step_it_interrupts(tmp_path):
    code = f"""
        import faulthandler, signal, gpu_pz
        env = gpu_pz.make("cartpole_v1", 2, device="cpu")
        env.reset(seed=0)
        actions = env.sample_actions()
        signal.signal(signal.SIGINT, lambda *_: env.save({str(tmp_path / "run.npz")!r}))

        class Interrupting:
            def __array__(self, dtype=None, copy=None):
                signal.raise_signal(signal.SIGINT)
                return actions

        faulthandler.dump_traceback_later(30, exit=True)
        obs = env.step(Interrupting()).obs
        print((gpu_pz.load({str(tmp_path / "run.npz")!r}, "cpu").step(actions).obs == obs).all())
    """
    assert run_python(code).strip() == "True"


def test_memory_does_not_grow_with_steps():
    code = """
        import psutil, gpu_pz
        env = gpu_pz.make("cartpole_v1", 256, device="cpu")
        env.reset(seed=0)
        sizes = []
        for _ in range(2):
            for _ in range(20_000):
                env.step(env.sample_actions())
            sizes.append(psutil.Process().memory_info().rss)
        print(sizes[1] - sizes[0])
    """
    assert int(run_python(code)) < 200_000


def test_a_world_too_large_for_the_stack_steps_on_several_threads():
    one, three = (make(large.garden(gardeners=2100), 3, num_threads=n) for n in (1, 3))
    assert one._program.tiling.workspace_tile_bytes
    assert_same(one.reset(seed=0), three.reset(seed=0))
    assert_same(*play(one, 1), *play(three, 1))
