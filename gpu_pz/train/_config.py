"""The trainer's settings."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gpu_pz._checks import one_of, real_number, unknown_name, whole_number

_WIDEST_LAYER = 2**14


@dataclass(frozen=True, kw_only=True)
class Config:
    """docs/training.md describes each. A game's `Spec.training` replaces these defaults."""

    total_steps: int = 2_000_000
    num_envs: int = 256
    rollout_steps: int = 32
    policies: str = "team"
    critic: str = "independent"
    hidden: Sequence[int] = (64, 64)
    epochs: int = 2
    minibatches: int = 8
    learning_rate: float = 2e-3
    entropy_bonus: float = 0.01
    gamma: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    max_grad_norm: float = 0.5
    anneal: Mapping[str, Sequence[float]] = dataclasses.field(default_factory=dict)
    anneal_fraction: float = 0.5

    def __post_init__(self) -> None:
        def keep(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        for name in ("total_steps", "num_envs", "rollout_steps", "epochs", "minibatches"):
            keep(name, _count(name, getattr(self, name)))
        for name in ("learning_rate", "entropy_bonus", "clip", "max_grad_norm"):
            keep(name, real_number(name, getattr(self, name), low=0))
        for name in ("gamma", "gae_lambda", "anneal_fraction"):
            keep(name, real_number(name, getattr(self, name), low=0, high=1))
        one_of("value of policies:", self.policies, ("team", "shared"))
        one_of("value of critic:", self.critic, ("independent", "central"))
        if self.minibatches > (steps := self.num_envs * self.rollout_steps):
            raise ValueError(
                f"A rollout of {steps:,} env-steps cannot fill {self.minibatches:,} minibatches. "
                "Lower minibatches, or raise num_envs or rollout_steps."
            )
        widths = self.hidden if isinstance(self.hidden, list | tuple) else [self.hidden]
        keep("hidden", tuple(whole_number("hidden", n, 1, _WIDEST_LAYER) for n in widths))
        keep("anneal", _ramps(self.anneal))

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Config":
        check_names(settings)
        return cls(**settings)

    def annealed(self, progress: float) -> dict[str, float]:
        """The value of each annealed parameter, when this share of the run is done."""
        share = progress / self.anneal_fraction if progress < self.anneal_fraction else 1.0
        return {name: (1 - share) * a + share * b for name, (a, b) in self.anneal.items()}


def check_names(settings: Mapping[str, Any]) -> None:
    known = [field.name for field in dataclasses.fields(Config)]
    for name in settings:
        if name not in known:
            raise TypeError(unknown_name("training setting", name, known))


def _count(name: str, value: Any) -> int:
    """People write a million steps as 1e6."""
    exact = int(value) if isinstance(value, float) and value.is_integer() else value
    return whole_number(name, exact, low=1, high=2**62)


def _ramps(anneal: Any) -> dict[str, tuple[float, ...]]:
    if not isinstance(anneal, Mapping) or not all(
        isinstance(ends, list | tuple) and len(ends) == 2 for ends in anneal.values()
    ):
        raise TypeError(f"anneal must be like {{'parameter': (first, last)}}, not {anneal!r}")
    return {name: tuple(real_number(name, end) for end in ends) for name, ends in anneal.items()}
