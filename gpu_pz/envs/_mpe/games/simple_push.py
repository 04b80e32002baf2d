"""mpe2's simple_push."""

from gpu_pz import Spec, Values
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario, choice
from gpu_pz.envs._mpe.sight import Sight
from gpu_pz.envs._mpe.sketch import Sketch


def annotate(sketch: Sketch, state: Values) -> None:
    sketch.color_landmarks(("GREEN", "BLUE"))
    sketch.send(agent=1, goal=state["goal"])


def spec(
    env_id: str,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
    num_agent_neighbors: int | None = None,
    num_landmark_neighbors: int | None = None,
    radius: float | None = None,
    knn_mode: str = "compact",
) -> Spec:
    """An adversary shoves an agent away from its goal."""
    sight = Sight(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode)
    landmarks = sight.landmark_slots(2)
    size = 2 + 2 * landmarks + 2 * sight.agent_slots(2)
    scenario = Scenario(
        sight=sight,
        agents=[
            Agents(1, color="RED", solid=True, team="adversary", observation_size=size),
            Agents(1, solid=True, observation_size=size + 5 + 3 * landmarks),
        ],
        landmarks=[Bodies(2)],
        annotate=annotate,
        state={"goal": choice(2)},
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v3 = version("simple_push_v3", spec)
v2 = version("simple_push_v2", spec)
