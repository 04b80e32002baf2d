"""The values that each output may hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._env import Env
from gpu_pz.testing._play import Frame, first_true, place

_Bounds = dict[str, tuple[NDArray[Any], NDArray[Any]]]


def bounds_of(env: Env) -> _Bounds:
    """The least and greatest value of each output. Observations' padding must be zero."""
    schema = env._schema
    low, high = np.zeros((2, *schema.per_agent(schema.observation).shape))
    for row, box in enumerate(schema.boxes):
        low[row, : len(box.low)], high[row, : len(box.low)] = box.low, box.high
    joined = schema.global_state_space()
    bounds = {"obs": (low, high), "global_state": (joined.low, joined.high)}
    bounds |= {f"final_{name}": pair for name, pair in bounds.items()}
    for name, field in env.spec.info.items():
        least = np.asarray(-np.inf if field.low is None else field.low)
        bounds[f"info.{name}"] = least, np.asarray(np.inf if field.high is None else field.high)
    return {**bounds, "reward": (np.array(-np.inf), np.array(np.inf))}


def out_of_bounds(frame: Frame, bounds: _Bounds) -> str | None:
    for name, (low, high) in bounds.items():
        values = frame[name]
        if at := first_true(~((values >= low) & (values <= high) & np.isfinite(values))):
            least, most = (np.broadcast_to(bound, values.shape)[at] for bound in (low, high))
            return (
                f"{place(name, at)} is {values[at]!s}, "
                f"but must be finite and from {least:g} to {most:g}."
            )
    return None
