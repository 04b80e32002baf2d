"""mpe2's simple_speaker_listener."""

from gpu_pz import Field, Spec, Values
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario, choice
from gpu_pz.envs._mpe.sketch import Sketch


def annotate(sketch: Sketch, state: Values) -> None:
    sketch.color_landmarks()
    sketch.send(agent=1, goal=state["goal"])


def spec(
    env_id: str,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
) -> Spec:
    """A speaker that cannot move guides a listener that cannot see the goal."""
    scenario = Scenario(
        agents=[
            Agents(1, 0.075, "GREY", team="speaker", observation_size=3, moves=False, speaks=True),
            Agents(1, 0.075, team="listener", observation_size=11),
        ],
        landmarks=[Bodies(3, 0.04)],
        words=3,
        benchmark=Field(),
        annotate=annotate,
        state={"goal": choice(3)},
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v4 = version("simple_speaker_listener_v4", spec)
v3 = version("simple_speaker_listener_v3", spec)
