"""Other simulators, set up to do gpu_pz's work.

Each takes a batch size and gives a `Stepper`: random actions drawn beforehand (or sampled in the
step, where legality changes), automatic resets, and observations produced at every step.
"""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

DRAWN = 16


@dataclass(frozen=True)
class Stepper:
    call: Callable[[], object]
    env_steps: int
    wait: Callable[[], object] = lambda: None
    # Where its results were found to lie: "cpu" or "cuda".
    device: str = "cpu"


def _random_choices(choices: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(choices, size=(DRAWN, *shape), dtype=np.int32)


def gymnasium_cartpole(num_envs: int) -> Stepper:
    import gymnasium

    env = gymnasium.make_vec("CartPole-v1", num_envs, vectorization_mode="vector_entry_point")
    env.reset(seed=0)
    actions = itertools.cycle(_random_choices(2, num_envs))
    return Stepper(lambda: env.step(next(actions)), num_envs)


def envpool_cartpole(num_envs: int) -> Stepper:
    import envpool

    env = envpool.make_gymnasium("CartPole-v1", num_envs=num_envs)
    env.reset()
    actions = itertools.cycle(_random_choices(2, num_envs))
    return Stepper(lambda: env.step(next(actions)), num_envs)


def vmas_scenario(name: str, num_envs: int) -> Stepper:
    """VMAS does not reset by itself, and is spared doing so."""
    import torch
    import vmas

    env = vmas.make_env(name, num_envs, continuous_actions=False, seed=0)
    drawn = torch.from_numpy(_random_choices(5, env.n_agents, num_envs, 1))
    actions = itertools.cycle([list(step) for step in drawn])
    return Stepper(lambda: env.step(next(actions)), num_envs)


def mpe2_scenario(module: str, num_envs: int) -> Stepper:
    """mpe2 has no batch, so its rate is that of one env whatever `num_envs` is."""
    import importlib

    env = importlib.import_module(f"mpe2.{module}").parallel_env()
    env.reset(seed=0)
    drawn = _random_choices(5, env.num_agents)
    actions = itertools.cycle([dict(zip(env.agents, row, strict=True)) for row in drawn])

    def call() -> None:
        env.step(next(actions))
        if not env.agents:
            env.reset()

    return Stepper(call, 1)


def _jax_stepper(
    reset: Callable[..., Any], step: Callable[..., Any], actions: Any, num_envs: int, scan: bool
) -> Stepper:
    """`step(key, state, action)` returns (state, outputs) for one env. `scan` keeps the outputs."""
    import jax

    def advance(carry: Any, action: Any) -> Any:
        key, state = carry
        key, spent = jax.random.split(key)
        state, outputs = jax.vmap(step)(jax.random.split(spent, num_envs), state, action)
        return (key, state), outputs

    key = jax.random.PRNGKey(0)
    latest = [(key, jax.vmap(reset)(jax.random.split(key, num_envs))), None]
    run = jax.jit(partial(jax.lax.scan, advance) if scan else advance)
    inputs = itertools.cycle([jax.device_put(rows) for rows in ([actions] if scan else actions)])

    def call() -> None:
        latest[:] = run(latest[0], next(inputs))

    # The state's types can change in the first step, which would compile again while being timed.
    call()
    call()
    (platform,) = {device.platform for leaf in jax.tree.leaves(latest) for device in leaf.devices()}
    return Stepper(
        call,
        num_envs * (DRAWN if scan else 1),
        lambda: jax.block_until_ready(latest),
        "cuda" if platform == "gpu" else platform,
    )


def gymnax_cartpole(num_envs: int, scan: bool = False) -> Stepper:
    import gymnax

    env, params = gymnax.make("CartPole-v1")

    def step(key: Any, state: Any, action: Any) -> Any:
        obs, state, *outcome, _ = env.step(key, state, action, params)
        return state, (obs, outcome)

    actions = _random_choices(2, num_envs)
    return _jax_stepper(lambda key: env.reset(key, params)[1], step, actions, num_envs, scan)


def jaxmarl_game(
    name: str, num_envs: int, scan: bool = False, legal: Callable[..., Any] | None = None
) -> Stepper:
    """`legal(env, state)` gives each agent's mask. With it, each step samples legal actions."""
    import jax
    import jaxmarl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        env = jaxmarl.make(name)

    def step(key: Any, state: Any, row: Any) -> Any:
        masks = legal(env, state) if legal else None
        if masks:
            key, spent = jax.random.split(key)
            allowed = jax.numpy.stack([masks[agent] for agent in env.agents])
            row = jax.random.categorical(spent, jax.numpy.where(allowed, 0.0, -1e9))
        obs, state, *outcome = env.step(key, state, dict(zip(env.agents, row, strict=True)))
        return state, (obs, masks, outcome)

    actions = _random_choices(env.action_space(env.agents[0]).n, num_envs, len(env.agents))
    return _jax_stepper(lambda key: env.reset(key)[1], step, actions, num_envs, scan)


Peer = Callable[[int], Stepper]

JAXMARL = ("JaxMARL", "JaxMARL, scan")
RUN_ON_A_GPU = (*JAXMARL, "gymnax", "gymnax, scan")


def _jaxmarl(name: str, legal: Callable[..., Any] | None = None) -> dict[str, Peer]:
    game = partial(jaxmarl_game, name, legal=legal)
    return dict(zip(JAXMARL, (game, partial(game, scan=True)), strict=True))


PEERS: dict[str, dict[str, Peer]] = {
    "cartpole_v1": {
        "Gymnasium": gymnasium_cartpole,
        "gymnax": gymnax_cartpole,
        "gymnax, scan": partial(gymnax_cartpole, scan=True),
        "EnvPool": envpool_cartpole,
    },
    "simple_tag_v4": {
        **_jaxmarl("MPE_simple_tag_v3"),
        "VMAS": partial(vmas_scenario, "simple_tag"),
        "mpe2": partial(mpe2_scenario, "simple_tag_v4"),
    },
    "overcooked_v0": _jaxmarl("overcooked"),
    "simple_spread_v4": _jaxmarl("MPE_simple_spread_v3"),
    "hanabi_v5": _jaxmarl("hanabi", lambda env, state: env.get_legal_moves(state)),
    "smax_v0": _jaxmarl("SMAX", lambda env, state: env.get_avail_actions(state)),
}
