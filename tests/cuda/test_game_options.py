"""Options that send games down paths of the kernels that their defaults do not take."""

import pytest

import gpu_pz
from benchmarks.large_worlds import benchmark_options
from gpu_pz._backends import nvrtc
from tests.cuda.tools import games, machine_code
from tests.cuda.tools.worker import on_emulator

_KITCHENS = {
    "layout": {"count": 50, "inner_shape": (7, 5), "prop_empty": 0.6, "prop_feats": 0.4},
    "random_layout": True,
    "random_start_pos": True,
    "rnd_obj_prob_thresh": 0.6,
}
_OPTIONS = {
    "a heap in each observation": (
        "collect_treasure_v1",
        {"num_collectors": 9, "num_treasures": 12, "radius": 1.2, "num_landmark_neighbors": 5},
    ),
    "five players": ("hanabi_v5", {"players": 5, "observation_type": "seer"}),
    "eight threads to a battle": (
        "smax_v0",
        {"map_name": "smacv2_10_units", "heuristic_enemy": True},
    ),
    "a block for each world": ("tag_continuous_v0", benchmark_options(110)),
    "a wide kitchen": ("overcooked_v0", {"layout": "asymmetric_advantages"}),
    "random starts in padded kitchens": ("overcooked_v0", _KITCHENS | {"outer_shape": (8, 5)}),
    "random starts with features": (
        "overcooked_v0",
        _KITCHENS | {"observation": "features", "counter_goals": "all"},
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
        built = nvrtc.compile_source(env.kernel.source, machine_code.ARCHITECTURE)
    assert not built.double_instructions
