"""A batch as a Stable-Baselines3 VecEnv."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import (
    VecEnv,
    VecEnvIndices,
    VecEnvObs,
    VecEnvStepReturn,
)

from gpu_pz import Spec, TimeStep, make, resolve_device, to_numpy
from gpu_pz._learning.horizon import is_terminal
from gpu_pz.options import whole_number
from gpu_pz.wrappers._shared.arrays import Array
from gpu_pz.wrappers._shared.display import Display
from gpu_pz.wrappers._shared.numpy_default import defaults_to_numpy
from gpu_pz.wrappers._shared.slot_attributes import WRAPPER_METHODS, SlotAdapter
from gpu_pz.wrappers._shared.slot_env import SlotEnv

_REQUIRED_SETTINGS = {"autoreset": "same_step", "final_obs": True}
# From here on, SB3's own work for each slot dwarfs a GPU's copies, and DevicePPO gains by one.
_FEWEST_ENVS_FOR_TENSORS = 1024


def _dicts(columns: dict[str, Array]) -> list[dict[str, Any]]:
    """Turns arrays by name into one dict for each slot."""
    hosted = {name: to_numpy(values) for name, values in columns.items()}
    alive, acting = hosted.pop("alive").tolist(), hosted.pop("acting").tolist()
    rows = [
        {"alive": is_alive, "acting": is_acting, "TimeLimit.truncated": False}
        for is_alive, is_acting in zip(alive, acting, strict=True)
    ]
    for name, values in hosted.items():
        for row, value in zip(rows, values.tolist() if values.ndim == 1 else values, strict=True):
            row[name] = value
    return rows


def _one_by_one(obs: Any) -> Iterable[Any]:
    if not isinstance(obs, dict):
        rows: Iterable[Any] = obs
        return rows
    return [dict(zip(obs, parts, strict=True)) for parts in zip(*obs.values(), strict=True)]


class SB3VecEnv(SlotAdapter, VecEnv):
    """Gives each agent of each env a slot. It takes what `gpu_pz.make` takes, and these:

    Args:
        team: Gives slots only to this team or agent, or to a list of them.
        opponents: Plays the others: "random" (the default), a function from their observations to
            their actions, an SB3 model, a `gpu_pz.train.Policy`, a checkpoint, a list of these from
            which each episode draws one, or a dict of any of those by team or agent.
        render_mode: "rgb_array" or "human".
        render_index: The one env to draw.

    Results are NumPy arrays on every device, since SB3 takes nothing else. For the same reason
    observed choices count from 0, and a Dict's Box of no shape has shape (1,).

    Attributes:
        batch: The `gpu_pz.Env`. On a GPU it holds torch tensors unless `arrays` is given. Below
            1,024 envs, `device="auto"` chooses as for `arrays="numpy"`.
        num_envs: The number of slots.
        agents: The agents that have slots. Slot `env * len(agents) + i` is `agents[i]`'s.
    """

    def __init__(
        self,
        id_or_spec: str | Spec,
        num_envs: int = 1,
        *,
        device: Any = "auto",
        arrays: str | None = None,
        team: str | Sequence[str] | None = None,
        opponents: Any = None,
        render_mode: str | None = None,
        render_index: int = 0,
        **settings: Any,
    ) -> None:
        for name, value in _REQUIRED_SETTINGS.items():
            if settings.setdefault(name, value) != value:
                raise ValueError(f"SB3 needs {name}={value!r}, not {settings[name]!r}")
        opponents_on_host = defaults_to_numpy(device, arrays)
        num_envs = whole_number("num_envs", num_envs, low=1)
        if arrays is None and device == "auto" and num_envs < _FEWEST_ENVS_FOR_TENSORS:
            arrays = "numpy"
        elif arrays is None:
            device = resolve_device(device, "torch")
            arrays = "numpy" if device == "cpu" else "torch"
        self.batch = make(id_or_spec, num_envs, device=device, arrays=arrays, **settings)
        self._slots = SlotEnv(self.batch, team, opponents, opponents_on_host, "sb3")
        self.agents = self._slots.agents
        self._display = Display(self.batch, render_mode)
        self._render_index = whole_number("render_index", render_index, 0, self.batch.num_envs - 1)
        self._actions: Any = None
        self._show_attributes()
        self._made_at = time.time()
        super().__init__(self._slots.count, self._slots.observation_space, self._slots.action_space)
        self.metadata = self._display.metadata

    def reset(self) -> VecEnvObs:
        seed, options = self._seeds[0], self._options[0]
        different = any(other != options for other in self._options)
        self._reset_options()
        if different:
            raise ValueError("All envs share their reset options, so give set_options one dict")
        timestep = self._slots.reset(seed, None, options)
        self._reset_seeds()
        self.reset_infos = _dicts(self._slots.decision(timestep))
        obs: VecEnvObs = self._slots.values(to_numpy(self._slots.rows(timestep.obs)))
        return obs

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self._settle()
        slots = self._slots
        try:
            timestep = slots.step(self._actions)
        except ValueError as error:
            if not (self._needs_masks and str(error).startswith("Bad action")):
                raise
            raise ValueError(f"{error} {self._mask_advice}") from None
        if self.render_mode == "human":
            self.render()
        obs, reward = slots.values(to_numpy(slots.rows(timestep.obs))), slots.of(timestep.reward)
        dones = slots.of_env(timestep.done)
        return obs, to_numpy(reward), to_numpy(dones), self._infos(timestep)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions of each slot, as MaskablePPO takes them."""
        if isinstance(self.action_space, spaces.Box):
            raise TypeError("Continuous actions have no mask")
        self._settle()
        mask = self._slots.action_mask(self._slots.latest)
        if mask is None:
            return np.ones((self.num_envs, self._slots.choices[0].sum()), bool)
        return to_numpy(mask).copy()

    def render(self, mode: str | None = None) -> NDArray[Any] | None:
        """Draws one env, where SB3 would tile them all."""
        if mode not in (None, self.render_mode):
            return super().render(mode)
        return self._display.render(self._render_index)

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return [self.batch.render(self._render_index)]

    def close(self) -> None:
        self._slots.forget_latest()
        self._close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Gives one of the game's parameters, or any other attribute, for each slot."""
        if attr_name in self.batch.params:
            values = to_numpy(self.batch.params[attr_name]).copy()
            return list(values[self._envs(indices) % len(values)])
        if attr_name == "action_masks" and isinstance(self.action_space, spaces.Box):
            raise AttributeError("Continuous actions have no action_masks")
        return self._get_in_slots(attr_name, self._slot_list(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Sets a parameter as `batch.params` does, or else an attribute, for these slots."""
        params = self.batch.params
        if attr_name not in params:
            slots = self._slot_list(indices)
            self._set_in_slots(attr_name, slots, [value] * len(slots))
            return
        envs = np.unique(self._envs(indices))
        if len(envs) < self.batch.num_envs:
            values = to_numpy(params[attr_name]).astype(np.float64)
            if len(values) < self.batch.num_envs:
                raise ValueError(f"To set {attr_name} in some envs, pass per_env=[{attr_name!r}]")
            values[envs] = value
            value = values
        params[attr_name] = value
        self._attributes.note_change()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks(*args, **kwargs)
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        if method_name in WRAPPER_METHODS:
            slots = self._slot_list(indices)
            return self._call_wrapper_method(method_name, slots, *args, **kwargs)
        if method_name == "render":
            return [self._display.render(int(env), *args, **kwargs) for env in self._envs(indices)]
        raise AttributeError(
            f"Slots have no method {method_name!r}, only 'action_masks', 'render' and "
            "Gymnasium's for attributes. Use set_attr, or the gpu_pz.Env in `batch`."
        )

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Slots report their episodes as a Monitor does, so evaluation can trust those."""
        return [wrapper_class is Monitor] * len(self._envs(indices))

    @property
    def _needs_masks(self) -> bool:
        """Whether some action in `action_space` can be a fault."""
        if self._slots.continuous:
            return False
        choices = self._slots.choices
        missing = (choices > 0) & (choices < choices.max(axis=0))
        return self.batch.spec.action_mask == "strict" or bool(missing.any())

    @property
    def _mask_advice(self) -> str:
        if self.batch.spec.action_mask == "strict":
            return "This game refuses illegal actions, so train with sb3_contrib's MaskablePPO."
        return (
            "These agents have different numbers of actions, so train one team with team=, or all "
            "with sb3_contrib's MaskablePPO."
        )

    def _slot_list(self, indices: VecEnvIndices) -> list[int]:
        slots: list[int] = np.arange(self.num_envs)[list(self._get_indices(indices))].tolist()
        return slots

    def _envs(self, indices: VecEnvIndices) -> NDArray[np.int64]:
        return np.array(self._slot_list(indices), np.int64) // len(self.agents)

    def _seconds(self) -> float:
        return round(time.time() - self._made_at, 6)

    def _infos(self, timestep: TimeStep) -> list[dict[str, Any]]:
        slots = self._slots
        infos = _dicts(slots.extras(timestep) | slots.decision(timestep))
        terminated, truncated = map(to_numpy, slots.flags(timestep))
        ended = np.flatnonzero(terminated | truncated)
        if not len(ended):
            return infos
        endings = zip(
            ended.tolist(),
            _one_by_one(slots.values(to_numpy(slots.rows(timestep.final_obs))[ended])),
            (~is_terminal(self.batch.spec, terminated, truncated)[ended]).tolist(),
            to_numpy(slots.of(timestep.episode_return))[ended].tolist(),
            to_numpy(slots.of_env(timestep.episode_length))[ended].tolist(),
            strict=True,
        )
        seconds = self._seconds()
        for slot, final_obs, cut_short, total, length in endings:
            info = infos[slot]
            info["terminal_observation"] = final_obs
            info["TimeLimit.truncated"] = cut_short
            info["episode"] = {"r": total, "l": length, "t": seconds}
        return infos
