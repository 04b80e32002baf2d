"""Checkpoint files.

Format 2 is a `torch.save` of tensors and plain values: the format's version, the policy with its
game, and all that the run needs to go on. `_first_format` upgrades format 1. One that is "kept"
has only the policy and the learners' weights.
"""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from gpu_pz._files import PathLike, user_path, write_atomically
from gpu_pz._learning.folders import every_checkpoint
from gpu_pz.train._first_format import upgraded_checkpoint

_FORMAT_KEY, _FORMAT_VERSION = "gpu_pz.checkpoint", 2


def write_checkpoint(path: PathLike, contents: Mapping[str, Any]) -> None:
    write_atomically(
        path, lambda file: torch.save({_FORMAT_KEY: _FORMAT_VERSION, **contents}, file)
    )


def read_checkpoint(path: PathLike) -> dict[str, Any]:
    """`path` is the file, or a folder with just one in it."""
    with open(_the_file(user_path(path)), "rb") as file, reading(path):
        with zipfile.ZipFile(file) as archive:  # Torch writes checksums, but reads none.
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        file.seek(0)
        contents: dict[str, Any] = torch.load(file, map_location="cpu", weights_only=True)
        version = int(contents[_FORMAT_KEY])
    if version > _FORMAT_VERSION:
        raise ValueError(
            f"{path} is in format {version}, from a newer gpu_pz; this one reads format "
            f"{_FORMAT_VERSION}. Upgrade gpu_pz."
        )
    with reading(path):
        return upgraded_checkpoint(contents) if version == 1 else contents


def is_of_first_format(contents: Mapping[str, Any]) -> bool:
    return bool(contents.get(_FORMAT_KEY) == 1)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # An unpickler can raise anything for bytes that are not its own.
        raise _unreadable(path, error) from error


@contextmanager
def resuming(path: PathLike) -> Iterator[None]:
    """A game may refuse the state in a sound file, and its reason is then the one to give."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path} cannot be resumed: {error}") from error
    except Exception as error:
        raise _unreadable(path, error) from error


def _unreadable(path: PathLike, error: Exception) -> ValueError:
    return ValueError(
        f"{path} is not a checkpoint of `gpu-pz train`, or is cut off or damaged "
        f"({type(error).__name__})"
    )


def _the_file(path: Path) -> Path:
    found = every_checkpoint(path)
    if len(found) > 1:
        raise ValueError(f"{path} holds {len(found)} checkpoints. Name one, such as {found[0]}")
    return found[0]
