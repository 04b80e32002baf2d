"""What the drop-ins for pettingzoo.atari add to the adapters."""

from numbers import Integral
from typing import Any

from gpu_pz import Env


class SeedsTheConsole:
    """The original's console draws from the seed itself, and not from NumPy's generator of it."""

    batch: Env

    def reset(self, seed: Any = None, *values: Any, **arguments: Any) -> Any:
        used = self.batch.spec.default_seed if seed is None and not self.batch.started else seed
        reset, params = super().reset, self.batch.params  # type: ignore[misc]
        is_one_env = self.batch.generator is not None
        if not (is_one_env and isinstance(used, Integral)):
            return reset(seed, *values, **arguments)
        # If it stayed, `batch.reset` would give this start whatever its seed.
        before, params["console_seed"] = params["console_seed"].item(), int(used) % 2**32
        try:
            return reset(seed, *values, **arguments)
        finally:
            params["console_seed"] = before
