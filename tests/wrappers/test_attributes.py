"""The originals' attributes can be read, and a write takes effect as it does there, or raises."""

import copy
import dataclasses
import importlib
import pickle
from unittest import mock

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from stable_baselines3.common.vec_env import DummyVecEnv

import gpu_pz
from gpu_pz.envs import cartpole_v1, overcooked_v0, simple_spread_v4, simple_tag_v4, smax_v0
from gpu_pz.wrappers import GpuVectorEnv, ParallelEnv
from gpu_pz.wrappers.sb3 import SB3VecEnv
from gpu_pz.wrappers.torchrl import TorchRLEnv
from tests.originals import warpdrive
from tests.stored.pickles import numbers, play_aec, play_parallel
from tests.toy_games import survivors

CARTPOLES = ("gpu_pz/CartPole-v1", "CartPole-v1")
CHANGES = {
    "gravity": 3.0,
    "masscart": 2.5,
    "masspole": 0.6,
    "total_mass": 3.0,
    "length": 1.25,
    "polemass_length": 0.4,
    "force_mag": -10,
    "tau": 0.03,
    "x_threshold": 0.06,
    "theta_threshold_radians": np.inf,
}
MPE = [env_id for env_id in gpu_pz.list_envs() if env_id.startswith(("simple", "collect"))]
PLAIN = bool | int | float | str | np.number | None


def cartpoles():
    pair = [gymnasium.make(env_id) for env_id in CARTPOLES]
    for env in pair:
        env.reset(seed=0)
    return pair


def both(env_id, form="parallel_env", **options):
    modules = (importlib.import_module(f"{name}.{env_id}") for name in ("gpu_pz.envs", "mpe2"))
    pair = [getattr(module, form)(**options) for module in modules]
    for env in pair:
        env.reset(seed=0)
    return pair


def assert_alike(script, pair, atol=2e-5):
    ours, theirs = (numbers(script(env)) for env in pair)
    assert len(theirs)
    assert_allclose(ours, theirs, atol=atol, rtol=1e-4)


def pushed(env, steps=12):
    results = []
    while len(results) < steps and not (results and results[-1][2]):
        results.append(env.step(int(len(results) % 4 > 0))[:4])
    return results


def assert_reads_alike(ours, theirs, skipped=()):
    """Gives the names that are absent here, each of which says where to look."""
    absent = set()
    for name in {name.lstrip("_") for name in vars(theirs)} & set(dir(theirs)) - set(skipped):
        try:
            wanted = getattr(theirs, name)
        except (AssertionError, RuntimeError, ValueError, AttributeError):
            continue  # mpe2 raises for a goal or a key that an agent does not have.
        try:
            found = getattr(ours, name)
        except AttributeError as error:
            assert ". " in str(error), name  # noqa: PT017
            absent.add(name)
            continue
        if isinstance(wanted, PLAIN | np.ndarray):
            assert found == pytest.approx(wanted, abs=1e-6), name
    return absent


@pytest.mark.parametrize("names", [*([name] for name in CHANGES), list(CHANGES)], ids="+".join)
def test_a_cartpole_attribute_has_gymnasiums_effect(names):
    def script(env):
        for name in names:
            setattr(env.unwrapped, name, CHANGES[name])
        env.reset(seed=1)
        return [pushed(env), env.unwrapped.total_mass, env.unwrapped.polemass_length]

    assert_alike(script, cartpoles())


def test_cartpoles_attributes_read_as_gymnasiums():
    ours, theirs = (env.unwrapped for env in cartpoles())
    absent = assert_reads_alike(ours, theirs, ["np_random_seed"])
    assert absent == {"screen", "screen_width", "screen_height", "clock", "isopen"}
    assert (ours.gravity, ours.total_mass, ours.state.dtype) == (9.8, 1.1, np.float64)
    assert gymnasium.make(CARTPOLES[0]).unwrapped.state is None
    ours.length = np.array([0.7])
    assert ours.length == 0.7


def test_cartpoles_state_is_written_whole_or_in_place_even_after_a_fall():
    def script(env):
        bare = env.unwrapped
        bare.state = (0.1, 0.2, -0.1, 0.3)
        seen = [pushed(env, 1)]
        bare.state[2] = 0.05
        bare.state += 0.01
        earlier = bare.state
        seen += [pushed(copy.deepcopy(env), 1), pushed(env, 1)]
        earlier[0] = 1.5
        seen += [earlier, pushed(env, 100), bare.steps_beyond_terminated]
        bare.state, bare.steps_beyond_terminated = np.zeros(4), None
        return [seen, pushed(env, 3)]

    assert_alike(script, cartpoles(), atol=1e-4)


