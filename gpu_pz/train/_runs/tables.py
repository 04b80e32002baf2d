"""CSV files."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from typing import IO, Any

from gpu_pz._files import PathLike, write_atomically


def write_csv(path: PathLike, rows: Sequence[Mapping[str, Any]]) -> None:
    """With a column for every name in any row. A cell that a row lacks is empty."""
    names = list(dict.fromkeys(name for row in rows for name in row))

    def write(file: IO[bytes]) -> None:
        text = io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="")
        writer = csv.writer(text)
        writer.writerow(map(_cell, names))
        writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
        text.detach()

    write_atomically(path, write)


def _cell(value: Any) -> Any:
    """No spreadsheet may take a user's text for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value
