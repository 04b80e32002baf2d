"""A particle world, as each scenario describes its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpu_pz import Env, Field, Param, Values
from gpu_pz.envs._mpe.sight import Sight
from gpu_pz.envs._mpe.sketch import Sketch
from gpu_pz.options import flag, real_number, whole_number

MOST_OF_A_KIND = 1000
TAG_STAGES, SPREAD_STAGES = 3, 2
# The teams that the physics knows as adversaries.
ADVERSARIES = ("leadadversary", "adversary")


@dataclass(frozen=True)
class Bodies:
    """Discs of one kind. `color` names one of the palette's.

    In mpe2's `world`, a landmark's name is `prefix` and a number, and `group` lists the kind.
    """

    count: int
    radius: float = 0.05
    color: str = "SLATE"
    solid: bool = False
    prefix: str = "landmark "
    group: str = ""


@dataclass(frozen=True, kw_only=True)
class Agents(Bodies):
    """A team, whose members are named `team_0`, `team_1` and so on."""

    team: str = "agent"
    observation_size: int
    moves: bool = True
    speaks: bool = False


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """What a scenario adds to the common Spec.

    Solid bodies, speakers, adversaries and agents that cannot move must each come before the rest.

    Attributes:
        words: How many different things a speaker can say.
        unused_channels: mpe2's `world.dim_c`, where there are no words.
        fixed_local_ratio: mpe2's `local_ratio`, where that is not a parameter.
        benchmark: Each agent's `benchmark_data`, if the scenario has any.
        annotate: Adds what is particular to the scenario to its picture.
        extend_world: Adds the same to the attributes of mpe2's `world`.
    """

    agents: Sequence[Agents]
    landmarks: Sequence[Bodies]
    sight: Sight = field(default_factory=Sight)
    words: int = 0
    unused_channels: int = 2
    fixed_local_ratio: float | None = None
    terminate_on_success: bool = False
    benchmark: Field | None = None
    annotate: Callable[[Sketch, Values], None] | None = None
    extend_world: Callable[[Env, dict[str, Any]], None] | None = None
    state: Mapping[str, Field] = field(default_factory=dict)
    scratch: Mapping[str, Field] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[str, bool | int | float] = field(default_factory=dict)


def how_many(name: str, value: int, least: int = 0) -> int:
    return whole_number(name, value, least, MOST_OF_A_KIND)


def choice(count: int, shape: tuple[int, ...] = ()) -> Field:
    """A state field that holds one of `count` indices."""
    return Field(shape, np.int32, 0, count - 1)


def local_ratio_param(local_ratio: float) -> dict[str, Param]:
    return {"local_ratio": Param(real_number("local_ratio", local_ratio, 0, 1), 0, 1)}


def curriculum_param(curriculum: bool, stages: int) -> dict[str, Param]:
    return {"curriculum_stage": Param(0, 0, stages - 1)} if flag("curriculum", curriculum) else {}


CHASE_PARAMS = {
    "adversary_accel": 3.0,
    "good_accel": 4.0,
    "adversary_max_speed": Param(1.0, low=0),
    "good_max_speed": Param(1.3, low=0),
}
