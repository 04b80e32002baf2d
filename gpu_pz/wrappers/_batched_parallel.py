"""A batch of envs behind PettingZoo's parallel API."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pettingzoo

from gpu_pz import Env, Spec, TimeStep, make
from gpu_pz._arrays import NUMPY, Array, arrays_of, to_host
from gpu_pz.wrappers._pettingzoo import PettingZooAdapter
from gpu_pz.wrappers._single import known_options

Batches = dict[str, Any]
Infos = dict[str, dict[str, Array]]


class BatchedParallelEnv(PettingZooAdapter, pettingzoo.ParallelEnv):
    """Many envs, as dicts from an agent to its [N, ...] view of the step's fresh arrays.

    It takes what `gpu_pz.make` takes, and `render_mode` and `max_cycles`. Spaces are one env's.
    Envs reset themselves, so `agents` never changes: the infos say who takes part in each env.
    """

    def __init__(
        self,
        id_or_spec: str | Spec,
        num_envs: int = 1,
        *,
        device: Any = "auto",
        arrays: str | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        if arrays is None and not str(device).startswith("cuda"):
            arrays = "numpy"

        def build(arguments: dict[str, Any]) -> Env:
            batch = make(id_or_spec, num_envs, device=device, arrays=arrays, **arguments)
            if batch._spec.global_state is None or batch._settings.global_state:
                return batch
            # A game's own global state cannot be put together from its observations.
            batch.close()
            return build({**arguments, "global_state": True})

        super().__init__(build, id_or_spec, render_mode, arguments)
        self.num_envs, self.device = self.batch.num_envs, self.batch.device
        self._is_torch = self.batch._arrays.kind == "torch"
        self._latest: Any = None

    def reset(
        self, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Batches, Infos]:
        """With `options={"reset_mask": mask}`, only the envs where it is true restart."""
        mask = options.get("reset_mask") if options else None
        timestep = self.batch.reset(
            seed=seed, mask=mask, options=known_options(self.batch, options)
        )
        return self._report(timestep, {})

    def step(
        self, actions: Mapping[str, Array]
    ) -> tuple[Batches, Batches, Batches, Batches, Infos]:
        """Every agent needs an [N, ...] array. Its rows are ignored where it is not acting."""
        # Letting go first lets the new arrays take the old ones' memory, which is still in cache.
        self._latest = None
        timestep = self.batch.step(self._gather(actions))
        agents = self.possible_agents
        extras = {name: self._split(values) for name, values in timestep.info.items()}
        extras["episode_return"] = self._split(timestep.episode_return)
        if timestep.final_obs is not None:
            extras["final_obs"] = self._split(timestep.final_obs, self._observation_lengths)
        shared = {"done": timestep.done, "episode_length": timestep.episode_length}
        if timestep.final_global_state is not None:
            shared["final_state"] = timestep.final_global_state
        observations, infos = self._report(timestep, extras, **shared)
        return (
            observations,
            dict(zip(agents, self._split(timestep.reward), strict=True)),
            dict(zip(agents, self._split(timestep.terminated), strict=True)),
            dict(zip(agents, self._split(timestep.truncated), strict=True)),
            infos,
        )

    def state(self) -> Array:
        """[N, ...]: the game's own global state, or else the latest observations joined."""
        self.batch._started_runner("state")
        if self._latest is None:
            self._latest = self.batch.reset(mask=np.zeros(self.num_envs, bool))
        if self._latest.global_state is not None:
            return self._latest.global_state
        parts = self._split(self._latest.obs, self._observation_lengths)
        arrays = self.batch._arrays
        with arrays.guard():
            return arrays.xp.concatenate([part.reshape(self.num_envs, -1) for part in parts], 1)

    def _split(self, values: Array, lengths: Sequence[int] = ()) -> Sequence[Array]:
        """A view for each agent, cut to its own length."""
        views = values.unbind(1) if self._is_torch else list(values.swapaxes(0, 1))
        if not lengths:
            return views
        full = values.shape[2]
        return [v if n == full else v[:, :n] for v, n in zip(views, lengths, strict=True)]

    def _report(
        self, timestep: TimeStep, extras: dict[str, Sequence[Array]], **shared: Array
    ) -> tuple[Batches, Infos]:
        """Adds what is known about the next decision to the infos."""
        self._latest = timestep
        observations: Sequence[Any] = self._split(timestep.obs, self._observation_lengths)
        if self.batch._spec.agents_leave or self._some_wait:
            extras["alive"] = self._split(timestep.alive)
            extras["acting"] = self._split(timestep.acting)
        if timestep.action_mask is not None:
            extras["action_mask"] = self._split(timestep.action_mask, self._mask_sizes)
        if self._mask_is_observed:
            int8 = self.batch._arrays.xp.int8
            observations = [
                {"observation": observation, "action_mask": mask.view(int8)}
                for observation, mask in zip(observations, extras["action_mask"], strict=True)
            ]
        infos = {agent: shared.copy() for agent in self.possible_agents}
        for name, views in extras.items():
            for info, view in zip(infos.values(), views, strict=True):
                info[name] = view
        if self._display.render_mode == "human":
            self.render()
        return dict(zip(self.possible_agents, observations, strict=True)), infos

    def _gather(self, actions: Mapping[str, Array]) -> Array:
        """Keeps the actions' dtype, so that the kernel sees a fraction or a huge number."""
        if not isinstance(actions, dict) or actions.keys() != self.action_spaces.keys():
            self._check_names(actions)
            if missing := [agent for agent in self.possible_agents if agent not in actions]:
                raise ValueError(f"{missing[0]!r} has no actions, but a batch needs everyone's")
        columns = [actions[agent] for agent in self.possible_agents]
        libraries = set(map(arrays_of, columns))
        source = libraries.pop()
        if source is None or libraries:
            source, columns = NUMPY, [to_host(column) for column in columns]
        columns = [self._shaped(*pair) for pair in zip(self.possible_agents, columns, strict=True)]
        if source is NUMPY:
            return self._interleave(columns)
        with source.guard():
            if not self._actions_are_alike:
                columns = [self._padded(column, source.xp) for column in columns]
            return source.xp.stack(columns, 1)

    def _shaped(self, agent: str, column: Array) -> Array:
        shape = (self.num_envs, *self.action_spaces[agent].shape)
        if column.shape == shape:
            return column
        if math.prod(shape) == self.num_envs and column.shape in (shape[:1], (self.num_envs, 1)):
            return column.reshape(shape)
        raise ValueError(
            f"The actions of {agent!r} must have shape {shape}, not {tuple(column.shape)}"
        )

    def _padded(self, column: Array, xp: Any) -> Array:
        missing = self._action_shape[2] - column.shape[1]
        # Padding is never read, so any values will do.
        return xp.concatenate([column, *[column[:, :1]] * missing], 1) if missing else column

    def _interleave(self, columns: list[Array]) -> Array:
        """`np.stack` with padding, and with half its overhead."""
        stacked = np.empty(self._action_shape, np.result_type(*{c.dtype for c in columns}))
        for index, column in enumerate(columns):
            if self._actions_are_alike:
                stacked[:, index] = column
            else:
                stacked[:, index] = self._padded(column, np)
        return stacked
