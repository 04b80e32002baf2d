"""What a picture of a particle world shows. Unlike the drawing, this needs no Pillow."""

from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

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
class Sketch:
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
