"""Compares a port with the env that it was ported from."""

import inspect
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import gymnasium

from gpu_pz._env import Env
from gpu_pz._registry import spec_of
from gpu_pz._spec import Spec
from gpu_pz.options import flag, one_of, real_number, whole_number
from gpu_pz.testing._forms import FIELDS, AECForm, Form, GymnasiumForm, ParallelForm, form_of
from gpu_pz.testing._likeness import SPACES, Likeness
from gpu_pz.testing._side_by_side import Episode, Policy, SideBySide, Sync

# The two could not be given the same actions if they differed in who plays.
_MAY_BE_IGNORED = [name for name in (*SPACES, *FIELDS) if not name.startswith("agent")]


def compare(
    port: Any,
    original: Any,
    *,
    episodes: int = 20,
    max_steps: int = 1000,
    seed: int = 0,
    tolerance: float = 1e-5,
    policy: Policy | None = None,
    obey_masks: bool = False,
    sync: Sync | None = None,
    sync_every_step: bool = False,
    ignore: str | Iterable[str] = (),
) -> dict[str, Any]:
    """Plays a port beside its original, with the same seeds and the same random actions.

    Args:
        port: An id, a Spec, or one env of gpu_pz in the original's API, with any wrappers.
        original: A Gymnasium env or id, or a PettingZoo env, parallel or AEC.
        episodes: How many to play. Episode i has the seed `seed + i`.
        max_steps: Where an episode that has not ended is left. An AEC turn is a step.
        tolerance: How far a float may be from the original's, relatively plus absolutely.
        policy: A function from the original's observation and the agent to an action, or to None
            for a random one.
        obey_masks: Whether every random action keeps to a mask that only advises. Otherwise one
            in five does not. A strict mask is always obeyed.
        sync: A function of the unwrapped original and the port's `gpu_pz.Env`, which writes
            the former's state into the latter after each reset.
        sync_every_step: Whether `sync` is called before each step too.
        ignore: What not to compare, such as "truncated" or "info.lives".

    Returns:
        The `episodes` played, how many `ended`, their `steps`, the names of all that was `compared`
        and `skipped`, and the `largest_difference` between two floats.

    Raises:
        AssertionError: At the first difference.
    """
    episodes = whole_number("episodes", episodes, 1)
    max_steps = whole_number("max_steps", max_steps, 1)
    seed = whole_number("seed", seed)
    likeness = Likeness(real_number("tolerance", tolerance, low=0), _names_to_ignore(ignore))
    for name, function in (("policy", policy), ("sync", sync)):
        if not (function is None or callable(function)):
            raise TypeError(f"{name} must be a function, not {function!r}")
    if flag("sync_every_step", sync_every_step) and sync is None:
        raise ValueError("sync_every_step says when to call sync, but there is no sync")

    obey_masks = flag("obey_masks", obey_masks)

    with ExitStack() as made_here:
        pair = SideBySide(
            *_forms(port, original, made_here), likeness, policy, sync, sync_every_step, obey_masks
        )
        pair.check_declarations()
        ended = steps = 0
        for number in range(episodes):
            episode = Episode(number, seed + number)
            ended += pair.play(episode, max_steps)
            steps += len(episode.actions)
    return {
        "episodes": episodes,
        "ended": ended,
        "steps": steps,
        "compared": sorted({_without_parts_of_spaces(name) for name in likeness.compared}),
        "skipped": sorted(likeness.skipped),
        "largest_difference": likeness.largest_difference,
    }


def _without_parts_of_spaces(name: str) -> str:
    return name.partition(".")[0] if name.startswith(SPACES) else name


def _names_to_ignore(ignore: str | Iterable[str]) -> list[str]:
    names = (
        list(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
    )
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f'ignore takes names such as "info.lives", not {name!r}')
        one_of("field to ignore", name.partition(".")[0], _MAY_BE_IGNORED)
    return names


def _forms(port: Any, original: Any, made_here: ExitStack) -> tuple[Form, Form]:
    if isinstance(port, str):
        port = spec_of(port, {})
    elif not isinstance(port, Spec):
        _check_made_port(port)
    agents = _agents_of(port)
    if isinstance(original, str):
        if len(agents) > 1:
            raise TypeError(
                f"An id for the original is Gymnasium's, but the port has {len(agents)} agents. "
                "Pass the PettingZoo env itself."
            )
        original = made_here.enter_context(gymnasium.make(original))
    form = form_of(original)
    if form is None:
        raise TypeError(
            "The original must be one Gymnasium env, its id, or one PettingZoo env, "
            f"not {_described(original)}"
        )
    if isinstance(port, Spec):
        port = _adapter(port, form)
        made_here.callback(port.batch.close)
    elif (ours := form_of(port)) is not form:
        raise TypeError(
            f"The port has the {ours and ours.name} API, but the original the {form.name}"
        )
    elif port.unwrapped is original.unwrapped:
        raise ValueError("The port and the original are one and the same env")
    has_state = hasattr(original.unwrapped, "state_space")
    return form(port, agents, has_state), form(original, agents, has_state)


def _agents_of(port: Any) -> list[str]:
    if isinstance(port, Spec):
        return [agent for team in port.teams for agent in team.agents]
    return list(getattr(port, "possible_agents", None) or port.unwrapped.batch.agents)


def _check_made_port(port: Any) -> None:
    batch = getattr(port.unwrapped, "batch", None) if form_of(port) else None
    if not isinstance(batch, Env) or hasattr(port.unwrapped, "num_envs"):
        raise TypeError(
            "The port comes first, and is an id, a Spec, or one env of gpu_pz in Gymnasium's or "
            f"PettingZoo's API, not {_described(port)}"
        )


def _described(value: Any) -> str:
    if inspect.ismodule(value):
        return f"the module {value.__name__}. Call its function that makes the env."
    if inspect.isroutine(value) or inspect.isclass(value):
        return f"{value.__name__} itself. Call it."
    return f"an object of type {type(value).__name__}"


def _adapter(spec: Spec, form: type[Form]) -> Any:
    # The adapters import gpu_pz, which imports this module.
    from gpu_pz import wrappers

    adapters: dict[type[Form], Any] = {
        GymnasiumForm: wrappers._GymnasiumEnv,
        ParallelForm: wrappers.ParallelEnv,
        AECForm: wrappers.AECEnv,
    }
    return adapters[form](spec)
