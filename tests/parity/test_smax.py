"""SMAX beside JaxMARL's. Battles are chaotic, so both sides get the same state before each step."""

import dataclasses
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxmarl.environments.smax import SMAX, HeuristicEnemySMAX
from jaxmarl.environments.smax.smax_env import MAP_NAME_TO_SCENARIO, State
from scipy import stats

import gpu_pz
from gpu_pz._registry import default_options, spec_of
from gpu_pz.envs._smax.maps import MAPS

EAST, WEST, STOP, FIRST_ATTACK = 1, 3, 4, 5
# Where in its range every cooldown's jitter falls. It keeps cooldowns off whole numbers of ticks.
JITTER = 0.4321
KEY = jax.random.PRNGKey(0)


def original(kind=SMAX, map_name=None, **options):
    return kind(scenario=MAP_NAME_TO_SCENARIO.get(map_name), **options)


def ours(num_envs, **options):
    return gpu_pz.make(
        "smax_v0", num_envs, device="cpu", autoreset="disabled", global_state=True, **options
    )


@pytest.fixture
def steady(monkeypatch):
    """Takes the noise out of the original's cooldowns, and gives a `make` that does so for ours."""
    monkeypatch.setattr(
        jax.random, "uniform", lambda key, minval, maxval: minval + JITTER * (maxval - minval)
    )

    def make(num_envs, **options):
        env = ours(num_envs, **options)
        low, high = env.params["cooldown_jitter"][0]
        env.params["cooldown_jitter"] = low + JITTER * (high - low)
        return env

    return make


def as_state(theirs, snapshot):
    health = snapshot["health"]
    return State(
        done=snapshot["engine.finished"],
        step=snapshot["engine.steps"],
        unit_positions=snapshot["position"],
        unit_alive=health > 0,
        unit_teams=np.broadcast_to(np.float32(theirs.teams), health.shape),
        unit_health=health,
        unit_types=snapshot["unit_type"],
        unit_weapon_cooldowns=snapshot["cooldown"],
        prev_movement_actions=snapshot["heading"],
        prev_attack_actions=snapshot["attack"].astype(np.int32),
    )


def stacked(by_agent, agents):
    return np.stack([by_agent[agent] for agent in agents], axis=1)


def brawl(env, ts, rng):
    """Mostly closes in and shoots, but also wanders into walls and gives illegal orders."""
    sizes = np.array([env.action_space(agent).n for agent in env.agents])
    mask, x = ts.action_mask, env.state["position"][:, : len(sizes), 0]
    shots = mask[..., FIRST_ATTACK:] * rng.random(mask[..., FIRST_ATTACK:].shape)
    actions = np.where(x < env.params["map_width"] / 2, EAST, WEST)
    actions = np.where(shots.any(axis=2), FIRST_ATTACK + shots.argmax(axis=2), actions)
    actions = np.where(rng.random(x.shape) < 0.25, rng.integers(sizes, size=x.shape), actions)
    actions[0], actions[1, 0] = STOP, WEST
    return np.where(ts.acting, actions, STOP)


def brawl_continuously(env, ts, rng):
    """Makes for the nearest foe. Chances of 0 and 1 leave the original nothing to draw."""
    actions = rng.random((*ts.acting.shape, 4), np.float32)
    actions[..., :2] = actions[..., :2] < (0.7, 0.5)
    places, allied = env.state["position"] @ (1, 1j), np.isin(env.agents, env.teams["ally"])
    ways = places[:, None] - places[:, :, None]
    distances = np.where((allied != allied[:, None]) & ts.acting[:, None], abs(ways), np.inf)
    way = np.take_along_axis(ways, distances.argmin(axis=2, keepdims=True), axis=2)[..., 0]
    actions[..., 3] = (np.angle(way) / (2 * np.pi) + rng.normal(0, 0.1, way.shape)) % 1
    actions[~ts.acting] = (0, 1, 0, 0)
    return actions


