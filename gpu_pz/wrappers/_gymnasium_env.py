"""One env of a one-agent game behind Gymnasium's API."""

import copy
from typing import Any

import gymnasium
from numpy.typing import NDArray

from gpu_pz import Spec
from gpu_pz._registry import default_options
from gpu_pz.wrappers._display import RENDER_MODES, Display
from gpu_pz.wrappers._single import (
    checked_action,
    generator_for,
    make_single,
    mask_for_sampling,
    reset_single,
)


class GymnasiumEnv(gymnasium.Env[Any, Any]):
    """A seed gives the episode that it gives in the original.

    A game from Gymnasium has no time limit inside, since `gymnasium.make` adds its own. Any other
    keeps the limit that is part of its rules.
    """

    # `gymnasium.make` reads the modes from the class.
    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012

    def __init__(
        self, id_or_spec: str | Spec, *, render_mode: str | None = None, **arguments: Any
    ) -> None:
        self.batch = batch = make_single(id_or_spec, arguments, "gymnasium.make_vec")
        if len(batch.agents) != 1:
            raise ValueError(
                f"{batch._spec.name} has {len(batch.agents)} agents, but a Gymnasium env has one. "
                "Use ParallelEnv or GpuVectorEnv."
            )
        known = default_options(id_or_spec) if isinstance(id_or_spec, str) else {}
        if "max_episode_steps" in known.keys() - batch._origin.options.keys():
            batch.params["time_limit"] = None
        self._display = Display(batch, render_mode)
        self.render_mode, self.metadata = render_mode, self._display.metadata
        self.observation_space = copy.deepcopy(batch.observation_space(batch.agents[0]))
        self.action_space = copy.deepcopy(batch.action_space(batch.agents[0]))
        self._action_shape = (1, 1, *batch._schema.actions.field.shape)
        self._out = batch.empty()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        if seed is None and self._np_random is None:
            seed = self.batch._spec.default_seed
        generator = self.np_random if seed is None else generator_for(seed)
        reset_single(self.batch, generator, seed, options, self._out)
        if seed is not None:
            self._np_random, self._np_random_seed = generator, int(seed)
        return self._report({})

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        values = checked_action(self.batch.agents[0], action, self._action_shape[2:])
        before = self._out.done.item(), self._out.terminated.item(), self._out.truncated.item()
        out = self.batch.step(values.reshape(self._action_shape), self._out)
        if before[0]:
            # A finished env stands still with no flags, which would read as a running episode.
            gymnasium.logger.warn("The episode is over: call reset() before step()")
            out.done[...], out.terminated[...], out.truncated[...] = before
        observation, info = self._report(
            {name: v.item() if v.ndim == 2 else v[0, 0].copy() for name, v in out.info.items()}
        )
        return observation, out.reward.item(), out.terminated.item(), out.truncated.item(), info

    def render(self) -> Any:
        return self._display.render()

    def close(self) -> None:
        self._display.close()
        self.batch.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._np_random is not None:
            self.batch._runner().draw_from(self._np_random)

    def _report(self, info: dict[str, Any]) -> tuple[NDArray[Any], dict[str, Any]]:
        if self._out.action_mask is not None:
            info["action_mask"] = mask_for_sampling(self._out.action_mask[0, 0], self.action_space)
        if self.render_mode == "human":
            self.render()
        return self._out.obs[0, 0].copy(), info
