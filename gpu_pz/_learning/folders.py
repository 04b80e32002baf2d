"""The checkpoints that a folder stands for. It needs no torch."""

import os
import re
from pathlib import Path

FILE_NAME, KEPT_FOLDER = "checkpoint.pt", "kept"


def checkpoints_in(folder: Path) -> list[Path]:
    """Its own, those of its seeds, and those of the seeds of a sweep."""
    patterns = (FILE_NAME, f"*/{FILE_NAME}", f"*=*/seed_*/{FILE_NAME}")
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def kept_name(steps: int) -> str:
    return f"step_{steps}.pt"


def kept_in(folder: Path) -> dict[Path, int]:
    """The steps of a run's kept checkpoints, or of those of all the runs in the "kept" folder."""
    places = ("", "seed_*/", "*=*/seed_*/")
    paths = (path for place in places for path in folder.glob(f"{place}step_*.pt"))
    named = ((path, re.fullmatch(r"step_([0-9]+)\.pt", path.name)) for path in paths)
    steps = {path: int(name[1]) for path, name in named if name}
    return dict(sorted(steps.items(), key=lambda pair: (_place_of(pair[0]), pair[1])))


def every_checkpoint(given: str | os.PathLike[str]) -> list[Path]:
    """A file, or all those of a folder, with seed_2 before seed_10.

    Kept checkpoints count only in a folder that has no others.
    """
    path = Path(os.path.expanduser(os.fsdecode(given)))
    if not path.is_dir():
        return [path]
    if not (found := sorted(checkpoints_in(path), key=_place_of) or list(kept_in(path))):
        raise FileNotFoundError(f"There is no {FILE_NAME} in {path}")
    return found


def _place_of(path: Path) -> tuple[Path, int, Path]:
    return path.parent.parent, len(path.parent.name), path.parent
