"""Dict and Discrete observations, MultiBinary actions, and teams that act in different ways."""

import dataclasses

import numpy as np
import pytest
import torch
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Spec, Team
from gpu_pz._codegen.schema import Schema
from gpu_pz.testing import check_env
from tests import toy_games
from tests.helpers import make, play

pytestmark = pytest.mark.usefixtures("debug_build")

GOOD = np.array([[1, 9, 9], [0, 9, 9], [0.25, 7, 9], [1, 0, 1]])


def with_spaces(*pairs):
    teams = [Team(f"team_{i}", [f"agent_{i}"], *pair) for i, pair in enumerate(pairs)]
    return Schema(Spec(name="odd", rules="odd.cuh", teams=teams))


def observing(*seen):
    return with_spaces(*((space, spaces.Discrete(2)) for space in seen))


def test_a_dicts_parts_are_written_by_name_and_lie_flat_in_its_order(device):
    env = make(toy_games.pantry(), 5, device)
    env.reset(seed=0)
    actions = env.sample_actions()
    ts = env.step(actions)
    assert (ts.obs.shape, ts.obs.dtype, actions.dtype) == ((5, 2, 11), np.float32, np.int32)
    seen = env.as_observation("cook_1", ts.obs[:, 1])
    assert list(seen) == list(env.observation_space("cook_1"))
    np.testing.assert_array_equal(seen["shelf"], actions[:, ::-1])
    np.testing.assert_array_equal(seen["recipe"], env.snapshot()["recipe"])
    assert (seen["cook"].tolist(), seen["steps"].tolist()) == ([1] * 5, [1] * 5)
    flat = np.concatenate([part.reshape(5, -1) for part in seen.values()], axis=1)
    np.testing.assert_array_equal(flat, ts.obs[:, 1])


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_parts_are_views_unless_their_dtype_differs(arrays):
    env = gpu_pz.make(toy_games.pantry(), 5, device="cpu", arrays=arrays)
    obs = env.reset(seed=0).obs
    seen = env.as_observation("cook_0", obs)
    assert seen["shelf"].shape == (5, 2, 2, 3)
    assert seen["cook"].dtype == (np.int64 if arrays == "numpy" else torch.int64)
    obs[...] = 7
    assert (seen["shelf"] == 7).all()
    assert (seen["steps"] == 7).all()
    assert (seen["cook"] < 2).all()


@pytest.mark.parametrize("game", ["pantry", "signpost", "fair", "survivors"])
def test_every_observation_and_sampled_action_is_in_its_space(game, device):
    env = make(getattr(toy_games, game)(), 3, device, global_state=True)
    env.reset(seed=0)
    for ts in play(env, 7):
        assert env.global_state_space.contains(ts.global_state[0])
        for index, agent in enumerate(env.agents):
            row, box = ts.obs[0, index], env.flat_observation_space(agent)
            assert env.observation_space(agent).contains(env.as_observation(agent, row))
            assert box.contains(row[: box.shape[0]])
            assert not row[box.shape[0] :].any()
            size = np.prod(env.action_space(agent).shape, dtype=int)
            env.check_action(agent, np.ravel(env.sample_actions()[0, index])[:size])


def test_a_discrete_observation_is_one_number(device):
    env = make(toy_games.signpost(), 64, device)
    ts = env.reset(seed=0)
    assert (ts.obs.shape, ts.obs.dtype) == ((64, 1, 1), np.int64)
    signs = env.as_observation("agent", ts.obs)
    assert set(signs.ravel()) == {10, 11, 12, 13}
    assert env.step(signs - 10).reward.all()


def test_each_team_is_checked_as_its_own_kind(device):
    env = make(toy_games.fair(), 1, device)
    env.reset(seed=0)
    env.step(GOOD[None])
    heard = [[1, 0, 0], [0, 0, 0], [0.25, 2, 0], [1, 0, 1]]
    assert env.snapshot()["heard"][0].tolist() == heard
    for agent, value, advice in [
        (0, 0.5, "whole number from 0 to 2"),
        (0, 1 + 1e-12, "whole number from 0 to 2"),
        (1, 3, "whole number from 0 to 2"),
        (2, np.nan, "finite"),
        (3, 2, "whole number from 0 to 1"),
        (3, -1, "whole number from 0 to 1"),
    ]:
        bad = GOOD.copy()
        bad[agent, 0] = value
        with pytest.raises(ValueError, match=f"{env.agents[agent]}.*{advice}"):
            env.step(bad[None])
        with pytest.raises(ValueError, match=advice):
            env.check_action(env.agents[agent], bad[agent, : max(agent, 1)])
    assert env.snapshot()["heard"][0].tolist() == heard


def test_a_float64_is_rounded_only_for_a_box(device):
    env, actions = make(toy_games.fair(), 1, device), GOOD.copy()
    env.reset(seed=0)
    actions[2, 0] = 0.1
    env.step(actions[None])
    assert env.snapshot()["heard"][0, 2, 0] == np.float32(0.1)