def orders_given(snapshot):
    east, north = np.moveaxis(snapshot["heading"], -1, 0)
    moves = np.select([north > 0, east > 0, north < 0, east < 0], range(4), STOP)
    return np.where(snapshot["attack"] > 0, snapshot["attack"], moves)


class Referee:
    """Checks our steps against the original's."""

    def __init__(self, theirs):
        self.theirs = theirs
        self.step = jax.jit(jax.vmap(lambda state, actions: theirs.step_env(KEY, state, actions)))
        self.obs = jax.jit(jax.vmap(theirs.get_obs))
        self.masks = jax.jit(jax.vmap(theirs.get_avail_actions))

    def check(self, before, actions, after, ts):
        theirs, playing = self.theirs, ~before["engine.finished"]
        agents = theirs.agents[: ts.obs.shape[1]]

        def same(found, wanted, tolerance=0.0):
            found, wanted = np.float32(found)[playing], np.float32(wanted)[playing]
            np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)

        by_agent = dict(zip(theirs.agents, actions.swapaxes(0, 1), strict=True))
        obs, state, rewards, dones, _ = self.step(as_state(theirs, before), by_agent)
        same(after["position"], state.unit_positions, 2e-3)
        same(after["health"], state.unit_health)
        same(after["cooldown"], state.unit_weapon_cooldowns, 1e-5)
        same(after["heading"], state.prev_movement_actions, 1e-6)
        same(after["attack"], state.prev_attack_actions)
        same(ts.global_state, obs["world_state"], 2e-3)
        same(ts.reward, stacked(rewards, agents), 1e-6)
        same(ts.done, dones["__all__"])
        same(ts.acting, ~stacked(dones, agents) & ~ts.done[:, None])

        state = as_state(theirs, after)
        same(ts.obs, stacked(self.obs(state), agents), 1e-6)
        if ts.action_mask is not None:
            masks = self.masks(state)
            for index, agent in enumerate(agents):
                same(ts.action_mask[:, index, : masks[agent].shape[1]], masks[agent])


def test_the_options_are_the_originals_with_the_same_defaults():
    known = default_options("smax_v0")
    for kind in (SMAX, HeuristicEnemySMAX):
        for name, option in inspect.signature(kind).parameters.items():
            if option.kind is not option.VAR_KEYWORD:
                default = np.asarray(option.default)
                assert np.array_equal(np.asarray(known[name], default.dtype), default), name


@pytest.mark.parametrize("map_name", MAP_NAME_TO_SCENARIO)
def test_each_map_has_the_originals_units_and_sizes(map_name):
    scenario, theirs = MAP_NAME_TO_SCENARIO[map_name], original(map_name=map_name)
    np.testing.assert_equal(dataclasses.asdict(MAPS[map_name]), jax.device_get(vars(scenario)))
    spec = spec_of("smax_v0", {"scenario": scenario})
    assert [agent for team in spec.teams for agent in team.agents] == theirs.agents
    assert spec.global_state.shape == (theirs.state_size,)
    for team in spec.teams:
        assert team.observation_space.shape == (theirs.obs_size,)
        assert team.action_space.n == theirs.action_spaces[team.agents[0]].n


@pytest.mark.parametrize(
    "options",
    [
        {"map_name": "2s3z"},
        {"map_name": "smacv2_5_units", "use_self_play_reward": True, "won_battle_bonus": 3.0},
        {
            "walls_cause_death": False,
            "see_enemy_actions": False,
            "map_width": 24,
            "map_height": 12,
            "world_steps_per_env_step": 5,
            "time_per_step": 0.07,
            "max_steps": 60,
            "unit_type_attacks": jnp.arange(11.0, 17.0),
        },
        {"map_name": "27m_vs_30m", "max_steps": 40},
        {"map_name": "3s_vs_5z", "observation_type": "conic", "action_type": "continuous"},
    ],
    ids=["2s3z", "smacv2", "odd options", "27m_vs_30m", "conic and continuous"],
)
def test_every_step_of_whole_battles_is_the_originals(options, steady):
    env, referee = steady(16, **options), Referee(original(**options))
    policy = brawl_continuously if "action_type" in options else brawl
    rng, ts, after = np.random.default_rng(0), env.reset(seed=0), env.snapshot()
    wins = 0
    while not after["engine.finished"].all():
        before, actions = after, policy(env, ts, rng)
        ts, after = env.step(actions), env.snapshot()
        referee.check(before, actions, after, ts)
        wins += ts.info["won_battle"].any(axis=1).sum()
    assert wins >= 4
    assert policy is not brawl or after["engine.steps"][0] == referee.theirs.max_steps + 1


