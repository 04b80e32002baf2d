"""The trainer's settings."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import nn

from gpu_pz.options import one_of, real_number, unknown_name, whole_number
from gpu_pz.train._networks.kinds import NAMES, WITH_MEMORY, Kind, has_convolutions
from gpu_pz.train._networks.own_module import is_name_of_a_function, missing, name_of
from gpu_pz.train._networks.precision import PRECISIONS

_WIDEST_LAYER = 2**14
# The settings in which the runs of one computation may differ. They change no shape or schedule.
PER_RUN = (
    "learning_rate",
    "entropy_bonus",
    "gamma",
    "gae_lambda",
    "clip",
    "max_grad_norm",
    "final_epsilon",
    "target_rate",
)

ACTOR_CRITICS, VALUE_LEARNERS = ("ppo", "a2c", "vtrace"), ("dqn", "vdn", "qmix")
_OF_VALUE_LEARNERS = (
    "replay_steps",
    "batch_size",
    "sequence_steps",
    "target_rate",
    "final_epsilon",
    "exploration_fraction",
)
# The settings that only some algorithms have.
_ONLY_OF = {
    **dict.fromkeys(("epochs", "clip"), ("ppo",)),
    **dict.fromkeys(("critic", "entropy_bonus"), ACTOR_CRITICS),
    **dict.fromkeys(_OF_VALUE_LEARNERS, VALUE_LEARNERS),
}
# Where each algorithm's defaults differ from `Config`'s.
_FOR_A2C = {"num_envs": 128, "rollout_steps": 2, "minibatches": 8}
_FOR_VALUES = {"num_envs": 32, "rollout_steps": 8, "minibatches": 2, "learning_rate": 2e-3}
_FOR_VALUES |= {"gae_lambda": 0.6, "max_grad_norm": 10.0}
_DEFAULTS: dict[str, Mapping[str, Any]] = {
    "ppo": {},
    "a2c": _FOR_A2C | {"learning_rate": 7e-4},
    "vtrace": _FOR_A2C | {"learning_rate": 2e-3},
}
_DEFAULTS |= dict.fromkeys(VALUE_LEARNERS, _FOR_VALUES)


@dataclass(frozen=True, kw_only=True)
class Config:
    """The manual describes each. A game's `Spec.training` replaces these defaults.

    A checkpoint from before a setting was added resumes with its default here, so that default
    must leave training as it was.
    """

    algorithm: str = "ppo"
    total_steps: int = 2_000_000
    num_envs: int = 256
    rollout_steps: int = 32
    policies: str = "team"
    critic: str = "independent"
    network: Kind = "mlp"
    hidden: Sequence[int] = (64, 64)
    precision: str = "float32"
    epochs: int = 2
    minibatches: int = 8
    learning_rate: float = 2e-3
    entropy_bonus: float = 0.01
    gamma: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    max_grad_norm: float = 0.5
    replay_steps: int = 65_536
    batch_size: int = 512
    sequence_steps: int = 8
    target_rate: float = 0.02
    final_epsilon: float = 0.05
    exploration_fraction: float = 0.1
    anneal: Mapping[str, Sequence[float]] = dataclasses.field(default_factory=dict)
    anneal_fraction: float = 0.5

    def __post_init__(self) -> None:
        def keep(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        one_of("algorithm", self.algorithm, _DEFAULTS)
        for name in ("total_steps", "num_envs", "rollout_steps", "epochs", "minibatches"):
            keep(name, _count(name, getattr(self, name)))
        for name in ("replay_steps", "batch_size", "sequence_steps"):
            keep(name, _count(name, getattr(self, name)))
        for name in ("learning_rate", "entropy_bonus", "clip", "max_grad_norm"):
            keep(name, real_number(name, getattr(self, name), low=0))
        for name in ("gamma", "gae_lambda", "anneal_fraction"):
            keep(name, real_number(name, getattr(self, name), low=0, high=1))
        for name in ("target_rate", "final_epsilon", "exploration_fraction"):
            keep(name, real_number(name, getattr(self, name), low=0, high=1))
        one_of("value of policies:", self.policies, ("team", "shared", "agent"))
        one_of("value of critic:", self.critic, ("independent", "central"))
        widths = self.hidden if isinstance(self.hidden, list | tuple) else [self.hidden]
        keep("hidden", tuple(whole_number("hidden", n, 1, _WIDEST_LAYER) for n in widths))
        keep("anneal", _ramps(self.anneal))
        self._check_network()
        self._check_nothing_is_ignored()
        if self.algorithm in VALUE_LEARNERS:
            self._check_replay()
        else:
            self._check_minibatches()

    def _check_network(self) -> None:
        if is_name_of_a_function(self.network):
            raise missing(str(self.network), "train(..., network=...)")
        if isinstance(self.network, nn.Module):
            raise TypeError(
                "network must be a function that builds a module from the shape of an "
                "observation, and not a module: every actor and critic needs its own."
            )
        if not callable(self.network):
            one_of("value of network:", self.network, NAMES)
        if self.network in WITH_MEMORY and not self.hidden:
            raise ValueError("The last of the hidden layers is the GRU, so there must be one")
        one_of("value of precision:", self.precision, PRECISIONS)
        if self.precision != Config.precision and not has_convolutions(self.network):
            raise ValueError("precision has no effect on a network without convolutions")

    def _check_nothing_is_ignored(self) -> None:
        """A default may stay, so that any run's settings can be given again."""
        for name, owners in _ONLY_OF.items():
            if self.algorithm not in owners and getattr(self, name) != getattr(Config, name):
                raise ValueError(
                    f"{name} has no effect on {self.algorithm}. It is for {', '.join(owners)}."
                )
        if self.algorithm in ("vdn", "qmix") and self.policies != "team":
            raise ValueError(
                f"{self.algorithm} trains each team as a whole, so it needs policies='team'"
            )

    def _check_minibatches(self) -> None:
        envs, count = self.num_envs, self.minibatches
        if self.algorithm != "ppo" and envs % count:
            raise ValueError(
                f"{self.algorithm} takes equal parts of the envs by turns, so num_envs ({envs:,}) "
                f"must be a multiple of minibatches ({count:,})"
            )
        if count > (steps := envs * self.rollout_steps):
            raise ValueError(
                f"A rollout of {steps:,} env-steps cannot fill {count:,} minibatches. "
                "Lower minibatches, or raise num_envs or rollout_steps."
            )
        if self.network in WITH_MEMORY and count > envs:
            raise ValueError(
                f"A GRU learns from whole sequences, and {envs:,} envs cannot fill "
                f"{count:,} minibatches. Lower minibatches, or raise num_envs."
            )

    def _check_replay(self) -> None:
        if self.batch_size % self.sequence_steps:
            raise ValueError(
                f"A batch is of whole sequences, so batch_size ({self.batch_size:,}) must be a "
                f"multiple of sequence_steps ({self.sequence_steps:,})"
            )
        least = self.num_envs * max(self.rollout_steps, self.sequence_steps)
        if self.replay_steps < least:
            raise ValueError(
                f"The replay must hold a rollout and a sequence of each of {self.num_envs:,} envs. "
                f"Raise replay_steps from {self.replay_steps:,} to {least:,} or more."
            )

    @classmethod
    def of(cls, given: Mapping[str, Any], recommended: Mapping[str, Any] | None = None) -> "Config":
        """What is not `given` comes from the settings that a game has `recommended`.

        Those under the name of an algorithm or a network are for it alone. The others are for the
        game's default algorithm, and another takes only those for which it has no default itself.
        """
        recommended = recommended or {}
        general = {k: v for k, v in recommended.items() if k not in (*_DEFAULTS, *NAMES)}
        usual = general.get("algorithm", cls.algorithm)
        algorithm = one_of("algorithm", given.get("algorithm", usual), _DEFAULTS)
        defaults = _DEFAULTS[algorithm]
        network = given.get("network", general.get("network", cls.network))
        general |= recommended.get(network, {}) if network in NAMES else {}
        if algorithm != usual:
            general = {
                name: value
                for name, value in general.items()
                if name not in defaults and algorithm in _ONLY_OF.get(name, _DEFAULTS)
            }
        settings = {**defaults, **general, **recommended.get(algorithm, {}), **given}
        check_names(settings)
        return cls(**settings)

    @property
    def needs_global_state(self) -> bool:
        return self.critic == "central" or self.algorithm == "qmix"

    def plain(self) -> dict[str, Any]:
        """As a file holds it."""
        return dataclasses.asdict(self) | {"network": name_of(self.network)}

    def structure(self) -> str:
        """Equal for runs that can be one computation."""
        return repr([value for name, value in vars(self).items() if name not in PER_RUN])

    def annealed(self, progress: Any) -> dict[str, Any]:
        """The value of each annealed parameter, when this share of the run is done.

        The share and the values are floats, or tensors.
        """
        if not self.anneal:
            return {}
        end = self.anneal_fraction
        share = (progress < end) * progress / (end or 1) + (progress >= end)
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
