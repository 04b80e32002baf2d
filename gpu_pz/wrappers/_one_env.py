"""One env in PettingZoo's terms, for the parallel and AEC forms."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Env, Spec
from gpu_pz.wrappers._pettingzoo import PettingZooAdapter
from gpu_pz.wrappers._single import (
    checked_action,
    generator_for,
    make_single,
    mask_for_sampling,
    reset_single,
)

Infos = dict[str, dict[str, Any]]


class OneEnv(PettingZooAdapter):
    """The kernel writes into `_out` at every step, so whatever is handed out is copied from it."""

    def __init__(
        self, id_or_spec: str | Spec, *, render_mode: str | None = None, **arguments: Any
    ) -> None:
        def build(arguments: dict[str, Any]) -> Env:
            arguments = {**arguments, "global_state": True}
            return make_single(
                id_or_spec,
                arguments,
                "num_envs= with a module's parallel_env, or BatchedParallelEnv",
            )

        super().__init__(build, id_or_spec, render_mode, arguments)
        self.np_random = generator_for(self.batch._spec.default_seed)
        self._index = {agent: index for index, agent in enumerate(self.possible_agents)}
        self._out = self.batch.empty()
        self._observation_views = self._view_observations()
        spec = self.batch._spec
        self._has_infos = bool(self._out.info or spec.agents_wait or spec.action_mask)

    def state(self) -> NDArray[Any]:
        self.batch._started_runner("state")
        state: NDArray[Any] = self._out.global_state[0].copy()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # Pickle turns a view into a copy.
        self._observation_views = self._view_observations()
        self.batch._runner().draw_from(self.np_random)

    def _view_observations(self) -> dict[str, NDArray[Any]]:
        rows = zip(self._index, self._out.obs[0], self._observation_lengths, strict=True)
        return {agent: row[:length] for agent, row, length in rows}

    def _begin_episode(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        generator = self.np_random if seed is None else generator_for(seed)
        reset_single(self.batch, generator, seed, options, self._out)
        self.np_random = generator
        self.agents = list(compress(self._index, self._out.alive.tolist()[0]))

    def _acting_agents(self) -> list[str]:
        return list(compress(self._index, self._out.acting.tolist()[0]))

    def _outcome(self) -> tuple[dict[str, float], dict[str, bool], dict[str, bool]]:
        """The rewards, terminations and truncations of those in `agents`."""
        out = self._out
        reward, ended, cut = out.reward.item, out.terminated.item, out.truncated.item
        rewards, terminations, truncations = {}, {}, {}
        for agent in self.agents:
            index = self._index[agent]
            rewards[agent] = reward(index)
            terminations[agent], truncations[agent] = ended(index), cut(index)
        return rewards, terminations, truncations

    def _observe(self, agent: str) -> Any:
        observation = self._observation_views[agent].copy()
        if self._mask_is_observed:
            mask = self._action_mask(self._index[agent]).astype(np.int8)
            return {"observation": observation, "action_mask": mask}
        return observation

    def _action_mask(self, index: int) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = self._out.action_mask[0, index, : self._mask_sizes[index]]
        return mask

    def _infos(self, stepped: bool) -> Infos:
        infos: Infos = {agent: {} for agent in self.agents}
        if not self._has_infos:
            return infos
        extras = dict(self._out.info) if stepped else {}
        if self.batch._spec.agents_wait:
            extras["acting"] = self._out.acting
        for name, values in extras.items():
            row = values[0].tolist() if values.ndim == 2 else values[0].copy()
            for agent, info in infos.items():
                info[name] = row[self._index[agent]]
        if self._out.action_mask is not None:
            for agent, info in infos.items():
                mask = self._action_mask(self._index[agent])
                info["action_mask"] = mask_for_sampling(mask, self.action_spaces[agent])
        return infos

    def _place_action(self, actions: NDArray[Any], agent: str, action: Any) -> NDArray[Any]:
        """Writes one agent's action into a step's padded array, and gives it as an array."""
        values = checked_action(agent, action, self.action_spaces[agent].shape)
        actions.reshape(len(self._index), -1)[self._index[agent], : values.size] = values.ravel()
        return values