@pytest.mark.parametrize(
    "script", [{}, {"attack_mode": "random"}, {"enemy_shoots": False}], ids=str
)
def test_the_scripted_enemy_chooses_what_the_original_might_and_as_often(script, steady):
    options = {"num_allies": 4, "num_enemies": 5, "max_steps": 40}
    options |= {"smacv2_position_generation": True, "smacv2_unit_type_generation": True}
    env = steady(32, heuristic_enemy=True, **options, **script)
    theirs = original(HeuristicEnemySMAX, **options, **script)
    referee, keys = Referee(theirs._env), jax.random.split(KEY, 100)

    @jax.jit
    @jax.vmap
    def possible_choices(memory, obs):
        actions, memories = jax.vmap(lambda key: theirs.get_enemy_actions(key, memory, obs))(keys)
        return jnp.stack([actions[enemy] for enemy in theirs.enemy_agents], axis=1), memories

    rng, ts, after = np.random.default_rng(0), env.reset(seed=0), env.snapshot()
    memory = jax.vmap(theirs.get_enemy_policy_initial_state)(keys[: env.num_envs])
    envs, enemies = np.ogrid[: env.num_envs, :5]
    chances, chose_lowest = [], []
    while not after["engine.finished"].all():
        before, ts = after, env.step(brawl(env, ts, rng))
        after = env.snapshot()
        referee.check(before, orders_given(after), after, ts)

        obs = stacked(referee.obs(as_state(theirs, before)), theirs.enemy_agents)
        choices, memories = jax.device_get(possible_choices(memory, obs))
        agrees = choices == orders_given(after)[:, None, 4:]
        choosing = (before["health"][:, 4:] > 0) & ~before["engine.finished"][:, None]
        assert agrees.any(axis=1)[choosing].all()
        which = (envs, agrees.argmax(axis=1), enemies)
        memory = jax.tree.map(lambda options, which=which: options[which], memories)

        lowest = choices == choices.min(axis=1, keepdims=True)
        chances += lowest.mean(axis=1)[choosing].tolist()
        chose_lowest += (agrees & lowest).any(axis=1)[choosing].tolist()
    variance = np.sum(np.multiply(chances, np.subtract(1, chances)))
    assert variance > 10
    assert abs(np.sum(chose_lowest) - np.sum(chances)) < 4 * variance**0.5


@pytest.mark.parametrize("smacv2", [False, True])
def test_starts_have_the_originals_distribution(smacv2):
    options = {"num_allies": 4, "num_enemies": 5, "map_width": 40}
    options |= {"smacv2_position_generation": smacv2, "smacv2_unit_type_generation": smacv2}
    env = ours(8000, heuristic_enemy=True, **options)
    env.reset(seed=0)
    state = jax.vmap(original(**options).reset)(jax.random.split(KEY, env.num_envs))[1]

    def measures(positions, types):
        first, second = np.triu_indices(9, 1)
        apart = np.linalg.norm(positions[:, first] - positions[:, second], axis=2)
        level = positions[:, first, 1] == positions[:, second, 1]
        alike = types[:, first] == types[:, second]
        return np.hstack([positions.reshape(len(types), -1), apart, level, types, alike])

    found = measures(env.state["position"], env.state["unit_type"])
    wanted = measures(*jax.device_get((state.unit_positions, state.unit_types)))
    assert stats.ks_2samp(found, wanted, method="asymp").pvalue.min() > 1e-4
