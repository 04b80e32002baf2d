"""Adds up a step's instructions by the phase of the engine that they belong to."""

from dataclasses import dataclass

import numpy as np

from ..traffic import WARP

# An instruction belongs to the first phase that names a function which it was inlined from.
PHASES = {
    "follow-up": ["follow_up_on"],
    "rules": ["play"],
    "reset": ["restart"],
    "prepare": ["prepare"],
    "observe": ["observe"],
    "masks": ["write_action_masks"],
    "rows out": ["write_observations"],
    "actions": ["take_actions"],
    "state": ["load_tile", "store_tile"],
    "episode": [],
}


@dataclass(frozen=True)
class Work:
    """Instructions, counted for each thread, for each warp, and for the busiest warp alone.

    The others wait for that one at the next barrier, so `longest` is what a block's time follows.
    """

    threads: int
    warps: int
    longest: int
    block: int

    @property
    def busy(self):
        """The share of the block's threads that work."""
        return self.threads / (self.longest * self.block)


def by_phase(kernel, stretches):
    """The `Work` of each phase that ran, and that of all as "step"."""
    phases = np.array([_phase(one.callers) for one in kernel.instructions])
    chosen = {name: phases == name for name in PHASES} | {"step": phases != ""}
    found = {name: work(stretches, places) for name, places in chosen.items()}
    return {name: counted for name, counted in found.items() if counted.threads}


def work(stretches, weights):
    """`weights` has one for each instruction, or says which of them count."""
    each_warp = np.array([weights @ stretch.warps for stretch in stretches])
    return Work(
        threads=int(sum(weights @ stretch.threads for stretch in stretches)),
        warps=int(each_warp.sum()),
        longest=int(each_warp.max(axis=1).sum()),
        block=WARP * each_warp.shape[1],
    )


def inlined_from(function, callers):
    # A mangled name has its length in front.
    return f"{len(function)}{function}" in callers


def _phase(callers):
    for phase, functions in PHASES.items():
        if any(inlined_from(function, callers) for function in functions):
            return phase
    return "episode"
