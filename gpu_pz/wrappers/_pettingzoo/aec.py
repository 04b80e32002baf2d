"""One env behind PettingZoo's agent-by-agent API."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Spec
from gpu_pz.wrappers._pettingzoo.one_env import Infos, OneEnv
from gpu_pz.wrappers._shared.batch import require_reset

_INTEGERS = (int, np.integer)


class AECEnv(OneEnv, pettingzoo.AECEnv):
    """One env whose acting agents are selected in turn. The game steps once all have chosen.

    It takes what `ParallelEnv` takes, and checks the order of calls and each action itself, so it
    needs none of PettingZoo's wrappers for that. A `board_game` shows its masks, its infos and its
    last turns as PettingZoo's board games do.
    """

    # A turn is short, so its calls use `__dict__` and skip the hooks for the game's attributes.
    agent_selection: str
    # Whose move it is in a board game, or would be if it had not ended.
    _to_move: str

    def __init__(self, id_or_spec: str | Spec, **arguments: Any) -> None:
        super().__init__(id_or_spec, **arguments)
        self._chosen = np.zeros(self._action_shape)
        self._yet_to_choose: list[str] = []
        # Zero before the first reset, when the batch has an error to raise.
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
        self._calls += 1
        self._begin_round(stepped=False)

    def observe(self, agent: str) -> Any:
        own = self.__dict__
        if not own["_calls"]:
            require_reset(self.batch, "observe")
        if own["_attributes"].pending:
            self._settle()
        return self._observe(agent)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        own = self.__dict__
        if not own["_calls"]:
            require_reset(self.batch, "last")
        agent = own["agent_selection"]
        return (
            self.observe(agent) if observe else None,
            own["_cumulative_rewards"][agent],
            own["terminations"][agent],
            own["truncations"][agent],
            own["infos"][agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        require_reset(self.batch, "agent_iter")
        while self.agents and max_iter > 0:
            calls, max_iter = self._calls, max_iter - 1
            yield self.agent_selection
            if calls == self._calls:
                raise RuntimeError("Call step() or reset() in each turn of a loop over agent_iter")

    def step(self, action: Any) -> None:
        own = self.__dict__
        if not own["_calls"]:
            require_reset(self.batch, "step")
        own["_calls"] += 1
        if self._unplayed_copy:
            self._unplayed_copy = False
        if not own["agents"]:
            warnings.warn("The episode is over: call reset() before step()", stacklevel=2)
            return
        agent = own["agent_selection"]
        if own["terminations"][agent] or own["truncations"][agent]:
            self._was_dead_step(action)
            return
        yet_to_choose = own["_yet_to_choose"]
        if yet_to_choose:
            if isinstance(action, _INTEGERS) and 0 <= action < own["_free_choices"].get(agent, 0):
                own["_chosen"][0, own["_index"][agent]] = action
            else:
                self._check_and_place(agent, action)
            yet_to_choose.pop()
        own["_cumulative_rewards"][agent] = 0.0
        if yet_to_choose:
            if any(own["rewards"].values()):
                own["rewards"] = dict.fromkeys(self.agents, 0.0)
            own["agent_selection"] = yet_to_choose[-1]
        else:
            self._play_round()

    def _check_and_place(self, agent: str, action: Any) -> None:
        """The kernel would find a bad action too, but only after its agent's turn has passed."""
        values = self._place_action(self._chosen, agent, action)
        mask = self._action_mask(self._index[agent]) if self._mask_is_observed else None
        self.batch.check_action(agent, values, mask)

    def _play_round(self) -> None:
        self._advance(self._chosen)
        own = self.__dict__
        own["rewards"], own["terminations"], own["truncations"] = self._outcome()
        self._accumulate_rewards()
        self._begin_round(stepped=True)

    def _begin_round(self, stepped: bool) -> None:
        if not self.batch.spec.board_game:
            self._select_first()
        elif self._out.done.item():
            self._select_next_player()
        else:
            self._select_first()
            self._to_move = (self._yet_to_choose or [self.agent_selection])[-1]
        self.__dict__["infos"] = self._infos(stepped)
        if self._display.render_mode == "human":
            self.render()

    def _select_first(self) -> None:
        own, yet_to_choose = self.__dict__, self._acting_agents()[::-1]
        own["_yet_to_choose"], own["_skip_agent_selection"] = yet_to_choose, None
        if yet_to_choose:
            own["agent_selection"] = yet_to_choose[-1]
        else:
            # Where nobody acts, the world still needs a call to move on. Its action is not read.
            staying = (a for a in self.agents if not (self.terminations[a] or self.truncations[a]))
            self.agent_selection = next(staying, self.agents[0])
        if any(self.terminations.values()) or any(self.truncations.values()):
            self._deads_step_first()

    def _select_next_player(self) -> None:
        """A board game's last turns begin with the player after the one who ended it."""
        after = self.agents.index(self.agent_selection) + 1
        self.agent_selection = self._to_move = self.agents[after % len(self.agents)]
        self._yet_to_choose, self._skip_agent_selection = [], None

    def _action_mask(self, index: int) -> NDArray[np.bool_]:
        mask = super()._action_mask(index)
        if not self.batch.spec.board_game:
            return mask
        selected = self.possible_agents[index] == self.agent_selection
        # The kernel knows nothing of an end that TerminateIllegalWrapper has made.
        if not all(self.terminations[agent] or self.truncations[agent] for agent in self.agents):
            return mask & (selected or self._out.acting[0, index])
        to_move = self._index[self._to_move]
        last: NDArray[np.bool_] = self._out.action_mask[0, to_move, : len(mask)] & selected
        return last

    def _infos(self, stepped: bool) -> Infos:
        infos = super()._infos(stepped)
        if self.batch.spec.board_game:
            hidden = {"acting", *["action_mask"] * self._mask_is_observed}
            return {a: {k: v for k, v in i.items() if k not in hidden} for a, i in infos.items()}
        return infos
