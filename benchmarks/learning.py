"""How long the trainer takes to learn, with each game's own settings unless a task has others.

python -m benchmarks.learning [NAME ...] [--seeds 0 1 2] [--device cuda] [--originals] [--json]

An Overcooked layout trains until it reaches its target. Other games train for all their steps.
`--originals` also plays the policy in Overcooked-AI or mpe2, which the tests' requirements install.
"""

import argparse
import copy
import json
import time
from dataclasses import dataclass, field

import numpy as np
import torch
from rich.console import Console

from gpu_pz.testing._timing import hardware
from gpu_pz.train import Trainer, evaluate
from gpu_pz.train._runs.evaluation import Estimate
from gpu_pz.wrappers import ParallelEnv


@dataclass(frozen=True)
class Task:
    env_id: str
    options: dict = field(default_factory=dict)
    target: float | None = None
    settings: dict = field(default_factory=dict)


def kitchen(layout, target, **settings):
    return Task("overcooked_v0", {"layout": layout, "old_dynamics": True}, target, settings)


def battle(map_name, **settings):
    return Task("smax_v0", {"map_name": map_name, "heuristic_enemy": True}, settings=settings)


TASKS = {
    "cramped_room": kitchen("cramped_room", 200),
    "cramped_room_quickly": kitchen("cramped_room", 200, num_envs=128, learning_rate=4e-3),
    "cramped_room_conv": Task(
        "overcooked_v0", {"old_dynamics": True, "observation": "lossless"}, 200, {"network": "conv"}
    ),
    # These targets are PPO's self-play scores in Carroll et al. (2019).
    "asymmetric_advantages": kitchen("asymmetric_advantages", 167),
    "coordination_ring": kitchen("coordination_ring", 191),
    "forced_coordination": kitchen("forced_coordination", 152),
    "counter_circuit": kitchen("counter_circuit_o_1order", 122),
    "simple_tag": Task("simple_tag_v4"),
    "tag_continuous": Task("tag_continuous_v0"),
    "taggers": Task("tag_continuous_v0", settings={"opponents": {"runner": "random"}}),
    "runners": Task(
        "tag_continuous_v0", settings={"opponents": {"tagger": "random"}, "total_steps": 600_000}
    ),
    "simple_spread": Task("simple_spread_v4"),
    "simple_spread_vdn": Task("simple_spread_v4", settings={"algorithm": "vdn"}),
    "hanabi": Task("hanabi_v5"),
    "hanabi_wide": Task(
        "hanabi_v5",
        settings={"hidden": (256, 256), "learning_rate": 1e-3, "total_steps": 45_000_000},
    ),
    "smax_3m": battle("3m"),
    "smax_2s3z_gru": battle("2s3z", network="gru"),
    "smax_2s3z_qmix": battle("2s3z", algorithm="qmix"),
    "cartpole_a2c": Task("cartpole_v1", settings={"algorithm": "a2c"}),
    "cartpole_vtrace": Task("cartpole_v1", settings={"algorithm": "vtrace"}),
    "cartpole_dqn": Task("cartpole_v1", settings={"algorithm": "dqn"}),
}
STEPS_BETWEEN_LOOKS = 100_000
EPISODES_FOR_A_LOOK, EPISODES = 32, 1000
EPISODES_IN_THE_ORIGINAL = {"overcooked_v0": 10, "simple_tag_v4": 200}


class Stopwatch:
    """Adds up the wall time and the CPU time that a function takes."""

    def __init__(self, function):
        self.function, self.wall, self.cpu = function, 0.0, 0.0

    def __call__(self, *args, **kwargs):
        wall, cpu = time.perf_counter(), time.process_time()
        result = self.function(*args, **kwargs)
        self.wall += time.perf_counter() - wall
        self.cpu += time.process_time() - cpu
        return result


def has_reached(target, policy, device, seed):
    """A quick look, and then other episodes, whose whole confidence interval must be above."""

    def score(episodes, seed):
        (score,) = evaluate(policy, episodes=episodes, seed=seed, device=device).returns.values()
        return score

    if score(EPISODES_FOR_A_LOOK, seed).mean < target:
        return False
    confirmed = score(8 * EPISODES_FOR_A_LOOK, seed + 1)
    return confirmed.mean - confirmed.margin >= target


def train_until(trainer, target, look):
    next_look = STEPS_BETWEEN_LOOKS
    for _ in trainer:
        if target is not None and trainer.steps >= next_look:
            next_look += STEPS_BETWEEN_LOOKS
            if look(target, trainer.policy, trainer.env.device, trainer.steps):
                return


