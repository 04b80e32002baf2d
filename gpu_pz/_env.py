"""The native interface to a batch of envs."""

import dataclasses
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz._codegen.program import Program, Variant
from gpu_pz._files import PathLike
from gpu_pz._old_pickles import OldSettings, upgraded, upgraded_state
from gpu_pz._registry import gives_built_in
from gpu_pz._registry.recipes import recipe_of
from gpu_pz._runtime.arrays import Array, to_host
from gpu_pz._runtime.bad_actions import check_action
from gpu_pz._runtime.copies import check_same_game, copy_envs, paired_indices
from gpu_pz._runtime.inputs import convert, seed_words
from gpu_pz._runtime.observed import as_observation
from gpu_pz._runtime.runner import Runner, Settings
from gpu_pz._runtime.snapshot import (
    SAVED_SETTINGS,
    Snapshot,
    checked_snapshot,
    save_snapshot,
)
from gpu_pz._runtime.storage import LiveViews
from gpu_pz._spec import Spec, Team
from gpu_pz._timestep import TimeStep
from gpu_pz.options import flag, one_of, real_number, whole_number


@dataclass(frozen=True)
class Kernel:
    """The step kernel, to launch yourself: `function(grid, block, pack(actions, out))`.

    The packed arguments hold bare addresses, so keep the env, `actions` and `out` alive.
    """

    source: str = dataclasses.field(repr=False)
    function: Any
    grid: tuple[int]
    block: tuple[int]
    pack: Callable[[Array, TimeStep], tuple[Any, ...]]


@dataclass(frozen=True)
class Origin:
    """What makes an Env's Spec again."""

    env_id: str
    options: Mapping[str, Any]


