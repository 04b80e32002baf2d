"""Stock SB3 trains simple_tag's three predators, who share a policy, to catch a random prey."""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

import gpu_pz
from gpu_pz.wrappers.sb3 import SB3VecEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--gif", default="simple_tag.gif")
args = parser.parse_args()

env = SB3VecEnv("simple_tag_v4", num_envs=64, team="adversary", opponents="random")
model = PPO(
    "MlpPolicy", env, 1e-3, n_steps=25, batch_size=600, n_epochs=4, gamma=0.9, seed=0, device="cpu"
)
before, _ = evaluate_policy(model, env, 5 * env.num_envs, deterministic=False)
model.learn(args.steps, progress_bar=True)
after, _ = evaluate_policy(model, env, 5 * env.num_envs, deterministic=False)
print(f"Return of a predator: {before:.1f} before training, {after:.1f} after")

stage = gpu_pz.make("simple_tag_v4", device="cpu", autoreset="disabled", max_cycles=100)
predators = len(stage.teams["adversary"])


def play(timestep):
    actions = stage.sample_actions()
    actions[0, :predators] = model.predict(timestep.obs[0, :predators])[0]
    return actions


gpu_pz.record_episode(stage, args.gif, play, seed=0)
print(f"Saved {args.gif}")
