"""Any game as a BenchMARL task, collected from one batch."""

from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import spaces

import gpu_pz
from gpu_pz import Spec
from gpu_pz._extras import needs_extra
from gpu_pz.options import flag, whole_number

with needs_extra("benchmarl", "The BenchMARL task"):
    import torch
    from benchmarl.environments import TaskClass
    from tensordict import TensorDictBase
    from torchrl.data import Composite
    from torchrl.envs import DTypeCastTransform, EnvBase, Transform

    from gpu_pz.wrappers.torchrl import TorchRLEnv

__all__ = ["BenchMARLTask"]


class _FiniteHorizon(Transform):
    """The time limit is part of the game, so no value may be bootstrapped past it."""

    def __init__(self, groups: list[str]) -> None:
        super().__init__()
        self.groups = groups

    def _call(self, next_tensordict: TensorDictBase) -> TensorDictBase:
        for node in (next_tensordict, *map(next_tensordict.get, self.groups)):
            node.set("terminated", node.get("done").clone())
        return next_tensordict


class BenchMARLTask(TaskClass):
    """Has a group for each team.

    Args:
        name: A game's id, or a Spec.
        config: The game's options. They also decide whether its actions are continuous.
        global_state: Whether central critics and mixers read it, in place of their group's
            observations. By default they do if the game has one of its own.
        evaluation_steps: The length of an evaluation. By default it is the time limit.
    """

    def __init__(
        self,
        name: str | Spec,
        config: Mapping[str, Any] | None = None,
        *,
        global_state: bool | None = None,
        evaluation_steps: int | None = None,
    ) -> None:
        super().__init__(name.name if isinstance(name, Spec) else name, dict(config or {}))
        self._id_or_spec = name
        self._global_state = None if global_state is None else flag("global_state", global_state)
        if evaluation_steps is not None:
            evaluation_steps = whole_number("evaluation_steps", evaluation_steps, low=1)
        self._evaluation_steps = evaluation_steps
        game = self._game()
        self._length_of_evaluation(game)
        if not (self.supports_discrete_actions() or self.supports_continuous_actions()):
            kinds = dict.fromkeys(str(team.action_space) for team in game.teams)
            raise ValueError(
                f"BenchMARL takes Discrete or Box actions, of one kind for all teams, but "
                f"{game.name} has {' and '.join(kinds)}"
            )

    @staticmethod
    def env_name() -> str:
        return "gpu_pz"

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], EnvBase]:
        game, with_state = self._game(), self._global_state
        if continuous_actions != self.supports_continuous_actions():
            kind = "continuous" if continuous_actions else "discrete"
            raise ValueError(f"With the options {self.config}, {game.name} has no {kind} actions")
        if with_state is None:
            with_state = game.global_state is not None

        def build() -> EnvBase:
            env = TorchRLEnv(game, num_envs, device=device, global_state=with_state)
            # BenchMARL's models want every part to have the same number of axes.
            env._flatten_observations()
            if seed is not None:
                env.set_seed(seed)
            return env

        return build

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """BenchMARL's networks take only floats."""
        transforms: list[Transform] = []
        keys = [(group, "observation") for group in env.group_map]
        for key in (*keys, *["state"] * env.batch.settings.global_state):
            if (dtype := env.full_observation_spec[key].dtype) != torch.float32:
                transforms.append(DTypeCastTransform(dtype, torch.float32, [key], in_keys_inv=[]))
        if env.batch.spec.finite_horizon:
            transforms.append(_FiniteHorizon(list(env.group_map)))
        return transforms

    def supports_continuous_actions(self) -> bool:
        return all(isinstance(team.action_space, spaces.Box) for team in self._game().teams)

    def supports_discrete_actions(self) -> bool:
        return all(isinstance(team.action_space, spaces.Discrete) for team in self._game().teams)

    def max_steps(self, env: EnvBase) -> int:
        return self._length_of_evaluation(env.batch.spec)

    def has_render(self, env: EnvBase) -> bool:
        return env.batch.spec.draw is not None

    @staticmethod
    def render_callback(experiment: Any, env: EnvBase, data: TensorDictBase) -> Any:
        return env.batch.render(0)

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return {name: list(agents) for name, agents in env.group_map.items()}

    def observation_spec(self, env: EnvBase) -> Composite:
        return _of_groups(env, "observation")

    def action_mask_spec(self, env: EnvBase) -> Composite | None:
        return _of_groups(env, "action_mask") if env.batch.spec.action_mask else None

    def info_spec(self, env: EnvBase) -> Composite | None:
        return _of_groups(env, "info") if env.batch.spec.info else None

    def state_spec(self, env: EnvBase) -> Composite | None:
        if not env.batch.settings.global_state:
            return None
        return Composite(state=env.full_observation_spec_unbatched["state"])

    def action_spec(self, env: EnvBase) -> Composite:
        return env.full_action_spec_unbatched

    def _game(self) -> Spec:
        """Made anew each time, since BenchMARL's users change `config` in place."""
        if not isinstance(self._id_or_spec, Spec):
            return gpu_pz.spec(self._id_or_spec, **self.config)
        if self.config:
            raise ValueError(f"A Spec takes no options, but config has {', '.join(self.config)}")
        return self._id_or_spec

    def _length_of_evaluation(self, game: Spec) -> int:
        steps = self._evaluation_steps or game.time_limit
        if steps is None:
            raise ValueError(
                f"{game.name} has no time limit. Pass evaluation_steps, enough for an episode."
            )
        return steps


def _of_groups(env: EnvBase, key: str) -> Composite:
    """One entry of each group, without the env axis."""
    specs = env.full_observation_spec_unbatched
    groups = {name: specs[name] for name in env.group_map}
    return Composite(
        {name: Composite({key: own[key]}, shape=own.shape) for name, own in groups.items()}
    )
