"""The final states of a rollout's episodes, which a learner needs where time ran out."""

import dataclasses

import torch
from torch import Tensor

from gpu_pz import Env, TimeStep
from gpu_pz.train._unsigned import movable

_NAMES = ("final_obs", "final_global_state")


class Finals:
    """The env writes one at every step, which would store every frame twice.

    An env runs out of time at most once in a `period` as long as its time limit. So for grids and
    frames, the env writes to one place, and each period keeps the state that matters. If the rules
    or a lowered limit cut two episodes in one period, it keeps the later.

    Attributes:
        buffer: For the env to write the rollout into.
        obs, global_state: [periods, envs, ...].
    """

    def __init__(self, env: Env, steps: int) -> None:
        self._steps, self._is_needed = steps, not env.spec.finite_horizon
        self._period = _period_of(env, steps)
        if self._period == 1:
            self.buffer = env.empty(steps + 1)
            after = self.buffer[1:]
            self.obs, self.global_state = after.final_obs, after.final_global_state
            return
        one, periods = env.empty(), -(-steps // self._period)
        self._kept_at = torch.zeros(periods, env.num_envs, dtype=torch.int64, device=env.device)

        def over_steps(name: str, array: Tensor) -> Tensor:
            shape = steps + 1, *array.shape
            return array.expand(shape) if name in _NAMES else array.new_empty(shape)

        arrays = {field.name: getattr(one, field.name) for field in dataclasses.fields(one)}
        self.buffer = TimeStep(
            info={name: over_steps("info", own) for name, own in arrays.pop("info").items()},
            **{name: over_steps(name, own) for name, own in arrays.items() if own is not None},
        )
        self.obs, self.global_state = (
            None if arrays[name] is None else arrays[name].new_zeros((periods, *arrays[name].shape))
            for name in _NAMES
        )

    def keep(self, t: int, after: TimeStep) -> None:
        if self._period == 1 or not self._is_needed:
            return
        is_cut = after.truncated.any(1)
        self._kept_at[t // self._period].masked_fill_(is_cut, t)
        for name, kept in zip(_NAMES, (self.obs, self.global_state), strict=True):
            if kept is not None:
                new, old = movable(getattr(after, name)), movable(kept[t // self._period])
                torch.where(is_cut.view(-1, *[1] * (new.ndim - 1)), new, old, out=old)

    def by_period(self, array: Tensor) -> Tensor:
        """From [T, envs, ...], at the steps whose final states it has. Runs may split the envs."""
        if self._period == 1:
            return array
        rows = self._by_env(array)
        found = rows.gather(0, self._kept_at[..., None].expand(-1, -1, rows.shape[2]))
        return found.view(-1, *array.shape[1:])

    def by_step(self, array: Tensor, before: Tensor) -> Tensor:
        """From [periods, envs, ...]. The state `before` stands in for one that it lacks."""
        if self._period == 1:
            return array
        steps = torch.arange(self._steps, device=array.device)
        periods = steps // self._period
        is_kept = (self._kept_at[periods] == steps[:, None])[..., None]
        found = self._by_env(array)[periods].where(is_kept, self._by_env(before))
        return found.view(array.dtype).view(before.shape)

    def _by_env(self, array: Tensor) -> Tensor:
        return movable(array).reshape(len(array), self._kept_at.shape[1], -1)


def _period_of(env: Env, steps: int) -> int:
    if not _sees_images(env):
        return 1
    if env.spec.finite_horizon:
        return steps
    # The caller may assign each env's own limit at any time.
    return 1 if "time_limit" in env.settings.per_env else min(int(env.params["time_limit"]), steps)


def _sees_images(env: Env) -> bool:
    return any(len(env.flat_observation_space(own[0]).shape) > 1 for own in env.teams.values())
