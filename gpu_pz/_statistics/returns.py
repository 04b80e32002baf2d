"""Discounted sums of rewards, and rewards scaled by their deviation."""

from dataclasses import dataclass

from gpu_pz._codegen.arguments import AUTORESET_MODES
from gpu_pz._runtime.arrays import Array
from gpu_pz._statistics.launcher import Launcher
from gpu_pz._statistics.moments import RunningMoments, absorb, take_moments
from gpu_pz._statistics.program import tiling_of


@dataclass(eq=False)
class DiscountedReturns:
    """Each slot's sum, whether it takes part in the next step, and whether it waits for a reset.

    As with `RunningMoments`, `sums` is replaced at each call until a CUDA graph captures one.
    """

    sums: Array
    playing: Array
    waiting: Array
    in_place: bool = False

    @classmethod
    def start(cls, launcher: Launcher, slots: int) -> "DiscountedReturns":
        return cls(*(launcher.full((slots,), 0, dtype) for dtype in ("float32", "bool", "bool")))

    def restart(self, launcher: Launcher, restarted: Array, alive: Array) -> None:
        """Follows a reset of the `restarted` slots, or of all if that is None."""
        launcher, shape = launcher.beside(alive), self.playing.shape
        real = _real_for(launcher, self.sums)
        flags = [launcher.take("alive", alive, shape, "bool")]
        if restarted is not None:
            flags.append(launcher.take("reset_mask", restarted, shape, "bool"))
        state = self._take(launcher, real)
        launcher.launch("restart_returns", real, tiling_of(*shape), state + flags)
        self.sums = state[1]

    def scale(
        self,
        launcher: Launcher,
        moments: RunningMoments,
        rewards: Array,
        flags: tuple[Array, Array, Array],
        *,
        gamma: float,
        epsilon: float,
        autoreset: str,
        update: bool,
    ) -> Array:
        """Takes a step in three launches, or in one with no `update` of the moments.

        `flags` are its terminated, truncated and alive.
        """
        launcher, shape = launcher.beside(rewards), self.playing.shape
        real = _real_for(launcher, rewards)
        step = [launcher.take("Rewards", rewards, shape, real)]
        step += [launcher.take("A step's flags", flag, shape, "bool") for flag in flags]
        state = self._take(launcher, real)
        if update:
            var = absorb(moments, launcher, "sum_returns", real, shape, state + step, gamma)[1]
        else:
            var = take_moments(moments, launcher, ())[1]
        scaled = launcher.empty("rewards", shape, real)
        arrays, mode = [*state, *step, var, scaled], AUTORESET_MODES.index(autoreset)
        launcher.launch("scale_rewards", real, tiling_of(*shape), arrays, gamma, epsilon, mode)
        self.sums = state[1]
        return scaled

    def _take(self, launcher: Launcher, real: str) -> list[Array]:
        """The members of the kernels' `Returns`."""
        shape = self.playing.shape
        self.in_place |= launcher.is_capturing
        before = launcher.take("The accumulated rewards", self.sums, shape, real)
        after = before if self.in_place else launcher.empty("returns", shape, real)
        if self.in_place:
            launcher.arrays.mark_written([after])
        self.playing = launcher.take("playing", self.playing, shape, "bool")
        self.waiting = launcher.take("waiting", self.waiting, shape, "bool")
        return [before, after, self.playing, self.waiting]


def _real_for(launcher: Launcher, values: Array) -> str:
    return "float64" if launcher.element_of(values) == "float64" else "float32"
