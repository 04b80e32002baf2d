"""What every Atari game costs: its state, and the builds that it shares."""

import pytest

import gpu_pz
from gpu_pz._codegen.program import Program
from gpu_pz._registry.atari_ids import MULTIPLAYER_IDS
from gpu_pz.envs._atari.games import GAMES

# One game of each cartridge and height.
KINDS = {(setup.cartridge, setup.height): game for game, setup in GAMES.items()}


def bytes_of_state(spec):
    return sum(field.size * field.dtype.itemsize for field in spec.state.values())


@pytest.mark.parametrize("game", KINDS.values())
def test_an_envs_state_is_under_64_kb(game):
    assert bytes_of_state(gpu_pz.spec("atari_v0", game=game)) < 64_000


def test_so_is_that_of_several_players_with_a_stack():
    for game in MULTIPLAYER_IDS:
        assert bytes_of_state(gpu_pz.spec(game, obs_type="stack")) < 64_000, game


@pytest.mark.parametrize("obs_type", ["stack", "ram"])
def test_one_build_serves_a_kind_of_cartridge_at_every_height(obs_type):
    builds = {}
    for (cartridge, _), game in KINDS.items():
        source = Program(gpu_pz.spec("atari_v0", game=game, obs_type=obs_type)).source
        assert source == builds.setdefault(cartridge, source), game
