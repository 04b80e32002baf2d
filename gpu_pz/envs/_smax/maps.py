"""Who fights whom. The named maps are JaxMARL's, after those of SMAC and SMACv2."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_pz.options import flag, one_of, whole_number

_MOST_ON_A_SIDE = 500
_MARINE, _STALKER, _ZEALOT, _HYDRALISK = (0,), (2,), (3,), (5,)


@dataclass(frozen=True)
class Battle:
    """The same fields as JaxMARL's Scenario. `unit_types` has the allies' first."""

    unit_types: tuple[int, ...]
    num_allies: int
    num_enemies: int
    smacv2_position_generation: bool
    smacv2_unit_type_generation: bool


def _battle(allies: tuple[int, ...], enemies: tuple[int, ...] = (), smacv2: bool = False) -> Battle:
    enemies = enemies or allies
    return Battle(allies + enemies, len(allies), len(enemies), smacv2, smacv2)


MAPS = {
    "3m": _battle(_MARINE * 3),
    "8m": _battle(_MARINE * 8),
    "25m": _battle(_MARINE * 25),
    "5m_vs_6m": _battle(_MARINE * 5, _MARINE * 6),
    "10m_vs_11m": _battle(_MARINE * 10, _MARINE * 11),
    "27m_vs_30m": _battle(_MARINE * 27, _MARINE * 30),
    "2s3z": _battle(_STALKER * 2 + _ZEALOT * 3),
    "3s5z": _battle(_STALKER * 3 + _ZEALOT * 5),
    "3s5z_vs_3s6z": _battle(_STALKER * 3 + _ZEALOT * 5, _STALKER * 3 + _ZEALOT * 6),
    "3s_vs_5z": _battle(_STALKER * 3, _ZEALOT * 5),
    "6h_vs_8z": _battle(_HYDRALISK * 6, _ZEALOT * 8),
    **{f"smacv2_{n}_units": _battle(_MARINE * n, smacv2=True) for n in (5, 10, 20)},
}
_DEFAULT = dataclasses.asdict(_battle(_MARINE * 5))


def choose_battle(map_name: str | None, scenario: Any, num_types: int, **loose: Any) -> Battle:
    """`loose` holds the options that describe a battle when there is no map or scenario."""
    if map_name is None and scenario is None:
        return _checked({**loose, "unit_types": None}, num_types)
    if map_name is not None and scenario is not None:
        raise ValueError("Give map_name or scenario, not both")
    if map_name is not None:
        scenario = MAPS[one_of("map_name", map_name, MAPS)]
    fields = scenario if isinstance(scenario, Mapping) else getattr(scenario, "__dict__", {})
    if fields.keys() != _DEFAULT.keys():
        raise TypeError(
            f"scenario must be JaxMARL's Scenario or a dict of {', '.join(_DEFAULT)}, "
            f"not {scenario!r}. For a named map, use map_name."
        )
    for name, value in loose.items():
        if value not in (_DEFAULT[name], fields[name]):
            raise ValueError(
                f"{name}={value!r} contradicts {map_name or 'the scenario'}, "
                f"which has {fields[name]}. Leave one of them out."
            )
    return _checked(fields, num_types)


def _checked(fields: Mapping[str, Any], num_types: int) -> Battle:
    allies = whole_number("num_allies", fields["num_allies"], 1, _MOST_ON_A_SIDE)
    enemies = whole_number("num_enemies", fields["num_enemies"], 1, _MOST_ON_A_SIDE)
    given = fields["unit_types"]
    types = np.zeros(allies + enemies, int) if given is None else np.asarray(given)
    if types.shape != (allies + enemies,):
        raise ValueError(f"unit_types must list {allies + enemies} units, not {given!r}")
    return Battle(
        tuple(whole_number("A unit's type", kind, high=num_types - 1) for kind in types.tolist()),
        allies,
        enemies,
        flag("smacv2_position_generation", fields["smacv2_position_generation"]),
        flag("smacv2_unit_type_generation", fields["smacv2_unit_type_generation"]),
    )
