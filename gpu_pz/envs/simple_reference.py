"""mpe2's simple_reference."""

from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
    choice,
    local_ratio_param,
)
from gpu_pz.envs._mpe.scene import Scene


def _annotate(scene: Scene, state: Values) -> None:
    scene.color_landmarks()
    for agent, goal in enumerate(state["goal"]):
        scene.send(agent, goal)


def _scenario(local_ratio: float = 0.5) -> Scenario:
    """Two agents tell each other which landmark to go to."""
    return Scenario(
        agents=[Agents(2, observation_size=21, speaks=True)],
        landmarks=[Bodies(3)],
        words=10,
        annotate=_annotate,
        state={"goal": choice(3, shape=(2,))},
        params=local_ratio_param(local_ratio),
    )


_v3 = Factory("simple_reference_v3", _scenario)
_v2 = Factory("simple_reference_v2", _scenario)
