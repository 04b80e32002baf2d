"""What a checkpoint must agree on with a run that goes on from it, or that shares its folder."""

import dataclasses
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gpu_pz import Spec, default_options
from gpu_pz._files import PathLike
from gpu_pz._registry import is_edited
from gpu_pz.train import _ranks
from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._checkpoint import is_of_first_format, reading
from gpu_pz.train._collecting.game import TrainingGame, in_brief
from gpu_pz.train._collecting.scripts import Script
from gpu_pz.train._collecting.seats import Occupant, Seating
from gpu_pz.train._policy import Policy
from gpu_pz.train._runs.per_env import PerEnv
from gpu_pz.train._runs.warm_start import WarmStart

_ALWAYS_FREE = ("total_steps", "init_path")


@dataclass(frozen=True)
class Recipe:
    """All that decides one run."""

    game: TrainingGame
    opponents: Seating
    config: Config
    seed: int
    per_env: PerEnv = dataclasses.field(default_factory=dict)
    init: WarmStart | None = None

    def __post_init__(self) -> None:
        envs = self.config.num_envs
        for name, values in self.per_env.items():
            if name in self.config.anneal:
                raise ValueError(f"{name} is both annealed and in per_env")
            if values and len(values) > envs:
                raise ValueError(
                    f"per_env has {len(values):,} values of {name} for {envs:,} envs, so some "
                    "would not be played. Raise num_envs."
                )

    def identity(self) -> dict[str, Any]:
        return {
            "environment": self.game.id,
            "edited_spec": isinstance(self.game.source, Spec) and is_edited(self.game.source),
            "options": self.game.options,
            "seed": self.seed,
            "ranks": _ranks.size(),
            "opponents": _fingerprints(self.opponents, self.opponents),
            "per_env": dict(self.per_env),
            "init": self.init and self.init.fingerprint,
            "init_path": self.init and self.init.path,
        }

    def check_resumes(self, saved: Mapping[str, Any], path: PathLike) -> None:
        if difference := self.difference(saved):
            raise ValueError(
                f"{path} is of a run with {difference}. Resume with the same, or start a new run."
            )

    def difference(self, saved: Mapping[str, Any], free: Collection[str] = ()) -> str | None:
        """In words, from a checkpoint's `description`. `total_steps` is always free to differ."""
        then, now = dict(saved), {**self.identity(), **self.config.plain()}
        if then["options"] is None and not isinstance(self.game.source, Spec):
            then["options"] = {}
        if then["options"] is None:
            del then["options"]
        else:
            then["options"], now["options"] = self._unlike_options(then["options"])
        # A setting that is newer than the checkpoint is not in it.
        for name in (name for name in now if name in then and name not in (*free, *_ALWAYS_FREE)):
            if then[name] != now[name]:
                return f"{name} {in_brief(then[name])}, not {in_brief(now[name])}"
        return None

    def _unlike_options(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Those that differ from its own, and its own. One that is left out has its default."""
        own, source = self.game.options, self.game.source
        defaults = {} if isinstance(source, Spec) else default_options(source)
        plain = json.loads(json.dumps(defaults, default=repr))
        then, now = {**plain, **options}, {**plain, **own}
        alike = {name for name in then.keys() & now.keys() if then[name] == now[name]}
        return [{k: v for k, v in side.items() if k not in alike} for side in (then, now)]


def description(saved: Mapping[str, Any], path: PathLike) -> dict[str, Any]:
    """A checkpoint's settings and identity."""
    if saved.get("kept"):
        raise ValueError(
            f"{path} is a kept checkpoint, which has only weights. A run cannot resume from it, "
            "but a new one can start from it with `init`."
        )
    with reading(path):
        run = {"per_env": {}, "init": None, **saved["run"]}
        if run["opponents"]:
            # Taken anew, because an older format's weights have another fingerprint once loaded.
            seats = Policy._from_plain(saved["policy"])._seating
            run["opponents"] = _fingerprints(seats, run["opponents"])
        if is_of_first_format(saved) and not run["options"]:
            run["options"] = None  # It kept none for a Spec.
        # Any other setting that is newer than the checkpoint is free.
        return {"algorithm": "ppo", "network": "mlp", **saved["settings"], **run}


def warm_start_in(about: Mapping[str, Any]) -> WarmStart | None:
    """From a `description`."""
    return WarmStart(about["init_path"], about["init"]) if about["init"] else None


def _fingerprints(seating: Seating, names: Iterable[str]) -> dict[str, Any]:
    return {name: _fingerprint(seating.get(name)) for name in names}


def _fingerprint(occupant: Occupant) -> Any:
    if isinstance(occupant, list):
        return list(map(_fingerprint, occupant))
    if isinstance(occupant, Script):
        return occupant.name
    return ", ".join(actor.fingerprint() for actor in occupant.actors) if occupant else "random"
