"""mpe2's simple_spread."""

from gpu_pz import Field, Spec
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import (
    SPREAD_STAGES,
    Agents,
    Bodies,
    Scenario,
    curriculum_param,
    how_many,
    local_ratio_param,
)
from gpu_pz.envs._mpe.sight import Sight


def spec(
    env_id: str,
    N: int = 3,
    local_ratio: float = 0.5,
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
    """Agents cover as many landmarks without colliding."""
    sight = Sight(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode)
    count = how_many("N", N, least=1)
    size = 4 + 2 * sight.landmark_slots(count) + 4 * sight.agent_slots(count)
    scenario = Scenario(
        sight=sight,
        agents=[Agents(count, 0.15, "BLUE", solid=True, observation_size=size)],
        landmarks=[Bodies(count, color="INK")],
        terminate_on_success=terminate_on_success,
        benchmark=Field((4,)),
        params=local_ratio_param(local_ratio) | curriculum_param(curriculum, SPREAD_STAGES),
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v4 = version("simple_spread_v4", spec)
v3 = version("simple_spread_v3", spec)
v2 = version("simple_spread_v2", spec)
