"""What the particle environments promise beyond mpe2's rules."""

import pickle

import numpy as np
import pettingzoo
import pytest

import gpu_pz
from gpu_pz._registry import OLDER_VERSIONS, spec_of
from gpu_pz.drawing import Palette
from gpu_pz.wrappers import GpuVectorEnv
from tests.originals.mpe import drop_in

GAMES = [env_id for env_id in gpu_pz.list_envs() if env_id.startswith(("simple", "collect"))]


@pytest.mark.parametrize(
    ("game", "options", "error"),
    [
        ("simple_tag_v4", {"num_good": -1}, "num_good must be from 0 to 1,000"),
        ("simple_tag_v4", {"num_obstacles": 10**9}, "num_obstacles must be from 0 to 1,000"),
        ("simple_tag_v4", {"num_good": 0, "num_adversaries": 0}, "at least one agent"),
        ("simple_tag_v4", {"num_agent_neighbors": 0}, "num_agent_neighbors must be from 1"),
        ("simple_tag_v4", {"num_landmark_neighbors": True}, "must be a whole number"),
        ("simple_tag_v4", {"radius": 0}, "radius must be above 0"),
        ("simple_tag_v4", {"radius": np.inf}, "radius must be finite"),
        ("simple_tag_v4", {"knn_mode": "mask"}, "Did you mean 'masked'"),
        ("simple_tag_v4", {"curriculum": "no"}, "curriculum must be True or False"),
        ("simple_tag_v3", {"num_adversary": 2}, "Did you mean 'num_adversaries'"),
        ("simple_spread_v4", {"local_ratio": 1.5}, "local_ratio must be from 0 to 1"),
        ("simple_spread_v4", {"max_cycles": 0}, "max_cycles must be from 1"),
        ("simple_line_v2", {"N": 0}, "N must be from 1"),
        ("simple_line_v2", {"terminate_on_success": None}, "must be True or False"),
        ("simple_crypto_v3", {"radius": 1}, "Unknown option of simple_crypto_v3"),
        ("simple_world_comm_v3", {"num_food": 0}, "num_food must be from 1"),
        ("collect_treasure_v1", {"num_deposits": 7}, "num_deposits must be from 1 to 6"),
        ("collect_treasure_v1", {"num_treasures": 0}, "num_treasures must be from 1"),
    ],
)
def test_a_bad_option_is_refused_by_name(game, options, error):
    with pytest.raises((TypeError, ValueError), match=error):
        gpu_pz.make(game, **options)


@pytest.mark.parametrize("env_id", [name for name in OLDER_VERSIONS if name.startswith("simple")])
def test_an_older_version_has_a_module_and_the_same_spaces(env_id):
    name = env_id.rpartition("_v")[0]
    (newest,) = [game for game in GAMES if game.rpartition("_v")[0] == name]
    assert spec_of(env_id, {}).name == env_id
    assert spec_of(env_id, {}).teams == spec_of(newest, {}).teams
    assert issubclass(drop_in(env_id).raw_env, pettingzoo.AECEnv)


@pytest.mark.parametrize("name", ["simple_tag", "simple_spread"])
def test_v3_differs_from_v4_only_in_a_success_on_the_last_step(name):
    v3, v4 = (gpu_pz.make(f"{name}_v{version}", device="cpu") for version in (3, 4))
    assert v3.kernel.source == v4.kernel.source
    flags = [spec_of(f"{name}_v{n}", {"terminate_on_success": True}).last_step for n in (3, 4)]
    assert flags == ["truncated", "terminated"]


@pytest.mark.parametrize("game", GAMES)
def test_bodies_in_one_spot_give_finite_results(game):
    env = gpu_pz.make(game, 3, device="cpu")
    env.reset(seed=0)
    env.state["position"] = 0
    result = env.step(np.zeros((3, len(env.agents)), int))
    assert np.isfinite(result.obs).all()
    assert np.isfinite(result.reward).all()
    assert not env.state["velocity"].any()


@pytest.mark.parametrize(("most", "mode"), [(None, "compact"), (11, "compact"), (11, "masked")])
def test_a_crowd_is_seen_nearest_first_with_ties_to_the_lower_index(most, mode, device):
    count, limits = 40, {"radius": 1.1, "num_landmark_neighbors": most, "knn_mode": mode}
    env = gpu_pz.make("simple_spread_v4", 2, device=device, arrays="numpy", N=count, **limits)
    env.reset(seed=0)
    # Quarters are exact, so equal distances are equal in any precision.
    places = np.random.default_rng(0).integers(-4, 5, (2, 2 * count, 2)) / 4
    env.state["position"] = places
    observations = env.observe().obs
    for row, agent in np.ndindex(2, count):
        offsets = places[row, count:] - places[row, agent]
        gaps = np.sqrt((offsets**2).sum(axis=1))
        seen = [body for body in gaps.argsort(kind="stable") if gaps[body] <= 1.1][:most]
        expected = np.zeros((count if mode == "masked" else most or count, 2))
        expected[seen if mode == "masked" else slice(len(seen))] = offsets[seen]
        shown = observations[row, agent, 4 : 4 + expected.size]
        np.testing.assert_array_equal(shown, expected.ravel())


