"""What the drop-ins for pettingzoo.atari add to the adapters."""

from numbers import Integral
from typing import Any

from gpu_pz import Env
from gpu_pz.wrappers._pettingzoo.one_env import OneEnv


class SeedsTheConsole:
    """The original's console draws from the seed itself, and not from NumPy's generator of it."""

    batch: Env

    def reset(self, seed: Any = None, *values: Any, **arguments: Any) -> Any:
        used = self.batch.spec.default_seed if seed is None and not self.batch.started else seed
        if isinstance(self, OneEnv) and isinstance(used, Integral):
            self.batch.params["console_seed"] = int(used) % 2**32
        return super().reset(seed, *values, **arguments)  # type: ignore[misc]
