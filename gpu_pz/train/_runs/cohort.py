"""Runs that train as one computation: collect a rollout, update each policy, and repeat."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from gpu_pz import Env, Spec
from gpu_pz.options import one_of
from gpu_pz.train import _ranks
from gpu_pz.train._algorithms.choice import learners_for, seats_by_team
from gpu_pz.train._collecting.player import Player
from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._collecting.seats import Seat, actors_in, agents_under, has_script, in_order
from gpu_pz.train._draws import Draws, seeded_generator
from gpu_pz.train._networks.precision import multiplying_in
from gpu_pz.train._policy import Policy
from gpu_pz.train._runs import batches
from gpu_pz.train._runs.evaluation import Evaluation, evaluate_runs
from gpu_pz.train._runs.figures import Ledger
from gpu_pz.train._runs.graphs import Replayer
from gpu_pz.train._runs.identity import Recipe
from gpu_pz.train._runs.warm_start import weights_in

_TOTALS = "totals of the score"


class Cohort:
    """Its runs differ only in their seeds and in the settings that are `PER_RUN`.

    Attributes:
        env: One batch, in which each run has `num_envs` neighbouring envs.
        steps: Each run's env-steps so far, of all ranks.
        steps_each: How many of them an update takes.
        ledger: Their figures, and which of them have failed or stopped.
        memories: What the player and the learners keep of this rank's envs, with the envs first.
        replayer: On a GPU, it holds the graph of an iteration.
    """

    def __init__(self, recipes: Sequence[Recipe], env: Env) -> None:
        self.recipes, self.env = recipes, env
        self.config, opponents = recipes[0].config, recipes[0].opponents
        config, runs = self.config, len(recipes)
        for name, ends in config.anneal.items():
            for end in ends:  # Assigning checks the value against the parameter's bounds.
                env.params[one_of("parameter to anneal:", name, env.params)] = end

        free = {t: agents_under(t, env.teams, opponents) for t in env.teams if t not in opponents}
        teams = {team: agents for team, agents in free.items() if agents}
        if not teams:
            raise ValueError("Every team is an opponent, so there is nobody to train")
        self.learning_teams = list(teams)
        configs = [recipe.config for recipe in recipes]
        generators = [seeded_generator("cpu", recipe.seed) for recipe in recipes]
        self.learners = learners_for(teams, env, configs, generators)
        self._seats = seats_by_team(self.learners, teams, config)

        player = Player({**in_order(opponents, env.teams), **self._seats}, env)
        self.memories = dict(player.memories)
        for number, learner in enumerate(self.learners):
            self.memories |= {f"{name} {number}": own for name, own in learner.memories.items()}
        self.rollout = Rollout(env, player, config.rollout_steps, runs)
        self.rollout.start_from(env.observe())
        self._steps = 0
        self.steps_each = config.rollout_steps * config.num_envs * _ranks.size()
        self._steps_on_device = torch.zeros((), dtype=torch.int64, device=env.device)
        seeds = [recipe.seed for recipe in recipes]
        self._draws = Draws(seeds, _ranks.rank(), self._steps_on_device)
        self.ledger = Ledger(env, runs, self.learners, list(config.anneal))
        if self.ledger.totals:
            self.memories[_TOTALS] = self.ledger.totals.so_far
        self.replayer = Replayer(env.device, captures=not has_script(opponents))
        self._when_stopped: list[tuple[torch.Tensor, torch.Tensor]] = []

    @classmethod
    def start(cls, recipes: Sequence[Recipe], device: str) -> "Cohort":
        return cls(recipes, batches.started(recipes, device))

    def take_first_weights(self) -> None:
        """From the checkpoint that is their `init`, if they have one."""
        if init := self.recipes[0].init:
            init.fill(self.learners, self.env.teams, self.config)

    @property
    def steps(self) -> int:
        return self._steps

    @steps.setter
    def steps(self, steps: int) -> None:
        self._steps = steps
        self._steps_on_device.fill_(steps)

    def end_at(self, total_steps: int) -> None:
        self.recipes = [
            dataclasses.replace(
                own, config=dataclasses.replace(own.config, total_steps=total_steps)
            )
            for own in self.recipes
        ]
        self.config = self.recipes[0].config
        self.replayer.drop_graph()  # It has the old number in it.

    @property
    def going(self) -> list[int]:
        """The runs that have neither failed nor stopped."""
        ended = {*self.ledger.failures, *self.ledger.stopped}
        return [run for run in range(len(self.recipes)) if run not in ended]

    @property
    def finished(self) -> bool:
        ended = len(self.ledger.failures) + len(self.ledger.stopped)
        return self.steps >= self.config.total_steps or ended == len(self.recipes)

    def stop(self, run: int) -> None:
        """Shapes never vary, so its rows go on being computed until `rewind_stopped`."""
        self.ledger.stopped.add(run)
        for actor in actors_in(self._seats):
            rows = (part[run] for part in actor.state_dict().values())
            self._when_stopped += [(row, row.clone()) for row in rows]

    def rewind_stopped(self) -> None:
        """Gives each the policy that it had when it stopped."""
        for row, then in self._when_stopped:
            row.copy_(then)

    def advance(self) -> None:
        """Queues one iteration, with no wait for the device. `ledger.fetch` gets its figures."""
        # The kernels read what torch's layers give as float32.
        no_autocast = torch.autocast(self._steps_on_device.device.type, enabled=False)
        with no_autocast, multiplying_in(self.config.precision):
            self.replayer(self._iterate)
        self._steps += self.steps_each
        self.ledger.expect(self.steps)

    def _iterate(self) -> None:
        progress = self._steps_on_device.double() / self.config.total_steps
        annealed = self.config.annealed(progress)
        for name, value in annealed.items():
            self.env.params[name].copy_(value)
        self._draws.restart()
        self.rollout.collect(self._draws)
        remaining = (1 - progress).float()
        terms = [learner.update(self.rollout, remaining, self._draws) for learner in self.learners]
        self.ledger.record(self.rollout, list(annealed.values()), terms)
        self._steps_on_device += self.steps_each

    def policy(self, *runs: int, copy: bool = False) -> Policy:
        """With any frozen opponents. That of several runs can only be given to `evaluate_runs`.

        In a cohort of one it goes on learning, unless a `copy` is asked for.
        """
        seats = self._seats
        if copy or len(self.recipes) > 1:
            copies = {actor: actor.of_runs(runs) for actor in actors_in(seats)}
            seats = {team: seat.with_actors(copies.__getitem__) for team, seat in seats.items()}
        game = self.recipes[0].game
        spec = game.source if isinstance(game.source, Spec) else None
        opponents = self.recipes[0].opponents
        whole = {
            t: own for t, own in opponents.items() if t in game.teams and isinstance(own, Seat)
        }
        policy = Policy({**whole, **seats}, game.id, game.options, spec)
        policy._partners = {
            name: own
            for name, own in opponents.items()
            if name not in game.teams or not isinstance(own, Seat | None)
        }
        policy._per_env = dict(self.recipes[0].per_env)
        return policy

    def evaluate(self, runs: Sequence[int], episodes: int, seed: int = 0) -> dict[int, Evaluation]:
        """With copies of the policies, in batches that hold no more than a rollout does."""
        most = max(1, self.env.num_envs * self.config.rollout_steps // (2 * episodes))
        scores: dict[int, Evaluation] = {}
        game, device = self.recipes[0].game.built, self.env.device
        for first in range(0, len(runs), most):
            some = runs[first : first + most]
            each = evaluate_runs(self.policy(*some), game, len(some), episodes, device, seed)
            scores.update(zip(some, each, strict=True))
        return scores

    def to_keep(self, run: int) -> dict[str, Any]:
        """A checkpoint that plays and can be an `init`, but cannot resume."""
        states = [weights_in(learner.state_dict()) for learner in self.learners]
        return {**self._common_to_checkpoints(run, states), "kept": True}

    def checkpoints(self, runs: Sequence[int] | None = None) -> Iterator[dict[str, Any]]:
        """The checkpoints of all runs, or of these. Every rank must go through them."""
        self.ledger.fetch()
        states = [learner.state_dict() for learner in self.learners]
        snapshots = _ranks.gather(batches.split(self.env.snapshot(), len(self.recipes)))
        size = self.config.num_envs
        for run in range(len(self.recipes)) if runs is None else runs:
            envs = slice(run * size, (run + 1) * size)
            memories = {name: own[envs].to("cpu", copy=True) for name, own in self.memories.items()}
            yield {
                **self._common_to_checkpoints(run, states),
                "snapshots": [batches.as_tensors(of_rank[run]) for of_rank in snapshots],
                "memories": _ranks.gather(memories),
                "history": self.ledger.histories[run],
            }

    def _common_to_checkpoints(
        self, run: int, states: Sequence[Mapping[str, torch.Tensor]]
    ) -> dict[str, Any]:
        recipe = self.recipes[run]
        return {
            "policy": self.policy(run)._to_plain(),
            "run": recipe.identity(),
            "settings": recipe.config.plain(),
            "learning": [list(learner.seats) for learner in self.learners],
            "learners": [
                {name: part[run : run + 1].to("cpu", copy=True) for name, part in state.items()}
                for state in states
            ],
            "steps": self.steps,
        }

    def restore(self, saved: Sequence[Mapping[str, Any]]) -> None:
        """Goes on from each run's checkpoint. They were all written after as many steps."""
        snapshots = [own["snapshots"][_ranks.rank()] for own in saved]
        self.rollout.start_from(batches.restore(self.env, snapshots))
        self.restore_memories(
            [own["memories"][_ranks.rank()] if "memories" in own else {} for own in saved]
        )
        self.restore_learning(saved)

    def restore_memories(self, saved: Sequence[Mapping[str, torch.Tensor]]) -> None:
        """Each run's, after its envs. Earlier releases kept no totals."""
        if self.ledger.totals:
            self.ledger.totals.forget()
        for name, memory in self.memories.items():
            for part, own in zip(memory.chunk(len(saved)), saved, strict=True):
                if name != _TOTALS or name in own:
                    part.copy_(own[name].view(part.shape))

    def restore_learning(self, saved: Sequence[Mapping[str, Any]]) -> None:
        """All of `restore` but the envs and the memories of them."""
        each_learner = zip(*(own["learners"] for own in saved), strict=True)
        for learner, states in zip(self.learners, each_learner, strict=True):
            for name, part in learner.state_dict().items():
                part.copy_(torch.cat([state[name] for state in states]).view(part.shape))
        (self.steps,) = {own["steps"] for own in saved}
        self.ledger.restart([own["history"] for own in saved])
