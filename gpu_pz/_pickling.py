"""Pickles that open under a later release and another install location.

Each object is written as `gpu_pz._unpickle(format, kind, *arguments)` followed by its state. A kind
is a name that never changes, wherever its class moves. A class whose attributes change takes the
earlier ones in its `__setstate__`; the samples in tests/stored show when one must.
"""

import copyreg
import dataclasses
import functools
import pkgutil
from pathlib import Path
from typing import Any

from gpu_pz._backends.devices import choose_device
from gpu_pz._codegen.program import KERNELS, Variant
from gpu_pz._codegen.rules import rules_text
from gpu_pz._env import Env, Origin
from gpu_pz._registry import built_in_spec, with_rules_at_hand
from gpu_pz._registry.recipes import recipe_of
from gpu_pz._runtime.runner import Settings
from gpu_pz._spec import Spec

FORMAT = 1

# The kinds that are pickled as their attributes, and where their classes are.
CLASSES = {
    "Field": "gpu_pz:Field",
    "Param": "gpu_pz:Param",
    "Score": "gpu_pz:Score",
    "Team": "gpu_pz:Team",
    "TimeStep": "gpu_pz:TimeStep",
    "DiscountedReturns": "gpu_pz._statistics:DiscountedReturns",
    "EpisodeLog": "gpu_pz._statistics:EpisodeLog",
    "RunningMoments": "gpu_pz._statistics:RunningMoments",
    "AECEnv": "gpu_pz.wrappers:AECEnv",
    "Attributes": "gpu_pz.wrappers._shared.attributes:Attributes",
    "BatchedParallelEnv": "gpu_pz.wrappers:BatchedParallelEnv",
    "GpuVectorEnv": "gpu_pz.wrappers:GpuVectorEnv",
    "GymnasiumEnv": "gpu_pz.wrappers:_GymnasiumEnv",
    "NormalizeObservation": "gpu_pz.wrappers:NormalizeObservation",
    "NormalizeReward": "gpu_pz.wrappers:NormalizeReward",
    "ParallelEnv": "gpu_pz.wrappers:ParallelEnv",
    "RecordEpisodeStatistics": "gpu_pz.wrappers:RecordEpisodeStatistics",
    "Display": "gpu_pz.wrappers._shared.display:Display",
    "Opponents": "gpu_pz.wrappers._shared.opponents:Opponents",
    "_Player": "gpu_pz.wrappers._shared.players:FunctionPlayer",
    "PolicyPlayer": "gpu_pz.wrappers._shared.players:PolicyPlayer",
    "OpponentPool": "gpu_pz.wrappers._shared.pools:Pool",
    "SlotEnv": "gpu_pz.wrappers._shared.slot_env:SlotEnv",
    "Slots": "gpu_pz.wrappers._shared.slots:Slots",
    "SB3VecEnv": "gpu_pz.wrappers.sb3:SB3VecEnv",
    "TorchRLEnv": "gpu_pz.wrappers.torchrl:TorchRLEnv",
    "Policy": "gpu_pz.train:Policy",
    "Trainer": "gpu_pz.train:Trainer",
    "Config": "gpu_pz.train._algorithms.config:Config",
    "Player": "gpu_pz.train._collecting.player:Player",
    "Pool": "gpu_pz.train._collecting.posts:Pool",
    "Post": "gpu_pz.train._collecting.posts:Post",
    "CrossPlay": "gpu_pz.train._runs.cross_play:CrossPlay",
    "Script": "gpu_pz.train._collecting.scripts:Script",
    "ScriptedActor": "gpu_pz.train._collecting.scripts:ScriptedActor",
    "Seat": "gpu_pz.train._collecting.seats:Seat",
    "Actor": "gpu_pz.train._networks.actor_critic:Actor",
    "Estimate": "gpu_pz.train._runs.evaluation:Estimate",
    "Evaluation": "gpu_pz.train._runs.evaluation:Evaluation",
    "Failure": "gpu_pz.train._runs.results:Failure",
    "Results": "gpu_pz.train._runs.results:Results",
    "Run": "gpu_pz.train._runs.results:Run",
}


def _unpickle(version: int, kind: str, *arguments: Any) -> Any:
    if version > FORMAT:
        raise ValueError(
            f"This pickle is in format {version}, from a newer gpu_pz; this one reads format "
            f"{FORMAT}. Upgrade gpu_pz."
        )
    if kind in _BUILDERS:
        return _BUILDERS[kind](*arguments)
    if kind not in CLASSES:
        raise ValueError(f"This pickle holds a {kind}, from a newer gpu_pz. Upgrade gpu_pz.")
    cls = pkgutil.resolve_name(CLASSES[kind])
    return cls.__new__(cls, *arguments)


_unpickle.__module__ = "gpu_pz"


def register_classes(package: str) -> None:
    """One package at a time, since `import gpu_pz` imports neither the adapters nor torch."""
    for kind, place in CLASSES.items():
        if place.startswith((f"{package}:", f"{package}._")):
            copyreg.pickle(pkgutil.resolve_name(place), functools.partial(_reduce, kind))


def _reduce(kind: str, value: Any) -> Any:
    _, (_, *arguments), *state = value.__reduce_ex__(2)
    return (_unpickle, (FORMAT, kind, *arguments), *state)


def _reduce_spec(spec: Spec) -> Any:
    if recipe := recipe_of(spec):
        return _unpickle, (FORMAT, "built-in Spec", *recipe)
    fields = {field.name: getattr(spec, field.name) for field in dataclasses.fields(spec)}
    if rules_text(spec):
        return _unpickle, (FORMAT, "Spec", fields, False)
    rules = Path(spec.rules).resolve()
    if packaged := rules.is_relative_to(KERNELS.resolve()):
        fields["rules"] = rules.relative_to(KERNELS.resolve()).as_posix()
    return _unpickle, (FORMAT, "Spec", fields, packaged)


def _build_spec(fields: dict[str, Any], packaged: bool) -> Spec:
    return Spec(**{**fields, "rules": KERNELS / fields["rules"] if packaged else fields["rules"]})


def _reduce_env(env: Env) -> Any:
    settings, variant = dataclasses.asdict(env.settings), dataclasses.asdict(env._program.variant)
    recipe = (env.spec, env._origin.env_id, env._origin.options, settings, variant)
    return _unpickle, (FORMAT, "Env", *recipe), env.__getstate__()


def _build_env(
    spec: Spec,
    env_id: str,
    options: dict[str, Any],
    settings: dict[str, Any],
    variant: dict[str, Any],
) -> Env:
    choose_device(settings["device"], settings["arrays"])
    spec = with_rules_at_hand(spec, env_id, options)
    return Env(spec, Settings(**settings), Variant(**variant), Origin(env_id, options))


_BUILDERS: dict[str, Any] = {"Env": _build_env, "Spec": _build_spec, "built-in Spec": built_in_spec}
copyreg.pickle(Env, _reduce_env)
copyreg.pickle(Spec, _reduce_spec)
