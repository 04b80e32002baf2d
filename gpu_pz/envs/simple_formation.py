"""mpe2's simple_formation."""

from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
    how_many,
)
from gpu_pz.envs._mpe.scene import Scene

_RING_RADIUS = 0.5


def _annotate(scene: Scene, state: Values) -> None:
    scene.rings.append((scene.landmarks[0], _RING_RADIUS))


def _scenario(N: int = 4, terminate_on_success: bool = False) -> Scenario:
    """Agents space themselves evenly around a landmark."""
    return Scenario(
        agents=[Agents(how_many("N", N, least=1), 0.05, "BLUE", solid=True, observation_size=6)],
        landmarks=[Bodies(1, 0.03)],
        terminate_on_success=terminate_on_success,
        annotate=_annotate,
        constants={"RING_RADIUS": _RING_RADIUS},
    )


_v2 = Factory("simple_formation_v2", _scenario)
_v1 = Factory("simple_formation_v1", _scenario)
