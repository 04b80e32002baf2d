"""mpe2's collect_treasure."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_pz import Attribute, Env, Field, Param, Spec, Values, to_numpy
from gpu_pz.envs._attributes import IN_THE_STATE, OWN_PICTURE, absent, option, parameter
from gpu_pz.envs._mpe.attributes import Members, all_fixed
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario, choice, how_many
from gpu_pz.envs._mpe.sight import Sight
from gpu_pz.envs._mpe.sketch import Sketch
from gpu_pz.options import whole_number

NOTHING = -1
_TYPE_COLORS = ("BLUE", "ORANGE", "GREEN", "RED", "PURPLE", "BROWN")
_COLLECTOR_RADIUS, _DEPOSIT_RADIUS = 0.05, 0.075
# As in collect_treasure.cuh.
_MOTOR, _DEPOSIT_MASS = {"accel": 1.5, "max_speed": 1.0}, 2.25


def annotate(sketch: Sketch, state: Values) -> None:
    deposits = sketch.agents[len(state["holding"]) :]
    for deposit, color in zip(deposits, _TYPE_COLORS, strict=False):
        deposit.color = color
        sketch.rings.append((deposit, _COLLECTOR_RADIUS + _DEPOSIT_RADIUS))
    for collector, held in zip(sketch.agents, state["holding"], strict=False):
        if held != NOTHING:
            collector.color = _TYPE_COLORS[held]
            sketch.guides.append((collector, deposits[held]))
    sketch.color_landmarks(tuple(_TYPE_COLORS[kind] for kind in state["treasure_type"]))
    sketch.landmarks = [sketch.landmarks[i] for i in np.flatnonzero(~state["collected"])]


def extend_world(batch: Env, world: Members) -> None:
    def entry(field: str, index: int, show: Callable[[Any], Any] = np.asarray) -> Attribute:
        return Attribute(lambda: show(to_numpy(batch.state[field][:, index])), advice=IN_THE_STATE)

    def load(held: Any) -> Any:
        return np.where(held == NOTHING, np.array(None), held)

    collectors, deposits = (len(team) for team in batch.teams.values())
    for index, agent in enumerate(world["agents"]):
        collects = index < collectors
        own = {"collector": collects, "d_i": max(index - collectors, 0), "holding": None}
        masses = dict.fromkeys(["mass", "initial_mass"], 1.0 if collects else _DEPOSIT_MASS)
        agent |= all_fixed(_MOTOR | own | masses)
        if collects:
            agent["holding"] = entry("holding", index, load)
    for index, treasure in enumerate(world["landmarks"]):
        treasure["type"] = entry("treasure_type", index)
        treasure["alive"] = entry("collected", index, np.logical_not)
        treasure["respawn_prob"] = Attribute(
            parameter(batch, "respawn_prob").read,
            advice="Set env.unwrapped.respawn_prob, which holds for every treasure.",
        )
    world["num_collectors"] = option(collectors, "num_collectors")
    world["num_deposits"] = option(deposits, "num_deposits")
    world["treasure_types"] = option(list(range(deposits)), "num_deposits")
    world |= absent("treasure_colors", OWN_PICTURE)


def spec(
    env_id: str,
    num_collectors: int = 6,
    num_deposits: int = 2,
    num_treasures: int = 6,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
    num_agent_neighbors: int | None = None,
    num_landmark_neighbors: int | None = None,
    radius: float | None = None,
    knn_mode: str = "compact",
) -> Spec:
    """Collectors carry treasures to the deposits of their colour."""
    sight = Sight(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode)
    collectors = how_many("num_collectors", num_collectors, least=1)
    types = whole_number("num_deposits", num_deposits, 1, len(_TYPE_COLORS))
    treasures = how_many("num_treasures", num_treasures, least=1)
    size = 4 + (4 + 2 * types) * sight.agent_slots(collectors + types)
    size += (2 + types) * sight.landmark_slots(treasures)
    scenario = Scenario(
        sight=sight,
        agents=[
            Agents(
                collectors,
                _COLLECTOR_RADIUS,
                "GREY",
                team="collector",
                observation_size=size + types,
            ),
            Agents(types, _DEPOSIT_RADIUS, team="deposit", observation_size=size),
        ],
        landmarks=[Bodies(treasures, 0.025, prefix="treasure_")],
        benchmark=Field((2,), np.int32),
        annotate=annotate,
        extend_world=extend_world,
        state={
            "holding": Field((collectors,), np.int32, NOTHING, types - 1),
            "treasure_type": choice(types, shape=(treasures,)),
            "collected": Field((treasures,), bool),
        },
        params={"respawn_prob": Param(1.0, 0, 1)},
        constants={"NUM_COLLECTORS": collectors, "COLLECTOR_RADIUS": _COLLECTOR_RADIUS},
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v1 = version("collect_treasure_v1", spec)
