"""A batch as a Gymnasium VectorEnv."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gpu_pz._arrays import Array
from gpu_pz._checks import one_of, step_limit, whole_number
from gpu_pz._make import make
from gpu_pz._registry import default_options
from gpu_pz._spec import Spec
from gpu_pz._timestep import TimeStep
from gpu_pz.wrappers._display import RENDER_MODES, Display
from gpu_pz.wrappers._numpy_default import defaults_to_numpy
from gpu_pz.wrappers._slot_env import SlotEnv

_MODES = {name: mode for mode in AutoresetMode for name in (mode.name.lower(), mode.value)}
_MOST_FRAMES = 256
_BOOL = np.dtype(bool)


def _autoreset_mode(*given: Any) -> AutoresetMode:
    """The one mode that Gymnasium's argument and `make`'s name, in either's spelling."""
    names = [getattr(mode, "value", mode) for mode in given if mode is not None]
    modes = {_MODES[one_of("autoreset mode", name, _MODES)] for name in names}
    if len(modes) > 1:
        raise ValueError("autoreset_mode and autoreset disagree; pass only one of them")
    return modes.pop() if modes else AutoresetMode.NEXT_STEP


def _with_masks(values: dict[str, Any], mask: Array) -> dict[str, Any]:
    for name in list(values):
        values["_" + name] = mask
    return values


class GpuVectorEnv(VectorEnv[Array, Array, Array]):
    """Gives each agent of each env a slot. It takes what `gpu_pz.make` takes, and these:

    Args:
        autoreset_mode: As in Gymnasium, and by default NEXT_STEP.
        team: Gives slots to this team only.
        opponents: Plays the other teams: "random" (the default), a function from a team's
            observations to its actions, an SB3 model, or a dict of those by team.
        render_mode: "rgb_array" or "human".
        render_index: The one env to draw. By default "rgb_array" draws all and "human" the first.
        max_episode_steps: The time limit, whatever the game calls it.

    Attributes:
        batch: The `gpu_pz.Env`.
        num_envs: The number of slots.
        agents: The agents that have slots. Slot `env * len(agents) + i` is `agents[i]`'s.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        id_or_spec: str | Spec,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str | None = None,
        team: str | None = None,
        opponents: Any = None,
        render_mode: str | None = None,
        render_index: int | None = None,
        **settings: Any,
    ) -> None:
        mode = self.autoreset_mode = _autoreset_mode(autoreset_mode, settings.get("autoreset"))
        settings["autoreset"] = mode.name.lower()
        settings.setdefault("final_obs", mode is AutoresetMode.SAME_STEP)
        if defaults_to_numpy(settings.get("device"), settings.get("arrays")):
            settings["arrays"] = "numpy"
        own_options = default_options(id_or_spec) if isinstance(id_or_spec, str) else {}
        sets_limit = "max_episode_steps" in settings.keys() - own_options.keys()
        limit = settings.pop("max_episode_steps") if sets_limit else None

        self.batch = make(id_or_spec, num_envs, **settings)
        if sets_limit:
            self.batch.params["time_limit"] = step_limit("max_episode_steps", limit)
        self._slots = SlotEnv(self.batch, team, opponents)
        self.num_envs, self.agents = self._slots.count, self._slots.agents
        self.single_observation_space = self._slots.observation_space
        self.single_action_space = self._slots.action_space

        self.render_mode, self._display = render_mode, Display(self.batch, render_mode)
        if render_index is not None:
            render_index = whole_number("render_index", render_index, high=self.batch.num_envs - 1)
        self._render_index = render_index
        self.metadata = {**self._display.metadata, "autoreset_mode": mode}

    # Built on first use: a large batch's bounds can take more memory than its state.
    @functools.cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    @functools.cached_property
    def action_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        slots = self._slots
        if not slots.ragged:
            return batch_space(self.single_action_space, self.num_envs)
        choices = np.tile(np.maximum(slots.choices, 1), (self.batch.num_envs, 1))
        return spaces.MultiDiscrete(choices.reshape(slots.action_shape))

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Resets every env, or those with a slot in `options["reset_mask"]`."""
        options = dict(options or {})
        timestep = self._slots.reset(seed, options.pop("reset_mask", None), options)
        if isinstance(seed, int):
            super().reset(seed=seed)
        if self.render_mode == "human":
            self.render()
        info = _with_masks(self._slots.decision(timestep), self._every_slot())
        return self._slots.observations(timestep.obs), info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        slots = self._slots
        timestep = slots.step(actions)
        terminated, truncated = slots.flags(timestep)
        extras = slots.extras(timestep)
        info = _with_masks(extras | slots.decision(timestep), self._every_slot())
        if timestep.final_obs is not None:
            with self.batch._arrays.guard():
                info.update(self._endings(timestep, extras, terminated | truncated))
        if self.render_mode == "human":
            self.render()
        obs, reward = slots.observations(timestep.obs), slots.of(timestep.reward)
        return obs, reward, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        """One frame for each slot, as Gymnasium asks. An env's slots share theirs."""
        if self._render_index is not None or self.render_mode != "rgb_array":
            frame = self._display.render(self._render_index or 0)
            return None if frame is None else (frame,) * self.num_envs
        if self.batch.num_envs > _MOST_FRAMES:
            raise ValueError(
                f"render() draws at most {_MOST_FRAMES} envs, not {self.batch.num_envs:,}. "
                "Pass render_index= to draw one of them."
            )
        frames = [self._display.render(index) for index in range(self.batch.num_envs)]
        return tuple(frame for frame in frames for _ in self.agents)

    def __del__(self) -> None:
        """Gymnasium 1.1 would close here, even a half-made env or a `batch` still in use."""

    def close_extras(self, **kwargs: Any) -> None:
        self._display.close()
        self.batch.close()

    def _every_slot(self) -> Array:
        arrays = self.batch._arrays
        mask = arrays.empty((self.num_envs,), _BOOL)
        if arrays.kind == "cupy":
            # Cheaper than CuPy's `fill`, which launches a kernel.
            with arrays.guard():
                mask.data.memset_async(1, self.num_envs)
        elif arrays.kind == "torch":
            mask.fill_(True)
        else:
            mask.fill(True)
        return mask

    def _endings(self, timestep: TimeStep, extras: dict[str, Array], done: Array) -> dict[str, Any]:
        """Dense and present at every step, since asking whether anything ended would wait."""
        endings = {
            "final_obs": self._slots.observations(timestep.final_obs),
            "final_info": _with_masks(extras, done),
        }
        if timestep.final_global_state is not None:
            endings["final_global_state"] = self._slots.of_env(timestep.final_global_state)
        return _with_masks(endings, done)
