"""Builds an Env from an id, a Spec or a saved file."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from gpu_pz._arguments import AUTORESET_MODES
from gpu_pz._checks import flag, one_of, whole_number
from gpu_pz._cpu import MOST_THREADS
from gpu_pz._devices import choose_device
from gpu_pz._env import Env, Origin
from gpu_pz._program import Variant
from gpu_pz._registry import spec_of
from gpu_pz._runner import Settings
from gpu_pz._snapshot import PathLike, SnapshotFile
from gpu_pz._spec import Spec

_MOST_ENVS = 2**30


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
    num_threads: int | None = None,
    options: Mapping[str, Any] | None = None,
    **more_options: Any,
) -> Env:
    """Builds a batch of envs.

    Args:
        id_or_spec: One of `list_envs()`, or a Spec.
        num_envs: The size of the batch.
        device: "cpu", "cuda", "cuda:N", a torch.device, or "auto" for a GPU if there is one.
        arrays: "numpy" (the CPU's default), "cupy" (CUDA's default) or "torch".
        autoreset: "same_step", "next_step" or "disabled", as Gymnasium defines them.
        final_obs: Also return what each step led to before any reset.
        global_state: Also return a central critic's input.
        per_env: The parameters that have a value for each env.
        first_env: The index of this batch's first env among all shards.
        num_threads: CPU threads. By default, as many as the batch is worth and affinity allows.
        options: The game's own options, even those with a name that `make` uses.
        more_options: The game's own options.
    """
    variant = more_options.pop("_variant", None) or Variant()
    if not isinstance(options, Mapping | None):
        raise TypeError(f"options must be a dict of the game's options, not {options!r}")
    if twice := sorted(more_options.keys() & dict(options or {})):
        raise TypeError(f"{twice[0]} is given both as an argument and in options")
    spec, origin = resolve(id_or_spec, {**(options or {}), **more_options})
    if num_threads is not None:
        num_threads = whole_number("num_threads", num_threads, 1, MOST_THREADS)
    num_envs = whole_number("num_envs", num_envs, 1, _MOST_ENVS)
    device, arrays = choose_device(device, arrays)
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
        num_threads=num_threads,
    )
    return Env(spec, settings, variant, origin)


def resolve(id_or_spec: str | Spec, options: Mapping[str, Any]) -> tuple[Spec, Origin]:
    if isinstance(id_or_spec, Spec):
        if options:
            raise TypeError(f"A Spec is complete, and takes no options such as {min(options)!r}")
        return id_or_spec, Origin(id_or_spec.name, id_or_spec.saved_options)
    spec = spec_of(id_or_spec, options)
    return spec, Origin(id_or_spec, copy.deepcopy({**options, **spec.saved_options}))


def load(
    path: PathLike,
    device: Any = "auto",
    *,
    arrays: str | None = None,
    num_threads: int | None = None,
    spec: Spec | None = None,
) -> Env:
    """Opens what `Env.save` wrote. Pass `spec` for an environment that is not registered."""
    with open(path, "rb") as file:
        saved = SnapshotFile(path, file)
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
