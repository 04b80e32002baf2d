"""Atari 2600 games, frame for frame as ale-py plays them."""

import functools
import os
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gpu_pz import Field, Param, Score, Spec, Team
from gpu_pz.envs._atari import (
    chips,
    controls,
    orders,
    processor,
    roms,
    scoring,
    screens,
    starts,
    states,
)
from gpu_pz.envs._atari.games import GAMES, INEXACT, Game
from gpu_pz.envs._atari.palettes import palette
from gpu_pz.envs._atari.stacking import Stack
from gpu_pz.envs._rules import RULES
from gpu_pz.options import INT32_MAX, flag, one_of, real_number, step_limit, whole_number

_OBS_TYPES = ("stack", "rgb", "grayscale", "ram")
_MOST_FRAMESKIP, _MOST_NOOPS = 64, 10_000
_TRAINING = {
    "algorithm": "vtrace",
    "total_steps": 10_000_000,
    "num_envs": 64,
    "rollout_steps": 5,
    "minibatches": 4,
    "hidden": (512,),
    "learning_rate": 0.0005,
}


def spec(
    game: str | os.PathLike[str] = "pong",
    mode: int | None = None,
    difficulty: int | None = None,
    obs_type: str = "stack",
    exact_resets: bool = False,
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
    path = Path(game).expanduser().absolute() if roms.is_path(game) else None
    name = _known_game(_game_of(path) if path else game)
    setup, modes = GAMES[name], starts.modes(name)
    mode = _chosen("mode", mode, modes, name, modes[0])
    continuous = flag("continuous", continuous)
    actions = setup.actions(flag("full_action_space", full_action_space) or continuous)
    console = _console(name, setup, difficulty)
    key = zlib.crc32(f"{name} {mode} {console[chips.CONSOLE.index('DIFFICULTY')]}".encode())
    scheme, _, extra = setup.cartridge.partition("+")
    machine = chips.state(bool(extra)) | screens.state(setup.height)
    machine["tally"] = Field((scoring.TALLY_SIZE,), np.int32, persistent=True)
    copied = (sum(field.size for field in machine.values() if not field.in_place),)
    screen = (setup.height, chips.WIDTH)
    stack = Stack(setup.height, img_height, img_width, grayscale, stack_num, maxpool)
    is_stack = one_of("obs_type", obs_type, _OBS_TYPES) == "stack"
    if not is_stack:
        stack.refuse_options(obs_type)
    shape = {"stack": stack.shape, "rgb": (*screen, 3), "grayscale": screen, "ram": (128,)}
    seen = spaces.Box(0, 255, shape[obs_type], np.uint8)
    sticky = real_number("repeat_action_probability", repeat_action_probability, 0, 1)
    threshold = real_number("continuous_action_threshold", continuous_action_threshold, 0, 1)
    frames = _frameskip_range(frameskip)
    most_frames = step_limit("max_num_frames_per_episode", max_num_frames_per_episode)
    return Spec(
        name="atari_v0",
        rules=RULES / "atari" / "atari.cuh",
        teams=[Team("player", ["player_0"], seen, controls.action_space(actions, continuous))],
        constants={
            **chips.constants(scheme, bool(extra), setup.height),
            **orders.CONSTANTS,
            **{f"AS_{kind.upper()}": number for number, kind in enumerate(_OBS_TYPES)},
            "OBS_TYPE": _OBS_TYPES.index(obs_type),
            **stack.constants(),
            "CONTINUOUS": continuous,
            "PAINTS_EVERY_FRAME": not is_stack,
        },
        state={
            **machine,
            "kept_start": Field(copied, np.int32, in_place=True, persistent=True),
            "console_resets": Field((), np.uint32, persistent=True),
            **states.BOOKKEEPING,
            **stack.state(is_stack),
        },
        info={
            **dict.fromkeys((*states.COUNTS, "points"), Field((), np.int32)),
            "life_lost": Field((), bool),
        },
        scratch={
            **screens.scratch(),
            "before_step": Field(copied, np.int32, in_place=True),
            "adds_image": Field((), bool),
        },
        params={
            "exact_resets": flag("exact_resets", exact_resets),
            "max_num_frames_per_episode": Param(most_frames or INT32_MAX, low=1),
            "repeat_action_probability": Param(sticky, 0, 1),
            "frameskip": Param(frames, 1, [_MOST_FRAMESKIP, _MOST_FRAMESKIP + 1]),
            "noop_max": Param(whole_number("noop_max", noop_max, 0, _MOST_NOOPS), 0, _MOST_NOOPS),
            "maxpool": stack.maxpool,
            "continuous_action_threshold": Param(threshold, 0, 1),
            "episodic_life": flag("episodic_life", episodic_life),
            "life_loss_info": flag("life_loss_info", life_loss_info),
            "reward_clipping": flag("reward_clipping", reward_clipping),
            "use_fire_reset": flag("use_fire_reset", use_fire_reset),
        },
        tables={
            "rom": roms.read_rom(path or roms.installed_rom(name), setup.cartridge),
            "opcodes": processor.opcode_table(),
            "console": console,
            "key": np.array([key], np.uint32),
            "noise": _noise(bool(extra)),
            "start": starts.start_table(name, mode),
            "scoring": scoring.scoring_table(name, mode),
            "inputs": np.resize([orders.input_of(action) for action in actions], 18),
            "palette": palette(setup.is_pal),
            **stack.tables(),
        },
        serial=True,
        follow_up=is_stack,
        score=Score("score", info="points"),
        draw=functools.partial(screens.draw, setup.is_pal),
        render_fps=max(60 // frames[0], 1),
        keys=None if continuous else controls.keys(actions),
        check_state=functools.partial(states.check, machine, scheme, key),
        saved_options={"game": str(path)} if path else {},
        training=_TRAINING,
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
    if one_of("Atari game", name, GAMES) not in scoring.SCORED:
        raise ValueError(f"{name} cannot be played, since its score is not in the console's RAM")
    return str(name)


def _chosen(what: str, given: int | None, known: list[int], game: str, default: int) -> int:
    if given is None:
        return default
    if whole_number(what, given) not in known:
        raise ValueError(f"{game} has no {what} {given}. Choose one of {known}")
    return int(given)


def _frameskip_range(frameskip: Any) -> list[int]:
    """From the first number, and below the second."""
    if not isinstance(frameskip, tuple | list):
        frames = whole_number("frameskip", frameskip, 1, _MOST_FRAMESKIP)
        return [frames, frames + 1]
    if len(frameskip) != 2:
        raise ValueError(f"frameskip must be a number or a pair, not {frameskip!r}")
    low = whole_number("frameskip[0]", frameskip[0], 1, _MOST_FRAMESKIP)
    return [low, whole_number("frameskip[1]", frameskip[1], low + 1, _MOST_FRAMESKIP + 1)]


def _console(name: str, setup: Game, difficulty: int | None) -> NDArray[np.int32]:
    values = {
        "FIRST_LINE": setup.first_line,
        "LAST_LINE": orders.PAL_LINES if setup.is_pal else orders.NTSC_LINES,
        "IS_PAL": setup.is_pal,
        "BLANKS_EDGE": setup.blanks_edge,
        "DIFFICULTY": _chosen("difficulty", difficulty, [*map(int, setup.difficulties)], name, 0),
        "MOST_RESISTANCE": setup.paddle_ohms,
        "FOUR_PADDLES": setup.four_paddles,
        "SWAPPED": setup.swapped,
    }
    return np.array([values[place] for place in chips.CONSOLE], np.int32)


@functools.cache
def _noise(extra_ram: bool) -> NDArray[np.uint8]:
    """ale-py draws RAM and a timer value that it never uses. Each reset then draws one, and any
    extra RAM. After the resets that are kept here, they repeat."""
    resets, each = (2**12, 129) if extra_ram else (2**16, 1)
    draws = np.random.RandomState(4753849).randint(2**32, size=129 + resets * each, dtype=np.uint32)
    draws[129::each] = 25 + draws[129::each] % 75
    return np.delete(draws, 128).astype(np.uint8)
