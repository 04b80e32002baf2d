"""The stacked observation of every Atari game, and its shapes, beside AtariVectorEnv."""

import pytest

from tests.originals.atari_vector import assert_same_stacks
from tests.parity.test_atari import PLAYED


@pytest.mark.parametrize("game", PLAYED)
def test_a_games_stack_is_the_same(game):
    assert assert_same_stacks(game, 400, max_num_frames_per_episode=1200) > 0


@pytest.mark.parametrize(
    "options",
    [
        {"img_height": 105, "img_width": 80, "stack_num": 1},
        {"img_height": 70, "img_width": 40},
        {"img_height": 210, "img_width": 160, "grayscale": False},
    ],
)
def test_a_stack_of_whole_blocks_is_the_same(options):
    assert assert_same_stacks("seaquest", 300, max_num_frames_per_episode=800, **options) > 0
