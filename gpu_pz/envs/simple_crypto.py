"""mpe2's simple_crypto."""

from gpu_pz import Field
from gpu_pz._spec import Values
from gpu_pz.envs._mpe.factory import Factory
from gpu_pz.envs._mpe.scenario import (
    Agents,
    Bodies,
    Scenario,
    choice,
)
from gpu_pz.envs._mpe.scene import Scene, letter

_CAST = {"eve": ("RED", 4), "bob": ("TEAL", 8), "alice": ("BLUE", 8)}


def _annotate(scene: Scene, state: Values) -> None:
    for disc, name in zip(scene.agents, _CAST, strict=True):
        disc.name = name.title()
    for word, disc in enumerate(scene.landmarks):
        disc.name = letter(word)
    scene.landmarks[state["message"]].is_goal = True
    scene.note = f"message {letter(state['message'])}, key {letter(state['key'])}"


def _scenario() -> Scenario:
    """Alice sends Bob a message that Eve should not understand."""
    return Scenario(
        agents=[
            Agents(1, color=color, team=name, observation_size=size, moves=False, speaks=True)
            for name, (color, size) in _CAST.items()
        ],
        landmarks=[Bodies(2)],
        words=4,
        benchmark=Field((8,)),
        annotate=_annotate,
        state={"message": choice(2), "key": choice(2)},
    )


_v3 = Factory("simple_crypto_v3", _scenario)
_v2 = Factory("simple_crypto_v2", _scenario)
