"""mpe2's simple_reference."""

from gpu_pz import Spec, Values
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario, choice, local_ratio_param
from gpu_pz.envs._mpe.sketch import Sketch


def annotate(sketch: Sketch, state: Values) -> None:
    sketch.color_landmarks()
    for agent, goal in enumerate(state["goal"]):
        sketch.send(agent, goal)


def spec(
    env_id: str,
    local_ratio: float = 0.5,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
) -> Spec:
    """Two agents tell each other which landmark to go to."""
    scenario = Scenario(
        agents=[Agents(2, observation_size=21, speaks=True)],
        landmarks=[Bodies(3)],
        words=10,
        annotate=annotate,
        state={"goal": choice(3, shape=(2,))},
        params=local_ratio_param(local_ratio),
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v3 = version("simple_reference_v3", spec)
v2 = version("simple_reference_v2", spec)
