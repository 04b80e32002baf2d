"""What a picture of a particle world shows. Unlike the drawing, this needs no Pillow."""

from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._spec import Values

if TYPE_CHECKING:
    from gpu_pz.envs._mpe.scenario import Scenario

PRIMARY_COLORS = ("RED", "GREEN", "BLUE")


@dataclass
class Disc:
    center: tuple[float, float]
    radius: float
    color: str
    solid: bool
    velocity: tuple[float, float] = (0.0, 0.0)
    says: str = ""
    name: str = ""
    is_goal: bool = False


@dataclass
class Scene:
    """`guides` are dotted lines between two discs, and `rings` dotted circles around one."""

    agents: list[Disc]
    landmarks: list[Disc]
    step: int
    note: str = ""
    guides: list[tuple[Disc, Disc]] = field(default_factory=list)
    rings: list[tuple[Disc, float]] = field(default_factory=list)

    def color_landmarks(self, colors: tuple[str, ...] = PRIMARY_COLORS) -> None:
        for landmark, color in zip(self.landmarks, colors, strict=True):
            landmark.color = color

    def send(self, agent: int, goal: Any) -> None:
        """Shows the landmark that an agent should reach."""
        disc, landmark = self.agents[agent], self.landmarks[goal]
        disc.color, landmark.is_goal = landmark.color, True
        self.guides.append((disc, landmark))


def letter(word: Any) -> str:
    return ascii_uppercase[word]


@dataclass(frozen=True)
class Picture:
    """A Spec's `draw`."""

    scenario: "Scenario"
    dynamic_rescaling: bool

    def __call__(self, state: Values) -> NDArray[np.uint8]:
        from gpu_pz.envs._mpe.drawing import draw  # Pillow is optional

        kinds = (*self.scenario.agents, *self.scenario.landmarks)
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
        scene = Scene(discs[:num_agents], discs[num_agents:], int(state["steps"]))
        if self.scenario.annotate:
            self.scenario.annotate(scene, state)
        return draw(scene, self.dynamic_rescaling)
