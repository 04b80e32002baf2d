"""The settings, histories and results in a folder, of every run that it holds."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_pz._files import write_atomically
from gpu_pz.train._checkpoint import read_checkpoint
from gpu_pz.train._runs.evaluation import Estimate
from gpu_pz.train._runs.figures import Figures
from gpu_pz.train._runs.plan import Job, Stored, stored_in
from gpu_pz.train._runs.results import Failure, Run
from gpu_pz.train._runs.tables import write_csv
from gpu_pz.train._runs.watch import Watch

_FORMAT = 1
# Beside a checkpoint: the run's row of results.csv, for calls that share the folder.
_RESULT = "result.json"


@dataclass(frozen=True)
class Entry:
    """One run. `result` is empty until it has ended."""

    cell: str
    seed: int
    settings: Mapping[str, Any]
    history: Sequence[Figures]
    result: Mapping[str, Any]


def note_result(job: Job, outcome: Run | Failure) -> None:
    if job.checkpoint and isinstance(outcome, Run):
        _write_json(job.checkpoint.with_name(_RESULT), _result(outcome))


def entries_in(
    folder: Path, jobs: Sequence[Job], outcomes: Mapping[str, Run | Failure]
) -> list[Entry]:
    """Other calls may have left runs in the folder too."""
    entries = {job.name: _of_job(job, outcomes[job.name]) for job in jobs}
    for other in stored_in(folder, except_for={job.checkpoint for job in jobs}):
        if other.name not in entries:
            entries[other.name] = _of_stored(other)
    return sorted(entries.values(), key=lambda entry: (entry.cell, entry.seed))


def write_report(folder: Path, job: Job, entries: Sequence[Entry], score: str) -> None:
    """`job` is any of the runs, which all have one game."""
    shared = {
        name: value
        for name, value in entries[0].settings.items()
        if all(entry.settings.get(name) == value for entry in entries)
    }
    swept = dict.fromkeys(name for entry in entries for name in entry.settings)
    swept = {name: None for name in swept if name in job.call["sweep"] or name not in shared}
    labels = [{**{n: e.settings.get(n) for n in swept}, "seed": e.seed} for e in entries]
    about = job.recipe.identity()
    about = {name: about[name] for name in about if name not in ("seed", "ranks")}
    _write_json(
        folder / "settings.json",
        {**about, "score": score, "settings": shared, "runs": labels},
    )
    pairs = list(zip(labels, entries, strict=True))
    history = [{**label, **figures} for label, entry in pairs for figures in entry.history]
    write_csv(folder / "history.csv", history)
    write_csv(folder / "results.csv", [{**label, **e.result} for label, e in pairs if e.result])


def _of_job(job: Job, outcome: Run | Failure) -> Entry:
    settings = {**job.recipe.config.plain(), **dataclasses.asdict(job.watch)}
    return Entry(job.cell, outcome.seed, settings, outcome.history, _result(outcome))


def _of_stored(stored: Stored) -> Entry:
    path, result = stored.path.with_name(_RESULT), {}
    if path.exists():
        try:
            result = dict(json.loads(path.read_bytes()))
        except (TypeError, ValueError):
            result = {"steps": stored.steps, "format": _FORMAT, "outcome": f"{_RESULT} is damaged"}
    # A run that has since gone on has no result yet.
    is_current = result.pop("format", None) == _FORMAT and result.get("steps") == stored.steps
    settings = {**stored.settings, **dataclasses.asdict(Watch()), **stored.watch}
    seed, history = stored.description["seed"], read_checkpoint(stored.path)["history"]
    return Entry(stored.cell, seed, settings, history, result if is_current else {})


def _result(outcome: Run | Failure) -> dict[str, Any]:
    steps = outcome.history[-1]["steps"] if outcome.history else 0
    if isinstance(outcome, Failure):
        return {"steps": steps, "outcome": "failed"}
    evaluation = outcome.evaluation
    ending = "reached target" if outcome.reached_target else "finished"
    row: dict[str, Any] = {"steps": steps, "outcome": ending}
    row["episodes"] = len(evaluation.episodes["episode_length"])
    for name, values in evaluation.episodes.items():
        estimate = Estimate.of(values)
        row |= {name: estimate.mean, f"margin/{name}": estimate.margin}
    return {**row, "unfinished": evaluation.unfinished}


def _write_json(path: Path, contents: Mapping[str, Any]) -> None:
    text = json.dumps({"format": _FORMAT, **contents}, indent=2, default=repr)
    write_atomically(path, lambda file: file.write(f"{text}\n".encode()))
