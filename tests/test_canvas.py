import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_pz.drawing import Canvas, Palette, faded

BLACK = (0, 0, 0)


def ink(canvas):
    """How much of each pixel is covered, for black shapes on white."""
    return 1 - canvas.pixels()[..., 0] / 255


def test_the_window_sets_the_direction_of_the_axes():
    canvas = Canvas((40, 20), (-2, 1, 2, -1), Palette.WHITE)
    canvas.rectangle((0, 0), (2, 1), BLACK)
    expected = np.zeros((20, 40))
    expected[:10, 20:] = 1
    assert np.array_equal(ink(canvas), expected)


def test_a_circle_has_its_area_and_soft_edges():
    canvas = Canvas((100, 100), (-1, 1, 1, -1), Palette.WHITE)
    canvas.circle((0, 0), 0.5, BLACK)
    covered = ink(canvas)
    assert covered.sum() == pytest.approx(math.pi * 25**2, rel=0.01)
    assert ((covered > 0) & (covered < 1)).sum() > 50


def test_an_arc_turns_from_the_x_axis_towards_the_y_axis():
    canvas = Canvas((100, 100), (-1, 1, 1, -1), Palette.WHITE)
    canvas.arc((0, 0), 0.8, 0.1, 1.4, BLACK, 0.05)
    assert ink(canvas)[:50, 50:].sum() == pytest.approx(ink(canvas).sum()) != 0


def test_a_faded_colour_shows_what_lies_under_it():
    canvas = Canvas((4, 4), background=Palette.WHITE)
    canvas.rectangle((0, 0), (4, 4), faded(BLACK, 0.2))
    assert ink(canvas) == pytest.approx(0.2, abs=0.01)


lengths = st.floats(0, 12)
points = st.tuples(st.floats(-5, 15), st.floats(-5, 15))


@settings(derandomize=True, deadline=None)
@given(points, points, lengths, lengths)
def test_shapes_of_any_size_can_be_drawn_anywhere(first, second, radius, width):
    canvas = Canvas((10, 8))
    canvas.rectangle(first, second, BLACK, radius=radius, outline=Palette.RED, width=width)
    canvas.circle(first, radius, BLACK, outline=Palette.RED, width=width)
    canvas.polygon([first, second, (0, 0)], BLACK, outline=Palette.RED, width=width)
    canvas.arc(first, radius, 0, width, BLACK, width)
    canvas.text(first, "12", radius, bold=True)
    assert canvas.pixels().shape == (8, 10, 3)
