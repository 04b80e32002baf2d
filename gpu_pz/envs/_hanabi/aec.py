"""What PettingZoo's Hanabi does differently from the general AEC adapter."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo.utils import wrappers

from gpu_pz.wrappers._pettingzoo.aec import AECEnv
from gpu_pz.wrappers._pettingzoo.one_env import Infos


class HanabiAEC(AECEnv):
    """One game of Hanabi. Only the player to move has any legal move."""

    @property
    def observation_vector_dim(self) -> tuple[int, ...]:
        return self.batch.observation_space(self.possible_agents[0]).shape

    @property
    def legal_moves(self) -> list[int]:
        return np.flatnonzero(self._legal(self.agent_selection)).tolist()

    @property
    def all_moves(self) -> list[int]:
        return list(range(self._mask_sizes[0]))

    def _observation_space(self, agent: str, mask_size: int) -> spaces.Space[Any]:
        shape = self.batch.observation_space(agent).shape
        return spaces.Dict(
            {
                "observation": spaces.Box(-np.inf, np.inf, shape, np.float64),
                "action_mask": spaces.Box(0, 1, (mask_size,), np.int8),
            }
        )

    def _begin_round(self, stepped: bool) -> None:
        # The original does not observe the move that ends the game.
        if not self._out.terminated.any():
            self._observations = self._out.obs[0].copy()
        super()._begin_round(stepped)

    def _observe(self, agent: str) -> Any:
        observation = self._observations[self._index[agent]].astype(np.float64)
        return {"observation": observation, "action_mask": self._legal(agent)}

    def _infos(self, stepped: bool) -> Infos:
        return {agent: {"action_mask": self._legal(agent)} for agent in self.agents}

    def _legal(self, agent: str) -> NDArray[np.int8]:
        index, out = self._index[agent], self._out
        # A truncated game still has a player to move, though nobody is acting.
        to_move = index == self.batch.state["player"][0] if out.done[0] else out.acting[0, index]
        return (self._action_mask(index) & (to_move and not out.terminated[0, 0])).astype(np.int8)


def punish_illegal_moves(env: HanabiAEC) -> Any:
    punishing = wrappers.TerminateIllegalWrapper(env, illegal_reward=-1)
    return wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(punishing))
