"""mpe2's simple_world_comm."""

from dataclasses import replace

import numpy as np

from gpu_pz import Field, Spec
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import CHASE_PARAMS, Agents, Bodies, Scenario, how_many
from gpu_pz.envs._mpe.sight import Sight

_WORDS = 4


def spec(
    env_id: str,
    num_good: int = 2,
    num_adversaries: int = 4,
    num_obstacles: int = 1,
    num_food: int = 2,
    max_cycles: int | None = 25,
    num_forests: int = 2,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
    num_agent_neighbors: int | None = None,
    num_landmark_neighbors: int | None = None,
    radius: float | None = None,
    knn_mode: str = "compact",
) -> Spec:
    """Predators, told by their leader, chase prey that feed and hide in forests."""
    sight = Sight(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode)
    num_good = how_many("num_good", num_good, least=1)
    num_adversaries = how_many("num_adversaries", num_adversaries, least=1)
    num_agents = num_adversaries + num_good
    obstacles = Bodies(how_many("num_obstacles", num_obstacles), 0.2, solid=True)
    food = Bodies(
        how_many("num_food", num_food, least=1), 0.03, "BLUE", prefix="food ", group="food"
    )
    forests = Bodies(
        how_many("num_forests", num_forests), 0.3, "GREEN", prefix="forest ", group="forests"
    )

    # A compact slot has a colour or a role as well as an offset.
    landmark_slots = sight.landmark_slots(obstacles.count + food.count + forests.count)
    size = 4 + forests.count + (5 if sight.compact_landmarks else 2) * landmark_slots
    size += (5 if sight.compact_agents else 2) * sight.agent_slots(num_agents)
    prey_size = size + 2 * sight.velocity_slots(num_agents, num_good - 1)
    size += 2 * sight.velocity_slots(num_agents, num_good) + _WORDS

    followers = Agents(
        num_adversaries - 1, 0.075, "RED", solid=True, team="adversary", observation_size=size
    )
    scenario = Scenario(
        sight=sight,
        agents=[
            replace(followers, count=1, color="PURPLE", team="leadadversary", speaks=True),
            followers,
            Agents(num_good, 0.045, "GREEN", solid=True, observation_size=prey_size),
        ],
        landmarks=[obstacles, food, forests],
        words=_WORDS,
        benchmark=Field((), np.int32),
        scratch={"in_forest": Field((num_agents, forests.count), np.int32)},
        params=CHASE_PARAMS,
        constants={
            "NUM_FORESTS": forests.count,
            "FOOD_RADIUS": food.radius,
            "FOREST_RADIUS": forests.radius,
        },
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v3 = version("simple_world_comm_v3", spec)
v2 = version("simple_world_comm_v2", spec)
