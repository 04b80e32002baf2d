"""A batch as a TorchRL environment."""

import secrets
from typing import Any

import numpy as np
from gymnasium import spaces

from gpu_pz import Spec, make
from gpu_pz._choices import counts_of
from gpu_pz._extras import needs_extra
from gpu_pz._moved import make_portable
from gpu_pz.options import whole_number
from gpu_pz.wrappers._shared.adapter import Adapter
from gpu_pz.wrappers._shared.batch import teams_of
from gpu_pz.wrappers._shared.display import Display
from gpu_pz.wrappers._shared.slots import Form, Slots

with needs_extra("torchrl", "The TorchRL adapter"):
    import torch
    from tensordict import TensorDictBase
    from torchrl.data import (
        Binary,
        Bounded,
        Categorical,
        Composite,
        MultiCategorical,
        TensorSpec,
        Unbounded,
    )
    from torchrl.envs import EnvBase

    from gpu_pz.wrappers._tensordicts import TensorDictLayout

__all__ = ["TorchRLEnv"]

_REQUIRED_SETTINGS = {"arrays": "torch", "autoreset": "disabled"}
_FLAGS = ("done", "terminated", "truncated")
_ROOT_KEYS = (*_FLAGS, "state", "next", "collector")
# Before TorchRL 0.13, which added this hook, that would break `rollout(break_when_all_done=True)`.
_GROUPS_IN_DONE_SPEC = hasattr(EnvBase, "_post_step_mdp_hooks")


def _bools(*shape: int) -> TensorSpec:
    return Categorical(2, torch.Size(shape), dtype=torch.bool)


def _tensor_spec(space: Any, *leading: int, choice: torch.dtype = torch.int64) -> TensorSpec:
    shape = torch.Size((*leading, *space.shape))
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n), shape, dtype=choice)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategorical(torch.tensor(space.nvec), shape, dtype=choice)
    if isinstance(space, spaces.MultiBinary):
        return Binary(shape=shape, dtype=torch.int8)
    dtype = getattr(torch, str(space.dtype))
    if dtype == torch.bool:
        return _bools(*shape)
    if np.isinf(space.low).all() and np.isinf(space.high).all():
        return Unbounded(shape, dtype=dtype)
    low, high = (torch.tensor(bound).expand(shape) for bound in (space.low, space.high))
    return Bounded(low, high, shape, dtype=dtype)


def _observation_spec(space: Any, *leading: int) -> TensorSpec:
    if isinstance(space, spaces.Dict):
        parts = {name: _observation_spec(part, *leading) for name, part in space.items()}
        return Composite(parts, shape=leading)
    if np.any(getattr(space, "start", 0)):  # TorchRL's categories count from 0.
        last = space.start + (counts_of(space) - 1)
        space = spaces.Box(np.array(space.start), np.array(last), dtype=space.dtype)
    return _tensor_spec(space, *leading, choice=getattr(torch, str(space.dtype)))


