"""Checks for an environment of your own."""

from gpu_pz.testing._check_env import check_env
from gpu_pz.testing._compare import compare

__all__ = ["check_env", "compare"]
