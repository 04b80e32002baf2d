"""Gymnasium's CartPole-v1."""

import math
from collections.abc import Mapping

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Field, Param, Spec, Team, Values
from gpu_pz.envs._cartpole.attributes import STATE, attributes
from gpu_pz.envs._rules import RULES
from gpu_pz.options import flag, step_limit

X_THRESHOLD = 2.4
THETA_THRESHOLD = math.radians(12)
# In place of a fixed value, this has it worked out from the masses and the length.
_DERIVED = Param(-1.0, added_later=True)


def _check_start_range(options: Mapping[str, float]) -> None:
    if options["low"] > options["high"]:
        raise ValueError(f"low ({options['low']}) must not be above high ({options['high']})")


def _draw(values: Values) -> NDArray[np.uint8]:
    from gpu_pz.envs._cartpole.drawing import draw_cart  # Pillow is optional

    return draw_cart(values)


def spec(sutton_barto_reward: bool = False, max_episode_steps: int | None = 500) -> Spec:
    """Balance a pole on a cart."""
    # Twice the thresholds, so that the observation of a fall is still in the space.
    high = np.array([2 * X_THRESHOLD, np.inf, 2 * THETA_THRESHOLD, np.inf], np.float32)
    return Spec(
        name="cartpole_v1",
        rules=RULES / "cartpole" / "cartpole.cuh",
        teams=[Team("agent", ["agent_0"], spaces.Box(-high, high), spaces.Discrete(2))],
        state=dict.fromkeys(STATE, Field()),
        constants={"SUTTON_BARTO_REWARD": flag("sutton_barto_reward", sutton_barto_reward)},
        params={
            "gravity": 9.8,
            "masscart": Param(1.0, low=1e-6),
            "masspole": Param(0.1, low=0),
            "length": Param(0.5, low=1e-6),
            "force_mag": 10.0,
            "tau": Param(0.02, low=0),
            "x_threshold": Param(X_THRESHOLD, high=np.inf, added_later=True),
            "theta_threshold_radians": Param(THETA_THRESHOLD, high=np.inf, added_later=True),
            "fixed_total_mass": _DERIVED,
            "fixed_polemass_length": _DERIVED,
        },
        reset_options={"low": -0.05, "high": 0.05},
        check_reset_options=_check_start_range,
        time_limit=step_limit("max_episode_steps", max_episode_steps),
        last_step="both",
        draw=_draw,
        attributes=attributes,
        render_fps=50,
        keys={"left: push left": 0, "right: push right": 1},
        training={"total_steps": 400_000},
    )
