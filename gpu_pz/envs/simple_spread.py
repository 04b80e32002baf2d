"""mpe2's simple_spread."""

from gpu_pz import Field
from gpu_pz.envs._mpe.factory import Factory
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


def _scenario(
    sight: Sight,
    N: int = 3,
    local_ratio: float = 0.5,
    curriculum: bool = False,
    terminate_on_success: bool = False,
) -> Scenario:
    """Agents cover as many landmarks without colliding."""
    count = how_many("N", N, least=1)
    size = 4 + 2 * sight.landmark_slots(count) + 4 * sight.agent_slots(count)
    return Scenario(
        agents=[Agents(count, 0.15, "BLUE", solid=True, observation_size=size)],
        landmarks=[Bodies(count, color="INK")],
        terminate_on_success=terminate_on_success,
        benchmark=Field((4,)),
        params=local_ratio_param(local_ratio) | curriculum_param(curriculum, SPREAD_STAGES),
    )


_v4 = Factory("simple_spread_v4", _scenario)
_v3 = Factory("simple_spread_v3", _scenario)
_v2 = Factory("simple_spread_v2", _scenario)
