"""Where the built-in games keep their rules."""

from pathlib import Path

RULES = Path(__file__).parents[1] / "raw_kernels"
