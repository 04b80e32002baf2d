"""mpe2's simple_push."""

from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
    choice,
)
from gpu_pz.envs._mpe.scene import Scene
from gpu_pz.envs._mpe.sight import Sight


def _annotate(scene: Scene, state: Values) -> None:
    scene.color_landmarks(("GREEN", "BLUE"))
    scene.send(agent=1, goal=state["goal"])


def _scenario(sight: Sight) -> Scenario:
    """An adversary shoves an agent away from its goal."""
    landmarks = sight.landmark_slots(2)
    size = 2 + 2 * landmarks + 2 * sight.agent_slots(2)
    return Scenario(
        agents=[
            Agents(1, color="RED", solid=True, team="adversary", observation_size=size),
            Agents(1, solid=True, observation_size=size + 5 + 3 * landmarks),
        ],
        landmarks=[Bodies(2)],
        annotate=_annotate,
        state={"goal": choice(2)},
    )


_v3 = Factory("simple_push_v3", _scenario)
_v2 = Factory("simple_push_v2", _scenario)
