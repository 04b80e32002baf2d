"""A batch as a Gymnasium VectorEnv."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gpu_pz import Spec, TimeStep, default_options, make
from gpu_pz.options import one_of, step_limit, whole_number
from gpu_pz.wrappers._shared.arrays import Array, on_device
from gpu_pz.wrappers._shared.display import RENDER_MODES, Display
from gpu_pz.wrappers._shared.numpy_default import defaults_to_numpy
from gpu_pz.wrappers._shared.slot_attributes import WRAPPER_METHODS, SlotAdapter
from gpu_pz.wrappers._shared.slot_env import SlotEnv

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


class GpuVectorEnv(SlotAdapter, VectorEnv[Array, Array, Array]):
    """Gives each agent of each env a slot. It takes what `gpu_pz.make` takes, and these:

    Args:
        autoreset_mode: As in Gymnasium, and by default NEXT_STEP.
        team: Gives slots only to this team or agent, or to a list of them.
        opponents: Plays the others: "random" (the default), a function from their observations to
            their actions, an SB3 model, a `gpu_pz.train.Policy`, a checkpoint, a list of these from
            which each episode draws one, or a dict of any of those by team or agent.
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
    _generator_is_new = False

    def __init__(
        self,
        id_or_spec: str | Spec,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str | None = None,
        team: str | Sequence[str] | None = None,
        opponents: Any = None,
        render_mode: str | None = None,
        render_index: int | None = None,
        **settings: Any,
    ) -> None:
        mode = _autoreset_mode(autoreset_mode, settings.get("autoreset"))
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

        self._display = Display(self.batch, render_mode)
        if render_index is not None:
            render_index = whole_number("render_index", render_index, high=self.batch.num_envs - 1)
        self._render_index = render_index
        self.metadata = self._display.metadata
        self.metadata["autoreset_mode"] = mode
        self._show_attributes()

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return _MODES[self.batch.settings.autoreset]

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode | str) -> None:
        if _autoreset_mode(mode) is not self.autoreset_mode:
            raise AttributeError("autoreset_mode cannot be changed. Make a new env with it.")

    @property
    def np_random(self) -> np.random.Generator:
        """One that is assigned seeds the next reset that has no seed or mask."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._generator_is_new = generator, -1, True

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
        mask, key = options.pop("reset_mask", None), seed
        if self._generator_is_new and seed is None and mask is None:
            key = int(self.np_random.integers(2**63))
        timestep = self._slots.reset(key, mask, options)
        if mask is None:
            self._generator_is_new = False
        if isinstance(seed, int):
            super().reset(seed=seed)
        if self.render_mode == "human":
            self.render()
        info = _with_masks(self._slots.decision(timestep), self._every_slot())
        return self._slots.observations(timestep.obs), info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._attributes.pending:
            self._settle()
        slots = self._slots
        timestep = slots.step(actions)
        terminated, truncated = slots.flags(timestep)
        extras = slots.extras(timestep)
        info = _with_masks(extras | slots.decision(timestep), self._every_slot())
        if timestep.final_obs is not None:
            with on_device(self.batch):
                info.update(self._endings(timestep, extras, terminated | truncated))
        if self._display.render_mode == "human":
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

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute's value in each slot, as `SyncVectorEnv` gives it."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or a tuple has a value for each slot. Anything else is the value for all."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"There are {len(values)} values of {name} for {self.num_envs} slots")
        self._set_in_slots(name, range(self.num_envs), values)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each slot's attribute, frame, or result of `set_wrapper_attr` and its kin."""
        slots = range(self.num_envs)
        if name in WRAPPER_METHODS:
            return tuple(self._call_wrapper_method(name, slots, *args, **kwargs))
        if name == "render":
            return self.render(*args, **kwargs) or (None,) * self.num_envs
        if name in ("observation_space", "action_space"):
            name = f"single_{name}"
        if name not in self._attributes.members and callable(getattr(type(self), name, None)):
            raise AttributeError(f"Slots have no method {name!r}. Call it on the whole batch.")
        values = self._get_in_slots(name, slots)
        return tuple(value(*args, **kwargs) if callable(value) else value for value in values)

    def __del__(self) -> None:
        """Gymnasium 1.1 would close here, even a half-made env or a `batch` still in use."""

    def close_extras(self, **kwargs: Any) -> None:
        self._slots.forget_latest()
        self._close()

    def _every_slot(self) -> Array:
        batch = self.batch
        kind = batch.settings.arrays
        if kind == "numpy":
            mask = np.empty(self.num_envs, _BOOL)
            mask.fill(True)
            return mask
        xp = batch.xp
        if kind == "torch":
            return xp.ones(self.num_envs, dtype=xp.bool, device=batch.device)
        with on_device(batch):
            # Cheaper than CuPy's `ones`, which launches a kernel.
            on_gpu = xp.ndarray(self.num_envs, _BOOL)
            on_gpu.data.memset_async(1, self.num_envs)
        return on_gpu

    def _endings(self, timestep: TimeStep, extras: dict[str, Array], done: Array) -> dict[str, Any]:
        """Dense and present at every step, since asking whether anything ended would wait."""
        endings = {
            "final_obs": self._slots.observations(timestep.final_obs),
            "final_info": _with_masks(extras, done),
        }
        if timestep.final_global_state is not None:
            endings["final_global_state"] = self._slots.of_env(timestep.final_global_state)
        return _with_masks(endings, done)
