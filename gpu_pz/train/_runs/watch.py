"""What `train` is asked to do between updates: evaluate, keep checkpoints, and stop at a target."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gpu_pz.options import one_of, real_number, whole_number
from gpu_pz.train._collecting.seats import Teams


@dataclass(frozen=True)
class Watch:
    """None of it changes what a run learns, so a resumed run may be given another."""

    eval_every: int | None = None
    eval_episodes: int | None = None
    keep_every: int | None = None
    target: float | dict[str, float] | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any], teams: Teams, has_folder: bool) -> "Watch":
        def count(name: str, low: int = 1) -> int | None:
            value = given.get(name)
            return None if value is None else whole_number(name, value, low, 2**62)

        # One episode gives no interval.
        counts = count("eval_every"), count("eval_episodes", low=2), count("keep_every")
        watch = cls(*counts, _checked_target(given.get("target"), teams))
        if watch.keep_every and not has_folder:
            raise ValueError("keep_every needs a folder for its checkpoints. Give `out` as well.")
        if watch.eval_episodes and not watch.eval_every and given.get("target") is None:
            raise ValueError("eval_episodes has no effect without eval_every or target")
        return watch if watch.evaluates else replace(watch, eval_episodes=None)

    @property
    def evaluates(self) -> bool:
        return self.eval_every is not None or self.target is not None


def _checked_target(target: Any, teams: Teams) -> float | dict[str, float] | None:
    """Infinity lifts the target of a resumed run."""
    if target is None or (isinstance(target, float) and target == math.inf):
        return None
    if not isinstance(target, Mapping):
        return real_number("target", target)
    if not target:
        raise ValueError("target names no team")
    names = dict.fromkeys([*teams, *(agent for agents in teams.values() for agent in agents)])
    return {
        one_of("team or agent in target:", name, names): real_number(f"target of {name}", value)
        for name, value in target.items()
    }
