"""The totals of the episodes that end, and a log of the latest."""

import time
from dataclasses import dataclass, field

import numpy as np

from gpu_pz._runtime.arrays import Array, to_host
from gpu_pz._statistics.launcher import Launcher
from gpu_pz._statistics.program import tiling_of

# The return, the length and the seconds, in the order of the kernels' `Episodes`.
_TOTALS = {"r": "float32", "l": "int32", "t": "float64"}


@dataclass(eq=False)
class EpisodeLog:
    """A ring of the latest values of each total, and the count of all episodes."""

    rings: dict[str, Array]
    count: Array
    start_times: Array
    last_call: float = field(default_factory=time.perf_counter)

    @classmethod
    def start(cls, launcher: Launcher, slots: int, length: int) -> "EpisodeLog":
        rings = {key: launcher.full((length,), 0, dtype) for key, dtype in _TOTALS.items()}
        return cls(rings, launcher.full((), 0, "int64"), launcher.full((slots,), 0, "float64"))

    @property
    def length(self) -> int:
        return len(self.rings["r"])

    def latest(self, key: str) -> list[float]:
        """One total of the episodes in the rings, oldest first. This waits for the device."""
        count = int(self.count)
        places = np.arange(max(count - self.length, 0), count) % self.length
        return list(to_host(self.rings[key])[places].tolist())

    def restart_clock(self) -> None:
        self.last_call = time.perf_counter()

    def record(
        self,
        launcher: Launcher,
        terminated: Array,
        truncated: Array,
        returns: Array,
        env_lengths: Array,
    ) -> tuple[dict[str, Array], Array]:
        """The totals, zero but where an episode ended, and where that is. It takes two launches.

        An env has as many neighbouring slots as any other, and they share its length.
        """
        launcher, (slots,), envs = launcher.beside(terminated), returns.shape, len(env_lengths)
        take, shape, length, tiling = launcher.take, (slots,), self.length, tiling_of(slots)
        self.rings = {key: take(key, self.rings[key], (length,), _TOTALS[key]) for key in _TOTALS}
        self.count = take("count", self.count, (), "int64")
        self.start_times = take("start_times", self.start_times, shape, "float64")
        step = [
            take("terminated", terminated, shape, "bool"),
            take("truncated", truncated, shape, "bool"),
            take("Returns", returns, shape, "float32"),
            take("Lengths", env_lengths, (envs,), "int32"),
        ]
        done = launcher.empty("done", shape, "bool")
        totals = {key: launcher.empty(key, shape, dtype) for key, dtype in _TOTALS.items()}
        tallies = launcher.empty("tallies", (tiling.parts + 1,), "int64")
        endings = [done, *totals.values(), self.count, tallies]
        before, self.last_call = self.last_call, time.perf_counter()
        arrays, numbers = (
            [*endings, *step, self.start_times],
            (envs / slots, before, self.last_call),
        )
        launcher.launch("report_episodes", "float32", tiling, arrays, *numbers)
        launcher.launch(
            "keep_episodes", "float32", tiling, [*endings, *self.rings.values()], length
        )
        return totals, done
