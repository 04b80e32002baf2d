"""`init`: a new run's first weights, from another run's checkpoint."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from gpu_pz._files import PathLike, user_path
from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._algorithms.protocol import Learner
from gpu_pz.train._checkpoint import read_checkpoint, reading
from gpu_pz.train._collecting.game import in_brief
from gpu_pz.train._collecting.seats import Teams, team_of

State = Mapping[str, Tensor]

_SETTINGS_OF_SHAPE = ("algorithm", "network", "hidden", "critic", "policies")


def weights_in(state: State) -> dict[str, Tensor]:
    """A learner's weights and input statistics, without its optimisers and its schedule."""
    return {
        name: part
        for name, part in state.items()
        if not name.startswith("schedule.")
        and not any(module.endswith("adam") for module in name.split(".")[:-1])
    }


@dataclass(frozen=True)
class WarmStart:
    """Checkpoints note it, for the runs of a resumed call whose turn had not come."""

    path: str
    fingerprint: str

    @classmethod
    def of(cls, path: PathLike) -> "WarmStart":
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"init must be the path of a checkpoint, not {path!r}")
        return cls(str(user_path(path).absolute()), _Source(path).fingerprint())

    def fill(self, learners: Sequence[Learner], teams: Teams, config: Config) -> None:
        """Every run of each learner gets the weights that played its seats."""
        source = _Source(self.path)
        if source.fingerprint() != self.fingerprint:
            raise ValueError(f"{self.path} has changed since this folder's runs began from it")
        for learner in learners:
            own, saved = weights_in(learner.state_dict()), source.weights_for(learner, teams)
            # Other widths may happen to have as many weights in all.
            same_widths = tuple(source.settings["hidden"]) == tuple(config.hidden)
            if misfit := _misfit(saved, own) or (None if same_widths else "has other layers"):
                raise ValueError(
                    f"{self.path} cannot start this run: its learner of "
                    f"{', '.join(learner.seats)} {misfit}. {source.advice(config)}"
                )
            for name, part in own.items():
                part.copy_(saved[name])


class _Source:
    def __init__(self, path: PathLike) -> None:
        saved = read_checkpoint(path)
        with reading(path):
            self._path, self.settings = path, dict(saved["settings"])
            policy = saved["policy"]
            self._game = f"{policy['env_id']} with options {in_brief(policy['options'])}"
            self._weights = list(map(weights_in, saved["learners"]))
            each = saved["learning"] if "learning" in saved else _teams_of_learners(saved)
            self._learner_of = {seat: i for i, seats in enumerate(each) for seat in seats}

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for weights in self._weights:
            for name in sorted(weights):
                digest.update(weights[name].numpy().tobytes())
        return digest.hexdigest()[:16]

    def weights_for(self, learner: Learner, teams: Teams) -> State:
        """An agent that had no learner of its own gets its team's."""
        known = self._learner_of
        found = {known.get(seat, known.get(team_of(seat, teams))) for seat in learner.seats}
        if len(found) > 1 or (number := found.pop()) is None:
            raise ValueError(
                f"{self._path} cannot start this run: it has no one learner of "
                f"{', '.join(learner.seats)}. It trained {', '.join(known)} in {self._game}."
            )
        return self._weights[number]

    def advice(self, config: Config) -> str:
        own = config.plain()
        differences = [
            f"{name} {self.settings[name]!r}, not {own[name]!r}"
            for name in _SETTINGS_OF_SHAPE
            if name in self.settings and self.settings[name] != own[name]
        ]
        if differences:
            return f"It was trained with {'; '.join(differences)}."
        return f"It was trained on {self._game}."


def _teams_of_learners(saved: Mapping[str, Any]) -> list[list[str]]:
    """For a checkpoint from before they were listed. Each learner had one actor."""
    by_actor: dict[int, list[str]] = {}
    for team, (actor, *_) in saved["policy"]["seats"].items():
        if team not in saved["run"]["opponents"]:
            by_actor.setdefault(actor, []).append(team)
    return list(by_actor.values())


def _misfit(saved: State, own: State) -> str | None:
    if odd := sorted(saved.keys() ^ own.keys()):
        return f"has {'an extra' if odd[0] in saved else 'no'} {odd[0]}"
    for name, part in own.items():
        if saved[name].shape[1:] != part.shape[1:]:
            then, now = tuple(saved[name].shape[1:]), tuple(part.shape[1:])
            return f"has {name} of shape {then}, not {now}"
    return None
