"""One env behind PettingZoo's agent-by-agent API."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces

from gpu_pz import Spec
from gpu_pz.wrappers._one_env import OneEnv

_INTEGERS = (int, np.integer)


class AECEnv(OneEnv, pettingzoo.AECEnv):
    """One env whose acting agents are selected in turn. The game steps once all have chosen.

    It takes what `ParallelEnv` takes, and checks the order of calls and each action itself, so it
    needs none of PettingZoo's wrappers for that.
    """

    agent_selection: str

    def __init__(self, id_or_spec: str | Spec, **arguments: Any) -> None:
        super().__init__(id_or_spec, **arguments)
        self._chosen = np.zeros(self._action_shape)
        self._yet_to_choose: list[str] = []
        # Zero before the first reset and after closing, when the batch has an error to raise.
        self._calls = 0
        # Actions below these need no closer look.
        self._free_choices = {
            agent: int(space.n)
            for agent, space in self.action_spaces.items()
            if isinstance(space, spaces.Discrete) and not self._mask_is_observed
        }

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin_episode(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = self._infos(stepped=False)
        self._calls += 1
        self._begin_round()

    def observe(self, agent: str) -> Any:
        if not self._calls:
            self.batch._started_runner("observe")
        return self._observe(agent)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._calls:
            self.batch._started_runner("last")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self.batch._started_runner("agent_iter")
        while self.agents and max_iter > 0:
            calls, max_iter = self._calls, max_iter - 1
            yield self.agent_selection
            if calls == self._calls:
                raise RuntimeError("Call step() or reset() in each turn of a loop over agent_iter")

    def step(self, action: Any) -> None:
        if not self._calls:
            self.batch._started_runner("step")
        self._calls += 1
        if not self.agents:
            warnings.warn("The episode is over: call reset() before step()", stacklevel=2)
            return
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if self._yet_to_choose:
            if isinstance(action, _INTEGERS) and 0 <= action < self._free_choices.get(agent, 0):
                self._chosen[0, self._index[agent]] = action
            else:
                self._check_and_place(agent, action)
            self._yet_to_choose.pop()
        self._cumulative_rewards[agent] = 0.0
        if self._yet_to_choose:
            if any(self.rewards.values()):
                self.rewards = dict.fromkeys(self.agents, 0.0)
            self.agent_selection = self._yet_to_choose[-1]
        else:
            self._play_round()

    def close(self) -> None:
        self._calls = 0
        super().close()

    def _check_and_place(self, agent: str, action: Any) -> None:
        """The kernel would find a bad action too, but only after its agent's turn has passed."""
        values = self._place_action(self._chosen, agent, action).ravel()
        if advice := self._objection(agent, values):
            raise ValueError(f"Bad action {action} for agent {agent!r}. {advice}.")

    def _objection(self, agent: str, values: Any) -> str | None:
        space, index = self.action_spaces[agent], self._index[agent]
        if isinstance(space, spaces.Box):
            return None if np.isfinite(values).all() else "It must be finite"
        sizes = self.batch._schema.actions.sizes[index, : values.size]
        if not ((values >= 0) & (values < sizes) & (values == values.round())).all():
            return f"It must be in {space}"
        positions = sizes.cumsum() - sizes + values.astype(int)
        if self._mask_is_observed and not self._action_mask(index)[positions].all():
            return "It is not legal now: choose one that action_mask allows"
        return None

    def _play_round(self) -> None:
        self.batch.step(self._chosen, self._out)
        self.rewards, self.terminations, self.truncations = self._outcome()
        self.infos = self._infos(stepped=True)
        self._accumulate_rewards()
        self._begin_round()

    def _begin_round(self) -> None:
        self._yet_to_choose = self._acting_agents()[::-1]
        self._skip_agent_selection = None
        if self._yet_to_choose:
            self.agent_selection = self._yet_to_choose[-1]
        else:
            # Where nobody acts, the world still needs a call to move on. Its action is not read.
            staying = (a for a in self.agents if not (self.terminations[a] or self.truncations[a]))
            self.agent_selection = next(staying, self.agents[0])
        if any(self.terminations.values()) or any(self.truncations.values()):
            self._deads_step_first()
        if self._display.render_mode == "human":
            self.render()
