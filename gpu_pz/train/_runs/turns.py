"""Sorts runs into the cohorts that train one after another."""

import math
from collections.abc import Iterator, Sequence

import torch

from gpu_pz import Env
from gpu_pz.train import _fused, _ranks
from gpu_pz.train._algorithms.config import VALUE_LEARNERS, Config
from gpu_pz.train._collecting.observed import one_hot_of_state, shared_categories
from gpu_pz.train._collecting.seats import (
    actors_in,
    agents_under,
    has_script,
    shared_layout,
    shared_shape,
    team_of,
)
from gpu_pz.train._free_memory import free_memory
from gpu_pz.train._networks.heads import head_for
from gpu_pz.train._networks.kinds import network_of
from gpu_pz.train._networks.network import Network
from gpu_pz.train._networks.one_hot import OneHot
from gpu_pz.train._runs import batches
from gpu_pz.train._runs.identity import Recipe
from gpu_pz.train._runs.plan import Job

# Of the free memory. The rest is for fragments, the libraries' workspaces and the estimate's error.
_SHARE_OF_MEMORY = 0.6
# Once every thread has a run, more only crowd the caches.
_RUNS_WORTH_A_CPU = 8
_FLOATS_OF_A_GRU_CELL = 20
# For each of its outputs. The first layer for frames has four times as many as the last.
_FLOATS_OF_A_FRONT = 8


def turns(jobs: Sequence[Job], device: str) -> Iterator[list[Job]]:
    """Those with the same shapes and the same steps behind them, as many at a time as fit."""
    groups: dict[tuple[str, int | None], list[Job]] = {}
    for job in jobs:
        steps = job.stored.steps if job.stored else None
        groups.setdefault((job.recipe.config.structure(), steps), []).append(job)
    for group in groups.values():
        most = 1 if len(group) == 1 else min(_ranks.gather(most_at_once(group[0].recipe, device)))
        size = math.ceil(len(group) / math.ceil(len(group) / most))
        for first in range(0, len(group), size):
            yield group[first : first + size]


def most_at_once(recipe: Recipe, device: str) -> int:
    with batches.blank(recipe, device) as env:
        needed, network = bytes_of_a_run(recipe.config, env), _largest_network(recipe.config, env)
        needed += _bytes_of_pools(recipe, env)
    fitting = max(1, int(_SHARE_OF_MEMORY * free_memory(device) / needed))
    if device != "cpu":
        return fitting
    # Torch's own passes gain nothing from company here, and their last bits would depend on it.
    networks = [network, *(actor.network for actor in actors_in(recipe.opponents))]
    is_fused = recipe.config.algorithm == "ppo" and all(map(_fused.serves, networks))
    if not is_fused or has_script(recipe.opponents):
        return 1
    return min(fitting, max(_RUNS_WORTH_A_CPU, torch.get_num_threads()))


def bytes_of_a_run(config: Config, env: Env) -> int:
    """An estimate from above of the most that it holds at one time, from a batch of its own."""
    step = env.reset(seed=0)
    state = sum(values.nbytes for values in env.snapshot().values())
    arrays = [*vars(step).values(), *step.info.values()]
    step_bytes = sum(array.nbytes for array in arrays if isinstance(array, torch.Tensor))
    network = _largest_network(config, env)
    widths, front = list(network.sizes), network.front
    widths += [_FLOATS_OF_A_FRONT * front.outputs] if front else []
    # For each agent's step: its inputs as each loss holds them, a pass through the network, a
    # minibatch's share of the gradients, the noise, and the columns of returns and shuffles.
    floats = 2 * (widths[0] + max(widths)) + 2 * sum(widths) // config.minibatches
    floats += network.sizes[-1] + 32
    # A GRU's gates, for the final observations of a whole rollout at once.
    floats += _FLOATS_OF_A_GRU_CELL * network.memory_width
    # The buffer is copied to put its runs first.
    each_step = 2 * step_bytes + 4 * floats * config.num_envs * len(env.agents)
    held = (config.rollout_steps + 1) * each_step
    if config.algorithm != "ppo":
        kept, batch = _steps_in_replay_and_batch(config)
        row = step_bytes // config.num_envs + 8 * network.memory_width * len(env.agents)
        held += (kept + batch) * row + batch * 4 * (floats + 4 * sum(widths)) * len(env.agents)
    # Two networks for each policy, with two gradients and Adam's two moments.
    policies = len(env.agents if config.policies == "agent" else env.teams)
    return state + held + 4 * 5 * 2 * policies * network.flat.shape[1]


def _steps_in_replay_and_batch(config: Config) -> tuple[int, int]:
    rollouts = 2 * config.num_envs * config.rollout_steps
    if config.algorithm in VALUE_LEARNERS:
        return config.replay_steps + rollouts, 2 * config.batch_size
    return config.minibatches * rollouts, rollouts


def _bytes_of_pools(recipe: Recipe, env: Env) -> int:
    """Each member has its own noise, actions and flags for a rollout."""
    floats = 0
    for name, pool in recipe.opponents.items():
        if isinstance(pool, list):
            head = head_for(shared_layout([team_of(name, env.teams)], env)[1])
            seats = len(pool) * len(agents_under(name, env.teams, ()))
            floats += seats * (head.outputs + head.columns + 1)
    return 4 * floats * recipe.config.num_envs * recipe.config.rollout_steps


def _largest_network(config: Config, env: Env) -> Network:
    """One of no runs, that is no smaller than any of this run's."""
    each = (
        OneHot(shared_shape([team], env), shared_categories([team], env), config.network).shape
        for team in env.teams
    )
    shape = max(each, key=math.prod)
    inputs = [math.prod(shape)]
    outputs = [head_for(shared_layout([team], env)[1]).outputs for team in env.teams]
    if config.needs_global_state:
        inputs.append(one_hot_of_state(env).size)
        outputs.append(len(env.agents))
    sizes = [max(inputs), *config.hidden, max(outputs)]
    return network_of(config.network, 0, sizes, max(outputs), shape)
