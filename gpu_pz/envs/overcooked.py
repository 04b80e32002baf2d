"""Overcooked-AI's Overcooked."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Param, Spec, Team
from gpu_pz._checks import flag, one_of, real_number, step_limit
from gpu_pz.envs._overcooked.kitchens import Kitchens
from gpu_pz.envs._overcooked.observations import features, lossless
from gpu_pz.envs._overcooked.reader import read_layouts

_Source = str | os.PathLike[str]
_NUM_ACTIONS = 6
_POTS_DESCRIBED = 2
_TRAINING = {
    "total_steps": 8_000_000,
    "rollout_steps": 50,
    "entropy_bonus": 0.08,
    "anneal": {"reward_shaping": (1, 0)},
    "anneal_fraction": 0.75,
}
# The features are a fifth of the grid or less. They show what lies on counters only if asked to.
_TRAINING_OPTIONS = {"lossless": {"observation": "features"}, "features": {"counter_goals": "all"}}


def _spec(
    layout: _Source | Sequence[_Source] = "cramped_room",
    horizon: int | None = 400,
    old_dynamics: bool = False,
    reward_shaping: float = 0.0,
    observation: str = "lossless",
    num_pots: int = _POTS_DESCRIBED,
    counter_goals: str | Sequence[tuple[int, int]] = (),
) -> Spec:
    """Chefs cook and serve soups together."""
    layouts, sources = read_layouts(layout)
    kitchens = Kitchens(layouts)
    if one_of("observation", observation, ("lossless", "features")) == "features":
        view = features(kitchens, num_pots, counter_goals)
    elif num_pots != _POTS_DESCRIBED or np.size(counter_goals):
        raise ValueError("num_pots and counter_goals have no effect without observation='features'")
    else:
        view = lossless(kitchens)

    chefs = [f"agent_{i}" for i in range(kitchens.num_chefs)]
    return Spec(
        name="overcooked_v0",
        rules=Path(__file__).parents[1] / "raw_kernels" / f"overcooked_{observation}.cuh",
        teams=[Team("agent", chefs, view.space, spaces.Discrete(_NUM_ACTIONS))],
        state=kitchens.state_fields(view.sees_counters),
        constants={
            "HEIGHT": kitchens.height,
            "NUM_LAYOUTS": len(layouts),
            "NUM_COUNTERS": kitchens.num_counters,
            "NUM_POTS": kitchens.num_pots,
            "OLD_DYNAMICS": flag("old_dynamics", old_dynamics),
            "COUNTER_GOALS": view.sees_counters,
        },
        params={
            "reward_shaping": real_number("reward_shaping", reward_shaping),
            "next_layout": Param(-1, low=-1, high=len(layouts) - 1),
        },
        tables=kitchens.tables() | view.tables,
        info={"shaped_reward": Field(), "sparse_reward": Field()},
        time_limit=step_limit("horizon", horizon),
        backgrounds=view.backgrounds,
        check_state=kitchens.check_state,
        draw=kitchens.draw,
        render_fps=6,
        saved_options={"layout": sources},
        training=_TRAINING | {"options": _TRAINING_OPTIONS[observation]},
    )
