"""Seeded random play, one frame at a time, and comparisons of frames."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz._codegen.program import Variant
from gpu_pz._env import Env
from gpu_pz._make import make_variant
from gpu_pz._spec import Spec
from gpu_pz._timestep import TimeStep, flatten

Frame = dict[str, NDArray[Any]]
"""The state fields as "state.NAME" and then the outputs, env axis first."""


def frame_of(env: Env, timestep: TimeStep) -> Frame:
    storage = env._runner().storage
    return {**{f"state.{name}": storage.read(name) for name in env.state}, **flatten(timestep)}


@dataclass(frozen=True)
class Trial:
    """What the plays of one check_env have in common."""

    spec: Spec
    num_envs: int
    steps: int
    seed: int

    def make(self, debug: bool = False, backwards: bool = False, **changes: Any) -> Env:
        settings: dict[str, Any] = {
            "num_envs": self.num_envs,
            "device": "cpu",
            "arrays": "numpy",
            "num_threads": 1,
            "final_obs": True,
            "global_state": True,
            **changes,
        }
        return make_variant(Variant(debug=debug, backwards=backwards), self.spec, **settings)

    def play(self, env: Env, dirt: int = 0) -> Iterator[Frame]:
        """The reset is step 0. Each step writes over arrays whose bytes are all `dirt`."""

        def dirty() -> TimeStep:
            out = env.empty()
            for array in flatten(out).values():
                array.view(np.uint8).fill(dirt)
            return out

        # So that every env starts a second episode.
        env.params["time_limit"] = min(self.spec.time_limit or self.steps, self.steps * 3 // 4)
        yield frame_of(env, env.reset(seed=self.seed, out=dirty()))
        for _ in range(self.steps):
            yield frame_of(env, env.step(env.sample_actions(), dirty()))


def place(name: str, at: tuple[int, ...], first_env: int = 0) -> str:
    """Names an element, given its index with the env axis first."""
    return f"{name}{list(at[1:]) or ''} of env {first_env + at[0]}"


def first_true(flags: NDArray[Any]) -> tuple[int, ...] | None:
    return tuple(np.argwhere(flags)[0].tolist()) if flags.any() else None


def frame_difference(
    one: Mapping[str, NDArray[Any]], other: Mapping[str, NDArray[Any]], first_env: int = 0
) -> str | None:
    """The first element whose bits differ. `other` may hold only the envs from `first_env` on."""
    for name, theirs in other.items():
        ours, bits = one[name][first_env : first_env + len(theirs)], f"u{theirs.itemsize}"
        if at := first_true(ours.view(bits) != theirs.view(bits)):
            return f"{place(name, at, first_env)} is {ours[at]!s}, and then {theirs[at]!s}"
    return None


def play_difference(one: Iterator[Frame], other: Iterator[Frame], first_env: int = 0) -> str | None:
    for step, ours, theirs in zip(itertools.count(), one, other):
        if difference := frame_difference(ours, theirs, first_env):
            return f"At step {step}, {difference}."
    return None
