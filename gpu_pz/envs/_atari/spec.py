"""Atari 2600 games, frame for frame as ale-py plays them."""

import functools
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_pz import Field, Param, Score, Spec, Team
from gpu_pz._files import user_path
from gpu_pz.envs._atari import controls, roms, scoring, starts, states
from gpu_pz.envs._atari.console import Console
from gpu_pz.envs._atari.games import GAMES, INEXACT
from gpu_pz.envs._atari.stacking import Stack
from gpu_pz.envs._rules import RULES
from gpu_pz.options import INT32_MAX, flag, one_of, real_number, step_limit, whole_number

_MOST_NOOPS = 10_000


def spec(
    game: str | os.PathLike[str] = "pong",
    mode: int | None = None,
    difficulty: int | None = None,
    obs_type: str = "stack",
    exact_resets: bool | None = None,
    max_num_frames_per_episode: int | None = 108_000,
    repeat_action_probability: float = 0.0,
    full_action_space: bool = False,
    frameskip: int | tuple[int, int] = 4,
    img_height: int = 84,
    img_width: int = 84,
    grayscale: bool = True,
    stack_num: int = 4,
    maxpool: bool = True,
    noop_max: int = 30,
    episodic_life: bool = False,
    life_loss_info: bool = False,
    reward_clipping: bool = True,
    use_fire_reset: bool = True,
    continuous: bool = False,
    continuous_action_threshold: float = 0.5,
) -> Spec:
    """An Atari 2600 game, by its name or by the path of a ROM that is named after it."""
    path = user_path(game).absolute() if roms.is_path(game) else None
    name = _known_game(_game_of(path) if path else game)
    setup, modes = GAMES[name], starts.modes(name)
    mode = _chosen("mode", mode, modes, name, modes[0])
    continuous = flag("continuous", continuous)
    actions = setup.actions(flag("full_action_space", full_action_space) or continuous)
    difficulty = _chosen("difficulty", difficulty, [*map(int, setup.difficulties)], name, 0)
    console = Console(
        setup=setup,
        rom=path or roms.installed_rom(name, "its path as game="),
        rom_is_own=path is not None,
        variant=f"{name} {mode} {difficulty}",
        difficulty=difficulty,
        players=1,
        actions=actions,
        continuous=continuous,
        obs_type=obs_type,
        stack=Stack(setup.height, img_height, img_width, grayscale, stack_num, maxpool),
        frameskip=frameskip,
        exact_resets=exact_resets,
    )
    action_space = controls.action_space(actions, continuous)
    sticky = real_number("repeat_action_probability", repeat_action_probability, 0, 1)
    threshold = real_number("continuous_action_threshold", continuous_action_threshold, 0, 1)
    most_frames = step_limit("max_num_frames_per_episode", max_num_frames_per_episode)
    return console.spec(
        name="atari_v0",
        rules=RULES / "atari" / "atari.cuh",
        teams=[Team("player", ["player_0"], console.observation_space(), action_space)],
        state=states.BOOKKEEPING,
        info={
            **dict.fromkeys((*states.COUNTS, "points"), Field((), np.int32)),
            "life_lost": Field((), bool),
        },
        params={
            "max_num_frames_per_episode": Param(most_frames or INT32_MAX, low=1),
            "repeat_action_probability": Param(sticky, 0, 1),
            "noop_max": Param(whole_number("noop_max", noop_max, 0, _MOST_NOOPS), 0, _MOST_NOOPS),
            "continuous_action_threshold": Param(threshold, 0, 1),
            "episodic_life": flag("episodic_life", episodic_life),
            "life_loss_info": flag("life_loss_info", life_loss_info),
            "reward_clipping": flag("reward_clipping", reward_clipping),
            "use_fire_reset": flag("use_fire_reset", use_fire_reset),
        },
        tables={
            "noise": _noise(setup.has_extra_ram),
            "start": starts.start_table(name, mode),
            "scoring": scoring.scoring_table(name, mode),
        },
        score=Score("score", info="points"),
        saved_options={"game": str(path)} if path else {},
    )


def _game_of(path: Path) -> str:
    if path.stem not in GAMES.keys() | INEXACT.keys():
        raise ValueError(
            f"A ROM must be named after its game, as in space_invaders.bin, and {path} is not. "
            "The name says how the game is started and scored."
        )
    return path.stem


def _known_game(name: Any) -> str:
    if isinstance(name, str) and name in INEXACT:
        raise ValueError(f"{name} would not be the game that ale-py plays: {INEXACT[name]}")
    plain = re.sub(r".*/|(noframeskip)?-v\d+$|[_ ]", "", str(name).lower())
    for game in GAMES:
        if game != name and game.replace("_", "") == plain:
            raise ValueError(f"Unknown Atari game {name!r}. Pass game={game!r}.")
    return str(one_of("Atari game", name, GAMES))


def _chosen(what: str, given: int | None, known: list[int], game: str, default: int) -> int:
    if given is None:
        return default
    if whole_number(what, given) not in known:
        raise ValueError(f"{game} has no {what} {given}. Choose one of {known}")
    return int(given)


@functools.cache
def _noise(extra_ram: bool) -> NDArray[np.uint8]:
    """ale-py draws RAM and a timer value that it never uses. Each reset then draws one, and any
    extra RAM. After the resets that are kept here, they repeat."""
    resets, each = (2**12, 129) if extra_ram else (2**16, 1)
    draws = np.random.RandomState(4753849).randint(2**32, size=129 + resets * each, dtype=np.uint32)
    draws[129::each] = 25 + draws[129::each] % 75
    return np.delete(draws, 128).astype(np.uint8)
