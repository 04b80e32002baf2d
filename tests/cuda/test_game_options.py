"""Options that send Hanabi and SMAX down paths of the kernels that their defaults do not take."""

import pytest

import gpu_pz
from gpu_pz import _nvrtc
from tests.cuda.tools import games, machine_code
from tests.cuda.tools.worker import on_emulator

_OPTIONS = {
    "five players": ("hanabi_v5", {"players": 5, "observation_type": "seer"}),
    "a block for each battle": (
        "smax_v0",
        {"map_name": "smacv2_10_units", "heuristic_enemy": True},
    ),
    "conic and continuous": (
        "smax_v0",
        {"map_name": "5m_vs_6m", "observation_type": "conic", "action_type": "continuous"},
    ),
}


@pytest.mark.thorough
@pytest.mark.parametrize("case", _OPTIONS)
@on_emulator
def test_the_kernels_give_the_cpus_bits_and_use_no_doubles(driver, case):
    game, options = _OPTIONS[case]
    with (
        gpu_pz.make(game, 3, device="cuda", global_state=True, **options) as env,
        gpu_pz.make(game, 3, device="cpu", global_state=True, **options) as reference,
    ):
        games.assert_same_tour(env, reference, steps=12)
        built = _nvrtc.compile_source(env.kernel.source, machine_code.ARCHITECTURE)
    assert not built.double_instructions
