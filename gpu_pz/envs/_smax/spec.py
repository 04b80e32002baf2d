"""JaxMARL's SMAX, and its HeuristicEnemySMAX."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Field, Param, Score, Spec, Team, Values
from gpu_pz.envs._rules import RULES
from gpu_pz.envs._smax.attributes import attributes
from gpu_pz.envs._smax.keys import keys
from gpu_pz.envs._smax.maps import Battle, choose_battle
from gpu_pz.options import flag, one_of, real_number, step_limit, whole_number

_TYPE_NAMES = ("marine", "marauder", "stalker", "zealot", "zergling", "hydralisk")
_MOST_TYPES, _MOST_TICKS = 64, 1000
# Sizes that are divided by, or squared, stay far from the limits of float32.
_SMALLEST, _LARGEST = 1e-6, 1e6
# With more units than this, several threads share each battle. With fewer, the CPU would pay:
# it takes a cooperative game's envs one at a time.
_MOST_UNITS_A_THREAD = 8
_FIRST_ATTACK, _SECTIONS, _UNITS_A_SECTION = 5, 32, 2


def spec(
    map_name: str | None = None,
    heuristic_enemy: bool = False,
    enemy_shoots: bool = True,
    attack_mode: str = "closest",
    num_allies: int = 5,
    num_enemies: int = 5,
    map_width: float = 32,
    map_height: float = 32,
    world_steps_per_env_step: int = 8,
    time_per_step: float = 1 / 16,
    scenario: Any = None,
    unit_type_names: Sequence[str] = _TYPE_NAMES,
    unit_type_shorthands: Sequence[str] = ("m", "M", "s", "Z", "z", "h"),
    unit_type_velocities: Sequence[float] = (3.15, 2.25, 4.13, 3.15, 4.13, 3.15),
    unit_type_attacks: Sequence[float] = (9, 10, 13, 8, 5, 12),
    unit_type_attack_ranges: Sequence[float] = (5, 6, 6, 2, 2, 5),
    unit_type_sight_ranges: Sequence[float] = (9, 10, 10, 9, 8, 9),
    unit_type_radiuses: Sequence[float] = (0.375, 0.5625, 0.625, 0.5, 0.375, 0.625),
    unit_type_health: Sequence[float] = (45, 125, 160, 150, 35, 80),
    unit_type_weapon_cooldowns: Sequence[float] = (0.61, 1.07, 1.87, 0.86, 0.5, 0.59),
    use_self_play_reward: bool = False,
    see_enemy_actions: bool = True,
    won_battle_bonus: float = 1.0,
    walls_cause_death: bool = True,
    max_steps: int | None = 100,
    smacv2_position_generation: bool = False,
    smacv2_unit_type_generation: bool = False,
    observation_type: str = "unit_list",
    action_type: str = "discrete",
) -> Spec:
    """Two small armies fight, as in StarCraft II."""
    num_types = len(_labels("unit_type_names", unit_type_names))
    shorthands = _labels("unit_type_shorthands", unit_type_shorthands)
    battle = choose_battle(
        map_name,
        scenario,
        num_types,
        num_allies=num_allies,
        num_enemies=num_enemies,
        smacv2_position_generation=smacv2_position_generation,
        smacv2_unit_type_generation=smacv2_unit_type_generation,
    )
    at_random = one_of("attack_mode", attack_mode, ("closest", "random")) == "random"
    scripted = flag("heuristic_enemy", heuristic_enemy)
    if not scripted and (at_random or not enemy_shoots):
        raise ValueError("enemy_shoots and attack_mode have no effect without heuristic_enemy=True")
    conic = one_of("observation_type", observation_type, ("unit_list", "conic")) == "conic"
    discrete = one_of("action_type", action_type, ("discrete", "continuous")) == "discrete"

    figures = {
        name: _per_type(name, values, num_types, low)
        for name, values, low in [
            ("unit_type_velocities", unit_type_velocities, 0),
            ("unit_type_attacks", unit_type_attacks, 0),
            ("unit_type_attack_ranges", unit_type_attack_ranges, 0),
            ("unit_type_sight_ranges", unit_type_sight_ranges, _SMALLEST),
            ("unit_type_radiuses", unit_type_radiuses, 0),
            ("unit_type_health", unit_type_health, _SMALLEST),
            ("unit_type_weapon_cooldowns", unit_type_weapon_cooldowns, _SMALLEST),
        ]
    }
    if len(shorthands) < num_types:
        raise ValueError(f"unit_type_shorthands must have one for each of {num_types} unit types")
    ticks = whole_number("world_steps_per_env_step", world_steps_per_env_step, 1, _MOST_TICKS)
    # The original plays one step more than it is told to, so 0 is a limit too.
    max_steps = (whole_number if max_steps == 0 else step_limit)("max_steps", max_steps)

    units = len(battle.unit_types)
    seen = _SECTIONS * _UNITS_A_SECTION if conic else units - 1
    teams = _teams(battle, _observation_space(seen, num_types), discrete)
    sides = {"ally": keys(battle.num_enemies), "enemy": keys(battle.num_allies)}
    if scripted:
        del sides["enemy"]
    edges = np.arange(1, _SECTIONS // 2) * (2 * np.pi / _SECTIONS)
    return Spec(
        name="smax_v0",
        rules=RULES / "smax" / f"smax_{action_type}.cuh",
        teams=teams[:1] if scripted else teams,
        state=_state_fields(battle, num_types),
        constants={
            "NUM_ALLIES": battle.num_allies,
            "NUM_ENEMIES": battle.num_enemies,
            "NUM_TYPES": num_types,
            "CONIC": conic,
        },
        params={
            **figures,
            "map_width": _size("map_width", map_width),
            "map_height": _size("map_height", map_height),
            "time_per_step": _size("time_per_step", time_per_step),
            "world_steps_per_env_step": Param(ticks, 1, _MOST_TICKS),
            "cooldown_jitter": Param([-1.0, 2.0], -_LARGEST, _LARGEST),
            "won_battle_bonus": real_number("won_battle_bonus", won_battle_bonus),
            "use_self_play_reward": flag("use_self_play_reward", use_self_play_reward),
            "see_enemy_actions": flag("see_enemy_actions", see_enemy_actions),
            "walls_cause_death": flag("walls_cause_death", walls_cause_death),
            "enemy_shoots": flag("enemy_shoots", enemy_shoots),
            "enemy_attacks_at_random": at_random,
            "start_types": Param(np.array(battle.unit_types, np.uint8), 0, num_types - 1),
            "smacv2_position_generation": battle.smacv2_position_generation,
            "smacv2_unit_type_generation": battle.smacv2_unit_type_generation,
        },
        tables={"section_edges": np.stack([np.cos(edges), np.sin(edges)], axis=1)},
        info={"won_battle": Field((), bool)},
        scratch={
            "moved": Field((units, 2)),
            "fired": Field((units,), bool),
            "way_out": Field((4,)),
        },
        # The original looks at the clock before it advances it.
        time_limit=None if max_steps is None else max_steps + 1,
        last_step="terminated",
        agents_wait=True,
        action_mask="advisory" if discrete else None,
        global_state=spaces.Box(-np.inf, np.inf, (units * (6 + num_types),), np.float32),
        cooperative=units > _MOST_UNITS_A_THREAD,
        attributes=attributes,
        draw=partial(_draw, battle.num_allies, shorthands),
        render_fps=4,
        score=Score("win_rate", "won_battle"),
        keys=sides if discrete else None,
        training={
            "total_steps": 4_000_000,
            "critic": "central",
            "entropy_bonus": 0.03,
            "gru": {"total_steps": 2_000_000},
            "qmix": {"total_steps": 1_000_000},
        },
        saved_options={
            "scenario": None if scenario is None else dataclasses.asdict(battle),
            **{name: figure.value for name, figure in figures.items()},
        },
    )


def _labels(name: str, labels: Sequence[str]) -> tuple[str, ...]:
    if np.ndim(labels) != 1 or not 1 <= len(labels) <= _MOST_TYPES:
        raise ValueError(f"{name} must be a list of 1 to {_MOST_TYPES} names, not {labels!r}")
    return tuple(map(str, labels))


def _size(name: str, value: float) -> Param:
    return Param(real_number(name, value, _SMALLEST, _LARGEST), _SMALLEST, _LARGEST)


def _per_type(name: str, values: Sequence[float], num_types: int, low: float) -> Param:
    if np.shape(values) != (num_types,):
        raise ValueError(f"{name} must have a number for each of {num_types} unit_type_names")
    numbers = np.asarray(values).tolist()
    return Param([real_number(name, number, low, _LARGEST) for number in numbers], low, _LARGEST)


def _observation_space(units_seen: int, num_types: int) -> spaces.Box:
    others = units_seen * (7 + num_types)
    high = np.ones(others + 4 + num_types, np.float32)
    # A crowd can push a unit off the map for a tick.
    high[others + 1 : others + 3] = np.inf
    return spaces.Box(-high, high)


def _teams(battle: Battle, observation_space: spaces.Box, discrete: bool) -> list[Team]:
    allies, enemies = battle.num_allies, battle.num_enemies
    return [
        Team(
            name,
            [f"{name}_{i}" for i in range(size)],
            observation_space,
            spaces.Discrete(_FIRST_ATTACK + opponents) if discrete else spaces.Box(0, 1, (4,)),
        )
        for name, size, opponents in [("ally", allies, enemies), ("enemy", enemies, allies)]
    ]


def _state_fields(battle: Battle, num_types: int) -> dict[str, Field]:
    sides = [battle.num_allies, battle.num_enemies]
    units, opponents = sum(sides), np.repeat(sides[::-1], sides)
    return {
        "position": Field((units, 2)),
        "health": Field((units,), low=0),
        "cooldown": Field((units,)),
        "unit_type": Field((units,), np.uint8, 0, num_types - 1),
        "heading": Field((units, 2), low=-1, high=1),
        "attack": Field((units,), np.int16, 0, _FIRST_ATTACK + opponents - 1),
        "destination": Field((battle.num_enemies, 2)),
    }


def _draw(num_allies: int, shorthands: Sequence[str], state: Values) -> NDArray[np.uint8]:
    from gpu_pz.envs._smax.drawing import draw_battle  # Pillow is optional

    return draw_battle(num_allies, shorthands, state)
