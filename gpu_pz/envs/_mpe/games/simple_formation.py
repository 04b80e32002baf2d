"""mpe2's simple_formation."""

from gpu_pz import Spec, Values
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario, how_many
from gpu_pz.envs._mpe.sketch import Sketch

_RING_RADIUS = 0.5


def annotate(sketch: Sketch, state: Values) -> None:
    sketch.rings.append((sketch.landmarks[0], _RING_RADIUS))


def spec(
    env_id: str,
    N: int = 4,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
    terminate_on_success: bool = False,
) -> Spec:
    """Agents space themselves evenly around a landmark."""
    scenario = Scenario(
        agents=[Agents(how_many("N", N, least=1), 0.05, "BLUE", solid=True, observation_size=6)],
        landmarks=[Bodies(1, 0.03, prefix="landmark_")],
        unused_channels=0,
        fixed_local_ratio=0,
        terminate_on_success=terminate_on_success,
        annotate=annotate,
        constants={"RING_RADIUS": _RING_RADIUS},
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v2 = version("simple_formation_v2", spec)
v1 = version("simple_formation_v1", spec)