def test_a_collected_treasure_leaves_the_picture_and_colours_its_collector():
    env = gpu_pz.make("collect_treasure_v1", device="cpu")
    env.reset(seed=0)
    env.state["position"] = [(0, 0), *[(-0.9, 0.9)] * 7, (0, 0.06), *[(0.9, -0.9)] * 5]
    env.state["treasure_type"] = 1
    assert tuple(env.render()[350, 350]) == Palette.GREY
    env.step(np.zeros((1, 8), int))
    frame = env.render()
    assert tuple(frame[350, 350]) == Palette.ORANGE
    assert tuple(frame[329, 353]) == Palette.WHITE


def test_each_env_may_have_a_curriculum_stage_and_a_radius_of_its_own():
    env = drop_in("simple_tag_v4").parallel_env(
        num_envs=3, device="cpu", curriculum=True, radius=9, per_env=["curriculum_stage", "radius"]
    )
    env.batch.params["curriculum_stage"] = [0, 1, 2]
    env.batch.params["radius"] = [1e-6, 9, 9]

    def first_step():
        env.reset(seed=[1, 1, 1])
        return env.step(dict.fromkeys(env.agents, np.full(3, 2)))[0]["agent_0"]

    observations = first_step()
    np.testing.assert_allclose(observations[:, 0], [0.2, 0.3, 0.4], atol=1e-6)
    assert observations[:, 4:].any(axis=1).tolist() == [False, True, True]
    env.advance_curriculum()
    assert env.curriculum_stage == 1
    np.testing.assert_allclose(first_step()[:, 0], [0.3, 0.4, 0.4], atol=1e-6)


@pytest.mark.parametrize("continuous", [False, True])
def test_unlike_agents_keep_their_own_spaces_in_a_batch(continuous):
    env = drop_in("simple_speaker_listener_v4").parallel_env(
        num_envs=2, device="cpu", continuous_actions=continuous
    )
    env.reset(seed=0)
    words, moves = np.array([2, 0]), np.array([4, 1])
    if continuous:
        words, moves = np.eye(3)[words], np.eye(5)[moves]
    observations = env.step({"speaker_0": words, "listener_0": moves})[0]
    assert observations["speaker_0"].shape == (2, 3)
    assert observations["listener_0"][:, :2].tolist() == [[0, 0.5], [-0.5, 0]]
    assert observations["listener_0"][:, 8:].tolist() == [[0, 0, 1], [1, 0, 0]]


def test_a_vector_env_masks_and_refuses_the_choices_that_an_agent_lacks():
    env = GpuVectorEnv("simple_speaker_listener_v4", num_envs=1, device="cpu")
    _, info = env.reset(seed=0)
    assert info["action_mask"].sum(axis=1).tolist() == [3, 5]
    assert env.step(np.array([2, 4]))[0][1, [1, 10]].tolist() == [0.5, 1]
    with pytest.raises(ValueError, match="speaker_0"):
        env.step(np.array([4, 4]))


@pytest.mark.parametrize("game", ["simple_push_v3", "simple_reference_v3"])
def test_a_batch_draws_every_goal_equally_often(game):
    env = gpu_pz.make(game, 3000, device="cpu")
    env.reset(seed=0)
    goals, landmarks = env.state["goal"].ravel(), env.state["position"].shape[1] - 2
    np.testing.assert_allclose(np.bincount(goals) / len(goals), [1 / landmarks] * landmarks, 0.08)


def test_a_line_always_has_its_length_and_ends_on_the_screen():
    env = gpu_pz.make("simple_line_v2", 5000, device="cpu")
    env.reset(seed=0)
    start, end = env.state["position"][:, -2:].swapaxes(0, 1)
    np.testing.assert_allclose(np.linalg.norm(end - start, axis=1), 1.25, atol=1e-5)
    assert np.abs(end).max() < 1


@pytest.mark.parametrize("game", GAMES)
def test_the_picture_shows_the_chosen_env_and_survives_pickling(game):
    env = gpu_pz.make(game, 2, device="cpu")
    env.reset(seed=0)
    env.step(env.sample_actions())
    frame = env.render(1)
    assert (frame.shape, frame.dtype) == ((700, 700, 3), np.uint8)
    assert (frame != env.render(0)).any()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(env)).render(1), frame)


@pytest.mark.parametrize(("dynamic_rescaling", "share"), [(True, 1 / 9), (False, 1)])
def test_the_view_follows_a_runaway_and_discs_shrink_only_if_asked(dynamic_rescaling, share):
    env = gpu_pz.make("simple_tag_v4", device="cpu", dynamic_rescaling=dynamic_rescaling)
    env.reset(seed=0)

    def green_pixels(x):
        env.state["position"] = [(-1, 0)] * 3 + [(x, 0)] + [(-1, 1)] * 2
        red, green, _ = env.render().astype(int).transpose(2, 0, 1)
        return (green > red + 25).sum()

    assert green_pixels(3) == pytest.approx(share * green_pixels(1), rel=0.2)
    assert green_pixels(3) > 0
