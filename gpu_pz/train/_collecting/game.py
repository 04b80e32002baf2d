"""The game that a policy is trained on."""

import inspect
import json
import reprlib
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from gpu_pz import Env, Spec, default_options, make, spec
from gpu_pz._files import plain_option
from gpu_pz._registry import gives_built_in
from gpu_pz.train._collecting.seats import Teams


@dataclass(frozen=True)
class TrainingGame:
    """`options` are all that it takes to make the game again from its id, as plain values.

    `built` is the Spec that they give, which may have taken seconds. Only a built-in game's is
    kept, since a batch of any other would not know its id and options.
    """

    source: str | Spec
    id: str
    options: Mapping[str, Any]
    settings: Mapping[str, Any]
    teams: Teams
    built: Spec | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, env: str | Spec, options: Mapping[str, Any], device: str, recommended: bool = True
    ) -> "TrainingGame":
        """The game, with the settings and options that it recommends wherever none is given."""
        if isinstance(env, Spec):
            # A game's cautions about so small a batch would not hold for the one that trains.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                batch = make(env, device=device, options=options, **for_torch())
            with batch:
                return cls(
                    env, env.name, _plain(batch.options), _settings_of(env), dict(batch.teams)
                )
        if recommended:
            declared, options = _with_recommended(env, options)
        else:
            declared = spec(env, **options)
        teams = {team.name: team.agents for team in declared.teams}
        saved = _plain({**options, **declared.saved_options})
        built = declared if gives_built_in(env) else None
        return cls(env, env, saved, _settings_of(declared), teams, built).leaving_alone(options)

    def leaving_alone(self, parameters: Collection[str]) -> "TrainingGame":
        """A parameter that the caller has set stays where they set it."""
        if "anneal" not in self.settings:
            return self
        ramps = {k: ends for k, ends in self.settings["anneal"].items() if k not in parameters}
        return replace(self, settings={**self.settings, "anneal": ramps})

    def make(self, num_envs: int, **how: Any) -> Env:
        source = self.built or self.source
        options = None if isinstance(source, Spec) else self.options
        return make(source, num_envs, options=options, **for_torch(), **how)


def for_torch() -> dict[str, Any]:
    """Arguments of `make`. Where torch is held to one thread, as by torchrun, so is the env."""
    return {"arrays": "torch", "num_threads": 1 if torch.get_num_threads() == 1 else None}


def in_brief(value: Any) -> str:
    """For a message. An option may be a list of 10,000 layouts."""
    brief = reprlib.Repr()
    brief.maxdict, brief.maxlist, brief.maxstring = 20, 6, 60
    return brief.repr(value)


def _with_recommended(env_id: str, options: Mapping[str, Any]) -> tuple[Spec, Mapping[str, Any]]:
    """The Spec and its options, once the game would add no more to them."""
    try:
        declared = spec(env_id, **options)
    except ValueError:
        # An option may make sense only beside those that the game recommends by default.
        defaults = default_options(env_id)
        needed = {k: v for k, v in options.items() if defaults.get(k) is inspect.Parameter.empty}
        if not (more := _more_options(spec(env_id, **needed), options)):
            raise
    else:
        if not (more := _more_options(declared, options)):
            return declared, options
    return _with_recommended(env_id, {**more, **options})


def _more_options(declared: Spec, options: Collection[str]) -> dict[str, Any]:
    return {k: v for k, v in declared.training.get("options", {}).items() if k not in options}


def _settings_of(declared: Spec) -> dict[str, Any]:
    own = {name: value for name, value in declared.training.items() if name != "options"}
    seen = [team.observation_space for team in declared.teams]
    return {"network": "conv", **own} if all(map(_is_frames, seen)) else own


def _is_frames(space: spaces.Space[Any]) -> bool:
    if not isinstance(space, spaces.Box):
        return False
    is_bytes = space.dtype == np.uint8 and space.low.max() == 0 and space.high.min() == 255
    return bool(is_bytes and len(space.shape) == 3)


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(dict(options), default=plain_option)))