@pytest.mark.parametrize(("name", "value"), [("force_mag", -10), ("state", np.full(4, 0.1))])
def test_a_patch_of_cartpole_holds_and_ends_as_in_gymnasium(name, value):
    def script(env):
        with mock.patch.object(env.unwrapped, name, value):
            during = pushed(env, 2)
        return [during, pushed(env, 2)]

    assert_alike(script, cartpoles())


def test_patches_of_mpe_hold_and_end_as_in_mpe2():
    def script(env):
        bare = env.unwrapped
        changes = {"max_cycles": 2, "np_random": np.random.default_rng(1)}
        with mock.patch.multiple(bare, **changes, render_mode="rgb_array"):
            env.reset()
            with mock.patch.object(bare.world.agents[3], "max_speed", 0.1):
                during = play_parallel(env, 1)
        return [during, play_parallel(env, 3), env.reset()[0], bare.render_mode is None]

    assert_alike(script, both("simple_tag_v4"))


def test_a_deleted_attribute_is_gone_until_it_is_assigned():
    env = simple_spread_v4.parallel_env()
    agent = env.world.agents[0]
    agent.role = "scout"
    for owner, name in (env, "render_mode"), (env, "steps"), (agent, "size"), (agent, "role"):
        value = getattr(owner, name)
        delattr(owner, name)
        with pytest.raises(AttributeError, match=name):
            delattr(owner, name)
        setattr(owner, name, value)
        assert getattr(owner, name) == value
    with pytest.raises(AttributeError, match="compiled"), mock.patch.object(agent, "size", 1):
        pass
    assert agent.size == 0.15


def test_a_refused_write_changes_nothing():
    env, theirs = cartpoles()
    for name, value, error in [
        ("length", -1, ValueError),
        ("total_mass", -1, ValueError),
        ("gravity", "moon", TypeError),
        ("gravity", None, TypeError),
        ("state", [0, 0, np.nan, 0], ValueError),
        ("state", [1, 2], ValueError),
        ("_sutton_barto_reward", True, AttributeError),
        ("kinematics_integrator", "semi-implicit euler", AttributeError),
        ("screen_width", 800, AttributeError),
    ]:
        with pytest.raises(error, match=name.strip("_")):
            env.set_wrapper_attr(name, value)
    env.unwrapped.state[0] = np.inf
    with pytest.raises(ValueError, match="finite"):
        env.step(0)
    assert_alike(pushed, (env, theirs))


def test_the_batchs_own_parameters_still_carry_the_derived_ones_along():
    env = SB3VecEnv("cartpole_v1", 2)
    env.set_attr("masscart", 3)
    assert env.get_attr("total_mass") == [3.1, 3.1]
    env.env_method("set_wrapper_attr", "masscart", 5)
    assert (env.masscart, env.total_mass) == (5, 3.1)


def test_a_vector_env_has_the_attributes_of_gymnasiums(device):
    ours = gymnasium.make_vec(CARTPOLES[0], 3, device=device, arrays="numpy", per_env="force_mag")
    theirs = gymnasium.make_vec(CARTPOLES[1], 3)

    def script(env):
        env.reset(seed=0)
        env.state = np.linspace(-0.1, 0.1, 12).reshape(4, 3)
        env.length, env.force_mag, env.max_episode_steps = 0.8, np.array([5, 10, 20]), 2
        env.low = env.high = 0.01
        return [(env.step(np.ones(3, int))[:4], env.steps.copy(), env.prev_done) for _ in range(4)]

    assert_alike(script, (ours, theirs))
    absent = assert_reads_alike(ours, theirs, ["np_random_seed"])
    assert absent == {"screen_width", "screen_height", "screens", "surf"}
    with pytest.raises(ValueError, match="read-only"):
        ours.state[0] = 0
    with pytest.raises(ValueError, match=r"per_env=\['length'\]"):
        ours.length = [1, 2, 3]


