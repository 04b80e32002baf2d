"""One env in PettingZoo's terms, for the parallel and AEC forms."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Env, Spec
from gpu_pz._choices import mask_for_sampling
from gpu_pz.wrappers._pettingzoo.base import PettingZooAdapter
from gpu_pz.wrappers._shared.adapter import observe_into
from gpu_pz.wrappers._shared.attributes import refuse_deleted
from gpu_pz.wrappers._shared.batch import require_reset
from gpu_pz.wrappers._shared.observations import one_observation
from gpu_pz.wrappers._shared.single import (
    checked_action,
    one_env,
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
            return one_env(
                id_or_spec,
                arguments,
                "num_envs= with a module's parallel_env, or BatchedParallelEnv",
            )

        super().__init__(build, id_or_spec, render_mode, arguments)
        self._index = {agent: index for index, agent in enumerate(self.possible_agents)}
        self._out = self.batch.empty()
        self._observation_views = self._view_observations()
        spec = self.batch.spec
        self._has_infos = bool(self._out.info or spec.agents_wait or spec.action_mask)

    @property
    def np_random(self) -> Any:
        refuse_deleted("np_random", self._deleted)
        return self.batch.generator

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.batch.generator = generator
        self._unplayed_copy = False

    @np_random.deleter
    def np_random(self) -> None:
        self._delete("np_random")

    def state(self) -> NDArray[Any]:
        require_reset(self.batch, "state")
        self._settle()
        state: NDArray[Any] = self._out.global_state[0].copy()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Pickle turns a view into a copy.
        self._observation_views = self._view_observations()
        if "np_random" in state:  # From version 0.1.0, whose batch had no generator.
            self.batch.generator = vars(self).pop("np_random")

    def __getstate__(self) -> dict[str, Any]:
        """Before its first reset, only the game's own `seed` option makes copies alike."""
        unseeded = self.batch.started or self.batch.spec.default_seed is None
        return {**super().__getstate__(), "_unplayed_copy": unseeded}

    def _look_again(self) -> None:
        observe_into(self.batch, self._out)

    def _advance(self, actions: NDArray[Any]) -> None:
        attributes = self._attributes
        if attributes.pending:
            attributes.settle()
        self.batch.step(actions, self._out)
        if attributes.pending:
            attributes.follow("step")
        if self._unplayed_copy:
            self._unplayed_copy = False

    def _view_observations(self) -> dict[str, NDArray[Any]]:
        rows = zip(self._index, self._out.obs[0], self._observation_lengths, strict=True)
        return {agent: row[:length] for agent, row, length in rows}

    def _generator_for_reset(self) -> np.random.Generator:
        if self._unplayed_copy:
            self.np_random = np.random.default_rng()
        generator: np.random.Generator = self.np_random
        return generator

    def _begin_episode(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        self._settle()
        generator = self._generator_for_reset()
        self.np_random = reset_single(self.batch, generator, seed, options, self._out)
        self._attributes.follow("step", "episode")
        self.agents = list(compress(self._index, self._out.alive.tolist()[0]))

    def _acting_agents(self) -> list[str]:
        return list(compress(self._index, self._out.acting.tolist()[0]))

    def _outcome(self) -> tuple[dict[str, float], dict[str, bool], dict[str, bool]]:
        """The rewards, terminations and truncations of those in `agents`."""
        out, places = self._out, self._index
        reward, ended, cut = out.reward.item, out.terminated.item, out.truncated.item
        rewards, terminations, truncations = {}, {}, {}
        for agent in self.agents:
            index = places[agent]
            rewards[agent] = reward(index)
            terminations[agent], truncations[agent] = ended(index), cut(index)
        return rewards, terminations, truncations

    def _observe(self, agent: str) -> Any:
        observation = self._observation_views[agent].copy()
        if agent in self._converted:
            observation = one_observation(self.batch, agent, observation)
        if self._mask_is_observed and len(mask := self._action_mask(self._index[agent])):
            if agent in self._bits:
                bits = mask_for_sampling(mask, self.action_spaces[agent])
                return {"observation": observation, "action_mask": bits}
            return {"observation": observation, "action_mask": mask.astype(np.int8)}
        return observation

    def _action_mask(self, index: int) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = self._out.action_mask[0, index, : self._mask_sizes[index]]
        return mask

    def _infos(self, stepped: bool) -> Infos:
        infos: Infos = {agent: {} for agent in self.agents}
        if not self._has_infos:
            return infos
        # TorchRL takes the keys from a reset. Beside an observed mask it can take no others.
        extras = dict(self._out.info) if stepped or not self._mask_is_observed else {}
        if self.batch.spec.agents_wait:
            extras["acting"] = self._out.acting
        for name, values in extras.items():
            row = values[0].tolist() if values.ndim == 2 else values[0].copy()
            for agent, info in infos.items():
                info[name] = row[self._index[agent]]
        if self._out.action_mask is not None:
            for agent, info in infos.items():
                if len(mask := self._action_mask(self._index[agent])):
                    info["action_mask"] = mask_for_sampling(mask, self.action_spaces[agent])
        return infos

    def _place_action(self, actions: NDArray[Any], agent: str, action: Any) -> NDArray[Any]:
        """Writes one agent's action into a step's padded array, and gives it as an array."""
        values = checked_action(self.batch.spec, agent, action, self.action_spaces[agent].shape)
        actions.reshape(len(self._index), -1)[self._index[agent], : values.size] = values.ravel()
        return values
