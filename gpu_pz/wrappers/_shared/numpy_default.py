"""Which arrays an adapter hands out, so that a script's types do not depend on the machine."""

from typing import Any


def defaults_to_numpy(device: Any, arrays: str | None) -> bool:
    """True unless the caller chose a kind of arrays, or a CUDA device by name."""
    return arrays is None and not str(device).startswith("cuda")
