"""Overcooked-AI's Overcooked."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Param, Score, Spec, Team
from gpu_pz.envs._overcooked.attributes import attributes
from gpu_pz.envs._overcooked.cautions import cautions
from gpu_pz.envs._overcooked.kitchens import Kitchens
from gpu_pz.envs._overcooked.layout import DIRECTIONS, Chef, Layout
from gpu_pz.envs._overcooked.observations import features, lossless
from gpu_pz.envs._overcooked.reader import parse_shaping, read_layouts
from gpu_pz.envs._overcooked.values import plain
from gpu_pz.envs._rules import RULES
from gpu_pz.options import flag, one_of, real_number, step_limit

_ACTIONS = (*DIRECTIONS, (0, 0), "interact")
_KEYS = (
    "up: go north",
    "down: go south",
    "right: go east",
    "left: go west",
    ": stay",
    "space: interact",
)
_IN_TURN, _DRAWN = -1, -2  # values of next_layout
_POTS_DESCRIBED = 2
_TRAINING = {
    "total_steps": 8_000_000,
    "rollout_steps": 50,
    "entropy_bonus": 0.08,
    "anneal": {"reward_shaping": (1, 0)},
    "anneal_fraction": 0.75,
    "conv": {"num_envs": 64},
}
# The features are a fifth of the grid or less. They show what lies on counters only if asked to.
_TRAINING_OPTIONS = {"lossless": {"observation": "features"}, "features": {"counter_goals": "all"}}


def spec(
    layout: Any = "cramped_room",
    horizon: int | None = 400,
    old_dynamics: bool = False,
    reward_shaping: float = 0.0,
    observation: str = "lossless",
    num_pots: int = _POTS_DESCRIBED,
    counter_goals: str | Sequence[tuple[int, int]] = (),
    random_layout: bool = False,
    rew_shaping_params: Mapping[str, float] | None = None,
    outer_shape: Sequence[int] | None = None,
    random_start_pos: bool = False,
    rnd_obj_prob_thresh: float = 0.0,
) -> Spec:
    """Chefs cook and serve soups together."""
    layouts, sources = read_layouts(layout)
    saved: dict[str, Any] = {"layout": sources}
    shaping, ignored_shaping = parse_shaping(shaping_entries := plain(rew_shaping_params))
    if rew_shaping_params is not None:
        layouts = [replace(each, shaping=shaping) for each in layouts]
        saved["rew_shaping_params"] = shaping_entries
    kitchens = Kitchens(layouts, outer_shape)
    if outer_shape is not None:
        saved["outer_shape"] = [kitchens.width, kitchens.height]
    random_places = flag("random_start_pos", random_start_pos)
    chance = real_number("rnd_obj_prob_thresh", rnd_obj_prob_thresh, 0, 1)
    if random_places or chance:
        _refuse_start_states(layouts)
    if one_of("observation", observation, ("lossless", "features")) == "features":
        view = features(kitchens, num_pots, counter_goals)
    elif num_pots != _POTS_DESCRIBED or np.size(counter_goals):
        raise ValueError("num_pots and counter_goals have no effect without observation='features'")
    else:
        view = lossless(kitchens)

    next_layout = _DRAWN if flag("random_layout", random_layout) else _IN_TURN
    chefs = [f"agent_{i}" for i in range(kitchens.num_chefs)]
    return Spec(
        name="overcooked_v0",
        rules=RULES / "overcooked" / f"overcooked_{observation}.cuh",
        teams=[Team("agent", chefs, view.space, spaces.Discrete(len(_ACTIONS)))],
        state=kitchens.state_fields(view.sees_counters),
        constants={
            "HEIGHT": kitchens.height,
            "NUM_LAYOUTS": len(layouts),
            "NUM_COUNTERS": kitchens.num_counters,
            "NUM_POTS": kitchens.num_pots,
            "OLD_DYNAMICS": flag("old_dynamics", old_dynamics),
            "COUNTER_GOALS": view.sees_counters,
            "RANDOM_PLACES": random_places,
            "RANDOM_OBJECTS": chance > 0,
        },
        params={
            "reward_shaping": real_number("reward_shaping", reward_shaping),
            "next_layout": Param(next_layout, low=_DRAWN, high=len(layouts) - 1),
            **({"rnd_obj_prob_thresh": Param(chance, 0, 1)} if chance else {}),
        },
        tables=kitchens.tables | view.tables,
        info={"shaped_reward": Field(), "sparse_reward": Field()},
        time_limit=step_limit("horizon", horizon),
        # Only the grid shows that time is running out.
        finite_horizon=observation == "lossless",
        backgrounds=view.backgrounds,
        check_state=kitchens.check_state,
        attributes=attributes,
        draw=kitchens.draw,
        render_fps=6,
        action_spellings={spelling: action for action, spelling in enumerate(_ACTIONS)},
        cautions=functools.partial(cautions, layouts, ignored_shaping),
        saved_options=saved,
        score=Score("sparse_return", "sparse_reward", summed=True),
        keys={key: action for action, key in enumerate(_KEYS)},
        training=_TRAINING | {"options": _TRAINING_OPTIONS[observation]},
    )


def _refuse_start_states(layouts: Sequence[Layout]) -> None:
    """The original's random starts drop them without a word."""
    for layout in layouts:
        start = layout.start
        if start.counters or start.pots or any(c != Chef(c.position) for c in start.chefs):
            raise ValueError(
                "random_start_pos and rnd_obj_prob_thresh begin from a bare kitchen, but "
                f"{layout.origin} has a start_state with objects or a turned chef. Remove it."
            )
