"""Draws the cart and its pole from the side."""

import math

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Values
from gpu_pz.drawing import Canvas, Palette, faded


def draw_cart(values: Values) -> NDArray[np.uint8]:
    x, theta, reach = float(values["x"]), float(values["theta"]), 2 * float(values["length"])
    x_limit, theta_limit = float(values["x_threshold"]), float(values["theta_threshold_radians"])
    canvas = Canvas((600, 400), (-3, 2.9, 3, -1.1))
    canvas.rectangle((-3, 0), (3, -1.1), Palette.MIST)
    canvas.line([(-3, 0), (3, 0)], Palette.SLATE, 0.03)
    for mark in range(-2, 3):
        canvas.line([(mark, 0), (mark, -0.1)], Palette.GREY, 0.02)
        canvas.text((mark, -0.25), str(mark), 0.16, Palette.SLATE)
    for edge in (-x_limit, x_limit) if abs(x_limit) < 3 else ():
        canvas.line([(edge, 0), (edge, -0.3)], Palette.RED, 0.04)

    hinge = (x, 0.4)

    def along(angle: float, distance: float) -> tuple[float, float]:
        return hinge[0] + distance * math.sin(angle), hinge[1] + distance * math.cos(angle)

    # The pole is safe inside this wedge.
    wedge = np.linspace(-1, 1, 9) * min(theta_limit, math.pi)
    rim = [along(angle, reach + 0.2) for angle in wedge]
    canvas.polygon([hinge, *rim], faded(Palette.GREEN, 0.2))
    cart = Palette.RED if abs(x) > x_limit else Palette.BLUE
    canvas.rectangle((x - 0.36, 0.12), (x + 0.36, 0.42), cart, radius=0.06)
    for wheel in (x - 0.21, x + 0.21):
        canvas.circle((wheel, 0.115), 0.1, Palette.INK)
        canvas.circle((wheel, 0.115), 0.04, Palette.MIST)
    pole = Palette.RED if abs(theta) > theta_limit else Palette.ORANGE
    canvas.line([hinge, along(theta, reach)], pole, 0.09)
    canvas.circle(hinge, 0.065, Palette.WHITE, outline=Palette.INK, width=0.025)
    canvas.text((-2.85, 2.65), f"step {values['steps']}", 0.18, Palette.SLATE, anchor="lm")
    return canvas.pixels()
