"""Gymnasium's CartPole-v1."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Field, Param, Spec, Team
from gpu_pz._checks import flag, step_limit

_X_THRESHOLD = 2.4
_THETA_THRESHOLD = math.radians(12)


def _check_start_range(options: Mapping[str, float]) -> None:
    if options["low"] > options["high"]:
        raise ValueError(f"low ({options['low']}) must not be above high ({options['high']})")


def _draw(values: Mapping[str, NDArray[Any]]) -> NDArray[np.uint8]:
    from gpu_pz._canvas import Canvas, Palette, faded

    x, theta, reach = float(values["x"]), float(values["theta"]), 2 * float(values["length"])
    canvas = Canvas((600, 400), (-3, 2.9, 3, -1.1))
    canvas.rectangle((-3, 0), (3, -1.1), Palette.MIST)
    canvas.line([(-3, 0), (3, 0)], Palette.SLATE, 0.03)
    for mark in range(-2, 3):
        canvas.line([(mark, 0), (mark, -0.1)], Palette.GREY, 0.02)
        canvas.text((mark, -0.25), str(mark), 0.16, Palette.SLATE)
    for edge in (-_X_THRESHOLD, _X_THRESHOLD):
        canvas.line([(edge, 0), (edge, -0.3)], Palette.RED, 0.04)

    hinge = (x, 0.4)

    def along(angle: float, distance: float) -> tuple[float, float]:
        return hinge[0] + distance * math.sin(angle), hinge[1] + distance * math.cos(angle)

    # The pole is safe inside this wedge.
    rim = [along(angle, reach + 0.2) for angle in np.linspace(-1, 1, 9) * _THETA_THRESHOLD]
    canvas.polygon([hinge, *rim], faded(Palette.GREEN, 0.2))
    cart = Palette.RED if abs(x) > _X_THRESHOLD else Palette.BLUE
    canvas.rectangle((x - 0.36, 0.12), (x + 0.36, 0.42), cart, radius=0.06)
    for wheel in (x - 0.21, x + 0.21):
        canvas.circle((wheel, 0.115), 0.1, Palette.INK)
        canvas.circle((wheel, 0.115), 0.04, Palette.MIST)
    pole = Palette.RED if abs(theta) > _THETA_THRESHOLD else Palette.ORANGE
    canvas.line([hinge, along(theta, reach)], pole, 0.09)
    canvas.circle(hinge, 0.065, Palette.WHITE, outline=Palette.INK, width=0.025)
    canvas.text((-2.85, 2.65), f"step {values['steps']}", 0.18, Palette.SLATE, anchor="lm")
    return canvas.pixels()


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
        draw=_draw,
        render_fps=50,
        training={"total_steps": 400_000},
    )
