"""One env of a one-agent game behind Gymnasium's API."""

import copy
from typing import Any

import gymnasium

from gpu_pz import Spec, TimeStep, default_options
from gpu_pz._choices import mask_for_sampling
from gpu_pz.wrappers._shared.adapter import Adapter, observe_into
from gpu_pz.wrappers._shared.display import RENDER_MODES, Display
from gpu_pz.wrappers._shared.observations import is_its_row, one_observation
from gpu_pz.wrappers._shared.single import (
    checked_action,
    one_env,
    reset_single,
)


class GymnasiumEnv(Adapter, gymnasium.Env[Any, Any]):
    """A seed gives the episode that it gives in the original.

    A game from Gymnasium has no time limit inside, since `gymnasium.make` adds its own. Any other
    keeps the limit that is part of its rules.
    """

    # `gymnasium.make` reads the modes from the class.
    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012
    _converts = False

    def __init__(
        self, id_or_spec: str | Spec, *, render_mode: str | None = None, **arguments: Any
    ) -> None:
        self.batch = batch = one_env(id_or_spec, arguments, "gymnasium.make_vec")
        if len(batch.agents) != 1:
            raise ValueError(
                f"{batch.spec.name} has {len(batch.agents)} agents, but a Gymnasium env has one. "
                "Use ParallelEnv or GpuVectorEnv."
            )
        known = default_options(id_or_spec) if isinstance(id_or_spec, str) else {}
        if "max_episode_steps" in known.keys() - batch.options.keys():
            batch.params["time_limit"] = None
        self._display = Display(batch, render_mode)
        self.metadata = self._display.metadata
        self.observation_space = copy.deepcopy(batch.observation_space(batch.agents[0]))
        self.action_space = copy.deepcopy(batch.action_space(batch.agents[0]))
        self._action_shape = batch.action_shape
        self._converts = not is_its_row(batch, batch.agents[0])
        self._out = batch.empty()
        self._show_attributes()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._settle()
        if seed is None and self._np_random is None:
            seed = self.batch.spec.default_seed
        current = self.np_random if seed is None else None
        generator = reset_single(self.batch, current, seed, options, self._out)
        if seed is not None:
            self._np_random, self._np_random_seed = generator, int(seed)
        self._attributes.follow("step", "episode")
        info: dict[str, Any] = {}
        return self._report(self._out, info), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch, out, attributes, shape = self.batch, self._out, self._attributes, self._action_shape
        values = checked_action(batch.spec, batch.agents[0], action, shape[2:])
        if attributes.pending:
            self._settle()
        ending = out.done.item() and (True, out.terminated.item(), out.truncated.item())
        batch.step(values.reshape(shape), out)
        if attributes.pending:
            attributes.follow("step")
        if ending:
            # A finished env stands still with no flags, which would read as a running episode.
            gymnasium.logger.warn("The episode is over: call reset() before step()")
            out.done[...], out.terminated[...], out.truncated[...] = ending
        info = {}
        for name, extra in out.info.items():
            info[name] = extra.item() if extra.ndim == 2 else extra[0, 0].copy()
        observation = self._report(out, info)
        return observation, out.reward.item(), out.terminated.item(), out.truncated.item(), info

    def render(self) -> Any:
        self._settle()
        return self._display.render()

    def close(self) -> None:
        self._close()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """An absent attribute is refused here, or the outermost wrapper would keep it unused."""
        return super().set_wrapper_attr(name, value, force=force or name in self._game_names)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._np_random is not None:
            self.batch.generator = self._np_random

    def _look_again(self) -> None:
        observe_into(self.batch, self._out)

    def _report(self, out: TimeStep, info: dict[str, Any]) -> Any:
        """Gives the observation, and adds any mask to `info`."""
        if out.action_mask is not None:
            info["action_mask"] = mask_for_sampling(out.action_mask[0, 0], self.action_space)
        if self._display.render_mode == "human":
            self.render()
        row = out.obs[0, 0].copy()
        return one_observation(self.batch, self.batch.agents[0], row) if self._converts else row
