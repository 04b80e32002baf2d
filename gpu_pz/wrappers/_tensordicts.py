"""Between a batch's arrays and TorchRL's tensordicts, which have a group for each team.

A call into torch costs a microsecond or more, and a step of the game perhaps a hundred, so whatever
can be is worked out beforehand.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from gymnasium import spaces
from tensordict import TensorDict, TensorDictBase, is_tensor_collection
from torch import Tensor

from gpu_pz import Env, TimeStep
from gpu_pz.wrappers._shared.slots import Slots, join_actions


class _Group(NamedTuple):
    name: str
    slots: Slots
    shape: torch.Size
    action_shape: tuple[int, ...]
    # The lengths of the entries that the batch pads for another team's sake.
    unpadded: dict[str, int]
    # Whether its observations are anything but rows, and whether only other teams have a mask.
    converts: bool
    lacks_mask: bool
    # The entries that are tensordicts themselves.
    nested: tuple[str, ...]


class TensorDictLayout:
    def __init__(self, batch: Env, teams: Mapping[str, Slots]) -> None:
        self._batch, self._agents_leave = batch, batch.spec.agents_leave
        self._shape, self._device = torch.Size([batch.num_envs]), torch.device(batch.device)
        self._sizes = [len(slots.agents) for slots in teams.values()]
        lengths = {name: _lengths(slots) for name, slots in teams.items()}
        self._groups = []
        for name, slots in teams.items():
            shape = torch.Size([batch.num_envs, len(slots.agents)])
            unpadded = {
                key: length
                for key, length in lengths[name].items()
                if any(length < other.get(key, 0) for other in lengths.values())
            }
            action_shape = (*shape, *slots.action_shape[1:])
            lacks_mask = slots.continuous and bool(batch.spec.action_mask)
            nested = ("info",) * bool(batch.spec.info)
            nested += ("observation",) * isinstance(slots.observation_space, spaces.Dict)
            self._groups.append(
                _Group(
                    name, slots, shape, action_shape, unpadded, slots.converts, lacks_mask, nested
                )
            )

    def actions(self, joint: Tensor, spec: Any) -> TensorDict:
        """The whole batch's actions by group, with the dtypes of TorchRL's action `spec`."""
        root = {}
        for group in self._groups:
            (own,) = group.slots.views(group.slots.action_columns(joint), group.action_shape[2:])
            action = own.to(spec[group.name, "action"].dtype)
            root[group.name] = self._tensordict({"action": action}, group.shape)
        return self._tensordict(root, self._shape)

    def joint_actions(self, tensordict: TensorDictBase) -> Tensor:
        given, kinds = [], set()
        for group in self._groups:
            actions = tensordict[group.name, "action"]
            if actions.shape != group.action_shape:
                raise ValueError(
                    f"({group.name!r}, 'action') must have shape {group.action_shape}, not "
                    f"{tuple(actions.shape)}. Discrete actions are indices, not one-hot."
                )
            given.append(actions.detach() if actions.requires_grad else actions)
            kinds.add((actions.dtype, actions.device, group.action_shape[2:]))
        if len(kinds) == 1:
            return torch.cat(given, 1).to(self._device) if len(given) > 1 else given[0]
        pairs = zip(self._groups, given, strict=True)
        moves = [move for group, actions in pairs for move in group.slots.moves(actions)]
        joint: Tensor = join_actions(self._batch, moves)
        return joint

    def outputs(self, timestep: TimeStep, with_rewards: bool) -> TensorDict:
        """It takes the arrays over: nobody else may keep `timestep`."""
        root, arrays = self._flags(timestep)
        if timestep.global_state is not None:
            root["state"] = timestep.global_state
        if with_rewards:
            arrays["reward"] = timestep.reward.unsqueeze(2)
        arrays.update(observation=timestep.obs, mask=timestep.acting, alive=timestep.alive)
        if timestep.action_mask is not None:
            arrays["action_mask"] = timestep.action_mask
        parts = self._by_group(arrays), self._by_group(timestep.info)
        for group, values, extras in zip(self._groups, *parts, strict=True):
            for key, length in group.unpadded.items():
                values[key] = values[key].narrow(2, 0, length)
            if group.converts:
                seen = group.slots.values(values["observation"])
                is_dict = isinstance(seen, dict)
                values["observation"] = self._tensordict(seen, group.shape) if is_dict else seen
            if group.lacks_mask:
                del values["action_mask"]
            if extras:
                values["info"] = self._tensordict(extras, group.shape)
            root[group.name] = self._tensordict(values, group.shape)
        return self._tensordict(root, self._shape)

    def is_plain(self, tensordict: TensorDictBase) -> bool:
        """Whether `following` holds for it once it has been stepped."""
        if type(tensordict) is not TensorDict or tensordict.device != self._device:
            return False
        entries = dict(tensordict.items())
        for group in self._groups:
            own = entries.get(group.name)
            if type(own) is not TensorDict or own.batch_size != group.shape or any(own.names):
                return False
        return "next" not in entries and "_step" not in entries

    def following(self, taken: TensorDictBase) -> TensorDict:
        """TorchRL's `step_mdp`: the entries of "next" but the rewards, over the caller's own."""
        root: dict[Any, Any] = dict(taken.items())
        root.pop("_reset", None)
        after = dict(root.pop("next").items())
        for group in self._groups:
            values, new = dict(root.pop(group.name).items()), after[group.name]
            earlier = {key: values[key] for key in group.nested if key in values}
            values.update(new.items())
            del values["reward"]
            values.pop("_reset", None)
            _copy_nested(values)
            for key, entries in earlier.items():
                values[key] = entries.copy().update(values[key])
            after[group.name] = self._tensordict(values, group.shape)
        _copy_nested(root)
        return self._tensordict(root | after, self._shape)

    def _flags(self, timestep: TimeStep) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The env's, and each agent's. All end in an axis of 1."""
        done = timestep.done.unsqueeze(1)
        terminated, truncated = timestep.terminated.unsqueeze(2), timestep.truncated.unsqueeze(2)
        if self._agents_leave:
            # An agent that left earlier ends again with its env, so no group's episode outlasts it.
            terminated = terminated | (done.unsqueeze(2) & ~truncated)
            ends = done & terminated.all(1), truncated.any(1)
        else:
            ends = torch.select_copy(terminated, 1, 0), torch.select_copy(truncated, 1, 0)
        root = {"done": done, "terminated": ends[0], "truncated": ends[1]}
        each = {"done": terminated | truncated, "terminated": terminated, "truncated": truncated}
        return root, each

    def _by_group(self, arrays: dict[str, Tensor]) -> list[dict[str, Any]]:
        """Views along the agent axis. One call for all groups costs less than a slice for one."""
        if len(self._sizes) == 1:
            return [arrays]
        groups: list[dict[str, Any]] = [{} for _ in self._sizes]
        for key, array in arrays.items():
            # It is safe while nobody has `array`, and the other form refuses `view += with_grad`.
            for index, view in enumerate(array.unsafe_split_with_sizes(self._sizes, 1)):
                groups[index][key] = view
        return groups

    def _tensordict(self, values: dict[Any, Any], shape: torch.Size) -> TensorDict:
        """Unchecked, as TorchRL builds its own: the checks take ten times as long."""
        return TensorDict._new_unsafe(values, shape, self._device, nested=False)


def _copy_nested(values: dict[str, Any]) -> None:
    """The two steps share their tensors, but an entry set in one must not show in the other."""
    for key, value in values.items():
        if type(value) is not Tensor and is_tensor_collection(value):
            values[key] = value.copy()


def _lengths(slots: Slots) -> dict[str, int]:
    shapes = {"observation": slots.row_shape}
    if slots.batch.spec.action_mask and not slots.continuous:
        shapes["action_mask"] = slots.mask_shape
    return {key: shape[0] for key, shape in shapes.items() if shape}
