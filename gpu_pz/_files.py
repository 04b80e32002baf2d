"""Users' paths, and what snapshots, checkpoints and pictures share in being written."""

import contextlib
import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil

PathLike = str | os.PathLike[str]

_PARTIAL = re.compile(r"\.gpu_pz\.(?P<host>[0-9a-f]{8})\.(?P<pid>[0-9]{1,9})\.[0-9a-f]{8}\.partial")
_SECONDS_UNTIL_ABANDONED = 24 * 60 * 60


def user_path(path: PathLike) -> Path:
    """With `~` expanded. `Path.expanduser` would refuse a file that is named "~old.npz"."""
    return Path(os.path.expanduser(os.fsdecode(path)))


def host_tag() -> str:
    """This machine among those that share a folder, fit for a file's name."""
    return f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"


def write_atomically(path: PathLike, write: Callable[[IO[bytes]], object]) -> None:
    """Whatever happens on the way, `path` holds either its old contents or all of the new."""
    target = user_path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder, so add a file name")
    _remove_abandoned(target)
    partial = target.with_name(f".gpu_pz.{host_tag()}.{os.getpid()}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _remove_abandoned(target: Path) -> None:
    """Clears what killed writers left in its folder. Of another machine's, only age can tell."""
    of_release_0_1 = re.compile(rf"\.{re.escape(target.name)}\.[0-9a-f]{{8}}\.partial")
    for path in target.parent.glob(".*.partial"):
        writer = _PARTIAL.fullmatch(path.name)
        if writer or of_release_0_1.fullmatch(path.name):
            is_local = writer and writer["host"] == host_tag()
            is_dead = writer and is_local and not psutil.pid_exists(int(writer["pid"]))
            with contextlib.suppress(OSError):  # Another user's, or gone already.
                if is_dead or time.time() - path.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                    path.unlink()


def plain_option(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"Cannot save the option {value!r}: give a plain value in Spec.saved_options")
