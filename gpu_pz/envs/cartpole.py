"""Gymnasium's CartPole-v1."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from gymnasium import spaces

from gpu_pz import Field, Param, Spec, Team
from gpu_pz._checks import flag, step_limit

_X_THRESHOLD = 2.4
_THETA_THRESHOLD = math.radians(12)


def _check_start_range(options: Mapping[str, float]) -> None:
    if options["low"] > options["high"]:
        raise ValueError(f"low ({options['low']}) must not be above high ({options['high']})")


def _spec(sutton_barto_reward: bool = False, max_episode_steps: int | None = 500) -> Spec:
    """Balance a pole on a cart."""
    # Twice the thresholds, so that the observation of a fall is still in the space.
    high = np.array([2 * _X_THRESHOLD, np.inf, 2 * _THETA_THRESHOLD, np.inf], np.float32)
    return Spec(
        name="cartpole_v1",
        rules=Path(__file__).parents[1] / "raw_kernels" / "cartpole.cuh",
        teams=[Team("agent", ["agent_0"], spaces.Box(-high, high), spaces.Discrete(2))],
        state=dict.fromkeys(["x", "x_dot", "theta", "theta_dot"], Field()),
        constants={
            "X_THRESHOLD": _X_THRESHOLD,
            "THETA_THRESHOLD": _THETA_THRESHOLD,
            "SUTTON_BARTO_REWARD": flag("sutton_barto_reward", sutton_barto_reward),
        },
        params={
            "gravity": 9.8,
            "masscart": Param(1.0, low=1e-6),
            "masspole": Param(0.1, low=0),
            "length": Param(0.5, low=1e-6),
            "force_mag": 10.0,
            "tau": Param(0.02, low=0),
        },
        reset_options={"low": -0.05, "high": 0.05},
        check_reset_options=_check_start_range,
        time_limit=step_limit("max_episode_steps", max_episode_steps),
        last_step="both",
        render_fps=50,
    )
