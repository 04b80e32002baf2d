"""The options that both games take."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Param, Team
from gpu_pz.options import real_number, whole_number


def refuse_backend(env_backend: Any) -> None:
    if env_backend is not None:
        device = "cpu" if env_backend == "cpu" else "cuda"
        raise TypeError(f'env_backend is not an option here. Pass device="{device}" instead.')


def first_seed(seed: Any) -> int | None:
    return None if seed is None else whole_number("seed", seed, high=2**63 - 1)


def bounded(low: float = -math.inf, high: float = math.inf, **values: Any) -> dict[str, Param]:
    """Options that become parameters, and keep to the same bounds when they change."""
    return {
        name: Param(
            real_number(name, value, low, high),
            low if math.isfinite(low) else None,
            high if math.isfinite(high) else None,
        )
        for name, value in values.items()
    }


def one_for_each_agent(name: str, given: Any, num_agents: int) -> NDArray[np.float64]:
    """Zeros stand in for a list that was not given."""
    if given is None:
        return np.zeros(num_agents)
    if np.ndim(given) != 1 or len(given) != num_agents:
        raise ValueError(f"{name} must be a list of {num_agents} numbers, the taggers' first")
    return np.array([real_number(f"{name}[{i}]", value) for i, value in enumerate(given)])


def starting_locations(x: Any, y: Any, num_agents: int) -> dict[str, NDArray[np.float64]]:
    if (x is None) != (y is None):
        raise ValueError("Give both starting_location_x and starting_location_y, or neither")
    return {
        "start_x": one_for_each_agent("starting_location_x", x, num_agents),
        "start_y": one_for_each_agent("starting_location_y", y, num_agents),
    }


def teams(taggers: int, runners: int, observations: spaces.Box, actions: Any) -> list[Team]:
    return [
        Team(name, [f"{name}_{i}" for i in range(size)], observations, actions)
        for name, size in (("tagger", taggers), ("runner", runners))
    ]
