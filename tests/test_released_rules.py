"""Rules that were written against release 0.1.0 build, and mean what they did."""

import dataclasses

import numpy as np
import pytest
from gymnasium import spaces

import gpu_pz
from gpu_pz import Spec, Team
from gpu_pz._backends import nvrtc
from gpu_pz._codegen.program import Program

OWN_NAMES = """
#define UNIT 0.5f
#define LIMIT 4
#define observe observe_at_half_scale
struct Share { float part; };
void reset(World&) {}
bool step(World&) { return false; }
template <class Scale>
void observe(const World&, int, Obs obs, Scale scale) { obs[0] = LIMIT * scale; }
void observe(const World& w, int agent, Obs obs) { observe(w, agent, obs, Share{UNIT}.part); }
"""
AROUND_A_BUILT_IN_GAME = """
#define observe built_in_observe
#include "%s"
#undef observe
void observe(const World& w, int agent, Obs obs) { %s }
"""
REUSES = {
    "tag_continuous_v0": ("tag_continuous.cuh", "built_in_observe(w, agent, obs);", slice(None)),
    "smax_v0": (
        "smax_discrete.cuh",
        "observe_unit_list(w, agent, obs);",
        slice(-10),
    ),
    "hanabi_v5": (
        "hanabi.cuh",
        "Encoder out{obs}; encode_hands(w, agent, out); out.add_unary<40>(w.deck_size);",
        slice(167),
    ),
}


def test_the_rules_own_names_and_macros_leave_the_engine_alone(tmp_path):
    (rules := tmp_path / "own.cuh").write_text(OWN_NAMES)
    team = Team("team", ["agent"], spaces.Box(0, 9, (1,)), spaces.Discrete(2))
    spec = Spec(name="own", rules=rules, teams=[team], state={"unused": gpu_pz.Field()})
    assert gpu_pz.make(spec, device="cpu").reset().obs.item() == 2
    if nvrtc.version():
        assert "gpz_step" in nvrtc.compile_source(Program(spec).source).kernels


@pytest.mark.thorough
@pytest.mark.parametrize("game", REUSES)
def test_a_built_in_games_functions_can_be_called_as_before(game, tmp_path):
    header, body, part = REUSES[game]
    (rules := tmp_path / "own.cuh").write_text(AROUND_A_BUILT_IN_GAME % (header, body))
    own = dataclasses.replace(gpu_pz.spec(game), rules=rules)
    found, expected = (gpu_pz.make(g, 3, device="cpu").reset(seed=0).obs for g in (own, game))
    np.testing.assert_array_equal(found[..., part], expected[..., part])


def test_a_field_may_have_the_name_of_a_later_draw(tmp_path):
    (rules := tmp_path / "own.cuh").write_text(
        """
        void reset(World& w) { w.normal[1] = 2; w.shuffle = 3; }
        bool step(World&) { return false; }
        void observe(const World& w, int, Obs obs) { obs[0] = w.normal[1] * w.shuffle; }
        """
    )
    team = Team("team", ["agent"], spaces.Box(0, 9, (1,)), spaces.Discrete(2))
    state = {"normal": gpu_pz.Field((2,)), "shuffle": gpu_pz.Field()}
    spec = Spec(name="own", rules=rules, teams=[team], state=state)
    assert gpu_pz.make(spec, device="cpu").reset().obs.item() == 6
