"""Seeded random play, one frame at a time, and comparisons of frames."""

import contextlib
import dataclasses
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from gpu_pz._backends.cpu import CpuBackend, build_of, pool_address, showing_lines
from gpu_pz._backends.sanitisers import ARRAYS
from gpu_pz._codegen.program import Program, Variant
from gpu_pz._env import Env
from gpu_pz._make import make_variant
from gpu_pz._spec import Spec
from gpu_pz._timestep import TimeStep, flatten
from gpu_pz.testing._child import ChildDied, from_child
from gpu_pz.testing._findings import RulesFault, explain_death, place_in_rules
from gpu_pz.testing._watch import Watch

Item = TypeVar("Item")
Frame = dict[str, NDArray[Any]]
"""The state fields as "state.NAME" and then the outputs, env axis first."""


def frame_of(env: Env, timestep: TimeStep) -> Frame:
    storage = env._runner().storage
    return {**{f"state.{name}": storage.read(name) for name in env.state}, **flatten(timestep)}


@dataclass(frozen=True)
class Trial:
    """What the plays of one check_env have in common.

    No rules run on the CPU in this process. Plays are generators, so they wait for `streamed` or
    `outcome` to run them in a child.
    """

    spec: Spec
    num_envs: int
    steps: int
    seed: int
    timeout: float
    sanitised: Program
    watch: Watch = dataclasses.field(default_factory=Watch.shared)

    def compile(self) -> None:
        """Here, so that errors and warnings are raised here and no child starts a compiler."""
        self._make(Variant(debug=False), {})
        pool_address()
        with showing_lines(self.sanitised):
            build_of(self.sanitised).code()

    def make(self, debug: bool = False, **changes: Any) -> Env:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # `compile` has shown them.
            return self._make(Variant(debug=debug), changes)

    def make_sanitised(self, **changes: Any) -> Env:
        """Only in a child, and only once in each. `each` runs backwards in it."""
        variant = self.sanitised.variant
        self.watch.take_over_the_stack(shadowed=ARRAYS in (variant.sanitisers or ()))
        env = self._make(variant, changes)
        backend = cast(CpuBackend, env._runner().backend)
        self.watch.attach(backend.library)
        self.watch.engines_fault = backend.addresses["fault"]
        return env

    def _make(self, variant: Variant, changes: dict[str, Any]) -> Env:
        settings: dict[str, Any] = {
            "num_envs": self.num_envs,
            "device": "cpu",
            "arrays": "numpy",
            "num_threads": 1,
            "final_obs": True,
            "global_state": True,
            **changes,
        }
        return make_variant(variant, self.spec, **settings)

    @contextlib.contextmanager
    def streamed(self, items: Iterator[Item], echo: bool = False) -> Iterator[Iterator[Item]]:
        """What a generator yields in a child. With `echo`, what the rules print is shown."""

        def explained(received: Iterator[Item]) -> Iterator[Item]:
            try:
                yield from received
            except ChildDied as death:
                raise explain_death(self.watch, str(death), self.sanitised, self.timeout) from None

        with contextlib.closing(from_child(items, self.watch, self.timeout, echo)) as received:
            yield explained(received)

    def outcome(self, function: Callable[..., Item], *arguments: Any, echo: bool = False) -> Item:
        """What a function returns in a child."""
        with self.streamed(itertools.starmap(function, [arguments]), echo) as results:
            (result,) = results
        return result

    def call(self, step: int, function: Callable[..., Item], *given: Any, **named: Any) -> Item:
        """Calls the rules, against the clock."""
        self.watch.begin_call(step)
        try:
            return function(*given, **named)
        except AssertionError as error:
            raise RulesFault(f"At step {step}: {error}") from None
        except (IndexError, RuntimeError, ValueError) as error:
            if not self.watch.library_start:
                raise
            place = place_in_rules(self.watch, self.sanitised) if self.watch.callers[0] else None
            at = f", at {place}" if place and isinstance(error, IndexError) else "."
            raise RulesFault(f"{error} (noticed at step {step}){at}") from None
        finally:
            self.watch.call_began = 0

    def play(self, env: Env, dirt: int = 0) -> Iterator[Frame]:
        """The reset is step 0. Each step writes over arrays whose bytes are all `dirt`."""

        def dirty() -> TimeStep:
            out = env.empty()
            for array in flatten(out).values():
                array.view(np.uint8).fill(dirt)
            return out

        # So that every env starts a second episode.
        env.params["time_limit"] = min(self.spec.time_limit or self.steps, self.steps * 3 // 4)
        yield frame_of(env, self.call(0, env.reset, seed=self.seed, out=dirty()))
        for step in range(1, self.steps + 1):
            actions = self.call(step, env.sample_actions)
            yield frame_of(env, self.call(step, env.step, actions, dirty()))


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
