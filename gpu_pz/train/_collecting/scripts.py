"""A user's function in an opponent's seat."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gpu_pz import Env
from gpu_pz._learning.opponents import mask_names
from gpu_pz.train._networks.heads import Gaussian, describe, head_for


@dataclass(frozen=True)
class Script:
    """A checkpoint keeps only its `name`."""

    name: str
    function: Callable[..., Any] | None = None

    def __deepcopy__(self, memo: Any) -> "Script":
        return self


class ScriptedActor:
    """Plays as an `Actor` does, for agents like this one."""

    def __init__(self, script: Script, seat: str, agent: str, env: Env) -> None:
        if script.function is None:
            raise ValueError(
                f"{seat!r} was played by the {script.name}, which a checkpoint does not hold. "
                f"Give it again, or another opponent, as in opponents={{{seat!r}: ...}}."
            )
        self._function, self._what = script.function, f"The {script.name}, which plays {seat!r},"
        self._env, self._agent, self._row = env, agent, env.flat_observation_space(agent)
        actions = describe(env.action_space(agent))
        self.head, self._action_shape = head_for(actions), tuple(actions["shape"])
        self._mask_names = mask_names(self._function)

    def blank_memory(self, *leading: int) -> Tensor | None:
        return None

    def over_steps(
        self,
        observations: Tensor,
        wanted: Tensor | None,
        legal: Tensor | None,
        noise: Tensor,
        actions: Tensor,
        log_probs: Tensor | None,
        memory: Tensor | None = None,
    ) -> Callable[[int], None]:
        def rows(array: Tensor, width: int) -> Tensor:
            return array[..., :width].flatten(0, 1).clone()  # The function may write to them.

        def act(t: int) -> None:
            seen = rows(observations[t], self._row.low.size).view(-1, *self._row.shape)
            observed = self._env.as_observation(self._agent, seen)
            masks = None if legal is None else rows(legal[t], self.head.outputs)
            with torch.no_grad():
                chosen = self._function(observed, **dict.fromkeys(self._mask_names, masks))
            actions[t] = self._checked(chosen, seen).reshape(actions.shape[1:])

        return act

    def _checked(self, chosen: Any, seen: Tensor) -> Tensor:
        expected = len(seen), *self._action_shape
        wrong = f"{self._what} must give actions of shape {expected}, not"
        try:
            found = torch.as_tensor(chosen)
        except (RuntimeError, TypeError, ValueError) as error:
            raise TypeError(f"{wrong} {reprlib.repr(chosen)}") from error
        if found.shape != expected:
            raise ValueError(f"{wrong} shape {tuple(found.shape)}")
        if found.is_floating_point() and not isinstance(self.head, Gaussian):
            raise TypeError(f"{self._what} must give whole numbers, not {found.dtype}")
        return found.to(seen.device)
