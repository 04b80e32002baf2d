"""Checkpoint files.

Format 1 is a `torch.save` of tensors and plain values: the format's version, the policy with its
game, and all that the run needs to go on.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from gpu_pz._snapshot import PathLike, write_atomically

FILE_NAME = "checkpoint.pt"
_FORMAT_KEY, _FORMAT_VERSION = "gpu_pz.checkpoint", 1


def write_checkpoint(path: PathLike, contents: Mapping[str, Any]) -> None:
    write_atomically(
        path, lambda file: torch.save({_FORMAT_KEY: _FORMAT_VERSION, **contents}, file)
    )


def read_checkpoint(path: PathLike) -> dict[str, Any]:
    """`path` is the file, or a folder with just one in it."""
    with open(_the_file(Path(path).expanduser()), "rb") as file, reading(path):
        contents: dict[str, Any] = torch.load(file, map_location="cpu", weights_only=True)
        version = int(contents[_FORMAT_KEY])
    if version > _FORMAT_VERSION:
        raise ValueError(
            f"{path} is in format {version}, from a newer gpu_pz; this one reads format "
            f"{_FORMAT_VERSION}. Upgrade gpu_pz."
        )
    return contents


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # An unpickler can raise anything for bytes that are not its own.
        raise ValueError(
            f"{path} is not a checkpoint of `gpu-pz train`, or is cut off or damaged "
            f"({type(error).__name__})"
        ) from error


def checkpoints_in(folder: Path) -> list[Path]:
    return sorted([*folder.glob(FILE_NAME), *folder.glob(f"*/{FILE_NAME}")])


def _the_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = checkpoints_in(path)
    if not found:
        raise FileNotFoundError(f"There is no {FILE_NAME} in {path}")
    if len(found) > 1:
        raise ValueError(f"{path} holds {len(found)} checkpoints. Name one, such as {found[0]}")
    return found[0]
