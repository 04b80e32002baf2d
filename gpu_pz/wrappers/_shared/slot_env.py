"""Steps a batch slot by slot. Gymnasium's and SB3's vector adapters are both built on this."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpu_pz import Env, TimeStep
from gpu_pz.wrappers._shared.arrays import Array, dtype_name, library_of, on_device
from gpu_pz.wrappers._shared.batch import require_reset
from gpu_pz.wrappers._shared.opponents import Opponents
from gpu_pz.wrappers._shared.seats import divide_agents
from gpu_pz.wrappers._shared.slots import Form, Slots


class SlotEnv(Slots):
    """The slots of every agent, or of some whose opponents and partners play by themselves.

    An env's slots end together. `opponents_on_host` gives the opponents' policies NumPy arrays.
    """

    def __init__(
        self,
        batch: Env,
        team: Any,
        opponents: Any,
        opponents_on_host: bool = False,
        form: Form = "declared",
    ) -> None:
        learners, seats = divide_agents(batch, team, opponents)
        super().__init__(batch, learners, form)
        self._opponents = Opponents(batch, seats, opponents_on_host) if seats else None
        self._joint_shape = (batch.num_envs, len(self.agents), *self.action_shape[1:])
        self._latest: TimeStep | None = None

    @property
    def latest(self) -> TimeStep:
        """What the last reset or step returned, or the same decision if a step was refused.

        With no opponents to read them, NormalizeObservation writes over a step's observations.
        """
        if self._latest is None:
            require_reset(self.batch, "asking for a step or its legal actions")
            self._latest = self.batch.observe()
        return self._latest

    def forget_latest(self) -> None:
        self._latest = None
        if self._opponents:
            self._opponents.look_again()

    def envs_of(self, mask: Any) -> Array:
        """The envs that have a slot in `mask`."""
        mask = self.batch.asarray(mask, (self.count,), name="reset_mask")
        if dtype_name(mask.dtype) != "bool":
            raise TypeError(f"reset_mask must hold bools, not {dtype_name(mask.dtype)}")
        with on_device(self.batch):
            return mask.reshape(-1, len(self.agents)).any(1)

    def reset(self, seed: Any, mask: Any, options: Mapping[str, Any] | None) -> TimeStep:
        """`mask` has a value for each slot, and a list of seeds one for each slot or each env."""
        if np.shape(seed) == (self.count,):
            seed = seed[:: len(self.agents)]
        envs = None if mask is None else self.envs_of(mask)
        first_time = not self.batch.started
        self._latest = self.batch.reset(seed=seed, mask=envs, options=options)
        if self._opponents:
            self._opponents.after_reset(seed, envs, first_time)
        return self._latest

    def step(self, actions: Any) -> TimeStep:
        if self._opponents:
            joint = self._opponents.joint_actions(self.latest, self, actions)
        else:
            actions = actions if library_of(actions) else np.asarray(actions)
            if actions.shape != self.action_shape:
                raise ValueError(
                    f"actions must have shape {self.action_shape}, not {tuple(actions.shape)}: "
                    "there is one slot for each agent of each env"
                )
            joint = actions.reshape(self._joint_shape)
        # Letting go first lets the new arrays take the old ones' memory, which is still in cache.
        self._latest = None
        self._latest = self.batch.step(joint)
        if self._opponents:
            self._opponents.after_step(self._latest)
        return self._latest

    def flags(self, timestep: TimeStep) -> tuple[Array, Array]:
        """Terminated and truncated. An agent that left reports it only when its env is done."""
        terminated, truncated = self.of(timestep.terminated), self.of(timestep.truncated)
        if self.batch.spec.agents_leave:
            with on_device(self.batch):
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
