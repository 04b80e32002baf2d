"""Gives a versioned module, such as `simple_tag_v4`, the three names that PettingZoo's have."""

from collections.abc import Callable
from typing import Any

import pettingzoo

from gpu_pz import default_options
from gpu_pz.wrappers._pettingzoo.aec import AECEnv
from gpu_pz.wrappers._pettingzoo.batched_parallel import BatchedParallelEnv
from gpu_pz.wrappers._pettingzoo.parallel import ParallelEnv


def _by_name(env_id: str, values: tuple[Any, ...], render_mode_after: str | None) -> dict[str, Any]:
    if not values:
        return {}
    names = list(default_options(env_id))
    if render_mode_after is None:
        raise TypeError(f"{env_id} takes its options by keyword, such as {names[0]}=")
    names.insert(names.index(render_mode_after) + 1, "render_mode")
    if len(values) > len(names):
        raise TypeError(f"{env_id} takes at most {len(names)} options, not {len(values)}")
    return dict(zip(names, values, strict=False))


def drop_in(
    module: str,
    *,
    methods: type = object,
    aec: type[AECEnv] = AECEnv,
    wrap: Callable[[Any], Any] | None = None,
    render_mode_after: str | None = None,
) -> tuple[Callable[..., Any], Callable[..., Any], Any]:
    """Use it as `env, parallel_env, raw_env = drop_in(__name__)`.

    Args:
        module: The module's name, whose last part is the game's id.
        methods: A mixin for all three forms. It reaches the `gpu_pz.Env` as `self.batch`, and may
            override a method and call `super()`. `max_cycles` is there already.
        aec: A subclass of `AECEnv`, for a game whose original behaves in its own way.
        wrap: Puts PettingZoo's wrappers around what `env` returns.
        render_mode_after: For an original that takes its options by position too, the one that
            `render_mode` follows.
    """
    env_id = module.rpartition(".")[2]

    class OfThisGame(methods):
        def __init__(self, *values: Any, **arguments: Any) -> None:
            super().__init__(env_id, **_by_name(env_id, values, render_mode_after), **arguments)

    class raw_env(OfThisGame, aec):  # type: ignore[misc, valid-type]
        __doc__ = aec.__doc__

        # skrl knows an env by its direct bases alone.
        class _Parallel(OfThisGame, ParallelEnv, pettingzoo.ParallelEnv):
            __doc__ = ParallelEnv.__doc__

        class _Batched(OfThisGame, BatchedParallelEnv, pettingzoo.ParallelEnv):
            __doc__ = BatchedParallelEnv.__doc__

    def env(*values: Any, **arguments: Any) -> Any:
        """One env behind PettingZoo's AEC API."""
        return wrap(raw_env(*values, **arguments)) if wrap else raw_env(*values, **arguments)

    def parallel_env(*values: Any, num_envs: int | None = None, **arguments: Any) -> Any:
        """One env behind PettingZoo's parallel API or, with `num_envs`, a batch."""
        if num_envs is None:
            return raw_env._Parallel(*values, **arguments)
        return raw_env._Batched(*values, num_envs=num_envs, **arguments)

    # Pickle finds each by its module and its path there.
    for made in (env, parallel_env, raw_env, raw_env._Parallel, raw_env._Batched):
        made.__module__, made.__qualname__ = module, made.__qualname__.rpartition("<locals>.")[2]
    return env, parallel_env, raw_env
