"""Remembers the id and options that made each built-in game's Spec, which pickles hold instead."""

import copy
import weakref
from collections.abc import Mapping
from typing import Any

from gpu_pz._spec import Spec

Recipe = tuple[str, dict[str, Any]]

_made: weakref.WeakKeyDictionary[Spec, tuple[Recipe, list[Any]]] = weakref.WeakKeyDictionary()


def remember_recipe(spec: Spec, env_id: str, options: Mapping[str, Any]) -> None:
    recipe = env_id, copy.deepcopy({**options, **spec.saved_options})
    _made[spec] = recipe, _parts(spec)


def recipe_of(spec: Spec) -> Recipe | None:
    """None for a user's Spec, and for a built-in one whose dicts or lists have been edited."""
    recipe, parts = _made.get(spec, (None, []))
    return recipe if list(map(id, parts)) == list(map(id, _parts(spec))) else None


def _parts(spec: Spec) -> list[Any]:
    dicts = [value for value in vars(spec).values() if isinstance(value, dict)]
    return [*spec.teams, *(part for each in dicts for item in each.items() for part in item)]
