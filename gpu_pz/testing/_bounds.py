"""The values that each output may hold."""

from typing import Any, NamedTuple

import numpy as np

from gpu_pz._env import Env
from gpu_pz.testing._play import Frame, first_true, place


class Bounds(NamedTuple):
    low: Any
    high: Any
    # Where a float stands for a whole number.
    whole: Any = False


def bounds_of(env: Env) -> dict[str, Bounds]:
    """The least and greatest value of each output. Observations' padding must be zero."""
    schema = env._schema
    low, high = np.zeros((2, *schema.per_agent(schema.observation).shape))
    for index, box in enumerate(schema.boxes):
        low[index, : len(box.low)], high[index, : len(box.low)] = box.low, box.high
    whole = np.zeros(low.shape, bool)
    for team in schema.teams:
        row, seen = schema.rows[team.name], whole[env.team_slice(team.name)]
        for name, part in row.parts.items():
            seen[:, part.place] = row.space[name].dtype.kind != "f"  # type: ignore[index]
        if not row.parts:
            seen[:] = np.dtype(row.space.dtype).kind != "f"
    joined = schema.global_state_space()
    bounds = {"obs": Bounds(low, high, whole), "global_state": Bounds(joined.low, joined.high)}
    bounds |= {f"final_{name}": pair for name, pair in bounds.items()}
    for name, field in env.spec.info.items():
        least = np.asarray(-np.inf if field.low is None else field.low)
        bounds[f"info.{name}"] = Bounds(least, np.inf if field.high is None else field.high)
    return {**bounds, "reward": Bounds(-np.inf, np.inf)}


def out_of_bounds(frame: Frame, bounds: dict[str, Bounds]) -> str | None:
    for name, (low, high, whole) in bounds.items():
        values = frame[name]
        if at := first_true(~((values >= low) & (values <= high) & np.isfinite(values))):
            least, most = (np.broadcast_to(bound, values.shape)[at] for bound in (low, high))
            return (
                f"{place(name, at)} is {values[at]!s}, "
                f"but must be finite and from {least:g} to {most:g}."
            )
        if values.dtype.kind == "f" and (at := first_true(whole & (values % 1 != 0))):
            return f"{place(name, at)} is {values[at]!s}, but its space holds whole numbers."
    return None
