"""PettingZoo's Atari games, frame for frame as it plays them on multi-agent-ale-py."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpu_pz import Attribute, Env, Field, Spec, Team
from gpu_pz._files import PathLike, user_path
from gpu_pz.envs._atari import controls, multiplayer_scoring, roms, starts
from gpu_pz.envs._atari.console import Console
from gpu_pz.envs._atari.games import ACTIONS, FOR_SEVERAL
from gpu_pz.envs._atari.stacking import Stack
from gpu_pz.envs._attributes import absent, fixed, option, options, steps
from gpu_pz.envs._rules import RULES
from gpu_pz.options import flag, one_of, step_limit, whole_number

_AGENTS = ("first_0", "second_0", "third_0", "fourth_0")
_OBS_TYPES = {"rgb_image": "rgb", "grayscale_image": "grayscale", "ram": "ram", "stack": "stack"}
_TWISTER_WORDS = 624


class Choice(NamedTuple):
    """What a game's own options come to. The modes are multi-agent-ale-py's."""

    rom: str
    mode: int
    players: int = 2


def spec(
    env_id: str,
    choice: Choice,
    /,
    *,
    seed: int | None = None,
    obs_type: str = "rgb_image",
    full_action_space: bool = False,
    max_cycles: int | None = 100_000,
    auto_rom_install_path: PathLike | None = None,
    exact_resets: bool | None = None,
    frameskip: int | tuple[int, int] = 1,
    img_height: int = 84,
    img_width: int = 84,
    grayscale: bool = True,
    stack_num: int = 4,
    maxpool: bool = True,
) -> Spec:
    """Its keywords are the options that all these games have."""
    name, mode, players = choice
    setup = FOR_SEVERAL[name]
    folder = None if auto_rom_install_path is None else user_path(auto_rom_install_path).absolute()
    actions = setup.actions(flag("full_action_space", full_action_space))
    console = Console(
        setup=setup,
        rom=_rom(name, folder),
        rom_is_own=folder is not None,
        variant=f"{name} {mode} for {players}",
        players=players,
        actions=actions,
        obs_type=_OBS_TYPES[one_of("obs_type", obs_type, _OBS_TYPES)],
        stack=Stack(setup.height, img_height, img_width, grayscale, stack_num, maxpool),
        frameskip=frameskip,
        exact_resets=exact_resets,
        training_options={"obs_type": "stack", "frameskip": 4},
    )
    seen, action_space = console.observation_space((1,)), controls.action_space(actions, False)
    return console.spec(
        name=env_id,
        rules=RULES / "atari" / "multiplayer.cuh",
        # All see the same screen, so one policy could not tell whose side it is on.
        teams=[Team(a.removesuffix("_0"), [a], seen, action_space) for a in _AGENTS[:players]],
        state={
            "gone": Field((), np.uint8, high=2**players - 1),
            "twister": Field((_TWISTER_WORDS,), np.uint32, in_place=True, persistent=True),
            "twister_at": Field((), np.uint16, high=_TWISTER_WORDS - 1, persistent=True),
            "twister_seed": Field((), np.uint32, persistent=True),
        },
        params={"console_seed": np.uint32(0)},
        tables={
            "start": starts.multiplayer_table(name, mode),
            "scoring": multiplayer_scoring.scoring_table(name, mode, players),
        },
        time_limit=step_limit("max_cycles", max_cycles),
        agents_leave=True,
        default_seed=None if seed is None else whole_number("seed", seed, high=2**63 - 1),
        saved_options={"auto_rom_install_path": str(folder)} if folder else {},
        attributes=functools.partial(_attributes, console, mode),
    )


def _attributes(console: Console, mode: int, batch: Env) -> dict[str, Attribute]:
    """Those of PettingZoo's ParallelAtariEnv."""
    mapping = np.array([[ACTIONS.index(action) for action in console.actions]], np.int32)
    return {
        **options(batch, "obs_type full_action_space"),
        "num_players": fixed(console.players, "The game and its options decide it."),
        "mode": fixed(mode, "The game and its options decide it."),
        "action_mapping": option(mapping, "full_action_space"),
        "rom_path": option(str(console.rom.resolve()), "auto_rom_install_path"),
        "frame": steps(batch),
        **absent("ale", 'RAM is env.unwrapped.batch.state["ram"].'),
        **absent(
            "clone_state restore_state clone_full_state restore_full_state",
            "Use snapshot() and restore() of env.unwrapped.batch.",
        ),
    }


def _rom(name: str, folder: Path | None) -> Path:
    if folder is None:
        return roms.installed_rom(name, "its folder as auto_rom_install_path=")
    places = [place / f"{name}.bin" for place in (folder, folder / "roms", folder / "ROM" / name)]
    for path in places:
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"There is no ROM at {' or '.join(map(str, places))}. "
        "Put it there, or leave auto_rom_install_path out to use ale-py's."
    )
