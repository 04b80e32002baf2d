"""A batch as a TorchRL environment."""

from typing import Any

import numpy as np
from gymnasium import spaces

from gpu_pz._checks import whole_number
from gpu_pz._extras import needs_extra
from gpu_pz._make import make
from gpu_pz._spec import Spec
from gpu_pz._timestep import TimeStep
from gpu_pz.wrappers._display import Display
from gpu_pz.wrappers._slots import Slots, join_actions

with needs_extra("torchrl", "The TorchRL adapter"):
    import torch
    from tensordict import TensorDict, TensorDictBase
    from torchrl.data import (
        Bounded,
        Categorical,
        Composite,
        MultiCategorical,
        TensorSpec,
        Unbounded,
    )
    from torchrl.envs import EnvBase

__all__ = ["TorchRLEnv"]

_REQUIRED_SETTINGS = {"arrays": "torch", "autoreset": "disabled"}
_FLAGS = ("done", "terminated", "truncated")
_ROOT_KEYS = (*_FLAGS, "state", "next", "collector")


def _bools(*shape: int) -> TensorSpec:
    return Categorical(2, torch.Size(shape), dtype=torch.bool)


def _tensor_spec(space: Any, *leading: int) -> TensorSpec:
    shape = torch.Size((*leading, *space.shape))
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n), shape)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategorical(torch.tensor(space.nvec), shape)
    dtype = getattr(torch, str(space.dtype))
    if dtype == torch.bool:
        return _bools(*shape)
    if np.isinf(space.low).all() and np.isinf(space.high).all():
        return Unbounded(shape, dtype=dtype)
    low, high = (torch.tensor(bound).expand(shape) for bound in (space.low, space.high))
    return Bounded(low, high, shape, dtype=dtype)


