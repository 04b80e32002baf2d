"""Which endings a learner may not look past."""

from typing import Any

from gpu_pz import Spec


def is_terminal(spec: Spec, terminated: Any, truncated: Any) -> Any:
    """Where nothing more can be earned. Any other ending bootstraps from its final observation."""
    return terminated | truncated if spec.finite_horizon else terminated
