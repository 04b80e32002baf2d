"""What `train` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpu_pz.train._policy import Policy
from gpu_pz.train._runs.evaluation import Estimate, Evaluation


def over_runs(each: Sequence[Mapping[str, Estimate]]) -> dict[str, Estimate]:
    """Each run's mean is one sample."""
    return {name: Estimate.of([own[name].mean for own in each]) for name in each[0]}


@dataclass(frozen=True)
class Run:
    """`settings` has every setting that it was trained with, and `kept` the earliest first."""

    seed: int
    policy: Policy
    evaluation: Evaluation
    history: list[dict[str, float]]
    checkpoint: Path | None
    settings: dict[str, Any] = field(default_factory=dict)
    kept: list[Path] = field(default_factory=list)
    reached_target: bool = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"settings": {}, "kept": [], **state})


@dataclass(frozen=True)
class Failure:
    """A run whose loss stopped being finite."""

    seed: int
    settings: dict[str, Any]
    reason: str
    history: list[dict[str, float]]


@dataclass(frozen=True)
class Results:
    """The runs that finished and those that did not. `swept` names the settings that vary."""

    runs: list[Run]
    failures: list[Failure] = field(default_factory=list)
    swept: tuple[str, ...] = ()

    @property
    def returns(self) -> dict[str, Estimate]:
        """Each team's return, with a confidence interval over all the runs."""
        return over_runs([run.evaluation.returns for run in self.runs])

    @property
    def scores(self) -> dict[str, Estimate]:
        """The same for the game's score."""
        return over_runs([run.evaluation.scores for run in self.runs])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"failures": [], "swept": (), **state})
