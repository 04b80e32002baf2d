"""Finds an environment's Spec by its id. A game's module is imported only when it is asked for."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from gpu_pz._checks import one_of, unknown_name
from gpu_pz._pettingzoo_registry import register_with_pettingzoo
from gpu_pz._spec import Spec

Factory = Callable[..., Spec]

_factories: dict[str, Factory | str] = {
    "cartpole_v1": "gpu_pz.envs.cartpole:_spec",
    "hanabi_v5": "gpu_pz.envs.hanabi:_spec",
    "overcooked_v0": "gpu_pz.envs.overcooked:_spec",
    "simple_v3": "gpu_pz.envs.simple:_v3",
    "simple_adversary_v3": "gpu_pz.envs.simple_adversary:_v3",
    "simple_crypto_v3": "gpu_pz.envs.simple_crypto:_v3",
    "simple_formation_v2": "gpu_pz.envs.simple_formation:_v2",
    "simple_line_v2": "gpu_pz.envs.simple_line:_v2",
    "simple_push_v3": "gpu_pz.envs.simple_push:_v3",
    "simple_reference_v3": "gpu_pz.envs.simple_reference:_v3",
    "simple_speaker_listener_v4": "gpu_pz.envs.simple_speaker_listener:_v4",
    "simple_spread_v4": "gpu_pz.envs.simple_spread:_v4",
    "simple_tag_v4": "gpu_pz.envs.simple_tag:_v4",
    "simple_world_comm_v3": "gpu_pz.envs.simple_world_comm:_v3",
    "smax_v0": "gpu_pz.envs.smax:_spec",
    "tag_continuous_v0": "gpu_pz.envs.tag_continuous:_spec",
    "tag_gridworld_v0": "gpu_pz.envs.tag_gridworld:_spec",
}
# `make` takes these too, but they are not listed.
OLDER_VERSIONS = {
    "simple_v2": "gpu_pz.envs.simple:_v2",
    "simple_adversary_v2": "gpu_pz.envs.simple_adversary:_v2",
    "simple_crypto_v2": "gpu_pz.envs.simple_crypto:_v2",
    "simple_formation_v1": "gpu_pz.envs.simple_formation:_v1",
    "simple_line_v1": "gpu_pz.envs.simple_line:_v1",
    "simple_push_v2": "gpu_pz.envs.simple_push:_v2",
    "simple_reference_v2": "gpu_pz.envs.simple_reference:_v2",
    "simple_speaker_listener_v3": "gpu_pz.envs.simple_speaker_listener:_v3",
    "simple_spread_v3": "gpu_pz.envs.simple_spread:_v3",
    "simple_spread_v2": "gpu_pz.envs.simple_spread:_v2",
    "simple_tag_v3": "gpu_pz.envs.simple_tag:_v3",
    "simple_tag_v2": "gpu_pz.envs.simple_tag:_v2",
    "simple_world_comm_v2": "gpu_pz.envs.simple_world_comm:_v2",
}
BUILT_IN = tuple(sorted(_factories))
for _id in (*BUILT_IN, *OLDER_VERSIONS):
    register_with_pettingzoo(_id, has_module=True)


def list_envs() -> list[str]:
    """The ids that `make` knows, except for older versions of the built-in games."""
    return sorted(_factories)


def register(id: str, factory: Factory | str) -> None:
    """Makes `make(id, **options)` build `factory(**options)`.

    `factory` may be a "module:name" string. Registering an id again replaces it.
    """
    if not isinstance(id, str) or not id:
        raise TypeError(f"An id must be a non-empty string, not {id!r}")
    if not callable(factory) and not isinstance(factory, str):
        raise TypeError(f"factory must be a function that returns a Spec, not {factory!r}")
    _factories[id] = factory
    register_with_pettingzoo(id, has_module=False)


def registered_by(action: Callable[[], object]) -> list[str]:
    """Runs `action`, and gives the ids that it registered or replaced."""
    before = dict(_factories)
    action()
    return [id for id, factory in _factories.items() if before.get(id) is not factory]


def factory_of(env_id: str) -> Factory:
    older = OLDER_VERSIONS.get(env_id) if isinstance(env_id, str) else None
    if older and env_id not in _factories:
        return pkgutil.resolve_name(older)
    factory = _factories[one_of("environment", env_id, list_envs())]
    return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory


def default_options(env_id: str) -> dict[str, Any]:
    """Each named option of an environment, with `inspect.Parameter.empty` if it has no default."""
    parameters = inspect.signature(factory_of(env_id)).parameters.values()
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }


def spec_of(env_id: str, options: Mapping[str, Any]) -> Spec:
    factory, known = factory_of(env_id), default_options(env_id)
    takes_any = inspect.getfullargspec(factory).varkw is not None
    for name in options:
        if name not in known and not takes_any:
            raise TypeError(unknown_name(f"option of {env_id}:", name, known))
    spec = factory(**options)
    if not isinstance(spec, Spec):
        raise TypeError(f"The factory of {env_id} must return a Spec, not {type(spec).__name__}")
    return spec
