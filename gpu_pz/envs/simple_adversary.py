"""mpe2's simple_adversary."""

from gpu_pz import Field
from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
    choice,
    how_many,
)
from gpu_pz.envs._mpe.scene import Scene
from gpu_pz.envs._mpe.sight import Sight


def _annotate(scene: Scene, state: Values) -> None:
    goal = scene.landmarks[state["goal"]]
    goal.color, goal.is_goal = "GREEN", True


def _scenario(sight: Sight, N: int = 2) -> Scenario:
    """Agents approach a goal without showing an adversary which landmark it is."""
    count = how_many("N", N, least=1)
    size = 2 * sight.landmark_slots(count) + 2 * sight.agent_slots(count + 1)
    return Scenario(
        agents=[
            Agents(1, 0.15, "RED", team="adversary", observation_size=size),
            Agents(count, 0.15, "BLUE", observation_size=2 + size),
        ],
        landmarks=[Bodies(count, 0.08)],
        benchmark=Field((count + 1,)),
        annotate=_annotate,
        state={"goal": choice(count)},
    )


_v3 = Factory("simple_adversary_v3", _scenario)
_v2 = Factory("simple_adversary_v2", _scenario)
