"""Checks for an environment of your own."""

from gpu_pz.testing._check_env import check_env

__all__ = ["check_env"]
