"""Says which extra to install when an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Put it around the imports that `extra` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{purpose} needs the module {error.name}: install gpu_pz's `{extra}` extra"
        ) from error
