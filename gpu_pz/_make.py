"""Builds an Env from an id, a Spec or a saved file."""

import copy
import dataclasses
import sys
import warnings
from collections.abc import Iterable, Mapping
from itertools import takewhile
from traceback import walk_stack
from typing import Any

from gpu_pz._backends.cpu import MOST_THREADS
from gpu_pz._backends.devices import choose_device, worth_downloading
from gpu_pz._backends.rule_warnings import warn_about_rules
from gpu_pz._codegen.arguments import AUTORESET_MODES
from gpu_pz._codegen.program import Variant
from gpu_pz._env import Env, Origin
from gpu_pz._files import PathLike, user_path
from gpu_pz._registry import gives_built_in, spec_of
from gpu_pz._registry.recipes import recipe_of
from gpu_pz._runtime.runner import Settings
from gpu_pz._runtime.snapshot import SnapshotFile
from gpu_pz._spec import Param, Spec
from gpu_pz.options import flag, one_of, whole_number

_MOST_ENVS = 2**30
_SINGLE: dict[str, Any] = {
    "num_envs": 1,
    "device": "cpu",
    "arrays": "numpy",
    "autoreset": "disabled",
}


def make(
    id_or_spec: str | Spec,
    num_envs: int = 1,
    *,
    device: Any = "auto",
    arrays: str | None = None,
    autoreset: str = "same_step",
    final_obs: bool = False,
    global_state: bool = False,
    per_env: Iterable[str] = (),
    first_env: int = 0,
    repeat_every: int | None = None,
    num_threads: int | None = None,
    options: Mapping[str, Any] | None = None,
    **more_options: Any,
) -> Env:
    """Builds a batch of envs.

    Args:
        id_or_spec: One of `list_envs()`, or a Spec.
        num_envs: The size of the batch.
        device: "cpu", "cuda", "cuda:N", a torch.device, or "auto" for a GPU if there is one. With
            `arrays="numpy"`, "auto" takes it only for large worlds.
        arrays: "numpy" (the CPU's default), "cupy" (CUDA's default) or "torch".
        autoreset: "same_step", "next_step" or "disabled", as Gymnasium defines them.
        final_obs: Also return what each step led to before any reset.
        global_state: Also return a central critic's input.
        per_env: The parameters that have a value for each env.
        first_env: The index of this batch's first env among all shards.
        repeat_every: The indices start again from `first_env` after this many envs.
        num_threads: CPU threads. By default, as many as the batch is worth and the process may use.
        options: The game's own options, even those with a name that `make` uses.
        more_options: The game's own options.
    """
    return _build(
        Variant(),
        id_or_spec,
        num_envs,
        device=device,
        arrays=arrays,
        autoreset=autoreset,
        final_obs=final_obs,
        global_state=global_state,
        per_env=per_env,
        first_env=first_env,
        repeat_every=repeat_every,
        num_threads=num_threads,
        options=options,
        **more_options,
    )


def make_single(id_or_spec: str | Spec, **arguments: Any) -> Env:
    """One env whose rules draw from a NumPy generator, so a seed gives the original's episode.

    It is on the CPU, returns NumPy arrays and never resets itself. It takes `make`'s other
    arguments.
    """
    if fixed := sorted(arguments.keys() & _SINGLE):
        raise TypeError(f"make_single takes no {fixed[0]}, which is always {_SINGLE[fixed[0]]!r}")
    env = make_variant(Variant(host_random=True), id_or_spec, **_SINGLE, **arguments)
    for name, param in env.spec.params.items():
        if isinstance(param, Param) and param.single is not None:
            env.params[name] = param.single
    return env


def make_variant(
    variant: Variant, /, id_or_spec: str | Spec, num_envs: int = 1, **arguments: Any
) -> Env:
    """`make`, for a special build of the rules."""
    return _build(variant, id_or_spec, num_envs, **{**(make.__kwdefaults__ or {}), **arguments})


