"""mpe2's simple."""

from gpu_pz import Spec, Values
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario
from gpu_pz.envs._mpe.sketch import Sketch


def annotate(sketch: Sketch, state: Values) -> None:
    sketch.send(agent=0, goal=0)


def spec(
    env_id: str,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
) -> Spec:
    """One agent goes to one landmark."""
    scenario = Scenario(
        agents=[Agents(1, observation_size=4)],
        landmarks=[Bodies(1, color="BLUE")],
        unused_channels=0,
        annotate=annotate,
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v3 = version("simple_v3", spec)
v2 = version("simple_v2", spec)
