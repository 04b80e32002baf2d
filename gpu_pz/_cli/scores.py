"""How the commands name a score, and the checkpoints that they score."""

import os
from collections.abc import Sequence
from pathlib import Path


def heading(score_name: str) -> str:
    return "Return" if score_name == "return" else score_name


def short_names(paths: Sequence[Path]) -> list[str]:
    """Without the folders that all share, or a file's name that all have."""
    whole = [path.absolute() for path in paths]
    if len({path.name for path in whole}) == 1:
        whole = [path.parent for path in whole]
    shared = os.path.commonpath([path.parent for path in whole])
    return [os.path.relpath(path, shared) for path in whole]
