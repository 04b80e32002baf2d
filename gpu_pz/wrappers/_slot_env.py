"""Steps a batch slot by slot. Gymnasium's and SB3's vector adapters are both built on this."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpu_pz._arrays import Array, arrays_of
from gpu_pz._checks import one_of
from gpu_pz._env import Env
from gpu_pz._timestep import TimeStep
from gpu_pz.wrappers._opponents import Opponents
from gpu_pz.wrappers._slots import Slots, take_array


class SlotEnv(Slots):
    """The slots of every agent, or of one team whose opponents play by themselves.

    An env's slots end together. `opponents_on_host` gives the opponents' policies NumPy arrays.
    """

    def __init__(
        self, batch: Env, team: str | None, opponents: Any, opponents_on_host: bool = False
    ) -> None:
        teams = batch._schema.teams
        if team is not None:
            one_of("team", team, batch.teams)
        others = [other for other in teams if team not in (None, other.name)]
        if opponents is not None and not others:
            raise ValueError(
                "Nobody is left for opponents to play. Pass team= to expose one team of several; "
                f"{batch._spec.name} has {', '.join(batch.teams)}."
            )
        super().__init__(batch, [own for own in teams if team in (None, own.name)])
        self._opponents = Opponents(batch, others, opponents, opponents_on_host) if others else None
        self._joint_shape = (batch.num_envs, len(self.agents), *self.action_shape[1:])
        self._latest: TimeStep | None = None

    @property
    def latest(self) -> TimeStep:
        """What the last reset or step returned, or the same decision if a step was refused."""
        if self._latest is None:
            self.batch._started_runner("asking for a step or its legal actions")
            self._latest = self.batch._current_timestep()
        return self._latest

    def envs_of(self, mask: Any) -> Array:
        """The envs that have a slot in `mask`."""
        arrays = self.batch._arrays
        mask = take_array("reset_mask", mask, (self.count,), arrays)
        if arrays.dtype_name(mask) != "bool":
            raise TypeError(f"reset_mask must hold bools, not {arrays.dtype_name(mask)}")
        with arrays.guard():
            return mask.reshape(-1, len(self.agents)).any(1)

    def reset(self, seed: Any, mask: Any, options: Mapping[str, Any] | None) -> TimeStep:
        """`mask` has a value for each slot, and a list of seeds one for each slot or each env."""
        if np.shape(seed) == (self.count,):
            seed = seed[:: len(self.agents)]
        envs = None if mask is None else self.envs_of(mask)
        self._latest = self.batch.reset(seed=seed, mask=envs, options=options)
        return self._latest

    def step(self, actions: Any) -> TimeStep:
        if self._opponents:
            joint = self._opponents.joint_actions(self.latest, self, actions)
        else:
            actions = actions if arrays_of(actions) else np.asarray(actions)
            if actions.shape != self.action_shape:
                raise ValueError(
                    f"actions must have shape {self.action_shape}, not {tuple(actions.shape)}: "
                    "there is one slot for each agent of each env"
                )
            joint = actions.reshape(self._joint_shape)
        # Letting go first lets the new arrays take the old ones' memory, which is still in cache.
        self._latest = None
        self._latest = self.batch.step(joint)
        return self._latest

    def flags(self, timestep: TimeStep) -> tuple[Array, Array]:
        """Terminated and truncated. An agent that left reports it only when its env is done."""
        terminated, truncated = self.of(timestep.terminated), self.of(timestep.truncated)
        if self.batch._spec.agents_leave:
            with self.batch._arrays.guard():
                terminated = self.of_env(timestep.done) & (terminated | ~truncated)
        return terminated, truncated

    def extras(self, timestep: TimeStep) -> dict[str, Array]:
        """The game's own info about the step taken."""
        return {name: self.of(values) for name, values in timestep.info.items()}

    def decision(self, timestep: TimeStep) -> dict[str, Array]:
        """What there is to know about the next decision, besides the observations."""
        info = {"alive": self.of(timestep.alive), "acting": self.of(timestep.acting)}
        if (mask := self.action_mask(timestep)) is not None:
            info["action_mask"] = mask
        if timestep.global_state is not None:
            info["global_state"] = self.of_env(timestep.global_state)
        return info
