"""One run of PPO: collect a rollout, update each policy, and repeat."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from gpu_pz import Spec
from gpu_pz._checks import one_of, whole_number
from gpu_pz._snapshot import PathLike
from gpu_pz.train import _ranks
from gpu_pz.train._checkpoint import read_checkpoint, reading, write_checkpoint
from gpu_pz.train._config import Config
from gpu_pz.train._game import Game
from gpu_pz.train._player import Player, seeded_generator, span_of
from gpu_pz.train._policy import Opponents, Policy, with_opponents
from gpu_pz.train._ppo import Learner
from gpu_pz.train._rollout import Rollout


class Trainer:
    """Iterating over it trains, and yields each update's figures by name.

    Args:
        env: An environment's id, or a Spec.
        options: The game's options. Those that it recommends for training fill the gaps.
        opponents: Teams that do not learn, each "random", a Policy or a checkpoint's path.
        seed: On the CPU, the same seed and number of threads give the same run.
        device: As for `make`.
        settings: PPO's settings, in place of the game's defaults.

    Attributes:
        policy: The policy as it stands, with any frozen opponents.
        config: The settings in force.
        env: The batch that it plays.
        steps: The env-steps so far, of all ranks.
        history: The figures of every update so far.
    """

    def __init__(
        self,
        env: str | Spec,
        *,
        options: Mapping[str, Any] | None = None,
        opponents: Opponents | None = None,
        seed: int = 0,
        device: Any = "auto",
        **settings: Any,
    ) -> None:
        game = Game.for_training(env, options or {})
        self.config = config = Config.of({**game.settings, **settings})
        self._seed = whole_number("seed", seed, high=2**62)
        self.env = game.make(
            config.num_envs,
            device=_ranks.join(device),
            final_obs=True,
            global_state=config.critic == "central",
            first_env=_ranks.rank() * config.num_envs,
        )
        for name, ends in config.anneal.items():
            for end in ends:  # Assigning checks the value against the parameter's bounds.
                self.env.params[one_of("parameter to anneal:", name, self.env.params)] = end

        seats = with_opponents({}, opponents or {}, self.env)
        teams = [team for team in self.env.teams if team not in (opponents or {})]
        if not teams:
            raise ValueError("Every team is an opponent, so there is nobody to train")
        groups = [teams] if config.policies == "shared" else [[team] for team in teams]
        generator = seeded_generator("cpu", self._seed)
        self._learners = [Learner(group, self.env, config, generator) for group in groups]
        for learner in self._learners:
            seats.update(learner.seats)
        self.policy = Policy(seats, game.id, game.options, env if isinstance(env, Spec) else None)

        self._rollout = Rollout(self.env, Player(seats, self.env), config.rollout_steps)
        self._rollout.start_from(self.env.reset(seed=self._seed))
        self.steps = 0
        self.history: list[dict[str, float]] = []

    def __iter__(self) -> Iterator[dict[str, float]]:
        while self.steps < self.config.total_steps:
            yield self._update()

    def save(self, path: PathLike) -> None:
        """Writes a checkpoint. Every rank must call this, and the first writes."""
        snapshot = {key: torch.from_numpy(array) for key, array in self.env.snapshot().items()}
        contents = {
            "policy": self.policy._to_plain(),
            "run": self._identity(),
            "settings": dataclasses.asdict(self.config),
            "learners": [learner.state() for learner in self._learners],
            "snapshots": _ranks.gather(snapshot),
            "steps": self.steps,
            "history": self.history,
        }
        if _ranks.rank() == 0:
            write_checkpoint(path, contents)

    def restore(self, path: PathLike) -> None:
        """Goes on from a checkpoint of the same run. Only `total_steps` may have changed."""
        saved = read_checkpoint(path)
        with reading(path):
            then = {**saved["settings"], **saved["run"], "total_steps": self.config.total_steps}
        for name, now in {**dataclasses.asdict(self.config), **self._identity()}.items():
            if then.get(name) != now:
                raise ValueError(
                    f"{path} is of a run with {name} {then.get(name)!r}, not {now!r}. "
                    "Resume with the same, or start a new run."
                )
        with reading(path):
            snapshot = saved["snapshots"][_ranks.rank()]
            self._rollout.start_from(self.env.restore(snapshot))
            for learner, state in zip(self._learners, saved["learners"], strict=True):
                learner.restore(state)
            self.steps, self.history = saved["steps"], saved["history"]

    def _identity(self) -> dict[str, Any]:
        seats = self.policy._seats
        learning = [team for learner in self._learners for team in learner.seats]
        return {
            "environment": self.policy.env_id,
            "options": self.policy.options,
            "seed": self._seed,
            "ranks": _ranks.size(),
            "opponents": {
                team: seats[team].actor.fingerprint() if team in seats else "random"
                for team in self.env.teams
                if team not in learning
            },
        }

    def _update(self) -> dict[str, float]:
        config, progress = self.config, self.steps / self.config.total_steps
        # Seeded afresh for each update, so a checkpoint needs no device's own generator state.
        generator = seeded_generator(self.env.device, self._seed, _ranks.rank(), self.steps + 1)
        annealed = config.annealed(progress)
        for name, value in annealed.items():
            self.env.params[name].fill_(value)

        self._rollout.collect(generator)
        self.steps += config.rollout_steps * config.num_envs * _ranks.size()
        figures = {"steps": self.steps, **self._episode_figures()}
        figures.update((f"anneal/{name}", value) for name, value in annealed.items())
        for learner in self._learners:
            terms = learner.update(self._rollout, 1 - progress, generator)
            means = (_ranks.total(torch.stack(list(terms.values()))) / _ranks.size()).tolist()
            if not all(map(math.isfinite, means)):
                raise RuntimeError(
                    f"The loss of {learner.name} is not finite after {self.steps:,} steps. Lower "
                    "learning_rate, and check that the observations and rewards are finite."
                )
            figures.update(zip((f"{name}/{learner.name}" for name in terms), means, strict=True))
        self.history.append(figures)
        return figures

    def _episode_figures(self) -> dict[str, float]:
        """Means over the episodes that ended in this rollout, if any did."""
        after = self._rollout.after
        lengths, returns = after.episode_length[after.done], after.episode_return[after.done]
        columns = {"episode_length": lengths.float()}
        for team in self.env.teams:
            columns[f"return/{team}"] = returns[:, span_of(team, self.env)].mean(1)
        table = torch.stack([torch.ones_like(lengths), *columns.values()])
        count, *sums = _ranks.total(table.sum(1)).tolist()
        return {name: total / count for name, total in zip(columns, sums, strict=True) if count}
