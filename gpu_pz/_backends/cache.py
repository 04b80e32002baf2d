"""The folder of compiled libraries, which processes, users and a cluster's nodes may share."""

import contextlib
import ctypes
import hashlib
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from gpu_pz._files import host_tag, write_atomically

# Longer than most compiles take. After this a process compiles for itself.
_SECONDS_TO_WAIT = 20
_ADVICE = "Set GPU_PZ_CACHE_DIR to a folder of your own that has room and is not mounted noexec."


def load_cached(folder: Path, recipe: str, build: Callable[[], bytes]) -> ctypes.CDLL:
    """The library that `recipe` stands for, from `build` if the cache does not have it."""
    key = _digest(recipe.encode())
    code, refusal = _stored_or_built(folder, key, build)
    if refusal:
        trouble = f"Cannot write to the cache in {folder} ({refusal.strerror or refusal})"
        return _load_elsewhere(code, trouble, "each process compiles anew")
    path = _path(folder, key, code)
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        trouble = f"Cannot load from the cache in {folder} ({_cause(error, path)})"
        return _load_elsewhere(code, trouble, "each process loads a temporary copy")


def cached_code(folder: Path, recipe: str, build: Callable[[], bytes]) -> bytes:
    """The bytes of the library that `load_cached` would load."""
    return _stored_or_built(folder, _digest(recipe.encode()), build)[0]


def _stored_or_built(
    folder: Path, key: str, build: Callable[[], bytes]
) -> tuple[bytes, OSError | None]:
    """With the reason, if it could not be stored."""
    if not (code := _stored(folder, key)):
        with _turn_to_build(folder, key):
            if not (code := _stored(folder, key)):
                code = build()
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                    write_atomically(_path(folder, key, code), lambda file: file.write(code))
                except OSError as error:
                    return code, error
    return code, None


def cached_text(folder: Path, recipe: str, produce: Callable[[], str]) -> str:
    """As `load_cached`, which is what warns of a cache that takes no files."""
    path = folder / f"{_digest(recipe.encode())}.txt"
    with contextlib.suppress(OSError, UnicodeError):
        return path.read_text("utf-8")
    text = produce()
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, lambda file: file.write(text.encode()))
    return text


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _path(folder: Path, key: str, code: bytes) -> Path:
    """Loading a cut-off library crashes the process, so each is named for its own contents."""
    return folder / f"{key}-{_digest(code)}.so"


def _stored(folder: Path, key: str) -> bytes:
    """Empty unless an intact library can be read."""
    with contextlib.suppress(OSError):
        for path in folder.glob(f"{key}-*.so"):
            with contextlib.suppress(OSError):  # Another user's may lie beside one that is ours.
                if path == _path(folder, key, code := path.read_bytes()):
                    return code
    return b""


@contextlib.contextmanager
def _turn_to_build(folder: Path, key: str) -> Iterator[None]:
    """The lock only saves work, since a library appears whole, so nothing depends on getting it.

    Each machine has its own. Without flock a killed job's lock stays, and no other machine can
    tell that it is stale.
    """
    lock = filelock.FileLock(folder / f"{key}.{host_tag()}.lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):  # A timeout is an OSError too.
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(lock.acquire(timeout=_SECONDS_TO_WAIT))
        yield


def _load_elsewhere(code: bytes, trouble: str, cost: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as temporary:
        path = Path(temporary, f"{_digest(code)}.so")
        try:
            path.write_bytes(code)
            library = ctypes.CDLL(str(path))
        except OSError as error:
            if "symbol" in (cause := _cause(error, path)).lower():
                raise OSError(f"The compiled rules cannot be loaded: {cause}") from None
            raise OSError(f"{trouble}, nor use {path.parents[1]} ({cause}). {_ADVICE}") from None
    warnings.warn(f"{trouble}, so {cost}. {_ADVICE}", stacklevel=1)
    return library


def _cause(error: OSError, path: Path) -> str:
    """Without the library's name, so that a warning is the same for all and is shown once."""
    return error.strerror or str(error).replace(f"{path}: ", "").replace(path.name, "")
