"""Which runs a call of `train` means, given its arguments and what its folder already holds."""

import itertools
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpu_pz import Spec
from gpu_pz._files import PathLike
from gpu_pz._learning.folders import FILE_NAME, KEPT_FOLDER, checkpoints_in, kept_in
from gpu_pz.options import whole_number
from gpu_pz.train._algorithms.config import Config, check_names
from gpu_pz.train._checkpoint import read_checkpoint, reading
from gpu_pz.train._collecting.game import TrainingGame
from gpu_pz.train._networks.own_module import name_of
from gpu_pz.train._policy import Opponent, Policy, frozen_seats
from gpu_pz.train._runs.identity import Recipe, description, warm_start_in
from gpu_pz.train._runs.per_env import checked_per_env, with_values
from gpu_pz.train._runs.warm_start import WarmStart
from gpu_pz.train._runs.watch import Watch

_MOST_RUNS = 2**16


class Default(int):
    """A default that can be told from the same number, given: a resumed run has its own."""


@dataclass(frozen=True)
class Request:
    """The arguments of `train` that decide its runs."""

    env: str | Spec
    options: Mapping[str, Any]
    opponents: Mapping[str, Opponent]
    seed: int
    seeds: int
    sweep: Mapping[str, Any] | None
    settings: Mapping[str, Any]
    per_env: Any
    init: PathLike | None
    watch: Mapping[str, Any]


@dataclass(frozen=True)
class Stored:
    """A checkpoint in the folder. `call` has the seeds and the sweep that it was started among."""

    path: Path
    description: Mapping[str, Any]
    settings: Mapping[str, Any]
    steps: int
    call: Mapping[str, Any]
    watch: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Stored":
        saved = read_checkpoint(path)
        about = description(saved, path)
        with reading(path):
            call = saved.get("call", {"seed": about["seed"], "seeds": 1, "sweep": {}})
            return cls(path, about, saved["settings"], saved["steps"], call, saved.get("watch", {}))

    @property
    def cell(self) -> str:
        return cell_name({name: self.settings[name] for name in self.call["sweep"]})

    @property
    def name(self) -> str:
        return run_name(self.cell, self.description["seed"])


@dataclass(frozen=True)
class Job:
    """A run to train. `cell` names its place in the sweep, if there is one. `kept` is a folder."""

    recipe: Recipe
    cell: str
    call: Mapping[str, Any]
    checkpoint: Path | None
    stored: Stored | None
    watch: Watch
    kept: Path | None

    @property
    def name(self) -> str:
        return run_name(self.cell, self.recipe.seed)


def cell_name(values: Mapping[str, Any]) -> str:
    """Such as "clip=0.1,hidden=64_64". It is the name of a folder."""
    texts = {
        name: "_".join(re.findall(r"[\w.+-]+", str(name_of(value))))
        for name, value in values.items()
    }
    return ",".join(f"{name}={texts[name]}" for name in sorted(texts))


def run_name(cell: str, seed: int) -> str:
    return f"{cell}, seed {seed}" if cell else f"seed {seed}"


def checkpoint_of(folder: Path, cell: str, seed: int) -> Path:
    return folder / cell / f"seed_{seed}" / FILE_NAME


def stored_in(folder: Path, except_for: Collection[Path | None] = ()) -> list[Stored]:
    """One for each run. A copy of a run, such as a backup, yields to the one in its own place."""
    by_name: dict[str, Stored] = {}
    for path in checkpoints_in(folder):
        if path not in except_for:
            stored = Stored.read(path)
            is_at_home = path == checkpoint_of(folder, stored.cell, stored.description["seed"])
            if is_at_home or stored.name not in by_name:
                by_name[stored.name] = stored
    return list(by_name.values())


def plan(request: Request, folder: Path | None, resume: bool, device: str) -> list[Job]:
    """In the order of the sweep's combinations, and then of the seeds."""
    held = stored_in(folder) if folder else []
    if resume and not held:
        raise FileNotFoundError(f"There is no run to resume in the folder {folder}")
    game, opponents = _game_and_opponents(request, held[0] if resume else None, device)
    per_env = with_values(checked_per_env(request.per_env, request.options))
    init = None if request.init is None else WarmStart.of(request.init)
    if resume:
        per_env = {**held[0].description["per_env"], **per_env}
        init = init or warm_start_in(held[0].description)
    game = game.leaving_alone(per_env)
    by_name = {stored.name: stored for stored in held}
    by_cell = {stored.cell: stored for stored in held}

    jobs: dict[str, Job] = {}
    for call in _calls(request, held if resume else []):
        # What a run that has no checkpoint yet is not told comes from its nearest relative.
        base, recommended = (held[0].settings, {}) if resume else ({}, game.settings)
        chosen = sorted({*call.get("chosen", base), *request.settings})
        if resume and _sweeps_defaults(call):
            base, recommended = {k: v for k, v in base.items() if k in chosen}, game.settings
        sweep = _checked_sweep(call["sweep"], base, recommended, request.settings, call["seeds"])
        named = {name: list(map(name_of, own)) for name, own in sweep.items()}
        call = {**call, "sweep": named, "chosen": chosen}
        for values in itertools.product(*sweep.values()):
            swept = dict(zip(sweep, values, strict=True))
            cell = cell_name(swept)
            for seed in range(call["seed"], call["seed"] + call["seeds"]):
                stored = by_name.get(run_name(cell, seed))
                nearest = stored or by_cell.get(cell)
                known = nearest.settings if resume and nearest else base
                config = Config.of({**known, **request.settings, **swept}, recommended)
                recipe = Recipe(game, opponents, config, seed, per_env, init)
                watched = (nearest or held[0]).watch if resume else {}
                watch = Watch.of({**watched, **request.watch}, game.teams, folder is not None)
                path = checkpoint_of(folder, cell, seed) if folder else None
                kept = checkpoint_of(folder / KEPT_FOLDER, cell, seed).parent if folder else None
                job = Job(recipe, cell, call, path, None, watch, kept)
                if stored:
                    job = Job(recipe, cell, stored.call, stored.path, stored, watch, kept)
                jobs.setdefault(job.name, job)
    for job in jobs.values():
        if held and not (resume and job.stored):
            _check_newcomer(job, by_cell.get(job.cell, held[0]), folder)
        if job.kept and not job.stored and kept_in(job.kept):
            raise FileExistsError(
                f"{job.kept} holds another run's kept checkpoints. Choose another folder."
            )
    return list(jobs.values())


