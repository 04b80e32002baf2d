"""mpe2's simple_tag."""

import numpy as np

from gpu_pz import Field, Spec
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import (
    CHASE_PARAMS,
    TAG_STAGES,
    Agents,
    Bodies,
    Scenario,
    curriculum_param,
    how_many,
)
from gpu_pz.envs._mpe.sight import Sight


def spec(
    env_id: str,
    num_good: int = 1,
    num_adversaries: int = 3,
    num_obstacles: int = 2,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
    curriculum: bool = False,
    terminate_on_success: bool = False,
    num_agent_neighbors: int | None = None,
    num_landmark_neighbors: int | None = None,
    radius: float | None = None,
    knn_mode: str = "compact",
) -> Spec:
    """Predators chase prey around obstacles."""
    sight = Sight(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode)
    num_good = how_many("num_good", num_good)
    num_adversaries = how_many("num_adversaries", num_adversaries)
    num_obstacles = how_many("num_obstacles", num_obstacles)
    num_agents = num_adversaries + num_good
    stages = curriculum_param(curriculum, TAG_STAGES)

    def size(other_prey: int) -> int:
        places = sight.landmark_slots(num_obstacles) + sight.agent_slots(num_agents)
        return 4 + 2 * places + 2 * sight.velocity_slots(num_agents, other_prey)

    scenario = Scenario(
        sight=sight,
        agents=[
            Agents(
                num_adversaries,
                0.075,
                "RED",
                solid=True,
                team="adversary",
                observation_size=size(num_good),
            ),
            Agents(num_good, 0.05, "GREEN", solid=True, observation_size=size(num_good - 1)),
        ],
        landmarks=[Bodies(num_obstacles, 0.2, solid=True)],
        terminate_on_success=terminate_on_success,
        benchmark=Field((), np.int32),
        state={"prey_pace": Field(low=0)} if stages else {},
        params=CHASE_PARAMS | stages,
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v4 = version("simple_tag_v4", spec)
v3 = version("simple_tag_v3", spec)
v2 = version("simple_tag_v2", spec)
