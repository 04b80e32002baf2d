"""Finds an environment's Spec by its id. A game's module is imported only when it is asked for."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gpu_pz._codegen.rules import rules_text
from gpu_pz._registry.atari_ids import MULTIPLAYER_IDS, refuse_atari_name
from gpu_pz._registry.pettingzoo_ids import register_with_pettingzoo
from gpu_pz._registry.recipes import recipe_of, remember_recipe
from gpu_pz._spec import Spec
from gpu_pz.options import one_of, unknown_name

Factory = Callable[..., Spec]

_factories: dict[str, Factory | str] = {
    "cartpole_v1": "gpu_pz.envs._cartpole.spec:spec",
    "collect_treasure_v1": "gpu_pz.envs._mpe.games.collect_treasure:v1",
    "escape_room_v0": "gpu_pz.envs._madrona.escape_room:spec",
    "hanabi_v5": "gpu_pz.envs._hanabi.spec:spec",
    "hide_and_seek_v0": "gpu_pz.envs._madrona.hide_and_seek:spec",
    "overcooked_v0": "gpu_pz.envs._overcooked.spec:spec",
    "simple_v3": "gpu_pz.envs._mpe.games.simple:v3",
    "simple_adversary_v3": "gpu_pz.envs._mpe.games.simple_adversary:v3",
    "simple_crypto_v3": "gpu_pz.envs._mpe.games.simple_crypto:v3",
    "simple_formation_v2": "gpu_pz.envs._mpe.games.simple_formation:v2",
    "simple_line_v2": "gpu_pz.envs._mpe.games.simple_line:v2",
    "simple_push_v3": "gpu_pz.envs._mpe.games.simple_push:v3",
    "simple_reference_v3": "gpu_pz.envs._mpe.games.simple_reference:v3",
    "simple_speaker_listener_v4": "gpu_pz.envs._mpe.games.simple_speaker_listener:v4",
    "simple_spread_v4": "gpu_pz.envs._mpe.games.simple_spread:v4",
    "simple_tag_v4": "gpu_pz.envs._mpe.games.simple_tag:v4",
    "simple_world_comm_v3": "gpu_pz.envs._mpe.games.simple_world_comm:v3",
    "smax_v0": "gpu_pz.envs._smax.spec:spec",
    "tag_continuous_v0": "gpu_pz.envs._warpdrive.tag_continuous:spec",
    "tag_gridworld_v0": "gpu_pz.envs._warpdrive.tag_gridworld:spec",
}
# `make` takes these too, but they are not listed.
OLDER_VERSIONS = {
    "simple_v2": "gpu_pz.envs._mpe.games.simple:v2",
    "simple_adversary_v2": "gpu_pz.envs._mpe.games.simple_adversary:v2",
    "simple_crypto_v2": "gpu_pz.envs._mpe.games.simple_crypto:v2",
    "simple_formation_v1": "gpu_pz.envs._mpe.games.simple_formation:v1",
    "simple_line_v1": "gpu_pz.envs._mpe.games.simple_line:v1",
    "simple_push_v2": "gpu_pz.envs._mpe.games.simple_push:v2",
    "simple_reference_v2": "gpu_pz.envs._mpe.games.simple_reference:v2",
    "simple_speaker_listener_v3": "gpu_pz.envs._mpe.games.simple_speaker_listener:v3",
    "simple_spread_v3": "gpu_pz.envs._mpe.games.simple_spread:v3",
    "simple_spread_v2": "gpu_pz.envs._mpe.games.simple_spread:v2",
    "simple_tag_v3": "gpu_pz.envs._mpe.games.simple_tag:v3",
    "simple_tag_v2": "gpu_pz.envs._mpe.games.simple_tag:v2",
    "simple_world_comm_v2": "gpu_pz.envs._mpe.games.simple_world_comm:v2",
}
BUILT_IN = tuple(sorted(_factories))
# These have no recorded hash, and are checked apart.
NEED_ROMS = ("atari_v0", *MULTIPLAYER_IDS)
_factories["atari_v0"] = "gpu_pz.envs._atari.spec:spec"
_factories |= {id: f"gpu_pz.envs._atari.multiplayer_games:{id}" for id in MULTIPLAYER_IDS}
# Kept apart, since a user may register another game under one of these ids.
_built_in_factories = {**_factories, **OLDER_VERSIONS}
for _id in (*BUILT_IN, *OLDER_VERSIONS, *MULTIPLAYER_IDS):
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
    if isinstance(env_id, str) and env_id not in _factories:
        refuse_atari_name(env_id)
    factory = _factories[one_of("environment", env_id, list_envs())]
    return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory


def default_options(id: str) -> dict[str, Any]:
    """Each named option of an environment, with `inspect.Parameter.empty` if it has no default."""
    parameters = inspect.signature(factory_of(id)).parameters.values()
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }


def spec(id: str, /, **options: Any) -> Spec:
    """A registered game's Spec. Nothing is compiled."""
    return spec_of(id, options)


def spec_of(env_id: str, options: Mapping[str, Any]) -> Spec:
    factory, known = factory_of(env_id), default_options(env_id)
    takes_any = inspect.getfullargspec(factory).varkw is not None
    for name in options:
        if name not in known and not takes_any:
            # TorchRL offers options on trial, and takes one back only on Python's own wording.
            what = f"option of {env_id}: got an unexpected keyword argument"
            raise TypeError(unknown_name(what, name, known))
    spec = factory(**options)
    if not isinstance(spec, Spec):
        raise TypeError(f"The factory of {env_id} must return a Spec, not {type(spec).__name__}")
    if gives_built_in(env_id):
        remember_recipe(spec, env_id, options)
    return spec


def is_built_in(env_id: str) -> bool:
    return env_id in _built_in_factories


def gives_built_in(env_id: str) -> bool:
    """False too where a user has registered another game under a built-in id."""
    return is_built_in(env_id) and factory_of(env_id) is _built_in_factory(env_id)


def is_edited(spec: Spec) -> bool:
    """Whether it has a built-in game's name, but cannot be made again from that and options."""
    return gives_built_in(spec.name) and not recipe_of(spec)


def _built_in_factory(env_id: str) -> Factory:
    factory = _built_in_factories[one_of("built-in environment", env_id, _built_in_factories)]
    return pkgutil.resolve_name(str(factory))


def built_in_spec(env_id: str, options: Mapping[str, Any]) -> Spec:
    """The package's own game, whatever has been registered under its id."""
    spec = _built_in_factory(env_id)(**options)
    remember_recipe(spec, env_id, options)
    return spec


def with_rules_at_hand(spec: Spec, env_id: str, options: Mapping[str, Any]) -> Spec:
    """A user's Spec as it was pickled or, if its rules have moved, as its id gives it here."""
    rules = Path(spec.rules)
    if rules_text(spec) or rules.is_file():
        return spec
    if env_id in list_envs():
        moved = spec_of(env_id, options)
        if rules_text(moved) or Path(moved.rules).name == rules.name:
            return moved
    raise FileNotFoundError(
        f"The rules of this pickled {env_id} are not at {rules}. Put them there, or call "
        f"gpu_pz.register({env_id!r}, factory) before opening it."
    )
