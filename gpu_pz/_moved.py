"""Keeps the modules of release 0.1.0 importable, for its users' imports and for its pickles."""

import importlib
import pkgutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from gpu_pz._old_pickles import OldSettings, Unused
from gpu_pz._pickling import CLASSES, register_classes

_MPE = (
    *("simple", "simple_adversary", "simple_crypto", "simple_formation", "simple_line"),
    *("simple_push", "simple_reference", "simple_speaker_listener", "simple_spread"),
    *("simple_tag", "simple_world_comm"),
)
# A game's old module and its present one. All modules here are named from inside `gpu_pz`.
_GAMES = {
    "envs.cartpole": "envs._cartpole.spec",
    "envs.hanabi": "envs._hanabi.spec",
    "envs.overcooked": "envs._overcooked.spec",
    "envs.smax": "envs._smax.spec",
    "envs.tag_continuous": "envs._warpdrive.tag_continuous",
    "envs.tag_gridworld": "envs._warpdrive.tag_gridworld",
    **{f"envs.{name}": f"envs._mpe.games.{name}" for name in _MPE},
}
# What a pickle can ask of a module that is gone.
FORMER_NAMES = {
    **dict.fromkeys(_GAMES, ("_annotate", "_check_start_range", "_draw")),
    "envs._hanabi.game": ("Game",),
    "envs._mpe.scene": ("Picture",),
    "_arrays": ("_NumpyArrays",),
    "_program": ("Variant",),
    "_runner": ("Settings",),
    "_schema": ("Stored",),
    "_storage": ("LiveViews", "Storage"),
    "wrappers._aec": ("AECEnv",),
    "wrappers._batched_parallel": ("BatchedParallelEnv",),
    "wrappers._display": ("Display",),
    "wrappers._gymnasium_env": ("GymnasiumEnv",),
    "wrappers._opponents": ("Opponents", "_Player"),
    "wrappers._parallel": ("ParallelEnv",),
    "wrappers._running_moments": ("RunningMoments",),
    "wrappers._slot_env": ("SlotEnv",),
    "wrappers._slots": ("Slots",),
    "wrappers._vector_env": ("GpuVectorEnv",),
    "wrappers._vector_wrappers": (
        *("NormalizeObservation", "NormalizeReward", "RecordEpisodeStatistics"),
    ),
    "train._config": ("Config",),
    "train._evaluation": ("Estimate", "Evaluation", "evaluate"),
    "train._heads": ("Choices", "Gaussian"),
    "train._player": ("Player", "Seat"),
    "train._ppo": ("Learner",),
    "train._rollout": ("Rollout",),
    "train._trainer": ("Trainer",),
}
# The same, for modules whose names have passed to packages.
NOW_PACKAGES = {
    "wrappers._pettingzoo": ("PettingZooAdapter",),
    "train._networks": ("Actor", "Critic", "Moments", "Network"),
    "train._runs": ("Results", "Run", "train"),
}
# What each of those names stands for: an object, or where to find it.
_PRESENT: dict[str, Any] = {
    **CLASSES,
    **dict.fromkeys(("_annotate", "_check_start_range", "_draw"), Unused()),
    **dict.fromkeys(("Game", "Picture"), Unused),
    # These only hold their attributes, until the Actor or the Trainer around them upgrades.
    **dict.fromkeys(("Choices", "Critic", "Gaussian", "Moments", "Network"), "torch.nn:Module"),
    **dict.fromkeys(("Learner", "Rollout"), SimpleNamespace),
    "Settings": OldSettings,
    "Variant": "gpu_pz._codegen.program:Variant",
    "Stored": "gpu_pz._codegen.schema:Stored",
    "_NumpyArrays": "gpu_pz._runtime.arrays:_NumpyArrays",
    "LiveViews": "gpu_pz._runtime.storage:LiveViews",
    "Storage": "gpu_pz._runtime.storage:Storage",
    "PettingZooAdapter": "gpu_pz.wrappers._pettingzoo.base:PettingZooAdapter",
    "evaluate": "gpu_pz.train:evaluate",
    "train": "gpu_pz.train:train",
}


def _add_names(module: ModuleType, names: tuple[str, ...]) -> None:
    for name in names:
        found = _PRESENT[name]
        setattr(module, name, pkgutil.resolve_name(found) if isinstance(found, str) else found)


class _FormerModules:
    """An import finder and loader. Nothing is imported until an old module is asked for."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, inside = name.partition(".")
        if package == "gpu_pz" and inside in FORMER_NAMES:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        inside = module.__name__.removeprefix("gpu_pz.")
        if inside in _GAMES:
            present = vars(importlib.import_module(f"gpu_pz.{_GAMES[inside]}"))
            vars(module).update({k: v for k, v in present.items() if not k.startswith("__")})
        _add_names(module, FORMER_NAMES[inside])


def make_portable(package: str) -> None:
    """Each public package calls this last, so that its pickles of any release open."""
    register_classes(package)
    if package == "gpu_pz":
        sys.meta_path.append(_FormerModules())
    for inside, names in NOW_PACKAGES.items():
        if f"gpu_pz.{inside}".rpartition(".")[0] == package:
            _add_names(importlib.import_module(f"gpu_pz.{inside}"), names)
