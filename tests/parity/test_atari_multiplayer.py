"""Every game of pettingzoo.atari beside the original: RAM, pixels, rewards and ends."""

import importlib
import itertools
import re
from pathlib import Path

import numpy as np
import pettingzoo.atari
import pytest

from gpu_pz._registry.atari_ids import MULTIPLAYER_IDS
from gpu_pz.envs._atari.multiplayer_scoring import _FORMULAS
from tests.originals.atari_multiplayer import (
    ROMS,
    assert_same,
    assert_same_play,
    both,
    set_ram,
    still_rom,
)

PONGS = ("classic", "two_paddles", "soccer", "foozpong", "hockey", "handball", "volleyball")
# The values of each game's own options.
OPTIONS = {
    "pong_v3": {"num_players": (2, 4), "game_version": (*PONGS, "basketball")},
    **{f"{kind}_v3": {"num_players": (2, 4)} for kind in ("basketball_pong", "foozpong")},
    "volleyball_pong_v3": {"num_players": (2, 4)},
    "combat_plane_v2": {"game_version": ("bi-plane", "jet"), "guided_missile": (False, True)},
    "combat_tank_v2": dict.fromkeys(("has_maze", "is_invisible", "billiard_hit"), (False, True)),
    "maze_craze_v3": {
        "game_version": ("robbers", "race", "capture"),
        "visibilty_level": range(4),
    },
    "space_invaders_v2": dict.fromkeys(
        (
            *("alternating_control", "moving_shields", "zigzaging_bombs"),
            *("fast_bomb", "invisible_invaders"),
        ),
        (False, True),
    ),
}
VARIANTS = [
    (game, dict(zip(options, values, strict=True)))
    for game, options in OPTIONS.items()
    for values in itertools.product(*options.values())
]
SCORED_AS_ANOTHER = {"basketball_pong_v3", "foozpong_v3", "volleyball_pong_v3", "combat_plane_v2"}
# Those that some formula compares a byte with, and their neighbours.
TELLING = (0, 0, 0, 1, 2, 5, 6, 7, 0x10, 0x15, 0x24, 0x33, 0x40, 0x80, 0x99, 0xC0, 0xE7, 0xF8, 255)


def test_every_game_of_pettingzoo_is_here():
    modules = Path(pettingzoo.atari.__file__).parent.glob("*_v[0-9].py")
    assert sorted(module.stem for module in modules) == list(MULTIPLAYER_IDS)


@pytest.mark.parametrize("game", MULTIPLAYER_IDS)
def test_a_game_is_the_same(game):
    """With its folder named, so that no true ROM may fail its trial."""
    assert_same_play(game, 700, max_cycles=550, auto_rom_install_path=ROMS)


@pytest.mark.filterwarnings("ignore:combat_tank has interesting")
@pytest.mark.parametrize(("game", "options"), VARIANTS[::5])
def test_a_variant_is_the_same_with_every_action(game, options):
    assert_same_play(game, 150, seed=2**32 + 7, full_action_space=True, **options)


@pytest.mark.parametrize("game", sorted(set(MULTIPLAYER_IDS) - SCORED_AS_ANOTHER))
def test_rewards_and_ends_are_the_same_whatever_is_in_ram(game, tmp_path):
    """Under a program that leaves RAM alone, it reaches wins, wraps and the stalling penalties."""
    real = importlib.import_module(f"pettingzoo.atari.{game}").raw_env(auto_rom_install_path=ROMS)
    real.reset(seed=1)
    path, start = Path(real.unwrapped.rom_path), real.unwrapped.ale.getRAM()
    still_rom(start, path.stat().st_size, path.stem == "double_dunk").tofile(tmp_path / path.name)
    ours, theirs = both(game, auto_rom_install_path=tmp_path)
    formulas = _FORMULAS[path.stem]
    read = sorted({int(address, 16) for address in re.findall(r"\bx(\w\w)\b", formulas)})
    rng, rewards, ends = np.random.default_rng(0), 0, 0
    # Then RAM stays as it is for long enough to be taken for stalling.
    still_frames = 650 if "waited" in formulas else 0
    ours.reset(seed=1), theirs.reset(seed=1)
    for frame in range(-still_frames, 400):
        if frame == -still_frames:
            set_ram(ours, theirs, {0x89: 0x80, 0xCC: 1, 0xCE: 3} if still_frames else {})
        elif frame >= 0:
            changes = {address: rng.choice(TELLING) for address in rng.choice(read, 2)}
            changes[0x80 + rng.integers(128)] = rng.integers(256)
            if path.stem == "video_checkers" and frame % 50 == 0:
                changes |= dict.fromkeys(range(0x80, 0xA3), rng.choice((0x10, 0x90)))
            set_ram(ours, theirs, changes)
        actions = dict.fromkeys(theirs.agents, 0)
        results = ours.step(actions)
        assert_same(ours, theirs, results, theirs.step(actions), f"At frame {frame}", False)
        rewards += any(results[1].values())
        assert frame != -1 or rewards, "nobody was punished for stalling"
        if not theirs.agents:
            ends += 1
            ours.reset(), theirs.reset()
    assert rewards
    assert ends or path.stem == "othello"