class TorchRLEnv(Adapter, EnvBase):
    """Has `batch_size=[num_envs]` and a group for each team. It takes what `gpu_pz.make` takes.

    A group holds "observation", "action", "reward", "mask" (who acts), "alive", the three flags,
    and any "action_mask" and "info". The root holds the env's flags, and "state" with
    `global_state=True`.

    Attributes:
        batch: The `gpu_pz.Env`.
        group_map: Each group's agents.
    """

    # As in the PettingZoo adapters, a copy that is first reset plays episodes of its own.
    _unplayed_copy = False
    _declared_keys: tuple[list[Any], ...] = ()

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
        self._display = Display(batch, render_mode)
        self._next_seed: int | None = None
        self._lay_out("declared")
        self.is_closed = False
        self._show_attributes()

    def rand_action(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        """Uniformly random legal actions, which the action spec alone could not give."""
        drawn = self.batch.sample_actions()
        actions = self._delivered(self._layout.actions(drawn, self.full_action_spec))
        return actions if tensordict is None else tensordict.update(actions)

    def step_and_maybe_reset(
        self, tensordict: TensorDictBase
    ) -> tuple[TensorDictBase, TensorDictBase]:
        """As TorchRL's, but quicker for knowing what a step gives. Unusual cases are left to it."""
        unusual = "_compiled_step_and_maybe_reset" in vars(self) or tensordict.device != self.device
        if unusual or not (self._is_as_declared() and self._layout.is_plain(tensordict)):
            return super().step_and_maybe_reset(tensordict)
        taken = self.step(tensordict)
        return taken, self.maybe_reset(self._layout.following(taken))

    def render(self, index: int = 0) -> Any:
        return self._display.render(index)

    def close(self, *, raise_if_closed: bool = True) -> None:
        self._close()
        super().close(raise_if_closed=raise_if_closed)

    def __del__(self) -> None:
        """TorchRL would close here, and a wait for the device would spoil a graph's capture."""

    def __getstate__(self) -> dict[str, Any]:
        own = {"_unplayed_copy": self.batch.started}
        state = {**EnvBase.__getstate__(self), **self._marks(), **own}
        del state["_layout"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        EnvBase.__setstate__(self, state)
        self._layout = TensorDictLayout(self.batch, self._groups)
        self._show_attributes()

    def _lay_out(self, form: Form) -> None:
        batch = self.batch
        self._groups = {team.name: Slots(batch, [team], form) for team in teams_of(batch)}
        self._layout = TensorDictLayout(batch, self._groups)
        self._declare_specs()

    def _flatten_observations(self) -> None:
        """From now on, each group's "observation" is its unpadded rows of `ts.obs`."""
        if any(group.converts for group in self._groups.values()):
            self._lay_out("flat")

    def _set_seed(self, seed: int | None) -> None:
        """Takes effect at the next reset of the whole batch."""
        self._next_seed = None if seed is None else whole_number("seed", seed, high=2**64)

    def _reset(self, tensordict: TensorDictBase | None, **kwargs: Any) -> TensorDictBase:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        if self._unplayed_copy and self._next_seed is None and (mask is None or mask.all()):
            self._next_seed = secrets.randbits(63)
        self._unplayed_copy = False
        # A mask of all envs may be the first reset, or the one that a seed is waiting for.
        if mask is None or ((self._next_seed is not None or not self.batch.started) and mask.all()):
            timestep = self.batch.reset(seed=self._next_seed, options=kwargs.get("options"))
            self._next_seed = None
        else:
            timestep = self.batch.reset(mask=mask.reshape(-1), options=kwargs.get("options"))
        return self._delivered(self._layout.outputs(timestep, with_rewards=False))

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if self._unplayed_copy:
            self._unplayed_copy = False
        stepping = tensordict.get("_step", None)
        if stepping is not None and not (stepping.reshape(-1) | self.batch.finished).all():
            raise ValueError('"_step" can leave out only envs whose episode has ended')
        timestep = self.batch.step(self._layout.joint_actions(tensordict))
        return self._delivered(self._layout.outputs(timestep, with_rewards=True))

    def _delivered(self, data: TensorDictBase) -> TensorDictBase:
        """`to`, which a collector may call, moves the results and leaves the batch where it is."""
        return data if data.device == self.device else data.to(self.device, non_blocking=False)

    def _post_step_mdp_hooks(
        self, taken: TensorDictBase, following: TensorDictBase
    ) -> tuple[TensorDictBase, TensorDictBase]:
        """A rollout leaves this key in each group of the done spec, and then trips over it."""
        for name in self._groups:
            taken.pop((name, "_neg_step"), None)
        return taken, following

    def _step_proc_data(self, next_tensordict_out: TensorDictBase) -> TensorDictBase:
        """TorchRL looks for flags to add and shapes to mend, and the layout leaves it none."""
        if self.run_type_checks or not self._is_as_declared():
            return super()._step_proc_data(next_tensordict_out)
        return next_tensordict_out

    def _is_as_declared(self) -> bool:
        """A subclass or a changed spec may count on what the shortcuts leave out."""
        same_keys = self._keys() == self._declared_keys and not self.state_keys
        return same_keys and type(self) is TorchRLEnv

    def _keys(self) -> tuple[list[Any], ...]:
        return self.observation_keys, self.done_keys, self.reward_keys

    def _declare_specs(self) -> None:
        batch, size = self.batch, self.batch.num_envs
        observations, actions, rewards = {}, {}, {}
        ends: dict[str, TensorSpec] = {flag: _bools(size, 1) for flag in _FLAGS}
        if batch.settings.global_state:
            observations["state"] = _tensor_spec(batch.global_state_space, size)
        for name, group in self._groups.items():
            shape = (size, len(group.agents))
            seen = {
                "observation": _observation_spec(group.observation_space, *shape),
                "mask": _bools(*shape),
                "alive": _bools(*shape),
                # In the done spec, an agent's leaving would make collectors split the trajectory.
                **{flag: _bools(*shape, 1) for flag in _FLAGS},
            }
            if _GROUPS_IN_DONE_SPEC:
                # This never comes before the env ends. It leads StepCounter to the group's flags.
                ends[name] = Composite(truncated=seen.pop("truncated"), shape=shape)
            if batch.spec.action_mask and not group.continuous:
                seen["action_mask"] = _bools(*shape, int(group.choices[0].sum()))
            if batch.spec.info:
                extras = {
                    key: Unbounded((*shape, *field.shape), dtype=getattr(torch, str(field.dtype)))
                    for key, field in batch.spec.info.items()
                }
                seen["info"] = Composite(extras, shape=shape)
            observations[name] = Composite(seen, shape=shape)
            actions[name] = Composite(action=_tensor_spec(group.action_space, *shape), shape=shape)
            rewards[name] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        self.full_observation_spec = Composite(observations, shape=(size,))
        self.full_action_spec = Composite(actions, shape=(size,))
        self.full_reward_spec = Composite(rewards, shape=(size,))
        self.full_done_spec = Composite(ends, shape=(size,))
        self._declared_keys = tuple(map(list, self._keys()))


make_portable(__name__)
