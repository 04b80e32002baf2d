"""The attributes of Gymnasium's CartPoleEnv and, for a batch, of its CartPoleVectorEnv."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Attribute, Env, to_numpy
from gpu_pz.envs._attributes import (
    OWN_PICTURE,
    absent,
    fixed,
    option,
    parameter,
    snapshot_entry,
    time_limit,
)

STATE = ("x", "x_dot", "theta", "theta_dot")
# Each of Gymnasium's derived values, and how its constructor works it out.
_DERIVED = {
    "total_mass": (np.add, "masscart", "masspole"),
    "polemass_length": (np.multiply, "masspole", "length"),
}
_PLAIN = ("gravity", "force_mag", "tau", "x_threshold", "theta_threshold_radians")


def attributes(batch: Env) -> dict[str, Attribute]:
    sutton_barto = batch.spec.constants["SUTTON_BARTO_REWARD"]
    common = {
        **{name: parameter(batch, name) for name in _PLAIN},
        **{name: _source(batch, name) for name in ("masscart", "masspole", "length")},
        **{name: _derived(batch, name) for name in _DERIVED},
        "kinematics_integrator": fixed("euler", "The rules have only explicit Euler."),
        "state": _state(batch),
        "_sutton_barto_reward": option(sutton_barto, "sutton_barto_reward"),
        **absent("screen_width screen_height", OWN_PICTURE),
    }
    if batch.generator is not None:
        return {**common, "steps_beyond_terminated": _steps_beyond_terminated(batch)}
    return {
        **common,
        "steps_beyond_terminated": Attribute(lambda: None, advice="See prev_done."),
        "max_episode_steps": time_limit(batch, "max_episode_steps"),
        "steps": snapshot_entry(batch, "engine.steps", 0, env_axis=0),
        "prev_done": Attribute(
            lambda: to_numpy(batch.finished), advice="Reset with a reset_mask.", env_axis=0
        ),
        **{
            name: snapshot_entry(batch, f"reset_options.{name}", value)
            for name, value in batch.spec.reset_options.items()
        },
    }


def _in_effect(batch: Env, derived: str) -> NDArray[Any]:
    combine, *sources = _DERIVED[derived]
    given = to_numpy(batch.params[f"fixed_{derived}"])
    following = combine(*(to_numpy(batch.params[name]) for name in sources))
    values: NDArray[Any] = np.where(given < 0, following, given)
    return values[:1] if (values == values[0]).all() else values


def _derived(batch: Env, name: str) -> Attribute:
    least = 1e-6 if name == "total_mass" else 0

    def write(rows: NDArray[Any]) -> None:
        if rows.dtype.kind in "biuf" and (rows < least).any():
            raise ValueError(f"{name} must be at least {least}, not {rows.min()}")
        batch.params[f"fixed_{name}"] = rows

    return Attribute(lambda: _in_effect(batch, name), write)


def _source(batch: Env, name: str) -> Attribute:
    """In Gymnasium, what was derived from it stays as it is."""

    def write(rows: NDArray[Any]) -> None:
        changes = {name: rows}
        for derived, (_, *sources) in _DERIVED.items():
            if name in sources:
                changes[f"fixed_{derived}"] = _in_effect(batch, derived)
        before = {key: to_numpy(batch.params[key]).copy() for key in changes}
        try:
            for key, values in changes.items():
                batch.params[key] = values
        except ValueError:
            for key, values in before.items():
                batch.params[key] = values
            raise

    return Attribute(parameter(batch, name).read, write)


def _state(batch: Env) -> Attribute:
    def read() -> NDArray[Any] | None:
        if not batch.started:
            return None
        return np.stack([to_numpy(batch.state[name]) for name in STATE], axis=1)

    def write(rows: NDArray[Any]) -> None:
        if not batch.started:
            raise RuntimeError("Call reset() before setting the state, which a reset replaces")
        if rows.shape[1:] != (len(STATE),) or rows.dtype.kind not in "iuf":
            raise ValueError(f"An env's state is four numbers, not {rows.tolist()[0]!r}")
        if not (abs(rows) <= np.finfo(np.float32).max).all():
            raise ValueError("The state must be finite as a float32")
        for name, column in zip(STATE, rows.T, strict=True):
            batch.state[name] = column
        if batch.generator is not None:
            _go_on(batch)

    return Attribute(read, write, env_axis=1, live_for="step")


def _steps_beyond_terminated(batch: Env) -> Attribute:
    def read() -> int | None:
        return 0 if batch.finished[0] else None

    def write(rows: NDArray[Any]) -> None:
        if rows.tolist() == [None]:
            _go_on(batch)
        elif rows.tolist() != [read()]:
            raise ValueError("steps_beyond_terminated can be set only to None")

    return Attribute(read, write)


def _go_on(batch: Env) -> None:
    """Gymnasium's one env steps on from any state, even after a fall."""
    if batch.finished[0]:
        batch.restore({**batch.snapshot(), "engine.finished": np.zeros(1, bool)})
