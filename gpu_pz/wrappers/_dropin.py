"""Gives a versioned module, such as `simple_tag_v4`, the three names that PettingZoo's have."""

from collections.abc import Callable
from typing import Any

from gpu_pz.wrappers._aec import AECEnv
from gpu_pz.wrappers._batched_parallel import BatchedParallelEnv
from gpu_pz.wrappers._parallel import ParallelEnv


def drop_in(
    module: str,
    *,
    methods: type | None = None,
    aec: type[AECEnv] = AECEnv,
    wrap: Callable[[Any], Any] | None = None,
) -> tuple[Callable[..., Any], Callable[..., Any], Any]:
    """Use it as `env, parallel_env, raw_env = drop_in(__name__)`.

    Args:
        module: The module's name, whose last part is the game's id.
        methods: A mixin for all three forms. It reaches the `gpu_pz.Env` as `self.batch`, and may
            override a method and call `super()`. `max_cycles` is there already.
        aec: A subclass of `AECEnv`, for a game whose original behaves in its own way.
        wrap: Puts PettingZoo's wrappers around what `env` returns.
    """
    env_id = module.rpartition(".")[2]

    def bound(form: type, path: str) -> Any:
        def init(self: Any, **arguments: Any) -> None:
            super(bound_form, self).__init__(env_id, **arguments)

        # Pickle finds a class by its module and its path there.
        members = {"__init__": init, "__module__": module, "__qualname__": path}
        bases = (form,) if methods is None else (methods, form)
        bound_form: Any = type(path.rpartition(".")[2], bases, {**members, "__doc__": form.__doc__})
        return bound_form

    raw_env = bound(aec, "raw_env")
    raw_env._Parallel = bound(ParallelEnv, "raw_env._Parallel")
    raw_env._Batched = bound(BatchedParallelEnv, "raw_env._Batched")

    def env(**arguments: Any) -> Any:
        """One env behind PettingZoo's AEC API."""
        return wrap(raw_env(**arguments)) if wrap else raw_env(**arguments)

    def parallel_env(*, num_envs: int | None = None, **arguments: Any) -> Any:
        """One env behind PettingZoo's parallel API or, with `num_envs`, a batch."""
        if num_envs is None:
            return raw_env._Parallel(**arguments)
        return raw_env._Batched(num_envs=num_envs, **arguments)

    for function in (env, parallel_env):
        function.__module__, function.__qualname__ = module, function.__name__
    return env, parallel_env, raw_env
