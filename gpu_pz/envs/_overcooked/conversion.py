"""An env's state to and from the dict of Overcooked-AI's `OvercookedState.to_dict()`."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gpu_pz import Env, Spec, TimeStep
from gpu_pz.envs._overcooked.kitchens import Kitchen, Kitchens
from gpu_pz.envs._overcooked.layout import Scene
from gpu_pz.envs._overcooked.reader import read_layouts
from gpu_pz.envs._overcooked.recipes import parse_orders
from gpu_pz.envs._overcooked.state_dicts import parse_scene, state_entries, written_state
from gpu_pz.envs._overcooked.values import LayoutError, integer, plain
from gpu_pz.options import INT32_MAX, whole_number

_STEPS = "engine.steps"
_kitchens: weakref.WeakKeyDictionary[Spec, Kitchens] = weakref.WeakKeyDictionary()


def get_state(env: Any, index: int | Iterable[int] = 0) -> Any:
    """One env's state, as `OvercookedState.to_dict()` gives it. A list of indices gives a list.

    `env` is a `gpu_pz.Env` or an adapter.
    """
    batch = _batch_of(env)
    kitchens, snapshot = _kitchens_of(batch), batch.snapshot()
    states = []
    for row in _rows(batch, index):
        fields = {name: snapshot[name][row] for name in batch.spec.state}
        kitchen = kitchens.each[fields["layout"]]
        steps = int(snapshot[_STEPS][row])
        states.append(written_state(kitchen.scene(fields), kitchen.layout.menu, steps))
    return states if np.iterable(index) else states[0]


def set_state(env: Any, state: Any, index: int | Iterable[int] = 0) -> TimeStep:
    """Puts an `OvercookedState`, or its dict, into one env, and gives the batch's observations.

    A list of indices takes a list of states. If any is refused, nothing changes.
    """
    batch = _batch_of(env)
    kitchens, snapshot, rows = _kitchens_of(batch), batch.snapshot(), _rows(batch, index)
    states = state if np.iterable(index) else [state]
    if not isinstance(states, list | tuple) or len(states) != len(rows):
        raise ValueError(f"index names {len(rows)} envs, so state must be a list of as many")
    finished = batch.finished.tolist()
    for row, given in zip(rows, states, strict=True):
        if finished[row]:
            raise RuntimeError(f"The episode of env {row} is over: call reset() before set_state")
        kitchen = kitchens.each[snapshot["layout"][row]]
        try:
            scene, snapshot[_STEPS][row] = _read(given, kitchen)
        except LayoutError as error:
            raise ValueError(f"Cannot set the state of env {row}: {error}") from None
        for name, values in kitchen.fields(scene, kitchens.num_counters, kitchens.num_pots).items():
            if batch.spec.state[name].size:
                snapshot[name][row] = values
    timestep = batch.restore(snapshot)
    if env is not batch:
        # The adapter keeps observations of its own.
        getattr(env, "unwrapped", env)._attributes.note_change()
    return timestep


def _read(state: Any, kitchen: Kitchen) -> tuple[Scene, int]:
    layout = kitchen.layout
    entries = state_entries(plain(state), "the state")
    _check_orders(entries, kitchen)
    scene = parse_scene(entries, "the state", layout.grid, layout.menu, len(layout.start.chefs))
    if beyond := {*scene.counters, *scene.pots} - {*kitchen.counters, *kitchen.pots}:
        raise LayoutError(f"it has an object at {min(beyond)}, which no chef can reach. Remove it.")
    return scene, integer(entries.get("timestep", 0), "its timestep", 0, INT32_MAX - 1)


def _check_orders(entries: Mapping[str, Any], kitchen: Kitchen) -> None:
    menu, (ordered, bonus) = kitchen.layout.menu, parse_orders(entries, "")
    for key, given, own in (
        ("all_orders", ordered, menu.ordered),
        ("bonus_orders", bonus, menu.bonus),
    ):
        if key in entries and given != own:
            raise LayoutError(
                f"its {key} are not those of the layout that the env is playing, and orders "
                "cannot change. Leave the key out to keep the layout's."
            )


def _batch_of(env: Any) -> Env:
    batch = getattr(getattr(env, "unwrapped", env), "batch", env)
    if not isinstance(batch, Env) or batch.spec.name != "overcooked_v0":
        raise TypeError(f"env must be gpu_pz's overcooked_v0 or an adapter of it, not {env!r}")
    return batch


def _kitchens_of(batch: Env) -> Kitchens:
    if batch.spec not in _kitchens:
        saved = batch.spec.saved_options
        _kitchens[batch.spec] = Kitchens(read_layouts(saved["layout"])[0], saved.get("outer_shape"))
    return _kitchens[batch.spec]


def _rows(batch: Env, index: Any) -> list[int]:
    index = index.tolist() if hasattr(index, "tolist") else index
    indices = index if np.iterable(index) else [index]
    return [whole_number("index", each, high=batch.num_envs - 1) for each in indices]
