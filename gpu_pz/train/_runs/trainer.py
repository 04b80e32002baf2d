"""One run, in the caller's own loop."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gpu_pz import Env, Spec
from gpu_pz._files import PathLike
from gpu_pz.options import whole_number
from gpu_pz.train import _ranks
from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._checkpoint import read_checkpoint, resuming, write_checkpoint
from gpu_pz.train._collecting.game import TrainingGame
from gpu_pz.train._first_format import upgraded_trainer
from gpu_pz.train._policy import Opponent, Policy, frozen_seats
from gpu_pz.train._runs.cohort import Cohort
from gpu_pz.train._runs.identity import Recipe, description, warm_start_in
from gpu_pz.train._runs.per_env import checked_per_env
from gpu_pz.train._runs.warm_start import WarmStart


class Trainer:
    """Iterating over it trains, and yields each update's figures by name.

    Args:
        env: An environment's id, or a Spec.
        options: The game's options. Those that it recommends for training fill the gaps.
        per_env: For each of some parameters, the values that the envs take in turn. Or only their
            names, as for `make`, to assign `env.params` yourself.
        opponents: Teams or agents that do not learn, each "random", a Policy, a checkpoint's path,
            a function, or a list of these from which each episode draws one.
        init: A checkpoint whose weights it starts with.
        seed: On the CPU, the same seed and number of threads give the same run.
        device: As for `make`.
        settings: The trainer's settings, in place of the game's defaults.

    Attributes:
        policy: The policy as it stands, with any frozen opponents.
    """

    _has_default_convolutions = False

    def __init__(
        self,
        env: str | Spec,
        *,
        options: Mapping[str, Any] | None = None,
        per_env: Mapping[str, Any] | Iterable[str] | None = None,
        opponents: Mapping[str, Opponent] | None = None,
        init: PathLike | None = None,
        seed: int = 0,
        device: Any = "auto",
        **settings: Any,
    ) -> None:
        device = _ranks.join(device)
        dealt = checked_per_env(per_env, options or ())
        game = TrainingGame.of(env, options or {}, device).leaving_alone(dealt)
        config = Config.of(settings, game.settings)
        seed = whole_number("seed", seed, high=2**62)
        frozen = frozen_seats(opponents or {}, game.teams)
        start = None if init is None else WarmStart.of(init)
        self._cohort = Cohort.start([Recipe(game, frozen, config, seed, dealt, start)], device)
        self._cohort.take_first_weights()
        self.policy = self._cohort.policy(0)
        if config.network == "conv" and "network" not in settings:
            self._has_default_convolutions = True

    @property
    def config(self) -> Config:
        """The settings in force. Those that replace them may differ only in `total_steps`."""
        return self._cohort.config

    @config.setter
    def config(self, config: Config) -> None:
        if config != dataclasses.replace(self.config, total_steps=config.total_steps):
            raise ValueError("Only total_steps can change during a run. Start another Trainer.")
        self._cohort.end_at(config.total_steps)

    @property
    def env(self) -> Env:
        """The batch that it plays."""
        return self._cohort.env

    @property
    def steps(self) -> int:
        """The env-steps so far, of all ranks."""
        return self._cohort.steps

    @steps.setter
    def steps(self, steps: int) -> None:
        self._cohort.steps = whole_number("steps", steps, high=2**62)

    @property
    def history(self) -> list[dict[str, float]]:
        """The figures of every update so far."""
        return self._cohort.ledger.histories[0]

    @history.setter
    def history(self, history: list[dict[str, float]]) -> None:
        self._cohort.ledger.histories[0] = history

    def __iter__(self) -> Iterator[dict[str, float]]:
        ledger, shares_a_group = self._cohort.ledger, _ranks.joined()
        try:
            while not self._cohort.finished:
                self._cohort.advance()
                ledger.fetch()
                if not ledger.failures:
                    yield self.history[-1]
        finally:
            if shares_a_group:  # The caller may destroy it next, which waits for its graphs.
                self._cohort.replayer.drop_graph()
        if ledger.failures:
            raise RuntimeError(ledger.failures[0])

    def save(self, path: PathLike) -> None:
        """Writes a checkpoint. Every rank must call this, and the first writes."""
        (contents,) = self._cohort.checkpoints()
        if _ranks.rank() == 0:
            write_checkpoint(path, contents)

    def restore(self, path: PathLike) -> None:
        """Goes on from a checkpoint of the same run. Only `total_steps` may have changed."""
        saved = read_checkpoint(path)
        about = description(saved, path)
        # The checkpoint's weights replace those that this one started with.
        recipe = dataclasses.replace(self._cohort.recipes[0], init=warm_start_in(about))
        # Release 0.1.0 gave frames a perceptron, and had no setting with which to ask for one.
        if "network" not in saved["settings"] and self._has_default_convolutions:
            recipe = dataclasses.replace(
                recipe, config=dataclasses.replace(self.config, network="mlp")
            )
        recipe.check_resumes(about, path)
        if recipe.config != self.config:
            self._cohort = Cohort([recipe], self.env)
            vars(self.policy).update(vars(self._cohort.policy(0)))
        with resuming(path):
            self._cohort.restore([saved])
        self._cohort.recipes = [recipe]

    def __getstate__(self) -> dict[str, Any]:
        init = self._cohort.recipes[0].init
        return {
            "init": init and dataclasses.astuple(init),
            "policy": self.policy,
            "config": self.config,
            "env": self.env,
            "seed": self._cohort.recipes[0].seed,
            "opponents": self._cohort.recipes[0].opponents,
            "learners": [dict(learner.state_dict()) for learner in self._cohort.learners],
            "memories": self._cohort.memories,
            "steps": self.steps,
            "history": self.history,
            "added": {k: v for k, v in vars(self).items() if k not in ("_cohort", "policy")},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded_trainer(state) if "_learners" in state else state
        policy: Policy = state["policy"]
        env, teams = state["env"], dict(state["env"].teams)
        game = TrainingGame(
            policy._own_game or policy.env_id, policy.env_id, policy.options, {}, teams
        )
        if "learning" in state:  # From before an opponent could take a single seat.
            state["opponents"] = {
                t: policy._seats.get(t) for t in teams if t not in state["learning"]
            }
        init = WarmStart(*state["init"]) if state.get("init") else None
        recipe = Recipe(
            game, state["opponents"], state["config"], state["seed"], policy._per_env, init
        )
        self._cohort = Cohort([recipe], env)
        self._cohort.restore_learning([state])
        self._cohort.restore_memories([state.get("memories", {})])
        self.policy = self._cohort.policy(0)
        self.policy._generator = policy._generator
        vars(self).update(state.get("added", {}))
