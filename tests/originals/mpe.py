"""Plays mpe2's games beside ours."""

import importlib

import numpy as np
from gymnasium import spaces

# Float32 rounding, over an episode with a few collisions.
CLOSE = {"atol": 1e-4, "rtol": 1e-5}
NUM_MOVES = 5


def original(env_id, **options):
    return importlib.import_module(f"mpe2.{env_id}").parallel_env(**options)


def drop_in(env_id):
    return importlib.import_module(f"gpu_pz.envs.{env_id}")


def _aim(world, index, agent):
    """Where an agent goes to make things happen: adversaries to prey, the others to landmarks."""
    if (held := getattr(agent, "holding", None)) is not None:
        return world.agents[world.num_collectors + held].state.p_pos
    prey = [other for other in world.agents if not getattr(other, "adversary", False)]
    targets = prey if getattr(agent, "adversary", False) else world.landmarks
    return targets[index % len(targets)].state.p_pos if targets else np.zeros(2)


def choose_actions(theirs, rng, purpose=0.7):
    """Random actions, of which a share `purpose` steers. Random play hardly ever collides."""
    world, actions = theirs.unwrapped.world, {}
    for index, agent in enumerate(world.agents):
        space = theirs.action_space(agent.name)
        x, y = _aim(world, index, agent) - agent.state.p_pos - 0.3 * agent.state.p_vel
        pulls = np.array([0.03, -x, x, -y, y])
        steers = agent.movable and rng.random() < purpose
        if isinstance(space, spaces.Discrete):
            action = int(rng.integers(space.n))
            action += int(pulls.argmax() - action % NUM_MOVES) if steers else 0
        else:
            # Some are out of bounds, and some all zero: silence has rules of its own.
            action = rng.uniform(-0.2, 1.2, space.shape).astype(np.float32) * (rng.random() < 0.8)
            if steers:
                action[:NUM_MOVES] = (3 * pulls).clip(0, 1)
        actions[agent.name] = action
    return actions


def assert_same(ours, theirs, where=""):
    """Compares nested results: their structure, their kinds of number and their values."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{where} {key}")
    elif isinstance(theirs, tuple):
        assert isinstance(ours, tuple), where
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif theirs is None:
        assert ours is None, where
    else:
        assert np.shape(ours) == np.shape(theirs), where
        assert np.asarray(ours).dtype.kind == np.asarray(theirs).dtype.kind, where
        assert np.allclose(ours, theirs, **CLOSE), f"{where}: {ours} is not {theirs}"


def _adopt_rounding(ours, theirs):
    state, world = ours.unwrapped.batch.state, theirs.unwrapped.world
    for agent, position, velocity in zip(
        world.agents, state["position"][0], state["velocity"][0], strict=False
    ):
        assert_same((position, velocity), (agent.state.p_pos, agent.state.p_vel), agent.name)
        agent.state.p_pos, agent.state.p_vel = position.astype(float), velocity.astype(float)


def play_both(ours, theirs, seed, purpose=0.7):
    """Plays an episode in each, checks that they agree, and gives the results of our steps.

    Pile-ups magnify rounding, so purposeful play carries ours over to the original at each step.
    """
    rng, steps = np.random.default_rng(seed or 0), []
    assert_same(ours.reset(seed=seed), theirs.reset(seed=seed), f"seed {seed}, reset")
    while theirs.agents:
        if purpose:
            _adopt_rounding(ours, theirs)
        actions = choose_actions(theirs, rng, purpose)
        steps.append(ours.step(actions))
        expected = tuple(map(dict, theirs.step(actions)))
        # The original's rewards begin as the integer 0.
        expected[1].update({agent: float(reward) for agent, reward in expected[1].items()})
        assert_same(steps[-1], expected, f"seed {seed}, step {len(steps)}")
        assert ours.agents == theirs.agents
    assert_same(ours.state(), theirs.state(), "state")
    return steps


def place(ours, theirs, positions):
    """Puts the first bodies of both games at `positions`."""
    positions = np.array(positions, np.float32)
    ours.unwrapped.batch.state["position"][0, : len(positions)] = positions
    for body, position in zip(theirs.unwrapped.world.entities, positions, strict=False):
        body.state.p_pos = position.astype(float)
