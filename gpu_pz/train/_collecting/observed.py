"""What the trainer knows of an observation space, in plain values that a checkpoint can hold."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from gpu_pz import Env
from gpu_pz._choices import counts_of
from gpu_pz.train._networks.one_hot import Category, OneHot

# Each part's "shape", and a discrete one's "least" values and their "counts", in the row's order.
# A space that is no Dict has one part, named "".
Parts = Mapping[str, Mapping[str, list[int]]]

# Of one part. Each flag takes a float in every row of a rollout, and a weight for every unit.
_MOST_FLAGS = 2048
_WHOLE_FLOATS = 2**24


def parts_of(space: spaces.Space[Any]) -> Parts | None:
    """None if the flat row says it all."""
    if isinstance(space, spaces.Dict):
        return {name: _described(part) for name, part in space.items()}
    part = _described(space)
    return {"": part} if "counts" in part else None


def _described(space: Any) -> dict[str, list[int]]:
    part = {"shape": list(map(int, space.shape))}
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = counts_of(space)
        part |= {"least": np.ravel(space.start).tolist(), "counts": np.ravel(counts).tolist()}
    return part


def in_words(parts: Parts | None) -> str:
    """Equal only for the same parts in the same order."""
    if parts is None:
        return "plain numbers"
    return f"the values {parts['']}" if "" in parts else f"the parts {parts}"


def discrete_parts(parts: Parts | None) -> Iterator[tuple[str, list[Category]]]:
    start = 0
    for name, part in (parts or {}).items():
        columns = range(start, start := start + math.prod(part["shape"]))
        if "counts" in part:
            yield name, list(zip(columns, part["least"], part["counts"], strict=True))


def _is_too_large(part: Sequence[Category]) -> bool:
    """To be one-hot. Floats would also confuse neighbouring values that lie far from zero."""
    is_far = any(max(-least, least + count) > _WHOLE_FLOATS for _, least, count in part)
    return is_far or sum(count for _, _, count in part) > _MOST_FLAGS


def warn_of_large_parts(teams: Sequence[str], env: Env) -> None:
    for team in teams:
        for name, part in discrete_parts(parts_of(env.observation_space(env.teams[team][0]))):
            if _is_too_large(part):
                warnings.warn(
                    f"{f'The part {name!r} of the' if name else 'The'} observation of {team!r} "
                    f"reaches the network as plain numbers. To be one-hot, it may have at most "
                    f"{_MOST_FLAGS:,} values in all, within ±{_WHOLE_FLOATS:,}. Split it into "
                    "smaller parts, or declare it as a Box if it is a quantity.",
                    stacklevel=2,
                )


def shared_categories(teams: Sequence[str], env: Env) -> list[Category]:
    """Those that all these teams' rows have in the same place."""
    first, *others = (_categories(env, env.teams[team][0]) for team in teams)
    return sorted(set(first).intersection(*others))


def one_hot_of_state(env: Env) -> OneHot:
    """The state that has categories is flat, so it always meets a perceptron or a GRU."""
    return OneHot(env.global_state_space.shape, _categories_of_state(env), "mlp")


def _categories_of_state(env: Env) -> list[Category]:
    """A game's own global state is a Box, and any other joins the agents' rows."""
    if env.spec.global_state is not None:
        return []
    joined, start = [], 0
    for agents in env.teams.values():
        own, width = _categories(env, agents[0]), env.flat_observation_space(agents[0]).low.size
        for _ in agents:
            joined += [(start + column, least, count) for column, least, count in own]
            start += width
    return joined


def _categories(env: Env, agent: str) -> list[Category]:
    parts = discrete_parts(parts_of(env.observation_space(agent)))
    return [category for _, part in parts if not _is_too_large(part) for category in part]
