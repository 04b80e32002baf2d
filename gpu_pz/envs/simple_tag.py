"""mpe2's simple_tag."""

import numpy as np

from gpu_pz import Field
from gpu_pz.envs._mpe.factory import Factory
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


def _scenario(
    sight: Sight,
    num_good: int = 1,
    num_adversaries: int = 3,
    num_obstacles: int = 2,
    curriculum: bool = False,
    terminate_on_success: bool = False,
) -> Scenario:
    """Predators chase prey around obstacles."""
    num_good = how_many("num_good", num_good)
    num_adversaries = how_many("num_adversaries", num_adversaries)
    num_obstacles = how_many("num_obstacles", num_obstacles)
    num_agents = num_adversaries + num_good
    stages = curriculum_param(curriculum, TAG_STAGES)

    def size(other_prey: int) -> int:
        places = sight.landmark_slots(num_obstacles) + sight.agent_slots(num_agents)
        return 4 + 2 * places + 2 * sight.velocity_slots(num_agents, other_prey)

    return Scenario(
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


_v4 = Factory("simple_tag_v4", _scenario)
_v3 = Factory("simple_tag_v3", _scenario)
_v2 = Factory("simple_tag_v2", _scenario)