def test_mixed_samples_cover_each_space_and_keep_to_the_mask(device):
    env = make(toy_games.fair("strict"), 200, device)
    ts = env.reset(seed=0)
    guesser, ringer = [1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 0, 1]
    assert ts.action_mask[0].tolist() == [guesser, guesser, [0] * 6, ringer]
    actions = env.sample_actions()
    assert (actions.dtype, set(actions[:, :2, 0].ravel())) == (np.float32, {0, 1})
    assert [set(bells) for bells in actions[:, 3].T] == [{0, 1}, {0, 1}, {1}]
    assert -1 <= actions[:, 2, :2].min() < -0.9 < 1.9 < actions[:, 2, :2].max() <= 2
    env.step(actions)
    env.check_action("thrower", [0.5, 0.5], ts.action_mask[0, 2])
    actions[7, 3, 2] = 0
    with pytest.raises(ValueError, match=r"'ringer' in env 7.*not legal now"):
        env.step(actions)


@pytest.mark.thorough
def test_a_reference_may_give_each_agent_a_value_of_its_space():
    def check(**changes):
        def reference(world, actions):
            first = {"shelf": actions, "cook": 0, "steps": world["steps"]}
            return {"obs": [first, {"shelf": actions[::-1], **changes}]}

        return check_env(toy_games.pantry(), reference, steps=6, cuda=False)["reference"]

    assert check(cook=1) == "passed"
    with pytest.raises(AssertionError, match=r"obs\[1\]\.cook of env 0 is 1, but .* gives 0"):
        check(cook=0)
    with pytest.raises(ValueError, match="Did you mean 'cook'"):
        check(cooks=1)


def test_debug_mode_notices_another_teams_parts(tmp_path):
    spec = toy_games.fair()
    text = spec.rules.read_text().replace("agent == THROWER", "agent >= 1")
    (rules := tmp_path / "wrong.cuh").write_text(text)
    with pytest.raises(IndexError, match=r"index -1 of 'the agents of obs\.thrower\(\)'"):
        make(dataclasses.replace(spec, rules=rules)).reset()


@pytest.mark.thorough
def test_check_env_notices_a_fraction_in_a_discrete_part(tmp_path):
    spec = toy_games.pantry()
    (rules := tmp_path / "wrong.cuh").write_text(
        spec.rules.read_text().replace("obs.cook = cook;", "obs.cook = 0.5f;")
    )
    with pytest.raises(AssertionError, match=r"obs\[0, 9\] of env 0 is 0.5, but its space holds"):
        gpu_pz.testing.check_env(dataclasses.replace(spec, rules=rules), cuda=False)


def test_choices_of_different_kinds_share_a_row_of_ints():
    seen = spaces.Discrete(2)
    kinds = (spaces.Discrete(5), spaces.MultiDiscrete([3, 4]), spaces.MultiBinary(3))
    actions = with_spaces(*((seen, kind) for kind in kinds)).actions
    assert actions.field == Field((3,), np.int32)
    assert actions.sizes.tolist() == [[5, 0, 0], [3, 4, 0], [2, 2, 2]]


@pytest.mark.parametrize(
    ("parts", "dtype"),
    [
        ([spaces.Box(0, 255, (2,), np.uint8)] * 2, np.uint8),
        ([spaces.Box(0, 255, (2,), np.uint8), spaces.MultiBinary(2)], np.int16),
        ([spaces.MultiDiscrete([3, 4]), spaces.Discrete(2)], np.int64),
        ([spaces.Box(0, 255, (2,), np.uint8), spaces.Box(0, 1, ())], np.float32),
    ],
)
def test_parts_share_the_narrowest_dtype_that_holds_them(parts, dtype):
    assert observing(spaces.Dict(a=parts[0], b=parts[1])).observation.dtype == dtype


@pytest.mark.parametrize(
    ("space", "complaint"),
    [
        (spaces.Tuple([spaces.Discrete(2)]), "must be a Dict, a Box"),
        (spaces.Dict(a=spaces.Dict(b=spaces.Discrete(2))), "The part 'a' must be a Box"),
        (spaces.Dict(), "at least one value"),
        (spaces.Box(0, 1, ()), "at least one axis"),
        (spaces.Dict({"a; b": spaces.Discrete(2)}), "cannot name a part"),
        (spaces.Dict(new=spaces.Discrete(2)), "keyword of C"),
        (spaces.Dict(a=spaces.Box(0, 1, (2,), np.float64)), "cannot be float64"),
        (spaces.Dict(a=spaces.Box(0, 1), b=spaces.Discrete(2**25)), "exact only up to"),
    ],
)
def test_a_space_that_cannot_be_laid_out_is_refused(space, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        observing(space)


def test_rows_of_the_wrong_shape_are_refused():
    env = make(toy_games.pantry())
    with pytest.raises(ValueError, match=r"end in shape \(11,\), not \(2, 10\)"):
        env.as_observation("cook_0", np.zeros((2, 10)))
    with pytest.raises(TypeError, match="NumPy, CuPy or torch"):
        env.as_observation("cook_0", [0] * 11)


@pytest.mark.parametrize("group", ["state", "scratch", "info", "params", "tables", "constants"])
@pytest.mark.parametrize("name", ["new", "class", "or"])
def test_a_keyword_cannot_name_a_field(group, name):
    with pytest.raises(ValueError, match=f"'{name}' cannot name a field, since it is a keyword"):
        dataclasses.replace(toy_games.nim(), **{group: {name: Field()}})