def scores(policy, device, random_teams=()):
    opponents = dict.fromkeys(random_teams, "random")
    result = evaluate(policy, opponents=opponents, episodes=EPISODES, device=device)
    return {name: vars(x) for name, x in (result.returns | result.final_info).items()}


def play(policy, env, seed):
    """Each agent's return in one episode of a PettingZoo parallel env."""
    observations, _ = env.reset(seed=seed)
    returns = dict.fromkeys(env.agents, 0.0)
    while env.agents:
        actions = {agent: policy.act(agent, observations[agent]) for agent in env.agents}
        observations, rewards, *_ = env.step(actions)
        returns = {agent: total + rewards.get(agent, 0) for agent, total in returns.items()}
    return list(returns.values())


def play_overcooked_ai(policy):
    from tests.originals.overcooked import Original

    options = {name: policy.options[name] for name in ("old_dynamics", "counter_goals")}
    game, total = Original(policy.options["layout"], **options), 0
    for _ in range(game.horizon):
        seen = zip(policy.teams["agent"], game.features(), strict=True)
        deliveries, _ = game.step([policy.act(chef, features) for chef, features in seen])
        total += sum(deliveries)
    return [total, total]


def in_the_original(policy, episodes):
    """The first agent's return there and here, with the same seeds and the same action noise."""
    theirs, ours = copy.deepcopy(policy), copy.deepcopy(policy)
    if policy.env_id == "overcooked_v0":
        original = [play_overcooked_ai(theirs) for _ in range(episodes)]
    else:
        from mpe2 import simple_tag_v4

        env = simple_tag_v4.parallel_env()
        original = [play(theirs, env, seed) for seed in range(episodes)]
    env = ParallelEnv(policy.env_id, options=policy.options)
    here = [play(ours, env, seed) for seed in range(episodes)]
    return {
        "episodes": episodes,
        "equal_episodes": int(np.isclose(original, here, atol=1e-3).all(axis=1).sum()),
        "original": vars(Estimate.of(np.array(original)[:, 0])),
        "here": vars(Estimate.of(np.array(here)[:, 0])),
    }


def measure(name, seed=0, device="auto", originals=False, **settings):
    task, setup = TASKS[name], Stopwatch(Trainer)
    settings = task.settings | settings
    trainer = setup(task.env_id, options=task.options, seed=seed, device=device, **settings)
    device, teams, policy = trainer.env.device, trainer.env.teams, trainer.policy
    simulator = trainer.env.step = Stopwatch(trainer.env.step)
    training, look = Stopwatch(train_until), Stopwatch(has_reached)
    training(trainer, task.target, look)

    result = {
        "task": name,
        "seed": seed,
        "device": device,
        "hardware": hardware(device),
        "threads": torch.get_num_threads(),
        "steps": trainer.steps,
        "setup_seconds": setup.wall,
        "wall_seconds": training.wall,
        "cpu_seconds": training.cpu,
        "trained": scores(policy, device),
        "random": scores(policy, device, teams),
    }
    if device == "cpu":  # On a GPU, `step` only queues a launch.
        result["simulator_share_of_wall"] = simulator.wall / (training.wall - look.wall)
        result["simulator_share_of_cpu"] = simulator.cpu / (training.cpu - look.cpu)
    if task.target is not None:
        reached = result["trained"]["agent"]["mean"] >= task.target
        result |= {"target": task.target, "reached": reached}
    if len(policy.teams) > 1:
        result |= {f"random {team}": scores(policy, device, [team]) for team in policy.teams}
    if originals and task.env_id in EPISODES_IN_THE_ORIGINAL:
        result["originals"] = in_the_original(policy, EPISODES_IN_THE_ORIGINAL[task.env_id])
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(TASKS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--steps", type=float, help="in place of the game's total_steps")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--originals", action="store_true")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each run")
    args = parser.parse_args()
    if unknown := set(args.names) - TASKS.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(TASKS)}")
    settings = {} if args.steps is None else {"total_steps": args.steps}
    for name in args.names or TASKS:
        for seed in args.seeds:
            with Console(stderr=True).status(f"Training {name}, seed {seed}"):
                result = measure(name, seed, args.device, args.originals, **settings)
            if args.json:
                print(json.dumps(result), flush=True)
            else:
                Console().print(result)


if __name__ == "__main__":
    main()
