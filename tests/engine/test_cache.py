"""The cache on a cluster's file systems, and the environment variables as people write them."""

import ctypes
import errno
import fcntl
import os
import socket
import warnings

import filelock
import pytest

import gpu_pz
from gpu_pz._backends import cache, compiler
from gpu_pz._codegen.program import Variant
from tests.helpers import start_python

SOURCE = 'extern "C" int answer() { return 42; }'


@pytest.fixture(scope="module")
def code():
    return compiler._build(SOURCE, compiler.find_compiler(), True, compiler._flags(quick=True))


def answer(folder, code):
    return cache.load_cached(folder, SOURCE, lambda: code).answer()


def failing(number):
    def fail(*arguments, **keywords):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize(("host", "patience"), [("another node", 10**6), ("this node", 0.1)])
def test_a_job_killed_while_compiling_without_flock_holds_nobody_up(
    tmp_path, monkeypatch, code, host, patience
):
    killed = f"""
        import filelock, os, pathlib, signal, socket
        from gpu_pz._backends.cache import load_cached
        filelock.FileLock, socket.gethostname = filelock.SoftFileLock, lambda: {host!r}
        folder = pathlib.Path({str(tmp_path)!r})
        load_cached(folder, {SOURCE!r}, lambda: os.kill(os.getpid(), signal.SIGKILL))
    """
    start_python(killed).communicate(timeout=120)
    assert [path.suffix for path in tmp_path.iterdir()] == [".lock"]
    monkeypatch.setattr(filelock, "FileLock", filelock.SoftFileLock)
    monkeypatch.setattr(socket, "gethostname", lambda: "this node")
    monkeypatch.setattr(cache, "_SECONDS_TO_WAIT", patience)
    assert answer(tmp_path, code) == 42
    assert len(list(tmp_path.glob("*.so"))) == 1


def test_a_compile_that_never_ends_holds_nobody_up(tmp_path, monkeypatch, code):
    def build():
        assert answer(tmp_path, code) == 42
        return code

    monkeypatch.setattr(cache, "_SECONDS_TO_WAIT", 0.1)
    assert cache.load_cached(tmp_path, SOURCE, build).answer() == 42


@pytest.mark.filterwarnings("ignore:flock")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EACCES])
def test_a_cache_that_cannot_be_locked_is_still_filled(tmp_path, monkeypatch, code, number):
    monkeypatch.setattr(fcntl, "flock", failing(number))
    monkeypatch.setattr(cache, "_SECONDS_TO_WAIT", 0.1)
    assert answer(tmp_path, code) == 42
    assert answer(tmp_path, None) == 42


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS])
def test_a_cache_that_takes_no_file_gives_one_warning(tmp_path, monkeypatch, code, number):
    monkeypatch.setattr(os, "fsync", failing(number))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for recipe in ("one", "another"):
            assert cache.load_cached(tmp_path, recipe, lambda: code).answer() == 42
    [message] = [str(warning.message) for warning in caught]
    assert os.strerror(number) in message
    assert "GPU_PZ_CACHE_DIR" in message
    assert {path.suffix for path in tmp_path.iterdir()} <= {".lock"}


def test_a_library_that_cannot_be_read_is_built_again(tmp_path, monkeypatch, code):
    answer(tmp_path, code)
    monkeypatch.setattr(type(tmp_path), "read_bytes", failing(errno.EACCES))
    assert answer(tmp_path, code) == 42


def mount_noexec(monkeypatch, folder):
    def load(path, real=ctypes.CDLL):
        if path.startswith(str(folder)):
            raise OSError(f"{path}: failed to map segment from shared object")
        return real(path)

    monkeypatch.setattr(ctypes, "CDLL", load)


def test_a_noexec_cache_still_saves_compiling(tmp_path, monkeypatch, code):
    mount_noexec(monkeypatch, tmp_path)
    for built in (code, None):
        with pytest.warns(UserWarning, match=r"\(failed to map segment.*GPU_PZ_CACHE_DIR"):
            assert answer(tmp_path, built) == 42


def test_with_nowhere_to_load_from_the_error_names_the_variable(tmp_path, monkeypatch, code):
    mount_noexec(monkeypatch, "/")
    with pytest.raises(OSError, match=r"Set GPU_PZ_CACHE_DIR .* noexec"):
        answer(tmp_path, code)


def test_a_missing_function_is_not_blamed_on_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_PZ_CACHE_DIR", str(tmp_path))
    with pytest.raises(OSError, match=r"The compiled rules cannot be loaded: .*absent"):
        compiler.load_library('extern "C" { int absent(); int answer() { return absent(); } }')


@pytest.mark.parametrize(
    ("text", "folder"), [(".", "work"), ("-a b", "work/-a b"), ("~/c", "c"), ('"~/[c]"\r', "[c]")]
)
def test_the_cache_can_be_named_by_any_path(tmp_path, monkeypatch, code, text, folder):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GPU_PZ_CACHE_DIR", text)
    monkeypatch.setattr(compiler, "_build", lambda *arguments: code)
    assert compiler.load_library(SOURCE).answer() == 42
    assert [path.parent for path in tmp_path.rglob("*.so")] == [tmp_path / folder]


@pytest.mark.parametrize("text", ["~/my tools/cc", "'{}/my tools/cc' -m64", " ~/cc -m64\r"])
def test_the_compiler_can_be_named_by_any_path(tmp_path, monkeypatch, text):
    (tmp_path / "my tools").mkdir()
    program = tmp_path / ("my tools/cc" if "tools" in text else "cc")
    program.touch(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CXX", text.format(tmp_path))
    assert compiler.find_compiler().command == (str(program), *["-m64"] * ("-m64" in text))


def test_the_rules_can_be_named_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    spec = gpu_pz.Spec(name="mine", rules="~/mine.cuh", teams=gpu_pz.spec("cartpole_v1").teams)
    assert spec.rules == str(tmp_path / "mine.cuh")


@pytest.mark.parametrize(
    ("on", "spellings"),
    [
        (True, ["1", "2", "true", "True", "YES", "on", " 1\r"]),
        (False, ["", "0", "00", "false", "False", "no", "OFF", "None", '"0"', "0\r"]),
    ],
)
def test_debugging_is_on_only_if_asked_for(monkeypatch, on, spellings):
    for text in spellings:
        monkeypatch.setenv("GPU_PZ_DEBUG", text)
        assert Variant().debug is on, text


@pytest.mark.parametrize(("name", "text"), [("GPU_PZ_DEBUG", "flase"), ("CXX", "'g++")])
def test_a_variable_that_cannot_be_read_is_named(monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    with pytest.raises((ValueError, RuntimeError), match=f"{name} .*{text[:2]}"):
        gpu_pz.make("cartpole_v1", device="cpu")