def test_set_attr_does_what_it_does_in_gymnasiums_vector_env(device):
    ours = GpuVectorEnv("cartpole_v1", 2, device=device, arrays="numpy", per_env=["length"])
    theirs = gymnasium.make_vec(CARTPOLES[1], 2, vectorization_mode="sync")

    def script(env):
        env.reset(seed=0)
        env.set_attr("state", [np.full(4, 0.1), np.full(4, -0.1)])
        env.set_attr("length", [0.3, 0.9])
        env.set_attr("tag", (7, 8))
        taken = env.call("set_wrapper_attr", "gravity", 2.0)
        taken += env.call("set_wrapper_attr", "nothing", 1, force=False)
        names = ("length", "state", "tag", "polemass_length")
        return [taken, env.step(np.array([0, 1]))[:4], [env.get_attr(name) for name in names]]

    assert_alike(script, (ours, theirs))
    with pytest.raises(ValueError, match="3 values of length for 2 slots"):
        ours.set_attr("length", [1, 2, 3])
    with pytest.raises(AttributeError, match="whole batch"):
        ours.set_attr("num_envs", 3)


def test_set_attr_does_what_it_does_in_sb3s_vec_env():
    def script(env):
        env.reset()
        env.set_attr("state", np.full(4, 0.1))
        env.set_attr("state", np.full(4, -0.1), indices=1)
        env.set_attr("polemass_length", 0.3)
        env.set_attr("tag", 7)
        env.env_method("set_wrapper_attr", "masspole", 0.5)
        found = env.env_method("get_wrapper_attr", "state", indices=[1])
        return [found, env.step(np.array([0, 1]))[:3], env.get_attr("tag")]

    theirs = DummyVecEnv([lambda: gymnasium.make(CARTPOLES[1]).unwrapped] * 2)
    assert_alike(script, (SB3VecEnv("cartpole_v1", 2), theirs))


def test_the_slots_of_an_env_share_its_attributes():
    env = GpuVectorEnv("simple_spread_v4", 2, device="cpu")
    env.set_attr("max_cycles", 1)
    env.reset()
    assert env.step(np.zeros(6))[3].all()
    with pytest.raises(ValueError, match="slots of env 0 share their local_ratio"):
        env.set_attr("local_ratio", [0, 1] * 3)
    with pytest.raises(AttributeError, match="one world for the whole batch"):
        env.get_attr("world")
    with pytest.raises(AttributeError, match="autoreset_mode cannot be changed"):
        env.autoreset_mode = "same_step"


def test_opponents_see_a_written_position():
    seen = []
    env = GpuVectorEnv(
        "simple_tag_v4", 2, team="adversary", opponents=lambda obs: seen.append(obs) or [0, 0]
    )
    env.reset()
    env.world.agents[3].state.p_pos = [[0.5, 0.25], [1, 2]]
    env.step(np.zeros(6))
    assert seen[0][:, 2:4].tolist() == [[0.5, 0.25], [1, 2]]


def test_a_vector_envs_assigned_generator_seeds_it():
    def start(seed):
        env = GpuVectorEnv("cartpole_v1", 2)
        env.np_random = np.random.default_rng(seed)
        return env.reset()[0].tolist()

    assert start(0) == start(0) != start(1)
    with pytest.raises(AttributeError, match=r"reset\(seed"):
        cartpole_v1.parallel_env(num_envs=2).np_random = np.random.default_rng()


@pytest.mark.parametrize(
    "build",
    [
        lambda: gymnasium.make(CARTPOLES[0]).unwrapped,
        cartpole_v1.env,
        cartpole_v1.parallel_env,
        lambda: cartpole_v1.parallel_env(num_envs=2),
        lambda: GpuVectorEnv("cartpole_v1", 2),
        lambda: SB3VecEnv("cartpole_v1", 2),
        lambda: TorchRLEnv("cartpole_v1", 2),
    ],
)
def test_every_adapter_and_its_copy_take_the_games_attributes_and_a_users_own(build):
    env = build()
    env.reset()
    env.gravity, env.note, env.render_mode, env.state = 1.5, "mine", "rgb_array", [1, 0, 0, 0]
    twin = pickle.loads(pickle.dumps(env))
    twin.tau = 0.5
    assert (twin.gravity, twin.note, env.tau) == (1.5, "mine", 0.02)
    values = (twin.batch.params["gravity"], twin.batch.params["tau"], twin.batch.state["x"][:1])
    assert [value.item() for value in values] == [1.5, 0.5, 1]
    assert np.shape(twin.render())[-3:] == (400, 600, 3)
    assert "gravity" in dir(twin)
    with pytest.raises(AttributeError, match=r"no attribute 'surf'.*unwrapped\.batch"):
        _ = twin.surf


