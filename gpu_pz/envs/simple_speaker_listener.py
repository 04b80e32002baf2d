"""mpe2's simple_speaker_listener."""

from gpu_pz import Field
from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
    choice,
)
from gpu_pz.envs._mpe.scene import Scene


def _annotate(scene: Scene, state: Values) -> None:
    scene.color_landmarks()
    scene.send(agent=1, goal=state["goal"])


def _scenario() -> Scenario:
    """A speaker that cannot move guides a listener that cannot see the goal."""
    return Scenario(
        agents=[
            Agents(1, 0.075, "GREY", team="speaker", observation_size=3, moves=False, speaks=True),
            Agents(1, 0.075, team="listener", observation_size=11),
        ],
        landmarks=[Bodies(3, 0.04)],
        words=3,
        benchmark=Field(),
        annotate=_annotate,
        state={"goal": choice(3)},
    )


_v4 = Factory("simple_speaker_listener_v4", _scenario)
_v3 = Factory("simple_speaker_listener_v3", _scenario)
