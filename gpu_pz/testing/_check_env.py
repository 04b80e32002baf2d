"""Plays an environment in several ways that must all agree.

Each check returns a complaint, or None if it has none.
"""

import contextlib
import dataclasses
import io
import math
from collections.abc import Callable

from gpu_pz._backends import nvrtc
from gpu_pz._backends.devices import cuda_obstacle
from gpu_pz._codegen.program import Program, Variant
from gpu_pz._codegen.schema import Schema, total_bytes
from gpu_pz._registry import spec_of
from gpu_pz._spec import Spec
from gpu_pz.options import real_number, whole_number
from gpu_pz.testing._bounds import bounds_of, out_of_bounds
from gpu_pz.testing._findings import RulesFault, sanitiser_obstacles
from gpu_pz.testing._play import (
    Trial,
    first_true,
    frame_difference,
    frame_of,
    place,
    play_difference,
)
from gpu_pz.testing._reference import Reference, reference_difference
from gpu_pz.testing._watch import Watch

_Check = Callable[[Trial], str | None]

# More than one tile of the CPU's, unless the outputs of so many would be slow to compare.
_FEWEST_ENVS, _MOST_ENVS, _BYTES_A_FRAME = 3, 67, 2**18
_DECISION = ("obs", "alive", "acting", "action_mask", "global_state")
_UNSET = "a static variable, or a local variable or scratch field that is read before it is set"


def _advise(difference: str | None, advice: str) -> str | None:
    return difference and f"{difference} {advice}"


def _in_a_child(check: _Check, echo: bool = False) -> _Check:
    return lambda trial: trial.outcome(check, trial, echo=echo)


def _bounds_and_writes(trial: Trial) -> str | None:
    """Plays the sanitised build. It comes first, since it alone can say where a fault is."""
    env = trial.make_sanitised()
    bounds = bounds_of(env)
    for step, frame in enumerate(trial.play(env)):
        if complaint := out_of_bounds(frame, bounds):
            return f"At step {step}, {complaint}"
    return None


def _leaving(trial: Trial) -> str | None:
    frames = trial.play(trial.make())
    before = next(frames)["alive"]
    for step, frame in enumerate(frames, start=1):
        if at := first_true(frame["alive"] & ~before & ~frame["done"][:, None]):
            return (
                f"At step {step}, {place('alive', at)} is true again within an episode. "
                "Use `acting` for agents who come back."
            )
        before = frame["alive"]
    return None


def _determinism(trial: Trial) -> str | None:
    difference = play_difference(trial.play(trial.make()), trial.play(trial.make()))
    return _advise(difference, f"One seed gives two games. Look for {_UNSET}.")


def _outputs_written(trial: Trial) -> str | None:
    difference = play_difference(trial.play(trial.make()), trial.play(trial.make(), dirt=0x55))
    return _advise(difference, "It depends on what the buffer held before.")


def _batch_size(trial: Trial) -> str | None:
    last = trial.num_envs - 1
    for first, size, threads in ((last, 1, 1), (1, last, 2)):
        part = trial.make(num_envs=size, first_env=first, num_threads=threads)
        if difference := play_difference(trial.play(trial.make()), trial.play(part), first):
            return f"{difference} It differs in a batch of {size}. Look for {_UNSET}."
    return None


def _pure_observation(trial: Trial) -> str | None:
    env = trial.make()
    for step, frame in enumerate(trial.play(env)):
        again = frame_of(env, trial.call(step, env.observe))
        lasting = {k: v for k, v in again.items() if k in _DECISION or k.startswith("state.")}
        if difference := frame_difference(frame, lasting):
            return (
                f"At step {step}, {difference} when observed again. Observations may depend only "
                "on state, parameters and what `prepare` puts in scratch, and may change no state."
            )
    return None


def _scratch_and_order(trial: Trial) -> str | None:
    """One build tries both. Another is compiled only to tell which is at fault."""
    difference = trial.outcome(
        lambda: play_difference(trial.play(trial.make()), trial.play(trial.make_sanitised()))
    )
    if difference is None:
        return None
    plain, forwards = trial.play(trial.make()), trial.play(trial.make(debug=True))
    if unset := trial.outcome(play_difference, plain, forwards):
        return f"{unset} It differs in debug mode, which spoils scratch. Look for {_UNSET}."
    return (
        f"{difference} It differs when `each` runs backwards: one index writes what another "
        "reads or writes, or an `observe` writes outside its Share's `each` and `once`."
    )


