"""Every Atari game beside ale-py: RAM, pixels, rewards, lives and ends, on every frame."""

import itertools
import random

import pytest
from ale_py import roms

import gpu_pz
from gpu_pz.envs._atari import starts
from gpu_pz.envs._atari.games import GAMES
from tests.originals.atari import assert_same_play, original

MULTI_PLAYER_ONLY = {"combat", "joust", "maze_craze", "warlords"}
REFUSED = {"pitfall2"}
PLAYED = sorted(set(roms.get_all_rom_ids()) - MULTI_PLAYER_ONLY - REFUSED)
MOST_MODES = 7
# Selecting a mode of Adventure takes a random time. With these seeds, both sides draw the same
# first four times, which is as many as a start needs.
OUR_SEED, THEIR_SEED = 705, 439814


def variants(game):
    """Every difficulty, paired with a seeded sample of the modes that are not the default."""
    modes = starts.modes(game)[1:]
    modes = random.Random(game).sample(modes, min(len(modes), MOST_MODES))
    difficulties = [int(digit) for digit in GAMES[game].difficulties if digit != "0"]
    return itertools.zip_longest(modes, difficulties)


@pytest.mark.parametrize("game", sorted(REFUSED))
def test_a_game_that_is_not_compared_is_refused(game):
    with pytest.raises(ValueError, match=game):
        gpu_pz.make("atari_v0", device="cpu", game=game)


@pytest.mark.parametrize("game", PLAYED)
def test_a_game_is_the_same(game):
    ale = original(game)
    assert starts.modes(game) == ale.getAvailableModes()
    assert [*map(int, GAMES[game].difficulties)] == ale.getAvailableDifficulties()
    assert GAMES[game].actions(False) == [action.name for action in ale.getMinimalActionSet()]
    assert GAMES[game].actions(True) == [action.name for action in ale.getLegalActionSet()]
    assert_same_play(game, 10_000, ale=ale)


@pytest.mark.parametrize(
    ("game", "mode", "difficulty"),
    [(game, *variant) for game in PLAYED if game != "adventure" for variant in variants(game)],
)
def test_a_variant_is_the_same_with_every_action(game, mode, difficulty):
    assert_same_play(game, 300, episode_frames=250, full=True, mode=mode, difficulty=difficulty)


@pytest.mark.parametrize(("mode", "difficulty"), [(0, 1), (1, 2), (2, 3)])
def test_adventure_is_the_same_after_the_same_random_times(mode, difficulty):
    """Only one episode, since ale-py's sticky actions draw from the same stream."""
    ale = original("adventure", mode, difficulty, random_seed=THEIR_SEED)
    assert_same_play("adventure", 500, seed=OUR_SEED, ale=ale, mode=mode, difficulty=difficulty)