class TorchRLEnv(EnvBase):
    """Has `batch_size=[num_envs]` and a group for each team. It takes what `gpu_pz.make` takes.

    A group holds "observation", "action", "reward", "mask" (who acts), "alive", the three flags,
    and any "action_mask" and "info". The root holds the env's flags, and "state" with
    `global_state=True`.

    Attributes:
        batch: The `gpu_pz.Env`.
        group_map: Each group's agents.
    """

    def __init__(
        self,
        id_or_spec: str | Spec,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        for name, value in _REQUIRED_SETTINGS.items():
            if settings.setdefault(name, value) != value:
                raise ValueError(f"TorchRL needs {name}={value!r}, not {settings[name]!r}")
        batch = make(id_or_spec, num_envs, **settings)
        if taken := sorted(batch.teams.keys() & set(_ROOT_KEYS)):
            raise ValueError(f"TorchRL has its own use for the key {taken[0]!r}; rename that team")
        super().__init__(device=batch.device, batch_size=(batch.num_envs,))
        self.batch = batch
        self.group_map = {name: list(agents) for name, agents in batch.teams.items()}
        self.render_mode, self._display = render_mode, Display(batch, render_mode)
        self._groups = {team.name: Slots(batch, [team]) for team in batch._schema.teams}
        self._next_seed: int | None = None
        self._declare_specs()
        self.is_closed = False

    def rand_action(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        """Uniformly random legal actions, which the action spec alone could not give."""
        drawn = self.batch.sample_actions()
        tensordict = self._tensordict({}) if tensordict is None else tensordict
        for name, group in self._groups.items():
            actions = drawn[group.action_index].to(self.full_action_spec[name, "action"].dtype)
            tensordict.update(self._tensordict({name: self._group(group, {"action": actions})}))
        return tensordict

    def render(self, index: int = 0) -> Any:
        return self._display.render(index)

    def close(self, *, raise_if_closed: bool = True) -> None:
        self._display.close()
        self.batch.close()
        super().close(raise_if_closed=raise_if_closed)

    def _set_seed(self, seed: int | None) -> None:
        """Takes effect at the next reset of the whole batch."""
        self._next_seed = None if seed is None else whole_number("seed", seed, high=2**64)

    def _reset(self, tensordict: TensorDictBase | None, **kwargs: Any) -> TensorDictBase:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        # A mask of all envs may be the first reset, or the one that a seed is waiting for.
        if mask is None or (
            (self._next_seed is not None or not self.batch._started) and mask.all()
        ):
            timestep = self.batch.reset(seed=self._next_seed, options=kwargs.get("options"))
            self._next_seed = None
        else:
            timestep = self.batch.reset(mask=mask.reshape(-1), options=kwargs.get("options"))
        return self._outputs(timestep, with_rewards=False)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if (stepping := tensordict.get("_step", None)) is not None:
            finished = self.batch._runner().storage.view("engine.finished")
            if not (stepping.reshape(-1) | finished).all():
                raise ValueError('"_step" can leave out only envs whose episode has ended')
        return self._outputs(self.batch.step(self._joint_actions(tensordict)), with_rewards=True)

    def _joint_actions(self, tensordict: TensorDictBase) -> Any:
        given = {name: tensordict[name, "action"].detach() for name in self._groups}
        for name, actions in given.items():
            if actions.shape != (expected := self.full_action_spec[name, "action"].shape):
                raise ValueError(
                    f"({name!r}, 'action') must have shape {tuple(expected)}, not "
                    f"{tuple(actions.shape)}. Discrete actions are indices, not one-hot."
                )
        if len(given) == 1:
            return given.popitem()[1]
        moves = [(group.action_index, given[name]) for name, group in self._groups.items()]
        return join_actions(self.batch, moves)

    def _tensordict(self, values: dict[str, Any]) -> TensorDict:
        return TensorDict(values, self.batch_size, self.device)

    def _group(self, group: Slots, values: dict[str, Any]) -> TensorDict:
        return TensorDict(values, (self.batch.num_envs, len(group.agents)), self.device)

    def _outputs(self, timestep: TimeStep, with_rewards: bool) -> TensorDict:
        done, truncated = timestep.done[:, None], timestep.truncated
        # An agent that left earlier ends again with its env, so no group's episode outlasts it.
        terminated = timestep.terminated | (done & ~truncated)
        flags = {"done": terminated | truncated, "terminated": terminated, "truncated": truncated}
        columns = {**flags, "reward": timestep.reward} if with_rewards else flags
        root = {
            "done": done,
            "terminated": done & terminated.all(1, keepdim=True),
            "truncated": truncated.any(1, keepdim=True),
        }
        if timestep.global_state is not None:
            root["state"] = timestep.global_state
        for name, group in self._groups.items():
            values = {key: column[:, group.span, None] for key, column in columns.items()}
            values["observation"] = timestep.obs[group.observation_index]
            values["mask"] = timestep.acting[:, group.span]
            values["alive"] = timestep.alive[:, group.span]
            if timestep.action_mask is not None:
                values["action_mask"] = timestep.action_mask[group.mask_index]
            if timestep.info:
                extras = {key: extra[:, group.span] for key, extra in timestep.info.items()}
                values["info"] = self._group(group, extras)
            root[name] = self._group(group, values)
        return self._tensordict(root)

    def _declare_specs(self) -> None:
        batch, size = self.batch, self.batch.num_envs
        observations, actions, rewards = {}, {}, {}
        if batch._settings.global_state:
            observations["state"] = _tensor_spec(batch._schema.global_state_space(), size)
        for name, group in self._groups.items():
            shape = (size, len(group.agents))
            seen = {
                "observation": _tensor_spec(group.observation_space, *shape),
                "mask": _bools(*shape),
                "alive": _bools(*shape),
                # In the done spec, an agent's leaving would make collectors split the trajectory.
                **{flag: _bools(*shape, 1) for flag in _FLAGS},
            }
            if batch._spec.action_mask:
                seen["action_mask"] = _bools(*shape, int(group.choices[0].sum()))
            if batch._spec.info:
                extras = {
                    key: Unbounded((*shape, *field.shape), dtype=getattr(torch, str(field.dtype)))
                    for key, field in batch._spec.info.items()
                }
                seen["info"] = Composite(extras, shape=shape)
            observations[name] = Composite(seen, shape=shape)
            actions[name] = Composite(action=_tensor_spec(group.action_space, *shape), shape=shape)
            rewards[name] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        self.full_observation_spec = Composite(observations, shape=(size,))
        self.full_action_spec = Composite(actions, shape=(size,))
        self.full_reward_spec = Composite(rewards, shape=(size,))
        self.full_done_spec = Composite({flag: _bools(size, 1) for flag in _FLAGS}, shape=(size,))
