"""What `make` warns of: games that run, but probably not as their user means them to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpu_pz import Env
from gpu_pz.envs._overcooked.layout import Layout
from gpu_pz.envs._overcooked.values import shown

_MOST_KEYS_NAMED = 10


def cautions(layouts: Sequence[Layout], ignored_shaping: Sequence[str], env: Env) -> Iterator[str]:
    """An option that was given is the user's decision, even if it has its default value."""
    if "old_dynamics" not in env.options and not env.spec.constants["OLD_DYNAMICS"]:
        yield from _other_dynamics(layouts)
    if "random_layout" not in env.options and "next_layout" not in env.settings.per_env:
        yield from _unplayed(len(layouts), env)
    if extended := [layout for layout in layouts if layout.ignored_keys]:
        keys = [key for layout in extended for key in layout.ignored_keys]
        yield _ignored(_named(extended), keys)
    if ignored_shaping:
        yield _ignored("rew_shaping_params", ignored_shaping)


def _other_dynamics(layouts: Sequence[Layout]) -> Iterator[str]:
    if old := [layout for layout in layouts if layout.sign_of_old_dynamics]:
        yield (
            f"In {_named(old)}, {old[0].sign_of_old_dynamics} points to the rule that a pot starts "
            "when it is full, and only then. Here a chef starts it, with any number of "
            "ingredients. Pass old_dynamics=True for that rule, or old_dynamics=False for this one."
        )


def _unplayed(count: int, env: Env) -> Iterator[str]:
    first_env = env.settings.first_env
    size = min(env.num_envs, env.settings.repeat_every or env.num_envs)
    if size < count:
        first, last = first_env % count, (first_env + size - 1) % count
        played = f"layout[{first}]" + (f" to layout[{last}]" if size > 1 else "")
        yield (
            f"Each env keeps one layout, so with {size:,} env{'s' * (size > 1)} only {played} of "
            f"the {count:,} layouts will be played here. Pass random_layout=True to draw one for "
            "each episode, or random_layout=False if you choose with next_layout or other shards "
            "play the rest."
        )


def _ignored(owner: str, keys: Sequence[str]) -> str:
    names = list(map(shown, dict.fromkeys(keys)))
    if len(names) > _MOST_KEYS_NAMED:
        names[_MOST_KEYS_NAMED:] = [f"{len(names) - _MOST_KEYS_NAMED:,} more"]
    return (
        f"These keys of {owner} are not Overcooked-AI's, and have no effect: {', '.join(names)}. "
        "If they are a fork's, its game may differ from this one."
    )


def _named(layouts: Sequence[Layout]) -> str:
    return layouts[0].origin + (f" and {len(layouts) - 1:,} more" if len(layouts) > 1 else "")
