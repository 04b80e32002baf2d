"""DevicePPO beside stock PPO: how fast each collects, and whether the defaults solve CartPole.

python benchmarks/device_ppo.py [--device cuda] [--seeds 0 1 2] [--json]
"""

import argparse
import json
import time

import gymnasium
import torch
from rich.console import Console
from rich.table import Table
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from gpu_pz.testing._timing import hardware
from gpu_pz.wrappers.sb3 import DevicePPO, SB3VecEnv

ROLLOUT_STEPS = 50  # Two whole episodes of simple_tag.
ROLLOUTS = 4


class RolloutTimer(BaseCallback):
    def _on_training_start(self):
        self.seconds = []

    def _on_rollout_start(self):
        self.start = time.perf_counter()

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        self.seconds.append(time.perf_counter() - self.start)


def collection_rate(algorithm, num_envs, device):
    """Agent-steps a second in the fastest rollout, with the same policy and the same env."""
    env = SB3VecEnv("simple_tag_v4", num_envs, device=device)
    samples, timer = ROLLOUT_STEPS * env.num_envs, RolloutTimer()
    settings = {"n_steps": ROLLOUT_STEPS, "batch_size": samples, "n_epochs": 1, "device": device}
    algorithm("MlpPolicy", env, seed=0, **settings).learn(ROLLOUTS * samples, timer)
    return samples / min(timer.seconds)


def solve_cartpole(seed, steps, device):
    model = DevicePPO("MlpPolicy", SB3VecEnv("cartpole_v1", 128, device=device), seed=seed)
    start = time.perf_counter()
    model.learn(steps)
    seconds = time.perf_counter() - start
    original = make_vec_env(lambda: gymnasium.make("CartPole-v1"), 25, seed=1000 + seed)
    returns, _ = evaluate_policy(model, original, 100, return_episode_rewards=True)
    mean = sum(returns) / len(returns)
    return {"seed": seed, "mean_return": mean, "worst_return": min(returns), "seconds": seconds}


def show(results):
    console = Console()
    console.print(f"{results['hardware']}, {results['torch_threads']} torch threads")
    table = Table("Envs", "PPO", "DevicePPO", "Ratio", title="simple_tag: agent-steps/s collected")
    for row in results["collection"]:
        stock, ours = row["ppo"], row["device_ppo"]
        table.add_row(
            f"{row['num_envs']:,}", f"{stock:,.0f}", f"{ours:,.0f}", f"{ours / stock:.1f}"
        )
    console.print(table)
    title = "100 episodes of Gymnasium's CartPole"
    table = Table("Seed", "Mean return", "Worst", "Seconds to train", title=title)
    for row in results["cartpole"]:
        table.add_row(*(f"{value:.4g}" for value in row.values()))
    console.print(table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--num-envs", type=int, nargs="*", default=[128, 1024])
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=600_000)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    results = {
        "hardware": hardware(SB3VecEnv("cartpole_v1", device=args.device).batch.device),
        "torch_threads": torch.get_num_threads(),
        "collection": [
            {
                "num_envs": size,
                "ppo": collection_rate(PPO, size, args.device),
                "device_ppo": collection_rate(DevicePPO, size, args.device),
            }
            for size in args.num_envs
        ],
        "cartpole": [solve_cartpole(seed, args.steps, args.device) for seed in args.seeds],
    }
    print(json.dumps(results, indent=2)) if args.json else show(results)


if __name__ == "__main__":
    main()
