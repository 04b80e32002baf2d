"""The kinds of attribute that several games declare."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Attribute, Env, default_options, to_numpy
from gpu_pz.options import INT32_MAX, step_limit

IN_THE_STATE = "The game's state is in env.unwrapped.batch.state."
OWN_PICTURE = "The picture is our own: use render_mode and render()."


def absent(names: str, advice: str) -> dict[str, Attribute]:
    return dict.fromkeys(names.split(), Attribute(advice=advice))


def fixed(value: Any, advice: str = "It is part of the compiled rules.") -> Attribute:
    return Attribute(lambda: value, advice=advice)


def option(value: Any, name: str) -> Attribute:
    return fixed(value, f"Make a new env with {name}=.")


def options(batch: Env, names: str) -> dict[str, Attribute]:
    """Options that cannot change once the env is made."""
    values = {**default_options(batch.spec.name), **batch.options}
    return {name: option(values[name], name) for name in names.split()}


def parameter(batch: Env, name: str) -> Attribute:
    return Attribute(
        lambda: to_numpy(batch.params[name]), lambda rows: batch.params.__setitem__(name, rows)
    )


def time_limit(batch: Env, name: str, extra_steps: int = 0) -> Attribute:
    """`extra_steps` is how much longer an episode is than the original's number says."""

    def read() -> NDArray[Any]:
        limits = to_numpy(batch.params["time_limit"])
        return np.where(limits == INT32_MAX, np.array(None), limits - extra_steps)

    def write(rows: NDArray[Any]) -> None:
        limits = [step_limit(name, limit) for limit in rows.tolist()]
        batch.params["time_limit"] = [
            INT32_MAX if limit is None else min(limit + extra_steps, INT32_MAX) for limit in limits
        ]

    return Attribute(read, write)


def snapshot_entry(batch: Env, key: str, before_reset: Any, **more: Any) -> Attribute:
    """What the engine keeps, such as the count of steps."""

    def read() -> NDArray[Any]:
        return batch.snapshot()[key] if batch.started else np.array([before_reset])

    def write(rows: NDArray[Any]) -> None:
        if not batch.started and np.all(rows == before_reset):
            return
        snapshot = batch.snapshot()
        entry = snapshot[key]
        if not np.can_cast(rows.dtype, entry.dtype, "same_kind"):
            raise TypeError(f"{key} takes {entry.dtype} values, not {rows.dtype}")
        entry[...] = rows.tolist()
        batch.restore(snapshot)

    return Attribute(read, write, **more)


def steps(batch: Env) -> Attribute:
    return snapshot_entry(batch, "engine.steps", 0)
