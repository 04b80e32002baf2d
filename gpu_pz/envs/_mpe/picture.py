"""Turns one env's state into a sketch, and has it drawn."""

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.envs._mpe.scenario import Scenario
from gpu_pz.envs._mpe.sketch import Disc, Sketch, letter
from gpu_pz.envs._seat import seat_in


def picture(scenario: Scenario, dynamic_rescaling: bool, state: Values) -> NDArray[np.uint8]:
    from gpu_pz.envs._mpe.drawing import draw  # Pillow is optional

    kinds = (*scenario.agents, *scenario.landmarks)
    each = [kind for kind in kinds for _ in range(kind.count)]
    discs = [
        Disc((x, y), kind.radius, kind.color, kind.solid)
        for (x, y), kind in zip(state["position"].tolist(), each, strict=True)
    ]
    for disc, (x, y) in zip(discs, state["velocity"].tolist(), strict=False):
        disc.velocity = (x, y)
    for disc, speech in zip(discs, state.get("speech", ()), strict=False):
        disc.says = letter(speech.argmax()) if speech.any() else ""
    num_agents = len(state["velocity"])
    sketch = Sketch(discs[:num_agents], discs[num_agents:], int(state["steps"]))
    if scenario.annotate:
        scenario.annotate(sketch, state)
    if (seat := seat_in(state)) is not None:
        discs[seat].name = f"{discs[seat].name} (you)" if discs[seat].name else "you"
    return draw(sketch, dynamic_rescaling)