@pytest.mark.parametrize("env_id", MPE)
def test_the_world_reads_as_mpe2s(env_id):
    pair = both(env_id)
    for env in pair:
        play_parallel(env, 3)
    ours, theirs = (env.unwrapped for env in pair)
    aec = ["rewards", "cumulative_rewards", "terminations", "truncations", "infos"]
    assert assert_reads_alike(ours, theirs, [*aec, "agent_selection"]) == {
        *("scenario", "current_actions", "width", "height", "max_size", "original_cam_range"),
        *("screen", "viewer", "game_font", "renderOn"),
    }
    assert not assert_reads_alike(ours.world, theirs.world) & {"agents", "dim_c", "dt", "food"}
    for found, wanted in zip(ours.world.entities, theirs.world.entities, strict=True):
        assert not assert_reads_alike(found, wanted) & {"name", "size", "adversary", "accel"}
        assert not assert_reads_alike(found.state, wanted.state)
        for goal in ("goal_a", "goal_b"):
            if hasattr(found, goal) and vars(wanted)[f"_{goal}"]:
                assert getattr(found, goal).name == getattr(wanted, goal).name
                assert getattr(found, goal) in ours.world.entities


@pytest.mark.parametrize(("form", "play"), [("parallel_env", play_parallel), ("env", play_aec)])
def test_writes_to_the_world_have_mpe2s_effect(form, play):
    def script(env):
        world = env.unwrapped.world
        first, second, *_, prey = world.agents
        first.state.p_pos[0] = 0.7
        second.state.p_pos += np.array([0.1, -0.2])
        np.copyto(prey.state.p_vel, [0.3, 0.1])
        prey.max_speed, prey.accel = 0.4, 6.0
        near, far = (landmark.state for landmark in world.landmarks)
        near.p_pos, far.p_pos = far.p_pos, near.p_pos
        place, speed = prey.state.p_pos, prey.state.p_vel
        seen = [env.state(), play(env, 2), place.copy(), speed]
        place[:] = -0.9
        env.unwrapped.max_cycles, env.unwrapped.steps = 9, 7
        seen += [play(env, 3), place.copy(), prey.state.p_pos, env.unwrapped.steps]
        return seen

    assert_alike(script, both("simple_tag_v4", form))


def test_written_speech_is_heard():
    def script(env):
        env.world.agents[0].state.c[1] = 0.5
        return env.observe("listener_0")

    assert_alike(script, both("simple_speaker_listener_v4", "raw_env"))


def test_local_ratio_has_mpe2s_effect():
    def script(env):
        env.unwrapped.local_ratio = 0.1
        return play_parallel(env, 3)

    assert_alike(script, both("simple_spread_v4"))


def test_what_cannot_change_in_the_world_is_refused_and_a_users_own_is_kept():
    env = simple_tag_v4.parallel_env()
    env.reset(seed=0)
    world = env.world
    agent, landmark = world.agents[0], world.landmarks[0]
    for owner, name, value, advice in [
        (agent, "size", 0.3, "compiled"),
        (agent, "max_speed", 2.0, "adversary_max_speed"),
        (agent, "color", [1, 0, 0], "picture"),
        (agent, "state", landmark.state, "cannot be changed"),
        (landmark.state, "p_vel", [1, 1], "p_pos"),
        (world, "agents", world.agents[:2], "cannot be changed"),
        (world, "dt", 0.2, "compiled"),
        (env, "world", object(), "batch.params"),
        (env, "scenario", object(), "unwrapped.world"),
        (env, "local_ratio", 0.5, "no shared reward"),
        (env, "continuous_actions", True, "continuous_actions="),
    ]:
        with pytest.raises(AttributeError, match=advice):
            setattr(owner, name, value)
    for array in (landmark.state.p_vel, agent.state.c):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    agent.size, landmark.state.p_vel, agent.role = 0.075, np.zeros(2), "scout"
    assert env.world.entities[0].role == "scout"


