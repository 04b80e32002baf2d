"""What the three PettingZoo adapters share: names, spaces, the time limit and pictures."""

import copy
import functools
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Env, Spec, default_options, to_numpy
from gpu_pz.options import INT32_MAX, one_of, step_limit
from gpu_pz.wrappers._shared.adapter import Adapter
from gpu_pz.wrappers._shared.attributes import refuse_deleted
from gpu_pz.wrappers._shared.batch import choices_of
from gpu_pz.wrappers._shared.display import Display
from gpu_pz.wrappers._shared.observations import is_its_row


def _own_copy(space: spaces.Space[Any]) -> Any:
    """Users seed each agent's space apart. The bounds stay shared, since they can be large."""
    twin: Any = copy.copy(space)
    twin._np_random = None
    if isinstance(space, spaces.Dict):
        twin.spaces = {name: _own_copy(part) for name, part in space.items()}
    return twin


class PettingZooAdapter(Adapter):
    """`batch` is the `gpu_pz.Env` underneath."""

    # True in a copy until it is stepped or reset. See `__getstate__`.
    _unplayed_copy = False
    # The agents whose observations are anything but their rows.
    _converted: frozenset[str] = frozenset()
    # The shapes of the actions that are a MultiBinary's, by agent.
    _bits: Mapping[str, tuple[int, ...]] = MappingProxyType({})

    def __init__(
        self,
        build: Callable[[dict[str, Any]], Env],
        id_or_spec: str | Spec,
        render_mode: str | None,
        arguments: dict[str, Any],
    ) -> None:
        # PettingZoo's tools pass max_cycles to any game, whatever it calls its time limit.
        limits = []
        if "max_cycles" in arguments and (
            isinstance(id_or_spec, Spec) or "max_cycles" not in default_options(id_or_spec)
        ):
            limits.append(arguments.pop("max_cycles"))
        self.batch = batch = build(arguments)
        self._show_attributes()
        for limit in limits:
            self.max_cycles = limit

        self._display = Display(batch, render_mode)
        # As in PettingZoo's classic games, a mask that must be obeyed is part of the observation.
        self._mask_is_observed = batch.spec.action_mask == "strict"
        self.metadata = self._display.metadata
        self.metadata.update(name=batch.spec.name, is_parallelizable=not batch.spec.agents_wait)
        self.possible_agents = list(batch.agents)
        self.agents = list(batch.agents)
        self.action_spaces = {a: _own_copy(batch.action_space(a)) for a in batch.agents}
        self._action_shape = batch.action_shape
        self._actions_are_alike = len({space.shape for space in self.action_spaces.values()}) == 1
        # A Box has no mask, even where other teams' actions do.
        has_mask = [not isinstance(space, spaces.Box) for space in self.action_spaces.values()]
        self._mask_sizes = (choices_of(batch).sum(axis=1) * has_mask).tolist()
        self._observation_lengths = [batch.flat_observation_space(a).shape[0] for a in batch.agents]
        self._converted = frozenset(a for a in batch.agents if not is_its_row(batch, a))
        self._bits = {
            agent: space.shape
            for agent, space in self.action_spaces.items()
            if isinstance(space, spaces.MultiBinary)
        }
        self.observation_spaces = {
            agent: self._observation_space(agent, size)
            for agent, size in zip(batch.agents, self._mask_sizes, strict=True)
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        space: spaces.Space[Any] = self.action_spaces[agent]
        return space

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        return self.batch.global_state_space

    @property
    def max_cycles(self) -> int | None:
        """The most steps in an episode, or None. It may be changed at any time."""
        refuse_deleted("max_cycles", self._deleted)
        limit = int(to_numpy(self.batch.params["time_limit"]).max())
        return None if limit == INT32_MAX else limit

    @max_cycles.setter
    def max_cycles(self, limit: int | None) -> None:
        self.batch.params["time_limit"] = step_limit("max_cycles", limit)
        self._attributes.note_change()

    @max_cycles.deleter
    def max_cycles(self) -> None:
        self._delete("max_cycles")

    def render(self, index: int = 0) -> NDArray[np.uint8] | None:
        self._settle()
        return self._display.render(index)

    def close(self) -> None:
        self._close()

    def __getstate__(self) -> dict[str, Any]:
        """PettingZoo's envs are copied as new ones, and SuperSuit counts on them to differ.

        So a copy that is first reset plays episodes of its own. One that is first stepped goes on
        as this env does, through all later episodes.
        """
        return {**super().__getstate__(), "_unplayed_copy": self.batch.started}

    def _check_names(self, actions: Mapping[str, Any]) -> None:
        if not isinstance(actions, Mapping):
            raise TypeError(f"actions must be a dict by agent, not a {type(actions).__name__}")
        for agent in actions:
            one_of("agent", agent, self.action_spaces)

    def _observation_space(self, agent: str, mask_size: int) -> spaces.Space[Any]:
        seen: spaces.Space[Any] = _own_copy(self.batch.observation_space(agent))
        if not (self._mask_is_observed and mask_size):
            return seen
        if agent in self._bits:
            mask = spaces.Box(0, 2, self._bits[agent], np.int8)
        else:
            mask = spaces.Box(0, 1, (mask_size,), np.int8)
        return spaces.Dict({"observation": seen, "action_mask": mask})
