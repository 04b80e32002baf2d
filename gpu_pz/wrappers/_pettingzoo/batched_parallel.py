"""A batch of envs behind PettingZoo's parallel API."""

import math
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import pettingzoo

from gpu_pz import Env, Spec, TimeStep, make, to_numpy
from gpu_pz._choices import allowed_bits
from gpu_pz.wrappers._pettingzoo.base import PettingZooAdapter
from gpu_pz.wrappers._shared.arrays import Array, dtype_name, library_of, on_device, on_device_of
from gpu_pz.wrappers._shared.batch import require_reset
from gpu_pz.wrappers._shared.numpy_default import defaults_to_numpy
from gpu_pz.wrappers._shared.single import known_options

Batches = dict[str, Any]
Infos = dict[str, dict[str, Array]]

_NUMBERS = ("bool", "int", "uint", "float", "bfloat")
_NO_GENERATOR = "A batch has random streams of its own, and no np_random. Use reset(seed=...)."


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
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        if defaults_to_numpy(arguments.get("device"), arguments.get("arrays")):
            arguments["arrays"] = "numpy"

        def build(arguments: dict[str, Any]) -> Env:
            batch = make(id_or_spec, num_envs, **arguments)
            if batch.spec.global_state is None or batch.settings.global_state:
                return batch
            # A game's own global state cannot be put together from its observations.
            batch.close()
            return build({**arguments, "global_state": True})

        super().__init__(build, id_or_spec, render_mode, arguments)
        self.num_envs, self.device = self.batch.num_envs, self.batch.device
        self._is_torch = self.batch.settings.arrays == "torch"
        self._column_shape = (self.num_envs, *self._action_shape[2:])
        self._host_actions = np.empty(self._action_shape, np.int32)
        self._latest: Any = None

    def reset(
        self, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Batches, Infos]:
        """With `options={"reset_mask": mask}`, only the envs where it is true restart."""
        mask = options.get("reset_mask") if options else None
        if self._unplayed_copy and seed is None and mask is None:
            seed = secrets.randbits(63)
        timestep = self.batch.reset(
            seed=seed, mask=mask, options=known_options(self.batch, options)
        )
        self._unplayed_copy = False
        infos: Infos = {agent: {} for agent in self.possible_agents}
        return self._observe(timestep, infos), infos

    def step(
        self, actions: Mapping[str, Array]
    ) -> tuple[Batches, Batches, Batches, Batches, Infos]:
        """Every agent needs an [N, ...] array. Its rows are ignored where it is not acting."""
        stacked = self._stack(actions)
        # Letting go first lets the new arrays take the old ones' memory, which is still in cache.
        self._latest = None
        timestep = self.batch.step(stacked)
        if self._unplayed_copy:
            self._unplayed_copy = False
        rewards, terminations, truncations, infos = {}, {}, {}, {}
        for agent, reward, terminated, truncated, episode_return in zip(
            self.possible_agents,
            self._split(timestep.reward),
            self._split(timestep.terminated),
            self._split(timestep.truncated),
            self._split(timestep.episode_return),
            strict=False,
        ):
            rewards[agent], terminations[agent], truncations[agent] = reward, terminated, truncated
            infos[agent] = {
                "done": timestep.done,
                "episode_length": timestep.episode_length,
                "episode_return": episode_return,
            }
        for name, values in timestep.info.items():
            _add(infos, name, self._split(values))
        if timestep.final_obs is not None:
            rows = self._unpadded(timestep.final_obs, self._observation_lengths)
            _add(infos, "final_obs", self._as_observations(rows) if self._converted else rows)
        if timestep.final_global_state is not None:
            _add(infos, "final_state", [timestep.final_global_state] * len(infos))
        return self._observe(timestep, infos), rewards, terminations, truncations, infos

    def state(self) -> Array:
        """[N, ...]: the game's own global state, or else the latest observations joined."""
        require_reset(self.batch, "state")
        self._settle()
        if self._latest is None:
            self._latest = self.batch.observe()
        if self._latest.global_state is not None:
            return self._latest.global_state
        parts = self._unpadded(self._latest.obs, self._observation_lengths)
        with on_device(self.batch):
            return self.batch.xp.concatenate([part.reshape(self.num_envs, -1) for part in parts], 1)

    @property
    def np_random(self) -> NoReturn:
        raise AttributeError(_NO_GENERATOR)

    @np_random.setter
    def np_random(self, generator: Any) -> None:
        raise AttributeError(_NO_GENERATOR)

    def close(self) -> None:
        self._latest = None
        super().close()

    def _look_again(self) -> None:
        self._latest = None

    def _split(self, values: Array) -> Iterable[Array]:
        """A view for each agent."""
        views: Iterable[Array] = values.unbind(1) if self._is_torch else values.swapaxes(0, 1)
        return views

    def _unpadded(self, values: Array, lengths: Sequence[int]) -> list[Array]:
        full = values.shape[2]
        pairs = zip(lengths, self._split(values), strict=False)
        return [view if length == full else view[:, :length] for length, view in pairs]

    def _as_observations(self, rows: list[Array]) -> list[Any]:
        pairs = zip(self.possible_agents, rows, strict=True)
        return [self.batch.as_observation(agent, own) for agent, own in pairs]

    def _observe(self, timestep: TimeStep, infos: Infos) -> Batches:
        """Also adds what is known about the next decision to the infos."""
        self._latest = timestep
        observations = self._unpadded(timestep.obs, self._observation_lengths)
        if self._converted:
            observations = self._as_observations(observations)
        spec = self.batch.spec
        if spec.agents_leave or spec.agents_wait:
            _add(infos, "alive", self._split(timestep.alive))
            _add(infos, "acting", self._split(timestep.acting))
        if timestep.action_mask is not None:
            self._add_masks(timestep.action_mask, observations, infos)
        if self._display.render_mode == "human":
            self.render()
        return dict(zip(self.possible_agents, observations, strict=True))

    def _add_masks(self, masks: Array, observations: list[Any], infos: Infos) -> None:
        int8 = self.batch.xp.int8
        for index, mask in enumerate(self._unpadded(masks, self._mask_sizes)):
            if not self._mask_sizes[index]:
                continue
            agent = self.possible_agents[index]
            infos[agent]["action_mask"] = mask
            if self._mask_is_observed:
                seen = mask.view(int8)
                if agent in self._bits:
                    with on_device(self.batch):
                        seen = allowed_bits(seen).reshape(self.num_envs, *self._bits[agent])
                observations[index] = {"observation": observations[index], "action_mask": seen}

    def _stack(self, actions: Mapping[str, Array]) -> Array:
        """Keeps the actions' dtype, so that the kernel sees a fraction or a huge number."""
        if not isinstance(actions, dict) or actions.keys() != self.action_spaces.keys():
            self._check_names(actions)
            if missing := [agent for agent in self.possible_agents if agent not in actions]:
                raise ValueError(f"{missing[0]!r} has no actions, but a batch needs everyone's")
        columns = [actions[agent] for agent in self.possible_agents]
        source = library_of(columns[0])
        if source is None or not self._are_regular(columns):
            source, columns = self._made_regular(columns)
        if source is not np:
            with on_device_of(columns[0]):
                return source.stack(columns, 1)
        # np.stack takes twice as long. The step has read host actions by the time it returns.
        stacked = self._host_actions
        if stacked.dtype != columns[0].dtype:
            stacked = self._host_actions = np.empty(self._action_shape, columns[0].dtype)
        for index, column in enumerate(columns):
            stacked[:, index] = column
        return stacked

    def _are_regular(self, columns: list[Array]) -> bool:
        """Whether they can be stacked as they are."""
        kind, dtype, shape = type(columns[0]), columns[0].dtype, self._column_shape
        for column in columns:
            if type(column) is not kind or column.dtype != dtype or column.shape != shape:
                return False
        return self._actions_are_alike

    def _made_regular(self, columns: list[Array]) -> tuple[Any, list[Array]]:
        places = {(library_of(column), str(getattr(column, "device", "cpu"))) for column in columns}
        source, _ = places.pop()
        if source is None or places:
            source, columns = np, [to_numpy(column) for column in columns]
        pairs = zip(self.possible_agents, columns, strict=True)
        with on_device_of(columns[0]):
            columns = [self._padded(agent, column, source) for agent, column in pairs]
        if source is np:
            dtype = np.result_type(*{column.dtype for column in columns})
            columns = [column.astype(dtype, copy=False) for column in columns]
        elif source.__name__ == "torch" and len({column.dtype for column in columns}) > 1:
            # Stacked with half floats, another team's choices would be rounded to them.
            halves = (source.float16, source.bfloat16)
            columns = [column.float() if column.dtype in halves else column for column in columns]
        return source, columns

    def _padded(self, agent: str, column: Array, source: Any) -> Array:
        if not (dtype := dtype_name(column.dtype)).startswith(_NUMBERS):
            raise TypeError(f"The actions of {agent!r} must be integers or floats, not {dtype}")
        shape = (self.num_envs, *self.action_spaces[agent].shape)
        if column.shape != shape:
            one_each = math.prod(shape[1:]) == 1 and column.shape in (shape[:1], (shape[0], 1))
            # skrl leaves out the env axis of a batch of one.
            if not (one_each or (1, *column.shape) == shape):
                raise ValueError(
                    f"The actions of {agent!r} must have shape {shape}, not {tuple(column.shape)}"
                )
            column = column.reshape(shape)
        if shape == self._column_shape:
            return column
        # Padding is never read, so any values will do.
        column = column[:, None] if column.ndim == 1 else column
        padding = [column[:, :1]] * (self._column_shape[1] - column.shape[1])
        return source.concatenate([column, *padding], 1)


def _add(infos: Infos, name: str, views: Iterable[Array]) -> None:
    for info, view in zip(infos.values(), views, strict=False):
        info[name] = view