def _sweeps_defaults(call: Mapping[str, Any]) -> bool:
    """Each algorithm and network has its own, so its runs share only the `chosen` settings."""
    sweep = call["sweep"]
    return isinstance(sweep, Mapping) and ("algorithm" in sweep or "network" in sweep)


def _check_newcomer(job: Job, neighbour: Stored, folder: Path | None) -> None:
    """A folder holds one experiment: the seeds and sweeps of one game with one set of settings."""
    if job.stored or (job.checkpoint and job.checkpoint.exists()):
        raise FileExistsError(
            f"{folder} already holds a run ({job.name}). Resume it, or choose another folder."
        )
    free = ("seed", "ranks", *job.call["sweep"], *neighbour.call["sweep"])
    if job.cell != neighbour.cell and _sweeps_defaults(job.call):
        chosen = {*job.call["chosen"], *neighbour.call.get("chosen", neighbour.settings)}
        free += tuple(neighbour.settings.keys() - chosen)
    if difference := job.recipe.difference(neighbour.description, free):
        raise FileExistsError(
            f"{folder} already holds a run with {difference}. Choose another folder."
        )


def _game_and_opponents(
    request: Request, resumed: Stored | None, device: str
) -> tuple[TrainingGame, Any]:
    """A resumed run keeps the options and opponents that it is not told again."""
    options, opponents = request.options, request.opponents
    same_game = resumed is not None and resumed.description["environment"] == request.env
    if resumed and same_game:
        options = {**(resumed.description["options"] or {}), **options}
    game = TrainingGame.of(request.env, options, device, recommended=not same_game)
    kept = {}
    if resumed and resumed.description["environment"] == game.id:
        seating = Policy.load(resumed.path)._seating
        kept = {name: seating.get(name) for name in resumed.description["opponents"]}
    return game, {**kept, **frozen_seats(opponents, game.teams)}


def _calls(request: Request, resumed: Sequence[Stored]) -> list[dict[str, Any]]:
    """The seeds and sweeps that are asked for. The folder fills in those that are left out."""
    seed = whole_number("seed", request.seed, high=2**61)
    seeds = whole_number("seeds", request.seeds, 1, _MOST_RUNS)
    given: dict[str, Any] = {} if request.sweep is None else {"sweep": request.sweep}
    calls = list({repr(stored.call): dict(stored.call) for stored in resumed}.values())
    calls.sort(key=lambda call: call["seed"])
    if not calls:
        return [{"seed": seed, "seeds": seeds, "sweep": {}, **given}]
    if not isinstance(request.seeds, Default):
        given |= {"seed": calls[0]["seed"], "seeds": seeds}
    if not isinstance(request.seed, Default):
        given["seed"] = seed
        own = [call for call in calls if call["seed"] == seed]
        calls = own or [{**call, "seeds": 1} for call in calls]
    return [{**call, **given} for call in calls]


def _checked_sweep(
    sweep: Any,
    base: Mapping[str, Any],
    recommended: Mapping[str, Any],
    settings: Mapping[str, Any],
    seeds: int,
) -> dict[str, list[Any]]:
    """With each value as a `Config` holds it."""
    if not isinstance(sweep, Mapping):
        raise TypeError(f"sweep must be like {{'learning_rate': [1e-3, 3e-4]}}, not {sweep!r}")
    check_names(sweep)
    lists: dict[str, Sequence[Any]] = {}
    for name, values in sweep.items():
        if name in settings:
            raise TypeError(f"{name} is given both as a setting and in the sweep")
        if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
            raise TypeError(f"The sweep needs a list of values for {name}, not {values!r}")
        lists[name] = values.tolist() if isinstance(values, np.ndarray) else values
    if (runs := seeds * math.prod(map(len, lists.values()))) > _MOST_RUNS:
        raise ValueError(f"That is {runs:,} runs, and one call trains at most {_MOST_RUNS:,}")

    first = {**base, **settings, **{name: values[0] for name, values in lists.items()}}
    checked = {}
    for name, values in lists.items():
        checked[name] = [getattr(Config.of({**first, name: x}, recommended), name) for x in values]
        if len({cell_name({name: value}) for value in checked[name]}) < len(values):
            raise ValueError(f"The sweep has a value of {name} twice: {values!r}")
    return checked
