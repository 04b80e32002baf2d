"""The grid search gives what comparing every pair gives, however the points lie."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from gpu_pz import Field, Spec, Team
from gpu_pz._codegen.program import Variant
from gpu_pz._make import make_variant

POINTS, K, EXTENT = 300, 7, 12.0
SPEC = Spec(
    name="searcher",
    rules=Path(__file__).with_name("searcher.cuh"),
    teams=[
        Team(
            "points",
            [f"point_{i}" for i in range(POINTS)],
            spaces.Box(-1, POINTS, (K + 1,), np.int32),
            spaces.Discrete(1),
        )
    ],
    state={"point": Field((POINTS, 2)), "member": Field((POINTS,), bool)},
    scratch={"grid": Field((2 * POINTS + 2,), np.int32), "found": Field((POINTS, K + 1), np.int32)},
    params={"extent": EXTENT, "reach": 1.0},
    cooperative=True,
)
SHAPE = (POINTS, 2)
LAYOUTS = {
    "uniform": lambda random: random.uniform(0, EXTENT, SHAPE),
    "on_cell_edges": lambda random: random.integers(13, size=SHAPE),
    "nearly_on_edges": lambda random: (
        random.integers(13, size=SHAPE) + random.normal(0, 1e-6, SHAPE)
    ),
    "all_in_one_place": lambda random: np.full(SHAPE, EXTENT),
    "along_the_walls": lambda random: random.normal(6, 20, SHAPE).clip(0, EXTENT),
    "clustered": lambda random: random.uniform(0, 1, SHAPE) ** 8 * EXTENT,
    "far_outside": lambda random: random.standard_cauchy(SHAPE) * 30,
}


def compare_every_pair(points, members, reach):
    gaps = np.sqrt(((points - points[:, None]) ** 2).sum(axis=2))
    gaps[:, ~members] = np.inf
    np.fill_diagonal(gaps, np.inf)
    order = np.argsort(gaps, axis=1, kind="stable")[:, [*range(K), 0]]
    return np.where(np.take_along_axis(gaps, order, 1) < [*[np.inf] * K, reach], order, -1)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_nearest_are_exact_with_ties_to_the_lower_index(layout, backwards, device):
    variant = Variant(debug=backwards, backwards=backwards and device == "cpu")
    env = make_variant(variant, SPEC, device=device, arrays="numpy")
    env.reset(seed=0)
    random = np.random.default_rng(0)
    for share, reach in [(1, 1), (0.5, 0), (0.1, 3), (0.015, 100), (0, 1)]:
        points, members = LAYOUTS[layout](random).astype(np.float32), random.random(POINTS) < share
        env.state["point"], env.state["member"], env.params["reach"] = points, members, reach
        found = env.step(np.zeros((1, POINTS), int)).obs[0]
        np.testing.assert_array_equal(found, compare_every_pair(points, members, reach))


@pytest.mark.parametrize("extent", [-1.0, 0.0])
def test_a_square_with_no_area_only_makes_the_search_slow(extent):
    env = make_variant(Variant(debug=True, backwards=True), SPEC, device="cpu")
    env.reset(seed=0)
    points = LAYOUTS["uniform"](np.random.default_rng(0)).astype(np.float32)
    members = np.ones(POINTS, bool)
    env.state["point"], env.state["member"], env.params["extent"] = points, members, extent
    found = env.step(np.zeros((1, POINTS), int)).obs[0]
    np.testing.assert_array_equal(found, compare_every_pair(points, members, 1))