def _build(
    variant: Variant,
    id_or_spec: str | Spec,
    num_envs: int,
    /,
    *,
    device: Any,
    arrays: str | None,
    autoreset: str,
    final_obs: bool,
    global_state: bool,
    per_env: Iterable[str],
    first_env: int,
    repeat_every: int | None,
    num_threads: int | None,
    options: Mapping[str, Any] | None,
    **more_options: Any,
) -> Env:
    if not isinstance(options, Mapping | None):
        raise TypeError(f"options must be a dict of the game's options, not {options!r}")
    if twice := sorted(more_options.keys() & dict(options or {})):
        raise TypeError(f"{twice[0]} is given both as an argument and in options")
    spec, origin = _resolve(id_or_spec, {**(options or {}), **more_options})
    if num_threads is not None:
        num_threads = whole_number("num_threads", num_threads, 1, MOST_THREADS)
    if repeat_every is not None:
        repeat_every = whole_number("repeat_every", repeat_every, 1, _MOST_ENVS)
    num_envs = whole_number("num_envs", num_envs, 1, _MOST_ENVS)
    prefer_cpu = arrays == "numpy" and not worth_downloading(spec, num_envs)
    device, arrays = choose_device(device, arrays, prefer_cpu)
    if device != "cpu":
        variant = dataclasses.replace(variant, debug=False)
    settings = Settings(
        num_envs=num_envs,
        device=device,
        arrays=arrays,
        autoreset=one_of("autoreset mode", autoreset, AUTORESET_MODES),
        final_obs=flag("final_obs", final_obs),
        global_state=flag("global_state", global_state),
        per_env=(per_env,) if isinstance(per_env, str) else tuple(per_env or ()),
        first_env=whole_number("first_env", first_env, high=2**62),
        repeat_every=repeat_every,
        num_threads=num_threads,
    )
    env = Env(spec, settings, variant, origin)
    warn_about_rules(env._program)
    for caution in spec.cautions(env) if spec.cautions else ():
        warnings.warn(caution, stacklevel=_level_of_the_user())
    return env


def _level_of_the_user() -> int:
    """The `stacklevel` at which the caller's warning names the first line outside this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe(1)))
    return 1 + len(list(takewhile(lambda name: name.partition(".")[0] == "gpu_pz", modules)))


def _resolve(id_or_spec: str | Spec, options: Mapping[str, Any]) -> tuple[Spec, Origin]:
    if isinstance(id_or_spec, Spec):
        if options:
            raise TypeError(
                "A Spec is complete and takes no options, but got an unexpected keyword argument "
                f"{min(options)!r}"
            )
        recipe = recipe_of(id_or_spec) or (id_or_spec.name, id_or_spec.saved_options)
        return id_or_spec, Origin(*recipe)
    spec = spec_of(id_or_spec, options)
    return spec, Origin(id_or_spec, copy.deepcopy({**options, **spec.saved_options}))


def resolve_device(device: Any = "auto", arrays: str | None = None) -> str:
    """The device that `make` would choose, "cpu" or "cuda:N", for all but a large world."""
    return choose_device(device, arrays, prefer_cpu=arrays == "numpy")[0]


def load(
    path: PathLike,
    device: Any = "auto",
    *,
    arrays: str | None = None,
    num_threads: int | None = None,
    spec: Spec | None = None,
) -> Env:
    """Opens what `Env.save` wrote. Pass `spec` for an environment that is not registered."""
    with open(user_path(path), "rb") as file:
        saved = SnapshotFile(path, file)
        if spec is None and saved.header.get("edited") and gives_built_in(saved.env_id):
            raise ValueError(
                f"{path} is of an edited Spec, not of the built-in {saved.env_id}. "
                "Pass that Spec as spec=."
            )
        env = make(
            spec or saved.env_id,
            device=device,
            arrays=arrays,
            num_threads=num_threads,
            options=None if spec else saved.options,
            **saved.settings,
        )
        env.restore(saved.snapshot(env._runner().storage))
    return env
