"""mpe2's simple_crypto."""

from gpu_pz import Field, Spec, Values
from gpu_pz.envs._mpe.factory import build, version
from gpu_pz.envs._mpe.scenario import Agents, Bodies, Scenario, choice
from gpu_pz.envs._mpe.sketch import Sketch, letter

_CAST = {"eve": ("RED", 4), "bob": ("TEAL", 8), "alice": ("BLUE", 8)}


def annotate(sketch: Sketch, state: Values) -> None:
    for disc, name in zip(sketch.agents, _CAST, strict=True):
        disc.name = name.title()
    for word, disc in enumerate(sketch.landmarks):
        disc.name = letter(word)
    sketch.landmarks[state["message"]].is_goal = True
    sketch.note = f"message {letter(state['message'])}, key {letter(state['key'])}"


def spec(
    env_id: str,
    max_cycles: int | None = 25,
    continuous_actions: bool = False,
    dynamic_rescaling: bool = True,
    benchmark_data: bool = False,
) -> Spec:
    """Alice sends Bob a message that Eve should not understand."""
    scenario = Scenario(
        agents=[
            Agents(1, color=color, team=name, observation_size=size, moves=False, speaks=True)
            for name, (color, size) in _CAST.items()
        ],
        landmarks=[Bodies(2)],
        words=4,
        benchmark=Field((8,)),
        annotate=annotate,
        state={"message": choice(2), "key": choice(2)},
    )
    return build(
        env_id, scenario, max_cycles, continuous_actions, dynamic_rescaling, benchmark_data
    )


v3 = version("simple_crypto_v3", spec)
v2 = version("simple_crypto_v2", spec)
