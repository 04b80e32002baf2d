"""mpe2's simple_line."""

from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
    how_many,
)
from gpu_pz.envs._mpe.scene import Scene


def _annotate(scene: Scene, state: Values) -> None:
    start, end = scene.landmarks
    scene.guides.append((start, end))


def _scenario(N: int = 4, terminate_on_success: bool = False) -> Scenario:
    """Agents space themselves evenly between two landmarks."""
    return Scenario(
        agents=[Agents(how_many("N", N, least=1), 0.03, "BLUE", solid=True, observation_size=8)],
        landmarks=[Bodies(2, 0.02)],
        terminate_on_success=terminate_on_success,
        annotate=_annotate,
    )


_v2 = Factory("simple_line_v2", _scenario)
_v1 = Factory("simple_line_v1", _scenario)
