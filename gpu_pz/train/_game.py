"""The game that a policy is trained on."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from gpu_pz import Env, Spec, make
from gpu_pz._make import resolve
from gpu_pz._snapshot import plain_option


@dataclass(frozen=True)
class Game:
    """`options` are all that it takes to make the game again, as plain values."""

    source: str | Spec
    id: str
    options: Mapping[str, Any]
    settings: Mapping[str, Any]

    @classmethod
    def for_training(cls, env: str | Spec, options: Mapping[str, Any]) -> "Game":
        """The game, with the options and settings that it recommends wherever none is given."""
        spec, origin = resolve(env, options)
        settings = dict(spec.training)
        recommended = settings.pop("options", {})
        if isinstance(env, Spec):
            return cls(env, origin.env_id, {}, settings)
        if recommended.keys() - options.keys():
            return cls.for_training(env, {**recommended, **options})
        if "anneal" in settings:
            # A parameter that the caller has set stays where they set it.
            ramps = settings["anneal"].items()
            settings["anneal"] = {name: ends for name, ends in ramps if name not in options}
        plain = json.loads(json.dumps(origin.options, default=plain_option))
        return cls(env, env, plain, settings)

    def make(self, num_envs: int, **how: Any) -> Env:
        return make(self.source, num_envs, options=self.options, **for_torch(), **how)


def for_torch() -> dict[str, Any]:
    """Arguments of `make`. Where torch is held to one thread, as by torchrun, so is the env."""
    return {"arrays": "torch", "num_threads": 1 if torch.get_num_threads() == 1 else None}