def test_a_copy_of_the_world_is_apart_and_belongs_to_the_copy_of_its_env():
    env = simple_spread_v4.parallel_env()
    env.reset(seed=0)
    env.world.agents[0].target = env.world.landmarks[2]
    env.favourite = env.world.landmarks[1]
    env.favourite.state.p_pos[:] = 0.5
    twin, world = pickle.loads(pickle.dumps(env)), copy.deepcopy(env.world)
    assert twin.favourite is twin.world.landmarks[1]
    assert twin.world.agents[0].target is twin.world.landmarks[2]
    twin.favourite.state.p_pos[0] = 0.25
    places = [each.landmarks[1].state.p_pos.tolist() for each in (env.world, world, twin.world)]
    assert places == [[0.5, 0.5], [0.5, 0.5], [0.25, 0.5]]


def test_a_torchrl_copy_keeps_a_bodys_own_attributes():
    env = TorchRLEnv("simple_spread_v4", 2, device="cpu")
    env.world.agents[0].role = "scout"
    assert copy.deepcopy(env).world.agents[0].role == "scout"


def test_a_shallow_copy_of_a_bodys_state_is_as_loose_as_in_mpe2():
    def script(env):
        first, second, _ = (copy.copy(agent.state) for agent in env.unwrapped.world.agents)
        second.p_pos = np.zeros(2)
        return [play_parallel(env, 3), first.p_pos, first.p_vel, second.p_pos]

    assert_alike(script, both("simple_spread_v4"))


def test_the_worlds_lists_read_as_lists_and_refuse_changes():
    world = simple_spread_v4.parallel_env().world
    assert world.agents + world.landmarks[:1] == [*world.agents, world.landmarks[0]]
    own = copy.copy(world.agents)
    own.remove(world.agents[0])
    for change in (world.agents.pop, world.agents.reverse, lambda: world.agents.extend(own)):
        with pytest.raises(TypeError, match="fixed"):
            change()
    with pytest.raises(TypeError, match="fixed"):
        world.agents[0] = own[0]


@pytest.mark.parametrize(
    ("env_id", "original"),
    [("tag_gridworld_v0", warpdrive.TagGridWorld), ("tag_continuous_v0", warpdrive.continuous)],
)
def test_warpdrives_attributes_read_alike_and_take_effect(env_id, original):
    env, theirs = ParallelEnv(env_id), original()
    theirs.reset()
    env.reset(seed=0)
    absent = assert_reads_alike(env, theirs, ["observation_space"])
    assert not {name for name in absent if isinstance(getattr(theirs, name), int | np.number)} - {
        "eps"
    }
    env.episode_length, env.grid_length = 1, 20
    assert env.batch.params["grid_length"] == 20
    assert any(play_parallel(env, 1)[0][3].values())
    with pytest.raises(AttributeError, match="num_taggers="):
        env.num_taggers = 2


@pytest.mark.parametrize(
    ("module", "name", "steps"), [(overcooked_v0, "horizon", 3), (smax_v0, "max_steps", 4)]
)
def test_a_time_limit_is_set_by_its_originals_name(module, name, steps):
    assigned, made = module.parallel_env(), module.parallel_env(**{name: 3})
    setattr(assigned, name, 3)
    assert getattr(made, name) == 3
    assert assigned.max_cycles == made.max_cycles == steps
    setattr(assigned, name, 2**31 - 1)
    assert assigned.max_cycles is None


def test_an_array_parameter_is_written_in_place_at_any_time():
    env = smax_v0.parallel_env()
    health = env.unit_type_health
    for value in (7, 9):
        health[:] = value
        env.reset(seed=0)
        assert (env.batch.state["health"] == value).all()


def test_a_game_of_ones_own_declares_its_attributes():
    def attributes(batch):
        def write(rows):
            batch.params["wage"] = rows / 100

        return {"cents": gpu_pz.Attribute(lambda: batch.params["wage"] * 100, write)}

    env = ParallelEnv(dataclasses.replace(survivors(), attributes=attributes))
    env.cents = 300
    assert (env.cents, env.wage) == (300, 3)


def test_a_snapshot_from_before_a_parameter_was_added_gives_it_its_first_value():
    env = gpu_pz.make("cartpole_v1", 2, device="cpu")
    env.reset(seed=0)
    snapshot = env.snapshot()
    del snapshot["params.x_threshold"]
    env.params["x_threshold"] = 1
    env.restore(snapshot)
    assert env.params["x_threshold"] == np.float32(2.4)
    del snapshot["params.gravity"]
    with pytest.raises(ValueError, match="gravity"):
        env.restore(snapshot)
