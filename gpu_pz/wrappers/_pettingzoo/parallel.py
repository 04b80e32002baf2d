"""One env behind PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo
from numpy.typing import NDArray

from gpu_pz.wrappers._pettingzoo.one_env import Infos, OneEnv
from gpu_pz.wrappers._shared.batch import require_reset


class _FirstInfo(dict[str, Any]):
    """A reset's info, in which "acting" can be looked up but is not listed.

    TorchRL's wrapper fails if one lists any key beside a mask that the observation has too.
    """

    def __init__(self, info: Mapping[str, Any]) -> None:
        super().__init__(info)
        self._unlisted = {"acting": self.pop("acting")}

    def __missing__(self, key: str) -> Any:
        return self._unlisted[key]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or key in self._unlisted

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key, self._unlisted.get(key, default))


class ParallelEnv(OneEnv, pettingzoo.ParallelEnv):
    """One env on the CPU, with Python scalars and no autoreset.

    It takes a game's id or Spec, its options, `render_mode` and `max_cycles`. A seed gives the
    episode that it gives in the original.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        self._begin_episode(seed, options)
        if self._display.render_mode == "human":
            self.render()
        infos = self._infos(stepped=False)
        if self._mask_is_observed and self.batch.spec.agents_wait:
            infos = {agent: _FirstInfo(info) for agent, info in infos.items()}
        return {agent: self._observe(agent) for agent in self.agents}, infos

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Agents who are not acting need no action. Once `agents` is empty, so are the results."""
        self._advance(self._gather(actions))
        observe = self._observe
        observations = {agent: observe(agent) for agent in self.agents}
        rewards, terminated, truncated = self._outcome()
        infos = self._infos(stepped=True)
        if any(terminated.values()) or any(truncated.values()):
            self.agents = [a for a in self.agents if not (terminated[a] or truncated[a])]
        if self._display.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, infos

    def _gather(self, actions: Mapping[str, Any]) -> NDArray[Any]:
        try:
            # The usual case is an action from everyone, all of one shape.
            stacked = np.array([[actions[agent] for agent in self.possible_agents]])
        except (LookupError, TypeError, ValueError, RuntimeError):
            return self._gather_one_by_one(actions)
        regular = stacked.shape == self._action_shape and stacked.dtype.kind in "iuf"
        if regular and self._actions_are_alike and len(actions) == len(self._index):
            return stacked
        return self._gather_one_by_one(actions)

    def _gather_one_by_one(self, actions: Mapping[str, Any]) -> NDArray[Any]:
        require_reset(self.batch, "step")
        self._check_names(actions)
        padded = np.zeros(self._action_shape)
        for agent in self._acting_agents():
            if agent not in actions:
                raise ValueError(f"{agent!r} acts in this step, but was given no action")
            self._place_action(padded, agent, actions[agent])
        return padded