def _nvrtc_compiles(trial: Trial) -> str | None:
    try:
        nvrtc.compile_source(trial.make().kernel.source)
    except nvrtc.NvrtcError as error:
        return str(error)
    return None


def _gpu(trial: Trial) -> str | None:
    here = dataclasses.replace(trial, watch=Watch.shared())
    unheard = contextlib.redirect_stdout(io.StringIO())
    with trial.streamed(trial.play(trial.make())) as on_cpu, unheard:
        difference = play_difference(on_cpu, here.play(here.make(device="cuda")))
    return _advise(difference, "The first value is the CPU's and the second the GPU's.")


def check_env(
    spec: Spec | str,
    reference: Reference | None = None,
    *,
    steps: int = 100,
    seed: int = 0,
    tolerance: float = 1e-5,
    cuda: bool = True,
    timeout: float | None = 10.0,
) -> dict[str, str]:
    """Raises AssertionError, naming the step and field, at the first fault in an environment.

    The rules run in a child process. For a fault in one of their lines, it names the file and line.

    Args:
        spec: A Spec, or a registered id.
        reference: One step in plain Python. It takes one env's World as a dict, and its actions.
            It returns state fields and TimeStep fields by name, and those are compared.
        steps: How many steps of random play each check takes.
        seed: The seed of that play.
        tolerance: How far a float may be from the reference's, relatively and absolutely.
        cuda: Whether to compile with NVRTC and run on a GPU, where they are present.
        timeout: The seconds of CPU time after which one reset or step counts as endless, or None.

    Returns:
        For each check, "passed" or "skipped: " and the reason.
    """
    spec = spec if isinstance(spec, Spec) else spec_of(spec, {})
    tolerance = real_number("tolerance", tolerance, low=0)
    fitting = _BYTES_A_FRAME // total_bytes(Schema(spec).outputs().values())
    num_envs = min(max(fitting, _FEWEST_ENVS), _MOST_ENVS)
    steps = whole_number("steps", steps, low=2)
    seconds = math.inf if timeout is None else real_number("timeout", timeout, low=0)
    sanitisers = sanitiser_obstacles()
    usable = tuple(name for name, obstacle in sanitisers.items() if not obstacle)
    sanitised = Program(spec, (), Variant(debug=True, backwards=True, sanitisers=usable))
    trial = Trial(spec, num_envs, steps, seed, seconds, sanitised)
    trial.compile()
    checks: dict[str, _Check] = {
        "bounds and writes": _in_a_child(_bounds_and_writes, echo=True),
        "leaving": _in_a_child(_leaving),
        "determinism": _in_a_child(_determinism),
        "outputs written": _in_a_child(_outputs_written),
        "batch size": _in_a_child(_batch_size),
        "pure observation": _in_a_child(_pure_observation),
        "scratch and order": _scratch_and_order,
        "reference": lambda _: reference and reference_difference(trial, reference, tolerance),
        "NVRTC": _nvrtc_compiles,
        "GPU": _gpu,
    }
    obstacles = {"reference": None if reference else "none was given."}
    if cuda:
        obstacles["NVRTC"] = None if nvrtc.version() else "CuPy or NVRTC is not installed."
        obstacles["GPU"] = cuda_obstacle()
    else:
        obstacles |= dict.fromkeys(("NVRTC", "GPU"), "cuda is False.")
    for name, check in checks.items():
        try:
            failed, complaint = name, None if obstacles.get(name) else check(trial)
        except RulesFault as fault:
            failed, complaint = fault.check or name, str(fault)
        if complaint:
            raise AssertionError(f"{spec.name} fails the check {failed!r}. {complaint}")
    outcomes = {**sanitisers, **dict.fromkeys(checks), **obstacles}
    return {name: f"skipped: {why}" if why else "passed" for name, why in outcomes.items()}
