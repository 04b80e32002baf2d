"""mpe2's simple_tag."""

from pathlib import Path

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Param, Spec, Team
from gpu_pz._checks import flag, step_limit, whole_number

_MOST_OF_A_KIND = 1000


def _spec(
    num_good: int = 1,
    num_adversaries: int = 3,
    num_obstacles: int = 2,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
) -> Spec:
    """Predators chase prey around obstacles."""
    num_good = whole_number("num_good", num_good, high=_MOST_OF_A_KIND)
    num_adversaries = whole_number("num_adversaries", num_adversaries, high=_MOST_OF_A_KIND)
    num_obstacles = whole_number("num_obstacles", num_obstacles, high=_MOST_OF_A_KIND)
    continuous = flag("continuous_actions", continuous_actions)
    num_agents = num_adversaries + num_good

    def team(name: str, size: int, prey_seen: int) -> Team:
        length = 2 * (2 + num_obstacles + max(num_agents - 1, 0) + max(prey_seen, 0))
        return Team(
            name,
            [f"{name}_{i}" for i in range(size)],
            spaces.Box(-np.inf, np.inf, (length,), np.float32),
            spaces.Box(0, 1, (5,)) if continuous else spaces.Discrete(5),
        )

    return Spec(
        name="simple_tag_v4",
        rules=Path(__file__).parents[1] / "raw_kernels" / "simple_tag.cuh",
        teams=[team("adversary", num_adversaries, num_good), team("agent", num_good, num_good - 1)],
        state={
            "position": Field((num_agents + num_obstacles, 2)),
            "velocity": Field((num_agents, 2)),
        },
        constants={
            "NUM_ADVERSARIES": num_adversaries,
            "NUM_LANDMARKS": num_obstacles,
            "ADVERSARY_RADIUS": 0.075,
            "PREY_RADIUS": 0.05,
            "OBSTACLE_RADIUS": 0.2,
        },
        params={
            "adversary_accel": 3.0,
            "good_accel": 4.0,
            "adversary_max_speed": Param(1.0, low=0),
            "good_max_speed": Param(1.3, low=0),
        },
        time_limit=step_limit("max_cycles", max_cycles),
        last_step="terminated",
    )
