"""mpe2's simple."""

from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
)
from gpu_pz.envs._mpe.scene import Scene


def _annotate(scene: Scene, state: Values) -> None:
    scene.send(agent=0, goal=0)


def _scenario() -> Scenario:
    """One agent goes to one landmark."""
    return Scenario(
        agents=[Agents(1, observation_size=4)],
        landmarks=[Bodies(1, color="BLUE")],
        annotate=_annotate,
    )


_v3 = Factory("simple_v3", _scenario)
_v2 = Factory("simple_v2", _scenario)