class Env:
    """A batch of envs that step together. `gpu_pz.make` builds one.

    Attributes:
        num_envs: The size of the batch.
        device: "cpu" or "cuda:N".
        agents: The agents' names, in the order of the agent axis.
        teams: Each team's agents, by the team's name.
    """

    def __init__(self, spec: Spec, settings: Settings, variant: Variant, origin: Origin) -> None:
        if isinstance(settings, OldSettings):
            spec, settings = upgraded(spec, settings, origin.env_id, origin.options)
        self._spec, self._settings, self._origin = spec, settings, origin
        self._program = Program(spec, settings.per_env, variant)
        self._schema = self._program.schema
        self._open_runner: Runner | None = Runner(self._program, settings)
        self._arrays = self._open_runner.arrays
        self._started = False
        self._reset_options: dict[str, float] | None = dict(spec.reset_options)
        # A signal handler that saves or closes the env runs inside the step that it interrupts.
        self._lock = threading.RLock()
        _ENVS.add(self)
        self.num_envs = settings.num_envs
        self.device = settings.device
        self.agents = list(self._schema.agents)
        self.teams = {team.name: list(team.agents) for team in self._schema.teams}

    def __repr__(self) -> str:
        return f"<gpu_pz.Env {self._spec.name}: {self.num_envs:,} on {self.device}>"

    @property
    def spec(self) -> Spec:
        return self._spec

    @property
    def settings(self) -> Settings:
        """The arguments of `make` that are not the game's own, checked and resolved."""
        return self._settings

    @property
    def options(self) -> Mapping[str, Any]:
        """The game's options that were given, as `save` stores them."""
        return MappingProxyType(self._origin.options)

    @property
    def xp(self) -> Any:
        """The module of its results: numpy, cupy or torch."""
        return self._arrays.xp

    @property
    def action_shape(self) -> tuple[int, ...]:
        """The shape that `step` takes: [N, A] or [N, A, ...]."""
        return (self.num_envs, len(self._schema.agents), *self._schema.actions.field.shape)

    @property
    def global_state_space(self) -> spaces.Box:
        """The space of one env's `global_state`."""
        return self._schema.global_state_space()

    def team_slice(self, name: str) -> slice:
        """A team's place on the agent axis."""
        members = self.teams[one_of("team", name, self.teams)]
        first = self.agents.index(members[0])
        return slice(first, first + len(members))

    def observation_space(self, agent: str) -> Any:
        return self._team_of(agent).observation_space

    def flat_observation_space(self, agent: str) -> spaces.Box:
        """The space of the agent's row of `ts.obs`, without the padding."""
        return self._schema.rows[self._team_of(agent).name].box

    def as_observation(self, agent: str, rows: Array) -> Any:
        """The agent's rows of `ts.obs`, with any leading axes, as values of its observation space.

        They are views, apart from those whose space has another dtype than `rows`.
        """
        return as_observation(self._schema.rows[self._team_of(agent).name], rows)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._team_of(agent).action_space

    @property
    def params(self) -> LiveViews:
        """Live views of the parameters, with a leading axis of N if in `per_env` and else of 1."""
        return LiveViews(self._runner().storage, "params")

    @property
    def state(self) -> LiveViews:
        """Live views of the state fields, env axis first."""
        return LiveViews(self._runner().storage, "state")

    @property
    def started(self) -> bool:
        """Whether it can be stepped: it has been reset or restored, and is not closed."""
        return self._started and self._open_runner is not None

    @property
    def finished(self) -> Array:
        """[N] fresh bools: the envs whose episode has ended, and that wait for a reset."""
        with self._lock:
            view = self.asarray(self._runner().storage.view("engine.finished"))
            with self._arrays.guard():
                return view.clone() if self._arrays.kind == "torch" else view.copy()

    @property
    def generator(self) -> np.random.Generator | None:
        """What the rules of a `make_single` env draw from, and None for any other env."""
        return self._runner().generator

    @generator.setter
    def generator(self, generator: np.random.Generator) -> None:
        runner = self._open_runner or self._runner()
        if runner.generator is None:
            raise ValueError("Only an env from gpu_pz.make_single draws from a NumPy generator")
        if generator is runner.generator:
            return
        if not isinstance(generator, np.random.Generator):
            raise TypeError(f"generator must be a numpy.random.Generator, not {generator!r}")
        with self._lock:
            runner.draw_from(generator)

    @property
    def kernel(self) -> Kernel:
        backend = self._runner().backend
        return Kernel(
            self._program.source, backend.function, backend.grid, backend.block, self._pack
        )

    def empty(self, steps: int | None = None) -> TimeStep:
        """Unwritten arrays to pass as `out=`. With `steps`, they have that leading axis."""
        steps = None if steps is None else whole_number("steps", steps, low=1)
        with self._lock:
            return self._runner().empty(steps)

    def asarray(
        self, values: Any, shape: tuple[int, ...] | None = None, *, name: str = "values"
    ) -> Array:
        """Any array or list of numbers as a contiguous array of `xp`, where the results are.

        It may share the memory of `values`. Any other shape than `shape` is refused, by `name`.
        """
        return convert(name, values, shape, self._arrays)

    def check_action(self, agent: str, action: Any, action_mask: Any = None) -> None:
        """Raises if a step would refuse this from one acting agent, whose mask row may be given."""
        check_action(
            self._schema, one_of("agent", agent, self._schema.team_of), action, action_mask
        )

    def reset(
        self,
        *,
        seed: Any = None,
        mask: Array = None,
        options: Mapping[str, Any] | None = None,
        out: TimeStep | None = None,
    ) -> TimeStep:
        """Starts a new episode in every env, or in those where `mask` is true.

        A `seed`, or a list with one for each env, restarts their random streams.
        """
        with self._lock:
            runner = self._runner() if mask is None else self._started_runner("a masked reset")
            given_seed = seed
            if seed is None and not self._started:
                seed = self._spec.default_seed
            words = seed_words(seed, self.num_envs, first_time=not self._started)
            chosen = None if mask is None else runner.take_mask(mask)
            runner.check_out(out, chosen)
            if options or mask is None:
                self._set_reset_options(options or {})
            if runner.generator and given_seed is not None and (mask is None or any(mask)):
                self._reseed_generator(given_seed)
            timestep = runner.reset(words, chosen, out, first_time=not self._started)
            self._started = True
            return timestep

    def step(self, actions: Array, out: TimeStep | None = None) -> TimeStep:
        """Steps every env with `actions`, shaped [N, A] or [N, A, ...]."""
        with self._lock:
            return self._started_runner("step").step(actions, out)

    def rollout(self, actions: Array, out: TimeStep | None = None) -> TimeStep:
        """Takes T steps in one launch. `actions` and the result have a leading T."""
        with self._lock:
            return self._started_runner("rollout").rollout(actions, out)

    def observe(self) -> TimeStep:
        """The decision as it stands, with no reward or flag. It changes nothing."""
        with self._lock:
            return self._started_runner("observe").observe()

    def sample_actions(self, out: Array = None) -> Array:
        """Uniformly random legal actions, as int32 or float32."""
        with self._lock:
            return self._started_runner("sample_actions").sample_actions(out)

    def snapshot(self) -> Snapshot:
        """A copy of the whole state, on the host, by field name."""
        with self._lock:
            storage = self._started_runner("snapshot").storage
            return {key: storage.read(key) for key in storage.items}

    def restore(self, snapshot: Mapping[str, Any]) -> TimeStep:
        """Returns to a snapshot, and gives its observations."""
        with self._lock:
            runner = self._runner()
            arrays = checked_snapshot(snapshot, runner.storage, self._spec)
            runner.check_out(None, None)
            # If Ctrl-C stops this halfway, the mixture of two states must not be stepped.
            self._started = False
            for key, values in arrays.items():
                runner.storage.write(key, values)
            self._started, self._reset_options = True, None
            self._catch_up_on_resets(arrays["engine.finished"])
            return self.observe()

    def save(self, path: PathLike) -> None:
        """Writes a snapshot that `gpu_pz.load` opens on any device."""
        header: dict[str, Any] = {
            "id": self._origin.env_id,
            "options": self._origin.options,
            "settings": {name: getattr(self._settings, name) for name in SAVED_SETTINGS},
        }
        if gives_built_in(self._origin.env_id) and not recipe_of(self._spec):
            header["edited"] = True
        with self._lock:
            snapshot, storage = self.snapshot(), self._runner().storage
        try:
            checked_snapshot(snapshot, storage, self._spec)
        except ValueError as error:
            raise ValueError(f"Nothing was saved, since it could not be loaded: {error}") from None
        save_snapshot(path, header, snapshot)

    def copy_state(
        self, src: Any, dst: Any, rng: bool = False, *, source: "Env | None" = None
    ) -> None:
        """Copies each env in `src` over its partner in `dst`, or one env over all of them.

        `src` counts in `source`, another batch of the same game, if that is given. The copies keep
        their own random streams unless `rng` is true.
        """
        source = self if source is None else source
        if not isinstance(source, Env):
            raise TypeError(f"source must be an Env, such as an adapter's `batch`, not {source!r}")
        if source is not self:
            check_same_game(source._schema, self._schema)
        src, dst = paired_indices(src, dst, (source.num_envs, self.num_envs), source is self)
        # In one order, so that threads which copy in opposite ways cannot wait for each other.
        first, second = sorted((source, self), key=id)
        with first._lock, second._lock:
            theirs, ours = (env._started_runner("copy_state").storage for env in (source, self))
            copy_envs(theirs, src, ours, dst, flag("rng", rng))
            if source._settings.autoreset != self._settings.autoreset:
                self._catch_up_on_resets(ours.read("engine.finished"))

    def render(self, index: int = 0) -> NDArray[np.uint8]:
        """An RGB frame of one env."""
        if self._spec.draw is None:
            raise NotImplementedError(f"{self._spec.name} has no picture: its Spec has no `draw`")
        index = whole_number("index", index, high=self.num_envs - 1)
        with self._lock:
            values = self._started_runner("render").storage.read_world(index)
        return self._spec.draw(values)

    def synchronize(self) -> None:
        """Waits for the device, and raises any bad action that it has met."""
        with self._lock:
            runner = self._runner()
            runner.backend.synchronize()
            runner.raise_fault()

    def close(self) -> None:
        """Waits for the device and frees the batch. Arrays that were handed out stay valid."""
        with self._lock:
            runner, self._open_runner = self._open_runner, None
            if runner:
                runner.close()

    def __enter__(self) -> "Env":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        storage = self._runner().storage
        with self._lock:
            values = {key: storage.read(key) for key in storage.items}
            return {"values": values, "started": self._started, "generator": self.generator}

    def __setstate__(self, state: Any) -> None:
        state = upgraded_state(state)
        values, started = state["values"], state["started"]
        if state["generator"] is not None:
            self.generator = state["generator"]
        if started:
            values = checked_snapshot(values, self._runner().storage, self._spec)
        for key, array in values.items():
            self._runner().storage.write(key, array)
        self._started, self._reset_options = started, None
        self._catch_up_on_resets(values["engine.finished"])

    def _catch_up_on_resets(self, finished: NDArray[Any]) -> None:
        """Under "same_step" no env waits for a reset, but one that came from another mode may."""
        if self._settings.autoreset == "same_step" and finished.any():
            self.reset(mask=finished)

    def _reseed_generator(self, seeds: Any) -> None:
        """With the generator that Gymnasium and PettingZoo make for a seed."""
        if (seed := to_host(seeds).item()) is not None:
            self._runner().draw_from(np.random.default_rng(seed))

    def _team_of(self, agent: str) -> Team:
        return self._schema.team_of[one_of("agent", agent, self._schema.team_of)]

    def _runner(self) -> Runner:
        if self._open_runner is None:
            raise RuntimeError("This env is closed. Make a new one with gpu_pz.make.")
        return self._open_runner

    def _started_runner(self, doing: str) -> Runner:
        runner = self._open_runner or self._runner()
        if not self._started:
            raise RuntimeError(f"Call reset() before {doing}")
        return runner

    def _pack(self, actions: Array, out: TimeStep) -> tuple[Any, ...]:
        return self._started_runner("kernel.pack").pack(actions, out)

    def _set_reset_options(self, options: Mapping[str, Any]) -> None:
        spec = self._spec
        values = dict(spec.reset_options)
        for name, value in options.items():
            values[one_of(f"reset option of {spec.name}:", name, values)] = real_number(name, value)
        if values != self._reset_options:
            if spec.check_reset_options:
                spec.check_reset_options(values)
            for name, value in values.items():
                self._runner().storage.write(f"reset_options.{name}", np.array(value))
            self._reset_options = values


_ENVS: weakref.WeakSet[Env] = weakref.WeakSet()


def _renew_locks() -> None:
    """A lock that another thread held at a fork would never be released in the child."""
    for env in _ENVS:
        env._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)
