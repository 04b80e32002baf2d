"""mpe2's simple_adversary."""

from gpu_pz import Field, Spec, Values
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario, choice, how_many
from gpu_pz.envs._mpe.sight import Sight
from gpu_pz.envs._mpe.sketch import Sketch


def annotate(sketch: Sketch, state: Values) -> None:
    goal = sketch.landmarks[state["goal"]]
    goal.color, goal.is_goal = "GREEN", True


def spec(
    env_id: str,
    N: int = 2,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
    num_agent_neighbors: int | None = None,
    num_landmark_neighbors: int | None = None,
    radius: float | None = None,
    knn_mode: str = "compact",
) -> Spec:
    """Agents approach a goal without showing an adversary which landmark it is."""
    sight = Sight(num_agent_neighbors, num_landmark_neighbors, radius, knn_mode)
    count = how_many("N", N, least=1)
    size = 2 * sight.landmark_slots(count) + 2 * sight.agent_slots(count + 1)
    scenario = Scenario(
        sight=sight,
        agents=[
            Agents(1, 0.15, "RED", team="adversary", observation_size=size),
            Agents(count, 0.15, "BLUE", observation_size=2 + size),
        ],
        landmarks=[Bodies(count, 0.08)],
        benchmark=Field((count + 1,)),
        annotate=annotate,
        state={"goal": choice(count)},
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v3 = version("simple_adversary_v3", spec)
v2 = version("simple_adversary_v2", spec)
